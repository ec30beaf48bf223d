//! Timers, disks, clocks and service, and sites that misbehave.

use backstay::actors::Halt;
use backstay::{Explorer, Filter, Verdict};

use crate::plan;
use crate::puppet::{lines, show};

#[test]
fn setting_an_equal_timer_replaces_it_either_way() {
    let cues = r#"
        (0, "0ms", Alarm(1, "10ms")), (0, "5ms", Alarm(1, "20ms")),
        (0, "0ms", Alarm(2, "50ms")), (0, "5ms", Alarm(2, "10ms")),
        (0, "0ms", Alarm(3, "10ms")), (0, "5ms", Cancel(3)),
        (0, "0ms", Alarm(4, "10ms")), (0, "5ms", Cancel(4)), (0, "6ms", Alarm(4, "34ms"))"#;
    assert_eq!(lines(cues, ""), ["15ms a alarm 2", "25ms a alarm 1", "40ms a alarm 4"]);
}

#[test]
fn messages_queue_for_service() {
    assert_eq!(
        lines(r#"(0, "0ms", Burst(1, 4))"#, r#"service: (time: "3ms", queue: 2)"#),
        [
            "10ms a -x b Ping(3) (overflow)",
            "13ms a -> b Ping(0)",
            "16ms a -> b Ping(1)",
            "19ms a -> b Ping(2)"
        ],
    );
}

#[test]
fn timers_follow_a_clocks_drift_but_not_its_offset() {
    let cues = r#"(0, "100ms", ReadClock), (1, "100ms", ReadClock)"#;
    let sites = r#"sites: [(name: "a", offset: "-1s"), (name: "b", drift: 1.0)]"#;
    assert_eq!(lines(cues, sites), ["50ms b clock 100ms", "100ms a clock -900ms"]);
}

#[test]
fn a_panic_is_a_finding_that_names_the_site_the_event_and_the_seed() {
    let report = show(r#"(1, "5ms", Panic)"#, "seed: 42").run();
    assert_eq!(report.verdict(), Verdict::Fail);
    let text = &report.judgements[0].explanation;
    assert!(
        text.starts_with("b panicked on timer Cue(0) at 5.000ms, with seed 42: on cue ("),
        "{text}"
    );
    assert!(text.contains("puppet.rs:"), "{text}");
}

#[test]
fn a_message_to_nobody_is_a_finding() {
    let report = show(r#"(0, "5ms", Send(9, 0))"#, "").run();
    assert!(report.judgements[0].explanation.contains("there is no site 9"));
}

#[test]
fn a_loop_that_never_advances_time_is_stopped() {
    let halt = show(r#"(2, "5ms", Spin)"#, "").run().summary.halt.unwrap();
    assert!(matches!(halt, Halt::Livelock { .. }));
    assert!(
        halt.to_string().contains("at 5.000ms")
            && halt.to_string().ends_with("c ran on timer Spin"),
        "{halt}"
    );
}

#[test]
fn messages_that_multiply_are_stopped() {
    let halt = show(r#"(0, "0ms", Storm)"#, "").run().summary.halt.unwrap();
    assert!(halt.to_string().contains("messages and timers that wait at once"), "{halt}");
}

#[test]
fn an_idle_hour_of_many_sites_costs_only_its_events() {
    let report = show(r#"(0, "59m", Send(499, 0))"#, r#"sites: 500, duration: "1h""#).run();
    assert_eq!(report.summary.events, 502);
}

#[test]
fn every_entry_but_the_first_of_a_chain_names_its_cause() {
    let trace = backstay::load("two-host/pair").unwrap().run_traced(Filter::all()).trace.0;
    let mut entry = trace.iter().find(|entry| entry.text.starts_with("gets Done")).unwrap();
    let mut chain = Vec::new();
    while let Some(cause) = entry.cause {
        entry = &trace[cause as usize - 1];
        chain.push(entry.text.split(' ').next().unwrap());
    }
    assert_eq!(chain, ["Reply", "synced", "Relay", "synced", "Request", "calls"]);
}

#[test]
fn children_share_a_disk_without_compacting_each_other_away() {
    let fields = "config: (compact_after: 4), sites: 3, workload: (keys: 2)";
    let exploration = Explorer::runs(150).explore(&plan("twins", fields)).unwrap();
    exploration.assert_passed();
    assert!(exploration.marks["the log is compacted"] > 100);
}
