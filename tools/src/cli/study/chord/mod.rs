//! `backstay study chord`: load, hops, key loss and transfers.

mod experiments;

use backstay_protocols::chord::Scheme;
use clap::Args;
use serde_json::{Value, json};

use super::Answer;
use super::runs::Runs;
use crate::page::Page;
use crate::page::charts::{Plot, Series};
use experiments::{
    FAILURE_COPIES, Spread, TRANSFER_DOCUMENTS, TRANSFER_LIMIT, TRANSFER_NODES, TRANSFER_ROUNDS,
};

const NODES: u32 = 4096;
const SIZES: [u32; 10] =
    [100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000, 1_000_000];
/// The positions in `SIZES` that the table shows.
const SHOWN: [usize; 3] = [0, 4, 9];
const SCHEMES: [(&str, &str); 3] =
    [("none", ""), ("two choices", "storage: TwoChoices"), ("virtual servers", "servers: 12")];
/// Means of ten runs of the slides' experiment, by direct calculation: most, 99th percentile, empty.
const REFERENCE: [[[u32; 3]; 3]; 3] = [
    [[209, 114, 157], [41, 40, 81], [66, 48, 0]],
    [[1052, 554, 34], [186, 185, 17], [299, 223, 0]],
    [[2079, 1107, 15], [366, 365, 7], [601, 440, 0]],
];
const RING_SIZES: [u32; 5] = [64, 256, 1024, 4096, 16_384];
const FAILING_TENTHS: [u32; 2] = [3, 5];
const FAILURE_RINGS: u32 = 3;

#[derive(Args)]
pub(in crate::cli) struct Chord {
    /// How many rings each load is the mean of; the reference has 10
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    seeds: u32,
}

struct Study {
    page: Page,
    runs: Runs,
}

impl Chord {
    pub(super) fn run(self) -> Answer {
        let mut study = Study { page: Page::new("Chord", None), runs: Runs::new() };
        let json = json!({
            "study": "chord",
            "seeds": self.seeds,
            "load": study.load(self.seeds),
            "hops": study.hops(),
            "loss": study.loss(),
            "transfers": study.transfers(),
        });
        study.page.verdict = Some(study.runs.verdict);
        Answer { page: study.page, json }
    }
}

impl Study {
    fn load(&mut self, runs: u32) -> Value {
        let runs = runs as usize;
        let (_, loads) = self.runs.checked(SCHEMES.len() * runs, |case| {
            experiments::loads(NODES, SCHEMES[case / runs].1, (case % runs) as u32, &SIZES)
        });
        let spreads = |scheme: usize, size: usize| -> Vec<Spread> {
            loads[scheme * runs..][..runs].iter().map(|run| Spread::of(&run[size])).collect()
        };
        let figures: [fn(&Spread) -> u32; 3] = [|it| it.most, |it| it.p99, |it| it.empty];
        let mean = |scheme, size, figure: usize| {
            f64::from(spreads(scheme, size).iter().map(figures[figure]).sum::<u32>()) / runs as f64
        };

        let mut rows =
            vec![cells(["scheme", "documents", "most", "99th percentile", "empty nodes"])];
        let mut records = Vec::new();
        for (size, reference) in SHOWN.into_iter().zip(REFERENCE) {
            for (scheme, (name, _)) in SCHEMES.into_iter().enumerate() {
                let cell = |it| {
                    format!("{:.0} ({})", mean(scheme, size, it).round(), reference[scheme][it])
                };
                rows.push(cells([name, &SIZES[size].to_string(), &cell(0), &cell(1), &cell(2)]));
                let runs = spreads(scheme, size);
                records.push(json!({ "scheme": name, "documents": SIZES[size], "runs": runs }));
            }
        }
        self.page.heading(format!("Documents on each of {NODES} nodes"));
        self.page.table(1, rows);
        self.page.prose(format!(
            "The experiment of Balke and Lofi's slides, with every document routed and stored by the\n\
             protocol. Rings averaged: {runs}. In brackets is the mean of ten, calculated from the\n\
             hashes alone; `--seeds 10` has the same ten. The largest load varies widely between rings."
        ));
        for (figure, y_label) in [(0, "most documents on a node"), (2, "empty nodes")] {
            let point = |scheme, size: usize| (f64::from(SIZES[size]), mean(scheme, size, figure));
            let series = by_scheme(|scheme| (0..SIZES.len()).map(|it| point(scheme, it)).collect());
            self.plot("documents", y_label, series);
        }
        let ranked = |scheme: usize| {
            let loads = loads[scheme * runs][SHOWN[1]].iter().map(|&load| f64::from(load));
            (1..=NODES).map(f64::from).zip(loads).skip(15).step_by(16).collect()
        };
        self.plot("nodes, from the lightest", "documents, of 500,000", by_scheme(ranked));
        records.into()
    }

    fn hops(&mut self) -> Value {
        let (_, hops) =
            self.runs.checked(RING_SIZES.len(), |case| experiments::hops(RING_SIZES[case]));
        let measured = || RING_SIZES.into_iter().zip(hops.iter().copied());
        let row = |(nodes, hops): (u32, f64)| {
            let half = f64::from(nodes.ilog2()) / 2.0;
            cells([&nodes.to_string(), &format!("{hops:.2}"), &format!("{half:.1}")])
        };
        self.page.heading("Hops of a lookup, up to its owner");
        let header = cells(["nodes", "mean hops", "half of log2 N"]);
        self.page.table(0, std::iter::once(header).chain(measured().map(row)).collect());
        let series = |name: &str, y: fn(f64, f64) -> f64| {
            let logs = measured().map(|(nodes, hops)| (f64::from(nodes.ilog2()), hops));
            Series { name: name.into(), points: logs.map(|(x, hops)| (x, y(x, hops))).collect() }
        };
        let lines = vec![series("measured", |_, hops| hops), series("half", |log, _| log / 2.0)];
        self.plot("log2 N", "mean hops", lines);
        measured().map(|(nodes, hops)| json!({ "nodes": nodes, "mean_hops": hops })).collect()
    }

    fn loss(&mut self) -> Value {
        let cases = FAILING_TENTHS.map(|tenths| FAILURE_COPIES.map(|copies| (tenths, copies)));
        let (cases, rings) = (cases.as_flattened(), FAILURE_RINGS as usize);
        let (_, losses) = self.runs.checked(cases.len() * rings, |case| {
            let (tenths, copies) = cases[case / rings];
            experiments::loss(tenths, copies, (case % rings) as u32)
        });
        let mut rows = vec![cells(["failed", "copies", "keys lost", "f^c"])];
        let mut records = Vec::new();
        for (&(tenths, copies), losses) in cases.iter().zip(losses.chunks(rings)) {
            let (failed, lost) =
                (f64::from(tenths) / 10.0, losses.iter().sum::<f64>() / rings as f64);
            let expected = failed.powi(copies as i32);
            let [f, ours, theirs] =
                [failed, lost, expected].map(|it| format!("{:.1}%", it * 100.0));
            rows.push(cells([&f, &copies.to_string(), &ours, &theirs]));
            records.push(
                json!({ "failed": failed, "copies": copies, "lost": lost, "expected": expected }),
            );
        }
        self.page.heading("Keys that reads miss after a share f of 1,000 nodes fails at once");
        self.page.table(0, rows);
        self.page
            .prose(format!("Each is the mean of {rings} rings, which have mended themselves."));
        records.into()
    }

    fn transfers(&mut self) -> Value {
        let schemes = [Scheme::OneToOne, Scheme::OneToMany, Scheme::ManyToMany];
        let (_, results) =
            self.runs.checked(schemes.len(), |case| experiments::balancing(schemes[case]));
        let mut rows =
            vec![cells(["scheme", "heavy before", "after", "rounds", "documents moved"])];
        rows.extend(results.iter().map(|it| {
            let counts = [it.heavy_before as u64, it.heavy_after as u64, it.rounds];
            let [before, after, rounds] = counts.map(|count| count.to_string());
            let (name, moved) = (format!("{:?}", it.scheme), format!("{:.1}%", it.moved_percent));
            cells([&name, &before, &after, &rounds, &moved])
        }));
        self.page.heading("Moving virtual servers");
        self.page.table(1, rows);
        self.page.prose(format!(
            "{TRANSFER_NODES} nodes of 12 servers hold {TRANSFER_DOCUMENTS} documents, and one with over {TRANSFER_LIMIT} is heavy.\n\
             There are two directories, and at most {TRANSFER_ROUNDS} rounds."
        ));
        json!(results)
    }

    fn plot(&mut self, x_label: &str, y_label: &str, series: Vec<Series>) {
        self.page.figure(Plot { x_label, y_label, series, ..Plot::default() }.html());
    }
}

fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).to_vec()
}

fn by_scheme(points: impl Fn(usize) -> Vec<(f64, f64)>) -> Vec<Series> {
    let named = SCHEMES.into_iter().enumerate();
    named.map(|(scheme, (name, _))| Series { name: name.into(), points: points(scheme) }).collect()
}
