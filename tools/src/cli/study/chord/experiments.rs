//! The runs behind `study chord`. Every figure is read from the sites or clients of a run.

use backstay_actors::kv::Answer;
use backstay_actors::{Duration, Key};
use backstay_protocols::chord::{CHORES, Chord, Op, Scheme};
use backstay_scenarios::Report;
use backstay_scenarios::schema::{Part, StepSpec};
use serde::Serialize;

use crate::Verdict;
use crate::cli::study::runs;

/// So fast a world that a million documents go in one after another within a few periods.
const FAST: &str = r#"network: (latency: Fixed("1us")), disk: (sync: "1us"), recovery: "1h""#;
pub(super) const FAILURE_COPIES: [u32; 4] = [1, 2, 3, 4];
pub(super) const TRANSFER_NODES: u32 = 512;
pub(super) const TRANSFER_DOCUMENTS: u32 = 62_500;
pub(super) const TRANSFER_LIMIT: u32 = 134;
pub(super) const TRANSFER_ROUNDS: u32 = 60;

/// The documents on the nodes of one run.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct Spread {
    pub(super) most: u32,
    pub(super) p99: u32,
    pub(super) empty: u32,
}

#[derive(Serialize)]
pub(super) struct Balancing {
    pub(super) scheme: Scheme,
    pub(super) heavy_before: usize,
    pub(super) heavy_after: usize,
    pub(super) rounds: u64,
    pub(super) moved_percent: f64,
}

fn run(fields: &str, script: impl Iterator<Item = StepSpec>) -> Report {
    let text = format!(r#"Scenario(protocol: "chord", {fields})"#);
    let plan = runs::plan(&text);
    let plan = plan.with(|scenario| scenario.workload.script = script.collect());
    plan.expect("the study's script is sound").run()
}

fn sites(report: &Report) -> impl Iterator<Item = &Chord> {
    report.sites::<Chord>().into_iter().flatten().map(|(_, site)| site)
}

fn document(run: u32, number: u32) -> Key {
    Key::from(&*format!("doc:{run}:{number}"))
}

fn step(second: u64, client: u32, op: Op) -> StepSpec {
    StepSpec { at: Some(Duration::from_secs(second)), client, via: None, op: Part::new(op) }
}

/// One client stores the documents in order. The nodes' loads, sorted, after each of `sizes`.
pub(super) fn loads(
    nodes: u32,
    config: &str,
    salt: u32,
    sizes: &[u32],
) -> (Verdict, Vec<Vec<u32>>) {
    let fields = format!(
        r#"sites: {nodes}, {FAST}, duration: "1s", settle: "1ms", expect: [Progress, Invariant("ring")],
        config: (bits: 22, salt: {salt}, copies: 1, period: "1h", {config})"#
    );
    let all = 1..=sizes.iter().copied().max().unwrap_or(0);
    let report = run(&fields, all.map(|number| step(1, 0, Op::Put(document(salt, number), 1))));
    let number = |key: &Key| key.as_str().rsplit(':').next()?.parse::<u32>().ok();
    let held: Vec<Vec<_>> =
        sites(&report).map(|it| it.keys().filter_map(number).collect()).collect();
    // Nothing moves, so the loads after the first documents can be read from the final state.
    let after = |&size: &u32| {
        let count = |numbers: &Vec<u32>| numbers.iter().filter(|&&it| it <= size).count() as u32;
        let mut loads: Vec<_> = held.iter().map(count).collect();
        loads.sort_unstable();
        loads
    };
    (report.verdict(), sizes.iter().map(after).collect())
}

impl Spread {
    pub(super) fn of(sorted: &[u32]) -> Self {
        let empty = sorted.partition_point(|&load| load == 0) as u32;
        Self { most: sorted[sorted.len() - 1], p99: sorted[sorted.len() * 99 / 100], empty }
    }
}

/// The mean hops of reads that start from many sites, with fingers that the ring built itself.
pub(super) fn hops(nodes: u32) -> (Verdict, f64) {
    let clients = nodes.min(500);
    let fields = format!(
        r#"sites: {nodes}, {FAST}, duration: "1s", settle: "1ms", expect: [Progress, Invariant("ring")],
        config: (period: "1h")"#
    );
    let report =
        run(&fields, (0..20_000).map(|it| step(1, it % clients, Op::Get(document(0, it)))));
    let total = |count: fn(&Chord) -> u64| sites(&report).map(count).sum::<u64>() as f64;
    let mean = total(|site| site.traffic().hops) / total(|site| site.traffic().lookups);
    (report.verdict(), mean)
}

/// The share of keys that reads miss after a share of the nodes has failed at once, for good.
pub(super) fn loss(tenths: u32, copies: u32, salt: u32) -> (Verdict, f64) {
    const NODES: u32 = 1000;
    const KEYS: u32 = 4000;
    const CLIENTS: u32 = 100;

    let failing = NODES * tenths / 10;
    let fields = format!(
        r#"sites: [(name: "stays", count: {}), (name: "fails", count: {failing})], {FAST},
        duration: "60s", settle: "1ms", config: (copies: {copies}, salt: {salt}, period: "1s"),
        faults: [(at: "2s", fault: Crash("fails"))], expect: [Progress, Invariant("ring")]"#,
        NODES - failing
    );
    let puts = (0..KEYS).map(|it| step(1, it % CLIENTS, Op::Put(document(salt, it), 1)));
    let gets = (0..KEYS).map(|it| step(60, it % CLIENTS, Op::Get(document(salt, it))));
    let report = run(&fields, puts.chain(gets));
    let operations = report.operations::<Chord>().unwrap_or_default();
    let missing = operations.iter().filter(|it| it.response == Some(Answer::Missing)).count();
    (report.verdict(), missing as f64 / f64::from(KEYS))
}

pub(super) fn balancing(scheme: Scheme) -> (Verdict, Balancing) {
    const FROM: u32 = 2;

    let stop_at = |seconds: u32| {
        let fields = format!(
            r#"sites: {TRANSFER_NODES}, {FAST}, duration: "{seconds}s", settle: "1ms", expect: [Progress],
            config: (bits: 22, servers: 12, copies: 1, period: "1s", transfers: (
                scheme: {scheme:?}, limit: {TRANSFER_LIMIT}, directories: 2, from: "{FROM}s"))"#
        );
        run(
            &fields,
            (0..TRANSFER_DOCUMENTS).map(|it| step(0, it % 50, Op::Put(document(0, it), 1))),
        )
    };
    let heavy = |report: &Report| sites(report).filter(|it| it.owned() > TRANSFER_LIMIT).count();
    let (before, after) = (stop_at(FROM - 1), stop_at(FROM + TRANSFER_ROUNDS * u32::from(CHORES)));
    let last = sites(&after).map(|site| site.traffic().last_shed).max().unwrap_or_default();
    let seconds = (last.elapsed().as_secs_f64() - f64::from(FROM)).max(0.0);
    let shed: u32 = sites(&after).map(|site| site.traffic().shed).sum();
    let figures = Balancing {
        scheme,
        heavy_before: heavy(&before),
        heavy_after: heavy(&after),
        rounds: (seconds / f64::from(CHORES)).ceil() as u64,
        moved_percent: 100.0 * f64::from(shed) / f64::from(TRANSFER_DOCUMENTS),
    };
    (after.verdict(), figures)
}
