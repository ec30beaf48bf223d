//! The solver on the thesis's generator.

use std::sync::atomic::{AtomicUsize, Ordering};

use backstay::protocols::placement::spring::{
    Algorithm, Generator, Options, Problem, Snapshot, Topology,
};

use crate::definition::Definition;

fn medium() -> Generator {
    Generator { sites: 40, fragments: 30, queries: 400, max_free_kb: 400, ..Generator::default() }
}

fn quick<'a>() -> Options<'a> {
    Options { effort: 0.005, ..Options::default() }
}

#[test]
fn spring_reaches_the_proven_optimum_of_small_instances() {
    for seed in 0..12 {
        let topology = if seed % 2 == 0 { Topology::Plane } else { Topology::Random };
        let max_free_kb = if seed % 3 == 0 { 200 } else { 10_000 };
        let generator = Generator {
            sites: 5,
            fragments: 6,
            queries: 100,
            topology,
            max_free_kb,
            seed,
            ..medium()
        };
        let problem = Problem::new(&generator.generate()).unwrap();
        let exact = problem
            .solve(&Options { algorithm: Algorithm::Exact, effort: 0.0, ..quick() })
            .unwrap();
        assert!(exact.proven);
        assert_eq!(
            problem.solve(&Options::default()).unwrap().score.total,
            exact.score.total,
            "seed {seed}"
        );
    }
}

#[test]
fn spring_beats_the_thesis_and_both_migrate_safely_under_tight_capacity() {
    let snapshot = medium().generate();
    let problem = Problem::new(&snapshot).unwrap();
    let [spring, thesis] = [Algorithm::Spring, Algorithm::Thesis].map(|algorithm| {
        let solution = problem.solve(&Options { algorithm, ..quick() }).unwrap();
        assert!(Definition(&snapshot).allows(&solution.placement));
        Definition(&snapshot).replay(&problem.migration(&solution.placement), &solution.placement);
        solution.score
    });
    assert!(spring.total < 0.95 * thesis.total && thesis.total < thesis.initial);
}

#[test]
fn a_plan_is_the_same_on_one_thread_and_on_many() {
    for (selections, bubbles) in [(0.5, 1..10), (1.0, 30..31)] {
        let problem = Problem::new(&Generator { selections, ..medium() }.generate()).unwrap();
        assert!(bubbles.contains(&problem.bubbles().len()));
        let [alone, together] =
            [false, true].map(|parallel| problem.solve(&Options { parallel, ..quick() }).unwrap());
        assert_eq!(alone, together);
        assert!(problem.is_feasible(&alone.placement));
    }
}

#[test]
fn a_timed_search_goes_on_until_told_and_is_no_worse() {
    let problem = Problem::new(&medium().generate()).unwrap();
    let looks = AtomicUsize::new(0);
    let time_is_up = || looks.fetch_add(1, Ordering::Relaxed) >= 1_500;
    let timed = problem.solve(&Options { time_is_up: Some(&time_is_up), ..quick() }).unwrap();
    assert!(looks.into_inner() > 1_500);
    assert!(timed.score.total <= problem.solve(&quick()).unwrap().score.total);
}

#[test]
fn a_changed_workload_is_mended_from_the_fragments_that_it_touches() {
    let mut snapshot = Generator { max_free_kb: 10_000, movable: 1.0, ..medium() }.generate();
    let before = Problem::new(&snapshot).unwrap();
    let earlier = before.solve(&quick()).unwrap().placement;

    let update = &mut snapshot.updates[0];
    update.count = 1e6;
    let (site, fragment): (usize, usize) =
        (update.site[1..].parse().unwrap(), update.fragment[1..].parse().unwrap());
    snapshot.reads.reverse();
    let after = Problem::new(&snapshot).unwrap();
    let (old, new) = (before.fingerprints(), after.fingerprints());
    let changed: Vec<_> = (0..old.len()).filter(|&at| old[at] != new[at]).collect();
    assert_eq!(changed, [fragment]);

    assert_ne!(earlier[fragment], [site]);
    assert_eq!(after.resolve(&earlier, &[], &quick()).unwrap().placement, earlier);
    assert_eq!(after.resolve(&earlier, &changed, &quick()).unwrap().placement[fragment], [site]);
    assert!(after.resolve(&earlier[1..], &changed, &quick()).is_err());
}

#[test]
fn a_snapshot_survives_being_written_and_read() {
    let snapshot = medium().generate();
    let written = serde_json::to_string(&snapshot).unwrap();
    assert_eq!(serde_json::from_str::<Snapshot>(&written).unwrap(), snapshot);
}
