//! `backstay study directory`: Blakey's scheme against the three that his paper argues against.

use std::fmt::Write;

use backstay_actors::random::Random;
use backstay_protocols::directory::{DirectorySite, Scheme};
use backstay_scenarios::check::Verdict;
use clap::Args;
use rand::RngExt;
use serde::Serialize;

use super::Answer;
use super::runs::{self, Runs};
use crate::page::Page;
use crate::page::charts::{Plot, Series};

const PREFACE: &str = "\
Blakey (1987) argues that broadcast, a central directory and a fully replicated one each fail a
large network, and gives no figures. Here N sites, 1 to 10 ms apart, hold two replicas each of N
fragments. His scheme has √N H-Sets of √N sites. Each request comes from a site drawn at random, so
hints seldom help. Under every scheme the holder confirms, and every question gets an answer.";

const SCHEMES: [Scheme; 4] =
    [Scheme::Partial, Scheme::Broadcast, Scheme::Central, Scheme::Replicated];
const QUERIES: u32 = 100;
const MOVES: u32 = 25;

#[derive(Args)]
pub(in crate::cli) struct Directory {
    /// The numbers of sites
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "100,324,1024,3136,10000", value_parser = clap::value_parser!(u32).range(16..=40_000))]
    sites: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// Queries for fragments that the site's H-Set owns.
    Near,
    /// Queries for any.
    Far,
    /// Moves, each asked for within the owning H-Set.
    Moves,
}

/// Means for each request.
#[derive(Serialize)]
struct Cost {
    messages: f64,
    delay_ms: f64,
    /// The messages that the busiest site received.
    busiest_site: f64,
    /// Answers that located nothing.
    unlocated: usize,
}

#[derive(Serialize)]
struct Row {
    sites: u32,
    scheme: Scheme,
    verdict: Verdict,
    near: Cost,
    far: Cost,
    moves: Cost,
    mean_entries: f64,
    most_entries: usize,
}

type Figure = (&'static str, fn(&Row) -> f64);

const FIGURES: [Figure; 8] = [
    ("near msgs", |row| row.near.messages),
    ("near ms", |row| row.near.delay_ms),
    ("far msgs", |row| row.far.messages),
    ("far ms", |row| row.far.delay_ms),
    ("move msgs", |row| row.moves.messages),
    ("busiest", |row| row.near.busiest_site),
    ("entries", |row| row.mean_entries),
    ("most", |row| row.most_entries as f64),
];

const KEY: &str = "\
near, far: a query for a fragment of the site's own H-Set, or for any. Delay is the client's.
busiest: the messages that the busiest site receives for each near query.
entries, most: a site's addresses, H-Sets and fragments; the mean and the largest. Under broadcast
the largest is at the site that orders moves.
checks: among them, that no site contacted an address that it had not learned.";

impl Directory {
    pub(super) fn run(self) -> Answer {
        let (verdict, rows) = Runs::new().checked(self.sites.len() * SCHEMES.len(), |case| {
            let row = measure(self.sites[case / SCHEMES.len()], SCHEMES[case % SCHEMES.len()]);
            (row.verdict, row)
        });
        Answer {
            page: page(verdict, &rows),
            json: serde_json::json!({"study": "directory", "rows": rows}),
        }
    }
}

/// The same requests under every scheme.
fn scenario(sites: u32, scheme: Scheme, load: Load) -> String {
    let (mut random, mut script) = (Random::new(sites.into()), String::new());
    let (size, domains) = (sites.isqrt(), sites.div_ceil(sites.isqrt()));
    for number in 0..if load == Load::Moves { MOVES } else { QUERIES } {
        let (site, any) = (random.random_range(0..sites), random.random_range(0..sites));
        let near = site / size + domains * random.random_range(0..sites / domains);
        let op = match load {
            Load::Near => format!("Locate([{near}])"),
            Load::Far => format!("Locate([{any}])"),
            Load::Moves => format!("Move({near}, None)"),
        };
        let _ = write!(script, r#"(at: "{number}s", via: "s{site}", op: {op}),"#);
    }
    format!(
        r#"Scenario(
            protocol: "directory", sites: {sites}, duration: "{QUERIES}s",
            config: (scheme: {scheme:?}, shape: (missing_every: 0, shadow_every: 0)),
            workload: (keys: {sites}, retry: "1m", script: [{script}]),
        )"#
    )
}

fn measure(sites: u32, scheme: Scheme) -> Row {
    let (mut verdict, mut sizes) = (Verdict::Pass, Vec::new());
    let [moves, near, far] = [Load::Moves, Load::Near, Load::Far].map(|load| {
        let report = runs::plan(&scenario(sites, scheme, load)).run();
        let all = report.sites::<DirectorySite>().expect("it ran the directory");
        let delays: Vec<_> = report.history.timings().filter_map(|it| it.latency()).collect();
        let received = || all.iter().map(|(_, site)| site.received() as f64 / delays.len() as f64);
        let is_unlocated = |number: &usize| report.history.describe(*number).contains("incomplete");
        verdict = verdict.max(report.verdict());
        sizes = all.iter().map(|(_, site)| site.directory_size()).collect();
        Cost {
            messages: received().sum(),
            delay_ms: delays.iter().map(|it| it.as_millis_f64()).sum::<f64>() / delays.len() as f64,
            busiest_site: received().fold(0.0, f64::max),
            unlocated: (0..delays.len()).filter(is_unlocated).count(),
        }
    });
    if near.unlocated + far.unlocated > 0 {
        verdict = Verdict::Fail;
    }
    let mean_entries = sizes.iter().sum::<usize>() as f64 / f64::from(sites);
    let most_entries = sizes.into_iter().max().unwrap_or(0);
    Row { sites, scheme, verdict, near, far, moves, mean_entries, most_entries }
}

fn page(verdict: Verdict, rows: &[Row]) -> Page {
    let mut page = Page::new("Directory", Some(verdict));
    page.prose(PREFACE);
    let mut table = vec![Vec::from_iter(
        ["scheme", "sites"]
            .into_iter()
            .chain(FIGURES.map(|it| it.0))
            .chain(["checks"])
            .map(String::from),
    )];
    for row in rows {
        let mut cells = vec![format!("{:?}", row.scheme), row.sites.to_string()];
        for value in FIGURES.map(|figure| figure.1(row)) {
            cells.push(format!(
                "{value:.0$}",
                if value < 2.0 { 2 } else { usize::from(value < 100.0) }
            ));
        }
        cells.push(row.verdict.to_string());
        table.push(cells);
    }
    page.heading("The cost of a request, and the size of a site's directory");
    page.table(1, table);
    page.prose(KEY);
    let plots = [
        (0, "messages, near query"),
        (2, "messages, far query"),
        (3, "ms, far query"),
        (4, "messages, move"),
        (6, "entries at a site"),
    ];
    for (figure, y_label) in plots {
        let series = |scheme: Scheme| {
            let own = rows.iter().filter(|row| row.scheme == scheme);
            let points = own.map(|row| (row.sites.into(), FIGURES[figure].1(row))).collect();
            Series { name: format!("{scheme:?}"), points }
        };
        let (series, is_y_logarithmic) = (SCHEMES.map(series).into(), figure != 3);
        let plot = Plot {
            x_label: "sites",
            y_label,
            is_x_logarithmic: true,
            is_y_logarithmic,
            series,
            ..Plot::default()
        };
        page.figure(plot.html());
    }
    page
}
