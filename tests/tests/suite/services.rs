use backstay::Explorer;
use backstay::actors::{Duration, Service, Time};
use backstay::protocols::services::directory::{self, Directory};
use backstay::protocols::services::locks::{Answer, Locks, Op};

use crate::plan;
use crate::scenario_files::refused;

#[test]
fn each_service_passes_bare_and_under_the_explorer() {
    for protocol in ["lock-service", "name-directory", "dispatcher"] {
        let plan = plan(protocol, "sites: 3");
        plan.run().assert_passed();
        Explorer::runs(150).explore(&plan).unwrap().assert_passed();
    }
}

#[test]
fn a_lease_lapses_whichever_way_the_clock_moves() {
    let mut locks = Locks::default();
    let answers = [100, 109, 91, 110, 100].map(|seconds| {
        let stamp = Some(Time::ZERO + Duration::from_secs(seconds));
        locks.apply(&Op::Acquire { lock: "x".into(), lease: Duration::from_secs(10), stamp })
    });
    let granted = Answer::Granted;
    assert_eq!(answers, [granted(1), Answer::Busy, Answer::Busy, granted(2), granted(3)]);
}

#[test]
fn a_token_that_was_never_given_out_fences_nobody() {
    let mut locks = Locks::default();
    locks.apply(&Op::Acquire { lock: "x".into(), lease: Duration::from_secs(1), stamp: None });
    let answers =
        [0, 9, 1].map(|token| locks.apply(&Op::Write { lock: "x".into(), token, value: 1 }));
    assert_eq!(answers, [Answer::Fenced, Answer::Fenced, Answer::Done]);
}

#[test]
fn a_branch_leaves_out_names_that_only_begin_alike() {
    use directory::{Answer, Op};
    let mut tree = Directory::default();
    for path in ["a", "a-b", "a/b", "ab"] {
        tree.apply(&Op::Bind(path.into(), "host".into()));
    }
    assert_eq!(tree.apply(&Op::Rename("a".into(), "ab".into())), Answer::Taken);
    assert_eq!(tree.apply(&Op::Rename("a".into(), "c".into())), Answer::Done);
    assert_eq!(tree.apply(&Op::List("c".into())), Answer::Paths(vec!["c".into(), "c/b".into()]));
    assert_eq!(tree.apply(&Op::Lookup("a-b".into())), Answer::At("host".into()));
}

#[test]
fn a_flood_spares_the_other_clients_only_if_sites_serve_them_in_turn() {
    let median = |flood: Option<f64>, fair: bool| {
        let plan = backstay::load("lock-service/flood").unwrap();
        let plan = plan.with(|it| (it.workload.flood, it.service.fair) = (flood, Some(fair)));
        let history = plan.unwrap().run().history;
        let others = history.timings().filter(|timing| timing.id.session.client > 0);
        let mut latencies: Vec<_> = others.filter_map(|timing| timing.latency()).collect();
        latencies.sort();
        latencies[latencies.len() / 2]
    };
    let (calm, flood) = (median(None, true), Some(2_000.0));
    assert!(median(flood, true) < calm.times(1.25));
    assert!(median(flood, false) > calm * 10);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (protocol, workload, message, hint) in [
        ("lock-service", r#"mix: (lease: §"0ms")"#, "lapse as it began", "above zero"),
        ("lock-service", r#"script: [(op: §Acquire(lock: "x", lease: "2h"))]"#, "too long", "hour"),
        ("lock-service", "flood: §0", "not a rate", "above 0"),
        ("name-directory", r#"script: [(op: §Lookup("a//b"))]"#, "empty name", "single slashes"),
        ("dispatcher", "mix: (jobs: §0)", "`jobs` cannot be 0", "at least 1"),
        ("dispatcher", "script: [(op: §Submit(job: 1, cost: 0))]", "no cost", "at least 1"),
    ] {
        refused(&format!("protocol: {protocol:?}, workload: ({workload})"), message, hint);
    }
}
