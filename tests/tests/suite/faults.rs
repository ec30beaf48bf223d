//! What each fault does, and when it starts.

use backstay::Verdict;

use crate::plan;
use crate::puppet::{lines, show};

const WRITES: &str =
    r#"(0, "0ms", Write(1)), (0, "0ms", Sync), (0, "5ms", Write(2)), (0, "5ms", Write(3))"#;
const BOTH_WAYS: &str = r#"(0, "0ms", Send(1, 0)), (1, "0ms", Send(0, 1))"#;

/// What site a reads after its last restart, over many seeds.
fn disks(cues: &str, faults: &str) -> Vec<String> {
    let read = |seed| lines(cues, &format!("seed: {seed}, faults: [{faults}]")).pop().unwrap();
    let mut disks: Vec<_> =
        (0..40).map(|seed| read(seed).split_once("reads ").unwrap().1.to_owned()).collect();
    disks.sort();
    disks.dedup();
    disks
}

#[test]
fn a_crash_keeps_all_records_a_power_loss_a_prefix_and_a_wipe_none() {
    let after =
        |fault| disks(WRITES, &format!(r#"(at: "10ms", fault: {fault}("a"), lasting: "1ms")"#));
    assert_eq!(after("Crash"), ["[1, 2, 3]"]);
    assert_eq!(after("PowerLoss"), ["[1, 2, 3]", "[1, 2]", "[1]"]);
    assert_eq!(after("Wipe"), ["[]"]);
}

#[test]
fn records_that_survive_a_crash_are_still_unsynced() {
    let faults = r#"(at: "10ms", fault: Crash("a"), lasting: "1ms"), (at: "20ms", fault: PowerLoss("a"), lasting: "1ms")"#;
    assert_eq!(disks(WRITES, faults), ["[1, 2, 3]", "[1, 2]", "[1]"]);
}

#[test]
fn a_sync_in_progress_dies_with_its_process() {
    let faults = r#"(when: Syncing(site: "a"), fault: Crash("@trigger"), lasting: "0.1ms"),
        (at: "3ms", fault: PowerLoss("a"), lasting: "1ms")"#;
    assert_eq!(disks(WRITES, faults), ["[1]", "[]"]);
}

#[test]
fn a_compaction_is_all_or_nothing() {
    let cues = r#"(0, "0ms", Write(1)), (0, "0ms", Write(2)), (0, "0ms", Sync), (0, "5ms", Compact(9)), (0, "6ms", Write(3))"#;
    let faults = r#"(at: "10ms", fault: PowerLoss("a"), lasting: "1ms")"#;
    assert_eq!(disks(cues, faults), ["[1, 2]", "[9, 3]", "[9]"]);
}

#[test]
fn timers_die_with_their_process_and_messages_in_flight_do_not() {
    let cues = r#"(0, "0ms", Alarm(1, "20ms")), (0, "0ms", Send(1, 0)), (1, "0ms", Send(0, 1))"#;
    let fields = r#"faults: [(at: "1ms", fault: Crash("a"), lasting: "1ms")]"#;
    assert_eq!(
        lines(cues, fields),
        ["2ms a reads []", "10ms a -> b Ping(0)", "10ms b -> a Ping(1)"]
    );
}

#[test]
fn messages_and_timers_wait_out_a_pause_in_order() {
    let cues = r#"(0, "0ms", Alarm(1, "20ms")), (1, "0ms", Send(0, 1)), (1, "15ms", Send(0, 2))"#;
    let fields = r#"faults: [(at: "1ms", fault: Pause("a"), lasting: "49ms")]"#;
    assert_eq!(
        lines(cues, fields),
        ["50ms b -> a Ping(1)", "50ms a alarm 1", "50ms b -> a Ping(2)"]
    );
}

#[test]
fn ending_one_fault_never_ends_another() {
    let kinds = ["Crash", "PowerLoss", "Wipe", "Pause"];
    for (first, second) in kinds.into_iter().flat_map(|first| kinds.map(|second| (first, second))) {
        for (one, other) in [(30, 50), (60, 10)] {
            let fields = format!(
                r#"faults: [(at: "10ms", fault: {first}("a"), lasting: "{one}ms"),
                    (at: "20ms", fault: {second}("a"), lasting: "{other}ms")]"#
            );
            let lines = lines(r#"(0, "0ms", Alarm(1, "25ms"))"#, &fields);
            let only_paused = first == "Pause" && second == "Pause";
            assert_eq!(lines, [if only_paused { "70ms a alarm 1" } else { "70ms a reads []" }]);
        }
    }
}

#[test]
fn a_cut_leaves_the_other_direction_working() {
    let fields = r#"faults: [(fault: Cut(from: "a", to: "b")),
        (fault: Isolate("c"), lasting: "1ms"), (mtbf: "1ms", mttr: "1ms", fault: Cut(from: "a", to: "b"))]"#;
    assert_eq!(lines(BOTH_WAYS, fields), ["0ms a -x b Ping(0) (cut)", "10ms b -> a Ping(1)"]);
}

#[test]
fn a_cut_is_judged_when_a_message_leaves_and_when_it_is_due() {
    let with = |at, lasting| {
        let fields =
            format!(r#"faults: [(at: "{at}ms", fault: Isolate("b"), lasting: "{lasting}ms")]"#);
        lines(r#"(0, "0ms", Send(1, 0))"#, &fields)
    };
    assert_eq!(with(5, 2), ["10ms a -> b Ping(0)"]);
    assert_eq!(with(0, 2), ["0ms a -x b Ping(0) (partition)"]);
    assert_eq!(with(5, 20), ["10ms a -x b Ping(0) (partition)"]);
}

#[test]
fn overlapping_isolations_each_count_a_hit_and_end_alone() {
    let fields = r#"faults: [(fault: Isolate("b"), lasting: "1ms"), (fault: Isolate("b"), lasting: "50ms"),
        (fault: Isolate("a"), lasting: "1ms"), (fault: Isolate("c"))]"#;
    let cues = r#"(0, "0ms", Send(1, 0)), (0, "5ms", Send(1, 1)), (0, "60ms", Send(1, 2))"#;
    let episodes = show(cues, fields).run().summary.episodes;
    assert_eq!(episodes.iter().map(|one| one.hits).collect::<Vec<_>>(), [1, 2, 1, 0]);
    assert_eq!(lines(cues, fields).last().unwrap(), "70ms a -> b Ping(2)");
}

#[test]
fn sites_that_a_partition_leaves_out_form_a_group() {
    let cues = r#"(0, "0ms", Send(1, 0)), (1, "0ms", Send(2, 1))"#;
    let fields = r#"faults: [(fault: Partition([["a"]]))]"#;
    assert_eq!(lines(cues, fields), ["0ms a -x b Ping(0) (partition)", "10ms b -> c Ping(1)"]);
}

#[test]
fn a_client_shares_its_home_sites_side() {
    let fields = r#"sites: 2, workload: (homes: ["s1"], script: [(op: Put("x", 1))]),
        faults: [(fault: Isolate("s1"))], expect: [Progress]"#;
    plan("lone", fields).run().assert_passed();
}

#[test]
fn chosen_messages_are_dropped_delayed_or_duplicated() {
    let with = |fault| lines(r#"(0, "0ms", Burst(1, 3))"#, &format!("faults: [(fault: {fault})]"));
    assert_eq!(
        with(r#"Drop(from: "a", message: "Ping", nth: 2)"#),
        ["0ms a -x b Ping(1) (dropped)", "10ms a -> b Ping(0)", "10ms a -> b Ping(2)"],
    );
    assert_eq!(
        with(r#"Delay(to: "b", count: 2, by: "5ms")"#),
        ["10ms a -> b Ping(2)", "15ms a -> b Ping(0)", "15ms a -> b Ping(1)"],
    );
    assert_eq!(with(r#"Duplicate(nth: 3, by: "1s")"#)[3], "1010ms a -> b Ping(2)");
    assert_eq!(with(r#"Drop(message: "Bulk")"#).len(), 3);
}

#[test]
fn a_link_a_site_and_a_disk_can_each_be_slow() {
    let with = |cues, slow| lines(cues, &format!(r#"faults: [(fault: Slow({slow}, by: "5ms"))]"#));
    assert_eq!(with(BOTH_WAYS, r#"from: "a""#), ["10ms b -> a Ping(1)", "15ms a -> b Ping(0)"]);
    assert_eq!(with(BOTH_WAYS, r#"site: "a""#), ["10ms a -> b Ping(0)", "15ms b -> a Ping(1)"]);
    assert_eq!(with(WRITES, r#"disk: "a""#), ["6ms a synced"]);
}

#[test]
fn a_skewed_clock_jumps_back_but_keeps_what_it_gained() {
    let cues = r#"(0, "120ms", ReadClock), (0, "300ms", ReadClock)"#;
    let fields = r#"faults: [(at: "100ms", fault: Skew(site: "a", offset: "1s", drift: 1.0), lasting: "50ms")]"#;
    assert_eq!(lines(cues, fields), ["110ms a clock 1120ms", "250ms a clock 300ms"]);
}

#[test]
fn a_fault_can_wait_for_a_message_or_a_note() {
    let start = |when| {
        let cues =
            r#"(0, "1ms", Send(1, 0)), (0, "2ms", Send(1, 1)), (2, "0ms", Alarm(7, "30ms"))"#;
        let report = show(cues, &format!(r#"faults: [({when}, fault: Pause("@trigger"))]"#)).run();
        let episode = &report.summary.episodes[0];
        format!("{} at {}", episode.fault, episode.start.elapsed())
    };
    assert_eq!(start(r#"when: Sent(message: "Ping", nth: 2)"#), "Pause(a) at 2ms");
    assert_eq!(start(r#"at: "11.5ms", when: Delivered(from: "a")"#), "Pause(b) at 12ms");
    assert_eq!(start(r#"when: Note(text: "alarm 7"), after: "5ms""#), "Pause(c) at 35ms");
}

#[test]
fn a_fault_waits_for_its_role_and_takes_the_latest_holder() {
    let fields = r#"sites: 3, faults: [
        (at: "0s", fault: Isolate("@primary"), lasting: "3s"),
        (at: "2s", fault: Crash("@primary"), lasting: "1s"),
        (when: Role(role: "primary", nth: 2), fault: Skew(site: "@trigger", offset: "1ms")),
    ]"#;
    let episodes = plan("two-host", fields).run().summary.episodes;
    let faults: Vec<_> = episodes.iter().map(|episode| episode.fault.to_string()).collect();
    assert_eq!(faults, ["Isolate(s0)", "Skew(s1, offset 1ms)", "Crash(s1)"]);
    assert!(!episodes[0].start.elapsed().is_zero());
}

#[test]
fn recurring_faults_strike_each_site_at_their_own_rates() {
    let fields =
        r#"sites: 20, duration: "1000s", faults: [(mtbf: "9s", mttr: "1s", fault: Crash("*"))]"#;
    let episodes = show("", fields).run().summary.episodes;
    let down: f64 = episodes.iter().map(|one| (one.end.unwrap() - one.start).as_secs_f64()).sum();
    assert!(episodes.len().abs_diff(2000) < 150, "{}", episodes.len());
    assert!((down / 20_000.0 - 0.1).abs() < 0.01, "{down}");
}

#[test]
fn the_report_says_what_each_fault_hit() {
    let fields =
        r#"faults: [(fault: Crash("b")), (fault: Isolate("c")), (at: "9ms", fault: Wipe("a"))]"#;
    let report = show(&format!(r#"{WRITES}, (0, "0ms", Burst(1, 5))"#), fields).run();
    let hits: Vec<_> =
        report.summary.episodes.iter().map(|one| (one.hits, one.records_lost)).collect();
    assert_eq!(hits, [(5, 0), (0, 0), (0, 3)]);
}

#[test]
fn a_fault_that_never_fires_fails_the_run() {
    for start in [r#"at: "11s""#, r#"when: Sent(message: "Bulk")"#] {
        let report = show(BOTH_WAYS, &format!(r#"faults: [({start}, fault: Crash("a"))]"#)).run();
        assert_eq!(report.verdict(), Verdict::Fail);
        assert!(report.judgements[0].explanation.starts_with("faults[0], Crash(a), never fired"));
    }
}
