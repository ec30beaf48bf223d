//! The placement solver, against a definition of its problem that shares no code with it.

mod definition;
mod generated;

use backstay::protocols::placement::spring::{
    Algorithm, Fragment, Options, Problem, Site, Snapshot, SpringSystem, Step, Update,
};
use definition::{Definition, small_snapshots};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs()).max(1.0)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn incremental_energy_equals_a_full_recomputation(
        snapshot in small_snapshots(),
        moves in prop::collection::vec((0..12_usize, 1..16_usize, any::<bool>()), 1..30),
    ) {
        let Ok(problem) = Problem::new(&snapshot) else { return Ok(()) };
        let mut system = SpringSystem::new(&problem, problem.initial(), 1.0);
        for (fragment, mask, ask) in moves {
            let sites: Vec<_> = (0..4).filter(|site| mask >> site & 1 == 1).collect();
            system.place(fragment % snapshot.fragments.len(), &sites);
            if ask {
                let expected = Definition(&snapshot).total(system.placement());
                prop_assert!(close(system.total(), expected));
                prop_assert!(close(problem.score(system.placement()).total, expected));
            }
        }
    }

    #[test]
    fn plans_are_feasible_exact_ones_optimal_and_refusals_true(snapshot in small_snapshots()) {
        let definition = Definition(&snapshot);
        let optimum = definition.optimum();
        // With no effort the exact search cannot lean on a good first plan.
        for (algorithm, effort) in [(Algorithm::Exact, 0.0), (Algorithm::Spring, 1.0), (Algorithm::Thesis, 1.0)] {
            let options = Options { algorithm, effort, ..Options::default() };
            let solved = Problem::new(&snapshot).and_then(|problem| problem.solve(&options));
            prop_assert_eq!(solved.is_ok(), optimum.is_some(), "{:?}", solved);
            let Some((solution, optimum)) = solved.ok().zip(optimum) else { continue };
            prop_assert!(definition.allows(&solution.placement));
            prop_assert!(close(solution.score.total, definition.total(&solution.placement)));
            if algorithm == Algorithm::Exact {
                prop_assert!(solution.proven && close(solution.score.total, optimum));
            }
            if algorithm == Algorithm::Spring && definition.allows(&definition.initial()) {
                prop_assert!(solution.score.total <= solution.score.initial * (1.0 + 1e-9));
            }
        }
    }

    #[test]
    fn every_step_of_a_migration_is_safe(snapshot in small_snapshots()) {
        let Ok(problem) = Problem::new(&snapshot) else { return Ok(()) };
        let Ok(solution) = problem.solve(&Options::default()) else { return Ok(()) };
        Definition(&snapshot).replay(&problem.migration(&solution.placement), &solution.placement);
    }
}

/// Two full sites, each holding what the other one writes, and a third with this much room.
fn crossed(spare_kb: f64) -> Snapshot {
    let site = |name: &str, capacity_kb| Site { name: name.into(), capacity_kb };
    let update = |site: &str, fragment: &str| Update {
        site: site.into(),
        count: 100.0,
        fragment: fragment.into(),
        kb: 1.0,
    };
    Snapshot {
        sites: vec![site("a", 10.0), site("b", 10.0), site("c", spare_kb)],
        cost_ms_per_kb: vec![vec![0.0, 1.0, 9.0], vec![1.0, 0.0, 9.0], vec![9.0, 9.0, 0.0]],
        fragments: vec![
            Fragment::new("x", 10.0, vec!["a".into()]),
            Fragment::new("y", 10.0, vec!["b".into()]),
        ],
        updates: vec![update("b", "x"), update("a", "y")],
        ..Snapshot::default()
    }
}

#[test]
fn full_sites_trade_through_a_third_or_the_steps_are_named_as_blocked() {
    for (spare_kb, steps, blocked) in [(10.0, 6, 0), (9.0, 0, 4)] {
        let snapshot = crossed(spare_kb);
        let problem = Problem::new(&snapshot).unwrap();
        let placement = problem.solve(&Options::default()).unwrap().placement;
        assert_eq!(placement, [[1], [0]]);
        let migration = problem.migration(&placement);
        Definition(&snapshot).replay(&migration, &placement);
        assert_eq!((migration.steps.len(), migration.blocked.len()), (steps, blocked));
        let staging = Step::Copy { fragment: 0, from: 0, to: 2, staging: true };
        assert_eq!(migration.steps.contains(&staging), blocked == 0);
    }
}

#[test]
fn friction_holds_back_a_move_that_gains_too_little() {
    let mut snapshot = crossed(0.0);
    snapshot.sites[1].capacity_kb = 20.0;
    snapshot.updates.truncate(1);
    let problem = Problem::new(&snapshot).unwrap();
    for algorithm in [Algorithm::Spring, Algorithm::Thesis, Algorithm::Exact] {
        let site_of_x = |friction| {
            problem.solve(&Options { algorithm, friction, ..Options::default() }).unwrap().placement
                [0][0]
        };
        assert_eq!((site_of_x(9.0), site_of_x(11.0)), (1, 0), "{algorithm:?}");
    }
}

#[test]
fn an_infeasible_request_names_its_constraint() {
    type Change = fn(&mut Snapshot);
    let cases: [(Change, &str); 6] = [
        (
            |it| it.min_copies = Some(4),
            "`x` needs 4 copies for its minimum, but the sites that may hold it number 3",
        ),
        (
            |it| (it.min_copies, it.fragments[1].replicable) = (Some(2), false),
            "it has 1 and is not replicable",
        ),
        (
            |it| it.min_copies = Some(2),
            "the minimum copies take 40 KB, but the sites' capacity is 25 KB",
        ),
        (|it| it.min_copies = Some(3), "have the capacity for its 10 KB number 2"),
        (
            |it| it.fragments[0].required = vec!["c".into()],
            "`c` has a capacity of 5 KB, but 10 KB are required",
        ),
        (
            |it| (it.fragments[0].movable, it.fragments[0].forbidden) = (false, vec!["a".into()]),
            "`x` is forbidden at `a`, but not movable",
        ),
    ];
    for (change, expected) in cases {
        let mut snapshot = crossed(5.0);
        change(&mut snapshot);
        let error = Problem::new(&snapshot)
            .and_then(|problem| problem.solve(&Options::default()))
            .unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}
