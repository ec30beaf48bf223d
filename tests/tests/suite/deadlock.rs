//! The stories `wiped-table`, `ignored` and `phantom` show that each invariant can fail.

use backstay::Explorer;
use backstay::actors::{Check, Duration};
use backstay::protocols::deadlock::{ABORT, KEPT, RESTARTS};
use backstay::scenarios::statistics::Statistics;

use crate::plan;
use crate::scenario_files::refused;

const STRATEGIES: [&str; 5] = ["Probes", "Ordered", "WaitDie", "WoundWait", "Timeout"];

#[test]
fn a_bare_scenario_passes_and_breaks_some_deadlocks() {
    for sites in [1, 3] {
        let report = plan("deadlock", &format!("sites: {sites}")).run();
        report.assert_passed();
        assert!(report.summary.marks[ABORT] > 0);
    }
}

#[test]
fn the_explorer_finds_nothing_in_any_strategy() {
    for strategy in STRATEGIES {
        let fields = format!(
            "sites: 3, config: (strategy: {strategy}, compact_after: 16),
                workload: (clients: 5, keys: 6, mix: (upgrade: 0.5))"
        );
        let plan = plan("deadlock", &fields);
        let checks = [plan.expect(), &[Check::Linearizable]].concat();
        let plan = plan.with(|scenario| scenario.expect = Some(checks)).unwrap();
        Explorer::runs(100).explore(&plan).unwrap().assert_passed();
    }
}

#[test]
fn the_second_pass_spares_the_phantoms_victim() {
    let aborts = |confirm: &str, expect: &str| {
        let text = include_str!("../../../scenarios/library/deadlock/phantom.ron")
            .replace("confirm: false", confirm)
            .replace(r#"Violates(Invariant("real-victims"))"#, expect);
        let report = backstay::registry().parse("phantom", &text).unwrap().run();
        report.assert_passed();
        report.summary.marks[ABORT]
    };
    assert_eq!(aborts("confirm: false", "Progress"), 2);
    assert_eq!(aborts("confirm: true", r#"Invariant("real-victims")"#), 1);
}

#[test]
fn a_long_ring_costs_one_victim_even_with_loss() {
    let step = |n: u32| {
        let next = (n + 1) % 12;
        format!(r#"(client: {n}, op: [Exclusive("k{n}"), Work("1s"), Exclusive("k{next}")]),"#)
    };
    let script: String = (0..12).map(step).collect();
    let fields = format!("sites: 5, network: (loss: 0.03), workload: (script: [{script}])");
    let report = plan("deadlock", &fields).run();
    report.assert_passed();
    assert_eq!((report.summary.marks[ABORT], report.summary.stalled.len()), (1, 0));
}

#[test]
fn in_a_crowd_a_cycle_is_found_without_waiting_for_repeats() {
    // 400 wait for one key, so the repeats are two seconds apart. The elder closes the cycle.
    let crowd = (2..402).map(|n| format!(r#"(at: "50ms", client: {n}, op: [Exclusive("z")]),"#));
    let fields = format!(
        r#"sites: 1, workload: (retry: "1m", script: [
            (op: [Exclusive("x"), Exclusive("z"), Work("300ms"), Exclusive("y")]),
            (at: "20ms", client: 1, op: [Exclusive("y"), Work("100ms"), Exclusive("x")]), {}])"#,
        crowd.collect::<String>()
    );
    let report = plan("deadlock", &fields).run();
    report.assert_passed();
    let elder = report.history.timings().next().unwrap().completed().unwrap();
    assert!(elder.elapsed() < Duration::from_millis(600), "{elder}");
    assert_eq!(report.summary.marks[ABORT], 1);
    assert!(report.summary.traffic["Probe"].sent < 1000, "{:?}", report.summary.traffic);
}

#[test]
fn the_explorer_finds_nothing_in_a_crowd() {
    let plan = plan("deadlock", "sites: 2, workload: (clients: 50, keys: 100)");
    Explorer::runs(20).explore(&plan).unwrap().assert_passed();
}

#[test]
fn a_long_wait_without_a_cycle_is_aborted_only_by_a_timeout() {
    for (strategy, is_aborted) in [("Probes", false), ("Timeout", true)] {
        let fields = format!(
            r#"sites: 3, config: (strategy: {strategy}), workload: (script: [
                (op: [Exclusive("x"), Work("3s")]), (at: "1s", client: 1, op: [Shared("x")])])"#
        );
        let report = plan("deadlock", &fields).run();
        report.assert_passed();
        assert_eq!(report.summary.marks.contains_key(ABORT), is_aborted);
    }
}

#[test]
fn no_client_starves_even_if_its_site_has_a_fast_clock() {
    let strategies = ["Probes", "WaitDie", "WoundWait"].into_iter();
    for (strategy, seed) in strategies.flat_map(|it| (1..=5).map(move |seed| (it, seed))) {
        let fields = format!(
            r#"config: (strategy: {strategy}), workload: (clients: 9, keys: 4, mix: (shared: 0)),
                sites: [(name: "a", offset: "1h"), (name: "b"), (name: "c")], duration: "20s",
                seed: {seed}"#
        );
        let plan = plan("deadlock", &fields);
        let report = plan.run();
        report.assert_passed();
        assert!(report.summary.peaks[RESTARTS] > 1 && report.summary.stalled.is_empty());
        let slowest = Statistics::new(&plan, &report).latency.percentile(100.0).unwrap();
        assert!(slowest < Duration::from_secs(3), "{strategy}, seed {seed}: {slowest}");
    }
}

#[test]
fn a_site_keeps_no_more_in_a_longer_run() {
    let [short, long] = ["10s", "100s"].map(|duration| {
        let fields = format!("sites: 3, duration: {duration:?}");
        plan("deadlock", &fields).run().summary.peaks[KEPT]
    });
    assert!(long < short * 5 / 4, "{short}, then {long}");
}

#[test]
fn the_pane_marks_the_edges_of_a_cycle_and_no_others() {
    let fields = r#"sites: 3, config: (strategy: Ignore), workload: (retry: "1m", script: [
        (op: [Exclusive("x"), Work("100ms"), Exclusive("y")]),
        (client: 1, op: [Exclusive("y"), Exclusive("z"), Work("100ms"), Exclusive("x")]),
        (at: "1s", client: 2, op: [Shared("z")])])"#;
    let mut run = plan("deadlock", fields).inspect();
    run.run_to(u32::MAX);
    let rows = run.pane().unwrap().rows.into_iter();
    let mut rows: Vec<_> =
        rows.map(|row| format!("{} {}", row.cells.join(" "), row.is_marked)).collect();
    rows.sort();
    let edges = [
        "client0#1 client1#1 Exclusive(y) s1 true",
        "client1#1 client0#1 Exclusive(x) s0 true",
        "client2#1 client1#1 Shared(z) s2 false",
    ];
    assert_eq!(rows, edges);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (fields, message, hint) in [
        (r#"config: (probe_every: §"0ms")"#, "without a pause", "above zero"),
        (r#"config: (timeout: §"0ms")"#, "would abort", "above zero"),
        (r#"config: (backoff: §"0ms")"#, "without a pause", "above zero"),
        ("workload: (mix: (locks: §0))", "`locks` cannot be 0", "1 to 1000"),
        ("workload: (mix: (shared: §50))", "`shared` cannot be 50", "0 to 1"),
        (r#"workload: (script: [(op: §[Work("1s")])])"#, "takes no lock", "Exclusive"),
    ] {
        refused(&format!(r#"protocol: "deadlock", {fields}"#), message, hint);
    }
}
