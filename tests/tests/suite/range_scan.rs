//! The `range-scan` protocol. The tests of `study range-scan` hold its figures to their targets.

use backstay::protocols::range_scan::{BUFFERED, Profile, RangeScan};
use backstay::{Explorer, Report, Verdict};

use crate::{plan, registry};

fn scan(fields: &str, keys: u32, scan: &str) -> (Report, Profile) {
    let workload = format!("workload: (keys: {keys}, script: [(op: Scan({scan}))])");
    let report = plan("range-scan", &format!("{fields}, {workload}")).run();
    report.assert_passed();
    let sites = report.sites::<RangeScan>().unwrap();
    let profile = sites.iter().flat_map(|site| site.1.profiles()).next().unwrap().clone();
    (report, profile)
}

#[test]
fn a_slow_client_bounds_the_buffer_and_keeps_one_server() {
    let (report, profile) = scan("sites: 4", 4000, "rate: 200");
    // The buffer of 100, and three batches of 20 for each of the two servers of a probe.
    assert!((100..=220).contains(&report.summary.peaks[BUFFERED]));
    assert!(profile.samples.iter().all(|sample| sample.is_probe || sample.wanted == 1));
    // The client's retries have reached every site meanwhile, and started no second scan.
    assert!(report.summary.marks["a retry finds its scan still running"] > 4);
    assert!(report.summary.traffic["Batch"].sent < 4000 / 20 * 5 / 4);
}

#[test]
fn a_scan_that_matches_almost_nothing_takes_every_server() {
    let (_, profile) =
        scan("sites: 4, config: (copies: 4, partitions: 10)", 50_000, "test: Is(-1)");
    assert_eq!(profile.samples.iter().map(|sample| sample.wanted).max(), Some(4));
    assert_eq!(profile.first_result, None);
}

#[test]
fn a_scan_finishes_when_a_server_never_returns_and_on_a_lossy_network() {
    let dead = r#"sites: 4, faults: [(at: "300ms", fault: Crash("s2"))]"#;
    assert!(scan(dead, 8000, "servers: 4").0.summary.marks["a scan leaves a silent server"] > 0);
    let lossy = "sites: 4, network: (loss: 0.1, duplicate: 0.1)";
    assert!(scan(lossy, 4000, "").0.summary.marks["a batch is asked for again"] > 0);
}

#[test]
fn ranges_at_the_edges_of_the_table_are_served() {
    for range in ["to: 0", "from: 7", "from: 3, to: 3", "from: 6", "to: 1", ""] {
        scan("sites: 3, config: (partitions: 5)", 7, range);
    }
}

#[test]
fn senseless_settings_and_scans_are_refused() {
    for (fields, cause) in [
        ("config: (copies: 4)", "`copies` cannot be 4"),
        ("config: (up: 0.8)", "add up to more than 1"),
        ("workload: (script: [(op: Get(10))])", "no record 10"),
        ("workload: (script: [(op: Scan(from: 5, to: 2))])", "ends before it begins"),
        ("workload: (script: [(op: Scan(to: 11))])", "passes the table's end"),
        ("workload: (script: [(op: Scan(rate: 0))])", "`rate` cannot be 0"),
        ("workload: (script: [(op: Scan(priority: 0))])", "`priority` cannot be 0"),
    ] {
        let text = format!(r#"Scenario(protocol: "range-scan", sites: 3, {fields})"#);
        let message = registry().parse("test", &text).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_explorer_finds_nothing_and_reaches_every_mark() {
    let exploration = Explorer::runs(200).explore(&plan("range-scan", "sites: 4")).unwrap();
    exploration.assert_passed();
    assert_eq!(exploration.unreached(), [""; 0]);
    for plan in [plan("range-scan", "sites: 1"), backstay::load("range-scan/starter").unwrap()] {
        Explorer::runs(30).explore(&plan).unwrap().assert_passed();
    }
}

#[test]
fn a_wiped_replica_breaks_the_invariants_on_versions() {
    // It does not claim to survive this: an empty disk stands for the first table.
    let script = r#"[(op: Set(1, 5)), (at: "4s", via: "s1", op: Get(1))]"#;
    let fields = format!(
        r#"sites: 2, config: (partitions: 1), workload: (script: {script}),
           faults: [(at: "3s", fault: Wipe("s1"), lasting: "100ms")]"#
    );
    let report = plan("range-scan", &fields).run();
    let failed = report.judgements.iter().filter(|it| it.verdict == Verdict::Fail);
    let failed: Vec<_> = failed.map(|it| it.check.to_string()).collect();
    assert_eq!(failed, ["Invariant(record timelines)", "Invariant(replicas agree)"]);
}
