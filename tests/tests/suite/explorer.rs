use std::sync::atomic::{AtomicU32, Ordering};

use backstay::actors::fault::FaultKind;
use backstay::scenarios::explore::{Exploration, Status};
use backstay::{Explorer, Verdict};
use backstay_tests::planted::{self, FLAWS};

use crate::plan;
use crate::puppet::show;

fn files(exploration: &Exploration) -> Vec<String> {
    exploration.findings.iter().map(|finding| finding.to_ron().unwrap()).collect()
}

#[test]
fn every_planted_flaw_is_found_shrunk_and_replayed() {
    for flaw in FLAWS {
        let explorer = Explorer { fail_fast: true, ..Explorer::runs(25_000) };
        let exploration = explorer.explore(&flaw.plan(1)).unwrap();
        let [finding] = &exploration.findings[..] else { panic!("{}: not one finding", flaw.name) };
        let text = finding.to_ron().unwrap();
        assert!(finding.plan.scenario().faults.len() <= 4, "{}:\n{text}", flaw.name);

        let replayed = planted::registry().parse("replay", &text).unwrap().run();
        assert_eq!(replayed.judgements, std::slice::from_ref(&finding.judgement), "{text}");
        assert_eq!(replayed.verdict(), Verdict::Fail);
    }
}

#[test]
fn many_runs_that_hit_one_bug_are_one_finding_on_any_number_of_threads() {
    let explore =
        |threads| Explorer { threads, ..Explorer::runs(200) }.explore(&FLAWS[0].plan(2)).unwrap();
    let (one, five) = (explore(1), explore(5));
    assert_eq!((one.findings.len(), one.events, &one.marks), (1, five.events, &five.marks));
    assert!(one.findings[0].runs > 10 && one.findings[0].runs == five.findings[0].runs);
    assert_eq!(files(&one), files(&five));
    assert!(one.findings[0].plan.scenario().workload.script.len() <= 4, "{}", files(&one)[0]);
}

#[test]
fn unrelated_failures_are_separate_findings() {
    let fields = "config: PanicsAfterRestart, sites: 1, expect: [Linearizable]";
    let findings = Explorer::runs(100).explore(&plan("lone", fields)).unwrap().findings;
    let mut checks: Vec<_> =
        findings.iter().map(|finding| finding.judgement.check.to_string()).collect();
    checks.sort();
    assert_eq!(checks, ["Linearizable", "NoPanic"]);
}

#[test]
fn violates_is_read_as_the_property_itself() {
    let exploration =
        Explorer::runs(1).explore(&backstay::load("two-host/first-live").unwrap()).unwrap();
    assert_eq!(exploration.findings[0].judgement.check.to_string(), "Linearizable");
}

#[test]
fn the_scenario_bounds_the_faults() {
    let bounded = |kinds| {
        let fields = format!(
            "config: Writes, sites: 1, workload: (clients: 1, mix: (get: 1, put: 1)), explore: (faults: [{kinds}])"
        );
        Explorer::runs(200).explore(&plan("lone", &fields)).unwrap()
    };
    let safe = bounded("Crash, Skew");
    safe.assert_passed();
    assert_eq!(
        (safe.unreached(), &safe.kinds[..]),
        (vec!["pigs fly"], &[FaultKind::Crash, FaultKind::Skew][..])
    );
    assert_eq!(
        bounded("PowerLoss").findings[0].plan.scenario().faults[0].fault.kind(),
        FaultKind::PowerLoss
    );
}

#[test]
fn a_protocol_that_never_recovers_fails_the_healed_phase() {
    let fields = "sites: 3, expect: [], explore: (faults: [Wipe], max_wipes: 2)";
    let exploration =
        Explorer { fail_fast: true, ..Explorer::runs(500) }.explore(&plan("two-host", fields));
    let finding = &exploration.unwrap().findings[0];
    assert_eq!(
        (finding.judgement.check.to_string(), finding.plan.scenario().faults.len()),
        ("Progress".into(), 2)
    );
}

#[test]
fn a_sample_of_runs_is_repeated_to_catch_leaked_randomness() {
    let exploration =
        Explorer::runs(10).explore(&plan("leaky", "sites: 2, workload: (clients: 0)")).unwrap();
    assert_eq!(exploration.findings[0].judgement.check.to_string(), "Deterministic");
}

#[test]
fn an_interrupt_keeps_what_was_found() {
    let interrupts = AtomicU32::new(0);
    let explorer = Explorer { interrupts: Some(&interrupts), ..Explorer::runs(1_000_000) };
    let mut interrupt = |status| {
        if let Status::Searching { failed: 1.., .. } = status {
            interrupts.store(1, Ordering::Relaxed);
        }
    };
    let exploration = explorer.explore_with(&FLAWS[0].plan(1), &mut interrupt).unwrap();
    assert!(exploration.was_interrupted && exploration.runs < 100_000);
    assert_eq!(exploration.verdict(), Verdict::Fail);
}

#[test]
fn an_exhaustive_search_runs_each_schedule_once() {
    let schedules = |kinds: &str, depth| {
        let plan = show(r#"(0, "0ms", Burst(1, 4))"#, &format!("explore: (faults: [{kinds}])"));
        let exploration =
            Explorer { exhaustive: Some(depth), ..Explorer::default() }.explore(&plan).unwrap();
        exploration.assert_passed();
        exploration.coverage.unwrap().complete
    };
    // Each of four messages is left alone, or has one of the deviations.
    assert_eq!(schedules("Drop", 4), [1, 4, 6, 4, 1]);
    assert_eq!(schedules("Drop, Delay, Duplicate", 2), [1, 12, 54]);
    // One handler sends, and four receive.
    assert_eq!(schedules("Crash, PowerLoss", 1), [1, 10]);
}

#[test]
fn an_exhaustive_search_finds_a_bug_at_its_depth_and_not_before() {
    let text = r#"Scenario(protocol: "repeating", sites: 3, duration: "400ms", network: (latency: Fixed("10ms")),
        workload: (script: [(at: "200ms", op: Add("x", 1)), (op: Get("x"))]))"#;
    let plan = planted::registry().parse("test", text).unwrap();
    let explore =
        |depth| Explorer { exhaustive: Some(depth), ..Explorer::default() }.explore(&plan).unwrap();
    explore(0).assert_passed();
    assert_eq!(explore(1).findings[0].plan.scenario().faults.len(), 1);
}

#[test]
fn the_first_inconclusive_run_can_be_replayed() {
    let plan = crate::plan("puppet", "sites: 2, workload: (clients: 0), expect: [Converged]");
    let exploration = Explorer::runs(40).explore(&plan).unwrap();
    let undecided = &exploration.inconclusive["Converged"];
    assert_eq!((undecided.runs, undecided.first_run), (40, 1));
    assert_eq!(undecided.plan.run().judgements[0].explanation, undecided.explanation);
}

#[test]
fn an_exhaustive_search_that_is_cut_short_says_so() {
    let plan = backstay::load("two-host/pair").unwrap();
    let exploration =
        Explorer { exhaustive: Some(2), ..Explorer::runs(1_500) }.explore(&plan).unwrap();
    assert_eq!(exploration.verdict(), Verdict::Inconclusive);
    let coverage = exploration.coverage.unwrap();
    assert_eq!((coverage.complete.len(), coverage.is_complete()), (2, false));
    assert_eq!(coverage.complete.iter().sum::<u64>() + coverage.partial, exploration.runs);
}
