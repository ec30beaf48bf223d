//! `backstay study range-scan`: how many servers a scan takes, and who gets them.

use backstay_protocols::range_scan::{Profile, RangeScan as Site, Sample};
use backstay_scenarios::check::Verdict;
use clap::Args;
use serde_json::{Value, json};

use super::{Answer, runs};
use crate::page::Page;
use crate::page::charts::{Plot, Series};

const PREFACE: &str = "\
The slides on Vigfusson and others (2009) give the algorithms, and no values or results. Here each
server examines 1,000 records a second, and sites are 1 to 10 ms apart. A window is 1 s, a flip comes
after 5, and a client's rate varies by 2% from one window to the next.";

const SERVER_RATE: u32 = 1000;
const CLIENT_RATES: [u32; 5] = [500, 1500, 4500, 8500, 12500];
const PHASES: [u32; 3] = [4500, 1500, 7500];
/// The windows that are measured at one rate.
const WINDOWS: usize = 100;

#[derive(Args)]
pub(in crate::cli) struct RangeScan {
    /// The seed of every run
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

struct Lab {
    seed: u64,
    page: Page,
}

impl RangeScan {
    pub(super) fn run(self) -> Answer {
        let mut lab = Lab { seed: self.seed, page: Page::new("Range scans", Some(Verdict::Pass)) };
        lab.page.prose(PREFACE);
        let json = json!({
            "study": "range-scan",
            "seed": self.seed,
            "settling": lab.settling(),
            "following": lab.following(),
            "fixed": lab.fixed(),
            "priorities": lab.priorities(),
        });
        Answer { page: lab.page, json }
    }
}

/// Of no values it is no number, which JSON writes as null.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    runs::mean(values).unwrap_or(f64::NAN)
}

/// The first window that holds at `target`, and K's mean between probes from then on.
fn settled(samples: &[Sample], target: u32) -> (Option<usize>, f64) {
    let first = samples.iter().position(|it| !it.is_probe && it.wanted == target);
    let steady = samples[first.unwrap_or(0)..].iter().filter(|it| !it.is_probe);
    (first, mean(steady.map(|it| it.wanted.into())))
}

impl Lab {
    /// Runs each scan from a client of its own, `gap_s` after the one before.
    fn run(
        &mut self,
        sites: usize,
        config: &str,
        keys: u32,
        scans: &[String],
        gap_s: usize,
    ) -> Vec<Profile> {
        let step = |(client, scan): (usize, &String)| {
            // Away from the scheduler and the first partitions, so that no first result is local.
            let (at, home) = (client * gap_s, sites - 1 - client % sites);
            format!(r#"(client: {client}, at: "{at}s", via: "s{home}", op: Scan({scan})),"#)
        };
        let (seed, script) = (self.seed, scans.iter().enumerate().map(step).collect::<String>());
        let text = format!(
            r#"Scenario(
                protocol: "range-scan", seed: {seed}, sites: {sites}, config: ({config}), duration: "1m",
                workload: (keys: {keys}, retry: "1h", script: [{script}]),
            )"#
        );
        let report = runs::plan(&text).run();
        self.page.verdict = self.page.verdict.max(Some(report.verdict()));
        let sites = report.sites::<Site>().expect("it ran range scans");
        let mut profiles: Vec<_> = sites.iter().flat_map(|it| it.1.profiles()).cloned().collect();
        profiles.sort_by_key(|profile| profile.request);
        profiles
    }

    /// On 20 servers, with three replicas of partitions of 5,000 records.
    fn run_wide(&mut self, settings: &str, keys: u32, scans: &[String]) -> Vec<Profile> {
        self.run(20, &format!("copies: 3, partitions: {}, {settings}", keys / 5000), keys, scans, 2)
    }

    /// Adds a table whose rows are objects with one field for each heading, and returns them.
    fn table(
        &mut self,
        title: &str,
        headings: &[&str],
        rows: Vec<Value>,
        note: &str,
    ) -> Vec<Value> {
        let cell = |value: &Value| match (value.as_f64(), value.as_str()) {
            (Some(number), _) if value.is_f64() => {
                format!("{number:.0$}", if number < 1000.0 { 2 } else { 0 })
            }
            (_, Some(text)) => text.to_owned(),
            _ if value.is_null() => "-".to_owned(),
            _ => value.to_string(),
        };
        let mut table = vec![headings.iter().map(|&heading| heading.to_owned()).collect()];
        table.extend(
            rows.iter().filter_map(Value::as_object).map(|row| row.values().map(cell).collect()),
        );
        self.page.heading(title);
        self.page.table(1, table);
        self.page.prose(note);
        rows
    }

    fn settling(&mut self) -> Vec<Value> {
        let rows = CLIENT_RATES.map(|rate| {
            let (keys, target) = (rate * WINDOWS as u32 + 100_000, rate.div_ceil(SERVER_RATE));
            let scan = [format!("rate: {rate}, noise: 0.02")];
            let [tolerant, literal] = ["", "tolerance: 0"]
                .map(|settings| self.run_wide(settings, keys, &scan)[0].samples[..WINDOWS].to_vec());
            let (first, mean_k) = settled(&tolerant, target);
            json!({
                "client_per_s": rate,
                "target": target,
                "windows_to_settle": first,
                "mean_k": mean_k,
                "consumed_per_s": mean(tolerant[first.unwrap_or(0)..].iter().map(|it| it.consumed.into())),
                "mean_k_without_tolerance": settled(&literal, target).1,
            })
        });
        self.table(
            "K settles at ceil(client rate / server rate)",
            &["client rate", "target", "windows to settle", "mean K", "consumed/s", "K, no tolerance"],
            rows.into(),
            "Means are over the first 100 windows, once K has settled; those of K leave out probes.",
        )
    }

    fn following(&mut self) -> Vec<Value> {
        let ([first, second, third], keys) = (PHASES, PHASES.iter().sum::<u32>() * WINDOWS as u32);
        let changes = format!(r#"[("{WINDOWS}s", {second}), ("{}s", {third})]"#, 2 * WINDOWS);
        let scan = [format!("rate: {first}, noise: 0.02, then: {changes}")];
        let samples = self.run_wide("", keys + 100_000, &scan).remove(0).samples;
        let row = |(rate, samples): (u32, &[Sample])| {
            let target = rate.div_ceil(SERVER_RATE);
            let (first, mean_k) = settled(samples, target);
            json!({"client_per_s": rate, "target": target, "windows_to_settle": first, "mean_k": mean_k})
        };
        let rows = self.table(
            "K follows a client whose rate changes every 100 s",
            &["client rate", "target", "windows to settle", "mean K"],
            PHASES.into_iter().zip(samples.chunks(WINDOWS)).map(row).collect(),
            "A change is noticed at the first flip that probes in its direction.",
        );
        let series = |name: &str, value: &dyn Fn(usize) -> u32| {
            let ends = |at: usize| [at, at + 1].map(|time| (time as f64, value(at).into()));
            let windows = 0..samples.len().min(PHASES.len() * WINDOWS);
            Series { name: name.into(), points: windows.flat_map(ends).collect() }
        };
        let series = vec![
            series("K", &|at| samples[at].wanted),
            series("target", &|at| PHASES[at / WINDOWS].div_ceil(SERVER_RATE)),
        ];
        self.page.figure(
            Plot { x_label: "seconds", y_label: "servers", series, ..Plot::default() }.html(),
        );
        rows
    }

    fn fixed(&mut self) -> Vec<Value> {
        let rows = [Some(1), Some(2), Some(5), Some(10), Some(20), None].map(|servers| {
            let scan = format!("rate: 450, noise: 0.02, test: Below(10), servers: {servers:?}");
            let [alone, shared] =
                [1, 4].map(|count| self.run_wide("", 400_000, &vec![scan.clone(); count]));
            let first_ms = |all: &[Profile]| {
                mean(all.iter().filter_map(|it| it.first_result).map(|it| it.as_millis_f64()))
            };
            let completion_s =
                |all: &[Profile]| mean(all.iter().map(|it| it.completion.as_secs_f64()));
            json!({
                "servers": servers.map_or("adaptive".to_owned(), |count: u32| count.to_string()),
                "first_result_ms": first_ms(&alone),
                "completion_s": completion_s(&alone),
                "granted_s": alone[0].samples.iter().map(|it| it.granted).sum::<f64>(),
                "shared_first_result_ms": first_ms(&shared),
                "shared_completion_s": completion_s(&shared),
            })
        });
        self.table(
            "Fixed counts: 400,000 records, of which a tenth match, for a client that takes 450 a second",
            &["servers", "first ms", "complete s", "server-seconds", "shared first ms", "shared complete s"],
            rows.into(),
            "Shared: the mean of four such scans, which start 2 s apart on the same 20 servers.",
        )
    }

    fn priorities(&mut self) -> Vec<Value> {
        let scans: Vec<_> =
            (0..20).map(|it| format!("servers: 1, priority: {}", 1 + it % 2 * 3)).collect();
        let rows = [(0, 0), (0, 1), (0, 2), (1, 1), (1000, 1)].map(|(constant, alpha)| {
            let config = format!("partitions: 250, constant: {constant}, alpha: {alpha}");
            let profiles = self.run(2, &config, 25_000, &scans, 0);
            let class = |first: usize| profiles[first..].iter().step_by(2);
            let [high, low] = [0, 1].map(|first| {
                class(first)
                    .flat_map(|it| it.samples.iter().take(WINDOWS))
                    .map(|it| f64::from(it.consumed))
                    .sum::<f64>()
            });
            let completion_s = |first| mean(class(first).map(|it| it.completion.as_secs_f64()));
            json!({
                "constant": constant,
                "alpha": alpha,
                "share_of_p1": high / (high + low),
                "expected": (constant == 0).then(|| 1.0 / (1.0 + 0.5f64.powi(alpha))),
                "p1_completion_s": completion_s(0),
                "p4_completion_s": completion_s(1),
            })
        });
        self.table(
            "Priorities: ten scans at P = 1 and ten at P = 4 share two servers",
            &["C", "α", "share of P=1", "expected", "P=1 complete s", "P=4 complete s"],
            rows.into(),
            "Shares are of the first 100 s. With C = 0, a scan's is expected to go as P^(-α/2).",
        )
    }
}
