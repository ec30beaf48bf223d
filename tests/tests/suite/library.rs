use backstay::actors::trace::Recording;
use backstay::scenarios::library;
use backstay::scenarios::run::Timebase;
use backstay::{Filter, Plan};

fn plans() -> impl Iterator<Item = Plan> {
    library::all()
        .map(|story| backstay::load(&story.name).unwrap_or_else(|error| panic!("{error}")))
}

fn digest(plan: &Plan) -> Option<u64> {
    plan.run_traced(Filter::kinds(["violation"])).summary.digest
}

#[test]
fn every_story_meets_its_expectations_and_matches_its_snapshot() {
    for plan in plans() {
        backstay::assert_trace!(plan);
    }
}

#[test]
fn every_story_is_short_and_has_a_summary() {
    for (story, plan) in library::all().zip(plans()) {
        let lines = plan.run_traced(plan.focus()).trace.0.len();
        assert!((1..=60).contains(&lines), "{} has {lines} lines in focus", story.name);
        assert!(story.summary().ends_with('.'), "{} opens with half a sentence", story.name);
    }
}

#[test]
fn a_written_scenario_reads_back_as_the_same_run() {
    for plan in plans() {
        let text = plan.scenario().to_ron().unwrap();
        let copy =
            backstay::registry().parse("copy", &text).unwrap_or_else(|e| panic!("{e}\n{text}"));
        assert_eq!(copy.scenario().to_ron().unwrap(), text);
        assert_eq!(digest(&copy), digest(&plan), "{}", plan.name());
    }
}

#[test]
fn a_run_is_the_same_beside_others_on_other_threads() {
    let plan = backstay::load("two-host/starter").unwrap();
    let digests = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| digest(&plan))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(digests, [digest(&plan); 4]);
    assert_ne!(digest(&plan.with(|scenario| scenario.seed += 1).unwrap()), digests[0]);
}

#[test]
fn recording_does_not_change_a_run() {
    let plan = backstay::load("two-host/starter").unwrap();
    let everything =
        Recording { trace: Some(Filter::all()), digest: true, bytes: true, openings: true };
    let (quiet, loud) = (plan.run(), plan.start(everything, Timebase::Virtual).finish());
    assert_eq!(
        (quiet.summary.events, quiet.summary.ended),
        (loud.summary.events, loud.summary.ended)
    );
    assert_eq!(loud.summary.digest, digest(&plan));
}

#[test]
fn actix_gives_the_kernels_verdicts() {
    for name in ["two-host/failover", "two-host/first-live"] {
        let plan = backstay::load(name).unwrap();
        // How long an outage lasts in real time depends on the machine's load.
        let untimed = plan.expect().iter().filter(|check| !check.to_string().starts_with("Outage"));
        let plan =
            plan.with(|scenario| scenario.expect = Some(untimed.cloned().collect())).unwrap();
        let report = plan.start(Recording::default(), Timebase::Real).finish();
        report.assert_passed();
        assert!(report.summary.episodes[0].hits > 0);
    }
}
