use backstay::Explorer;

use crate::plan;
use crate::scenario_files::refused;

#[test]
fn the_explorer_finds_nothing_in_the_safe_settings() {
    for fields in [
        "sites: 1",
        "sites: 3",
        "sites: 4, config: (trial_vote: false, step_down: false)",
        "sites: 3, config: (ack: All)",
        "sites: 5, config: (promote: Nobody)",
    ] {
        Explorer::runs(150).explore(&plan("primary-backup", fields)).unwrap().assert_passed();
    }
}

#[test]
fn the_explorer_breaks_each_unsafe_setting() {
    for setting in [
        "ack: Primary",
        r#"sync: Every("1s")"#,
        "promote: First",
        "reads: Primary",
        "reads: Anywhere",
    ] {
        let plan = plan("primary-backup", &format!("sites: 3, config: ({setting})"));
        let explorer = Explorer { fail_fast: true, ..Explorer::runs(20_000) };
        assert!(!explorer.explore(&plan).unwrap().findings.is_empty(), "{setting}");
    }
}

#[test]
fn messages_that_overtake_each_other_are_not_sent_again() {
    let report =
        plan("primary-backup", r#"sites: 3, duration: "1s", workload: (clients: 50)"#).run();
    let traffic = &report.summary.traffic;
    assert!(traffic.get("Behind").map_or(0, |it| it.sent) * 20 < traffic["Append"].sent);
}

#[test]
fn thousands_of_requests_in_flight_bring_no_flood_of_repeats() {
    let fields = r#"sites: 3, duration: "200ms", expect: [Converged], workload: (clients: 10000)"#;
    let report = plan("primary-backup", fields).run();
    report.assert_passed();
    assert!(report.summary.traffic.get("Behind").map_or(0, |it| it.sent) < 50);
}

#[test]
fn among_many_sites_few_stand_for_election() {
    let fields = r#"sites: 300, duration: "1s", workload: (clients: 1, rate: 10),
        faults: [(at: "500ms", fault: Crash("@primary"))]"#;
    let report = plan("primary-backup", fields).run();
    report.assert_passed();
    assert!(report.summary.traffic["Canvass"].sent < 10 * 300);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (fields, message, hint) in [
        (r#"config: (timeout: §"1ms")"#, "before its votes", "at least"),
        (r#"config: (sync: §Every("0ms"))"#, "without a pause", "BeforeAck"),
    ] {
        refused(&format!(r#"protocol: "primary-backup", {fields}"#), message, hint);
    }
}
