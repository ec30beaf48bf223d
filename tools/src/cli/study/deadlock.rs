//! `backstay study deadlock`: how often deadlock happens, and what each strategy costs.

use backstay_protocols::deadlock::{ABORT, RESTARTS, Strategy};
use backstay_scenarios::Plan;
use backstay_scenarios::check::Verdict;
use backstay_scenarios::compare::Estimate;
use backstay_scenarios::statistics::Statistics;
use clap::Args;
use serde::Serialize;

use super::Answer;
use super::runs::{self, Runs};
use crate::page::Page;
use crate::report::figures::headed;

const PREFACE: &str = "\
Alsberg and others (1976) expect deadlock to grow rarer as a database grows, and find no single best
way to handle it. They give no figures. Here 16 clients run transactions of 4 locks without a pause,
on 5 sites that are 1 to 10 ms apart. Figures are means, with 95% confidence intervals.";

const CLIENTS: u32 = 16;
const LOCKS: u32 = 4;
const SIZES: [u32; 6] = [50, 100, 200, 400, 800, 1600];
const LOADS: [(&str, u32); 2] = [("Heavy contention", 30), ("Light contention", 1000)];
const STRATEGIES: [Strategy; 5] = [
    Strategy::Probes,
    Strategy::Ordered,
    Strategy::WaitDie,
    Strategy::WoundWait,
    Strategy::Timeout,
];
const HEADINGS: [&str; 8] = [
    "strategy",
    "aborts/100",
    "commits/s",
    "p50 ms",
    "p99 ms",
    "messages/commit",
    "most restarts",
    "checks",
];

#[derive(Args)]
pub(in crate::cli) struct Deadlock {
    /// How many seeds each figure is the mean of
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(2..=1000))]
    seeds: u64,
}

#[derive(Serialize)]
struct Row {
    strategy: Strategy,
    records: u32,
    verdict: Verdict,
    aborts_per_100_commits: Estimate,
    commits_per_s: Estimate,
    p50_ms: Estimate,
    p99_ms: Estimate,
    messages_per_commit: Estimate,
    most_restarts: Estimate,
}

impl Deadlock {
    pub(super) fn run(self) -> Answer {
        let mut runs = Runs::new();
        let mut row =
            |strategy, records, mix| measure(&mut runs, strategy, records, mix, self.seeds);
        let by_size = SIZES.map(|records| row(Strategy::Probes, records, "shared: 0"));
        let by_load = LOADS.map(|(_, records)| STRATEGIES.map(|it| row(it, records, "")));
        let mut page = Page::new("Deadlock", Some(runs.verdict));
        page.prose(PREFACE);
        add_tables(&mut page, &by_size, &by_load);
        let json = serde_json::json!({
            "study": "deadlock",
            "seeds": self.seeds,
            "frequency": by_size,
            "estimated_per_100": SIZES.map(estimated_per_100),
            "strategies": by_load.as_flattened(),
        });
        Answer { page, json }
    }
}

/// The chance that a transaction deadlocks, by Gray and others (1981).
fn estimated_per_100(records: u32) -> f64 {
    100.0 * f64::from((CLIENTS - 1) * LOCKS.pow(4)) / f64::from(4 * records * records)
}

fn measure(runs: &mut Runs, strategy: Strategy, records: u32, mix: &str, seeds: u64) -> Row {
    let run = |seed| {
        // Clients do not retry, so every message is the strategy's own doing.
        let text = format!(
            r#"Scenario(
                protocol: "deadlock", config: (strategy: {strategy:?}), seed: {seed}, sites: 5,
                duration: "30s",
                workload: (clients: {CLIENTS}, keys: {records}, retry: "1m", mix: (locks: {LOCKS}, {mix})),
            )"#
        );
        figures(&runs::plan(&text))
    };
    let (verdict, samples) = runs.checked(seeds as usize, run);
    let estimate = |figure: usize| {
        Estimate::new(&samples.iter().map(|run| run[figure]).collect::<Vec<_>>())
            .expect("there is a seed")
    };
    let [aborts, commits_per_s, p50_ms, p99_ms, messages_per_commit, most_restarts] =
        std::array::from_fn(estimate);
    Row {
        strategy,
        records,
        verdict,
        aborts_per_100_commits: aborts,
        commits_per_s,
        p50_ms,
        p99_ms,
        messages_per_commit,
        most_restarts,
    }
}

/// A run's verdict, and its figures in the order of a `Row`.
fn figures(plan: &Plan) -> (Verdict, [f64; 6]) {
    let report = plan.run();
    let (statistics, summary) = (Statistics::new(plan, &report), &report.summary);
    let commits = statistics.ok as f64;
    let latency = |percent| statistics.latency.percentile(percent).unwrap_or_default();
    let figures = [
        100.0 * summary.marks.get(ABORT).copied().unwrap_or(0) as f64 / commits,
        commits / summary.stopped.elapsed().as_secs_f64(),
        latency(50.0).as_millis_f64(),
        latency(99.0).as_millis_f64(),
        summary.traffic.values().map(|kind| kind.sent as f64).sum::<f64>() / commits,
        summary.peaks.get(RESTARTS).copied().unwrap_or(0) as f64,
    ];
    (report.verdict(), figures)
}

fn add_tables(page: &mut Page, by_size: &[Row], by_load: &[[Row; STRATEGIES.len()]]) {
    let cell = |estimate: Estimate, digits: usize| {
        format!("{:.digits$} ±{:.digits$}", estimate.mean, estimate.ci95.unwrap_or_default())
    };
    let frequency = |row: &Row| {
        [
            row.records.to_string(),
            cell(row.aborts_per_100_commits, 3),
            format!("{:.3}", estimated_per_100(row.records)),
            cell(row.commits_per_s, 1),
            row.verdict.to_string(),
        ]
    };
    page.heading("Deadlock against the size of the database, with probes and exclusive locks");
    let header = ["records", "victims/100", "estimated", "commits/s", "checks"];
    page.table(1, headed(header, by_size.iter().map(frequency)));
    page.prose(
        "The estimate is (clients - 1) locks^4 / (4 records^2), from Gray and others\n\
         (1981). It counts only cycles of two, and assumes that waits are rare.",
    );
    let strategy = |row: &Row| {
        [
            format!("{:?}", row.strategy),
            cell(row.aborts_per_100_commits, 2),
            cell(row.commits_per_s, 1),
            cell(row.p50_ms, 0),
            cell(row.p99_ms, 0),
            cell(row.messages_per_commit, 1),
            cell(row.most_restarts, 1),
            row.verdict.to_string(),
        ]
    };
    for ((load, records), rows) in LOADS.iter().zip(by_load) {
        page.heading(format!(
            "{load}: {records} records, half the locks shared, a fifth of those upgraded"
        ));
        page.table(1, headed(HEADINGS, rows.iter().map(strategy)));
        page.prose("Ordered must know all of a transaction's locks before it begins.");
    }
}
