//! `backstay study deadlock`: how often deadlock happens, and what each strategy costs.

use backstay_protocols::deadlock::{ABORT, RESTARTS, Strategy};
use backstay_scenarios::check::Verdict;
use backstay_scenarios::compare::Estimate;
use backstay_scenarios::statistics::Statistics;
use backstay_scenarios::{Plan, pool};
use clap::Args;
use indicatif::ProgressBar;
use serde::Serialize;

use super::Results;
use crate::page::Page;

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
const HEADINGS: [&str; 6] =
    ["aborts/100", "commits/s", "p50 ms", "p99 ms", "messages/commit", "most restarts"];

#[derive(Args)]
pub(in super::super) struct Deadlock {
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

struct Table {
    title: String,
    rows: Vec<Vec<String>>,
    note: &'static str,
}

impl Deadlock {
    pub(super) fn run(self) -> Results {
        let progress = ProgressBar::new((SIZES.len() + LOADS.len() * STRATEGIES.len()) as u64);
        let row = |strategy, records, mix| {
            progress.inc(1);
            measure(strategy, records, mix, self.seeds)
        };
        let by_size = SIZES.map(|records| row(Strategy::Probes, records, "shared: 0"));
        let by_load = LOADS.map(|(_, records)| STRATEGIES.map(|it| row(it, records, "")));
        progress.finish_and_clear();
        let verdict = by_size.iter().chain(by_load.as_flattened()).map(|row| row.verdict).max();
        let mut page = Page::new("Deadlock", verdict);
        page.prose(PREFACE);
        for Table { title, rows, note } in tables(&by_size, &by_load) {
            page.heading(title);
            page.table(1, rows);
            page.prose(note);
        }
        let json = serde_json::json!({
            "study": "deadlock",
            "seeds": self.seeds,
            "frequency": by_size,
            "estimated_per_100": SIZES.map(estimated_per_100),
            "strategies": by_load.as_flattened(),
        });
        Results { page, json }
    }
}

/// The chance that a transaction deadlocks, by Gray and others (1981).
fn estimated_per_100(records: u32) -> f64 {
    100.0 * f64::from((CLIENTS - 1) * LOCKS.pow(4)) / f64::from(4 * records * records)
}

fn measure(strategy: Strategy, records: u32, mix: &str, seeds: u64) -> Row {
    let run = |seed| {
        // Clients do not retry, so every message is the strategy's own doing.
        let text = format!(
            r#"Scenario(
                protocol: "deadlock", config: (strategy: {strategy:?}), seed: {seed}, sites: 5,
                duration: "30s",
                workload: (clients: {CLIENTS}, keys: {records}, retry: "1m", mix: (locks: {LOCKS}, {mix})),
            )"#
        );
        figures(&crate::registry().parse("study", &text).expect("the study's scenario is sound"))
    };
    let (mut verdict, mut samples) = (Verdict::Pass, HEADINGS.map(|_| Vec::new()));
    let threads = pool::cores();
    pool::in_order(threads, seeds, &|| false, run, |(own, figures)| {
        verdict = verdict.max(own);
        samples.iter_mut().zip(figures).for_each(|(samples, figure)| samples.push(figure));
        true
    });
    let [aborts, commits_per_s, p50_ms, p99_ms, messages_per_commit, most_restarts] =
        samples.map(|samples| Estimate::new(&samples).expect("there is a seed"));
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

/// A run's verdict, and its figure for each of `HEADINGS`.
fn figures(plan: &Plan) -> (Verdict, [f64; HEADINGS.len()]) {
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

fn tables(by_size: &[Row], by_load: &[[Row; STRATEGIES.len()]]) -> Vec<Table> {
    let cell = |estimate: Estimate, digits: usize| {
        format!("{:.digits$} ±{:.digits$}", estimate.mean, estimate.ci95.unwrap_or_default())
    };
    let with_header = |header: &[&str], rows: Vec<Vec<String>>| {
        [vec![header.iter().map(|&cell| cell.to_owned()).collect()], rows].concat()
    };
    let frequency = |row: &Row| {
        vec![
            row.records.to_string(),
            cell(row.aborts_per_100_commits, 3),
            format!("{:.3}", estimated_per_100(row.records)),
            cell(row.commits_per_s, 1),
            row.verdict.to_string(),
        ]
    };
    let mut tables = vec![Table {
        title: "Deadlock against the size of the database, with probes and exclusive locks".into(),
        rows: with_header(
            &["records", "victims/100", "estimated", "commits/s", "checks"],
            by_size.iter().map(frequency).collect(),
        ),
        note: "The estimate is (clients - 1) locks^4 / (4 records^2), from Gray and others\n\
               (1981). It counts only cycles of two, and assumes that waits are rare.",
    }];
    let strategy = |row: &Row| {
        vec![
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
    let header = [&["strategy"][..], &HEADINGS, &["checks"]].concat();
    tables.extend(LOADS.iter().zip(by_load).map(|((load, records), rows)| Table {
        title: format!(
            "{load}: {records} records, half the locks shared, a fifth of those upgraded"
        ),
        rows: with_header(&header, rows.iter().map(strategy).collect()),
        note: "Ordered must know all of a transaction's locks before it begins.",
    }));
    tables
}
