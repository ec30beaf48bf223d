//! File allocation, against a definition of its costs that shares no code with the solver.

use std::cell::Cell;

use backstay::protocols::analysis::allocation::{
    Allocation, Constraints, Facilities, Formula, Network, Rule, Site,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 2e-9 * a.abs().max(b.abs())
}

fn solve(network: &Network, formula: Formula, constraints: &Constraints) -> Allocation {
    network.allocate(formula, constraints, &|| false).unwrap().unwrap()
}

fn subsets(sites: usize) -> impl Iterator<Item = Vec<usize>> {
    (1..1_usize << sites).map(move |mask| (0..sites).filter(|site| mask >> site & 1 == 1).collect())
}

/// The report's formulas. The cost is infinite if a constraint is broken.
fn cost(network: &Network, wishes: &Constraints, copies: &[usize], primary: Option<usize>) -> f64 {
    let is_allowed = wishes.required.iter().all(|site| copies.contains(site))
        && !wishes.forbidden.iter().any(|site| copies.contains(site))
        && (wishes.min_copies.unwrap_or(1)..=wishes.max_copies.unwrap_or(99))
            .contains(&copies.len());
    let mut total = if is_allowed { 0.0 } else { f64::INFINITY };
    for (from, site) in network.sites.iter().enumerate() {
        let to_all = |from: usize| copies.iter().map(|&to| network.costs[from][to]).sum::<f64>();
        let is_quick = |to: &&usize| {
            wishes
                .max_response_ms
                .is_none_or(|most| network.response_ms.as_ref().unwrap()[from][**to] <= most)
        };
        let quick = copies.iter().filter(is_quick).map(|&to| network.costs[from][to]);
        total += if site.queries > 0.0 {
            site.queries * quick.fold(f64::INFINITY, f64::min)
        } else {
            0.0
        };
        total += site.updates
            * primary.map_or_else(|| to_all(from), |via| network.costs[from][via] + to_all(via));
        total += if copies.contains(&from) { site.storage } else { 0.0 };
    }
    total
}

/// Few distinct figures make ties, and a unit of 0.37 makes costs that are not whole.
fn networks() -> impl Strategy<Value = Network> {
    let shape = (
        1..10_usize,
        prop_oneof![Just(3_u32), Just(40)],
        prop_oneof![Just(1.0), Just(0.37)],
        any::<bool>(),
    );
    shape.prop_flat_map(|(count, range, unit, is_free_at_home)| {
        let table = || {
            prop::collection::vec(
                prop::collection::vec((0..range).prop_map(f64::from), count),
                count,
            )
        };
        let site =
            (0..range * range, 0..range, 0..4_u32).prop_map(move |(storage, queries, updates)| {
                Site {
                    name: String::new(),
                    storage: f64::from(storage) * unit,
                    queries: f64::from(queries) * unit,
                    updates: f64::from(updates / 2),
                }
            });
        (prop::collection::vec(site, count), table(), table()).prop_map(
            move |(sites, mut costs, times)| {
                (0..count).filter(|_| is_free_at_home).for_each(|site| costs[site][site] = 0.0);
                Network { sites, costs, response_ms: Some(times) }
            },
        )
    })
}

fn problems() -> impl Strategy<Value = (Network, Constraints)> {
    networks().prop_flat_map(|network| {
        let count = network.sites.len();
        let sites = || prop::collection::vec(0..count, 0..2);
        let copies = || prop::option::weighted(0.4, 1..=count);
        let wishes =
            (sites(), sites(), copies(), copies(), prop::option::of((1..25).prop_map(f64::from)));
        let wishes =
            wishes.prop_map(|(required, forbidden, min_copies, max_copies, max_response_ms)| {
                Constraints { required, forbidden, min_copies, max_copies, max_response_ms }
            });
        (Just(network), prop_oneof![1 => Just(Constraints::default()), 2 => wishes])
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(8), ..Default::default() })]

    #[test]
    fn the_solver_and_its_rules_agree_with_brute_force((network, wishes) in problems(), has_primary: bool) {
        let mut all = Vec::new();
        for copies in subsets(network.sites.len()) {
            let primaries = if has_primary { copies.iter().copied().map(Some).collect() } else { vec![None] };
            all.extend(primaries.into_iter().map(|via| (cost(&network, &wishes, &copies, via), copies.clone(), via)));
        }
        let least = all.iter().map(|it| it.0).fold(f64::INFINITY, f64::min);
        let formula = if has_primary { Formula::Primary } else { Formula::Broadcast };
        let Ok(answer) = network.allocate(formula, &wishes, &|| false) else {
            prop_assert!(least.is_infinite(), "refused a problem that costs {least}");
            return Ok(());
        };
        let best = answer.unwrap();
        prop_assert!(best.proven && least.is_finite() && close(best.cost, least), "{best:?} is not {least}");
        prop_assert!(close(cost(&network, &wishes, &best.sites, best.primary), least));
        for (_, copies, _) in all.iter().filter(|it| it.0 == least && it.2 == best.primary) {
            for &(site, rule) in &best.settled {
                let is_exempt = rule == Rule::NeverPays && copies.len() == 1;
                prop_assert!(is_exempt || copies.contains(&site) == (rule == Rule::PaysForItself));
            }
        }
        // A search that is cut short still tells the truth.
        if let Ok(Some(early)) = network.allocate(formula, &wishes, &|| true) {
            prop_assert!(early.lower_bound <= least * (1.0 + 2e-9));
            prop_assert!(close(cost(&network, &wishes, &early.sites, early.primary), early.cost));
        }
    }
}

/// Random costs, with the dearest copies at the sites that serve best, leave the bound a wide gap.
fn hard(sites: usize, clients: usize, seed: u64) -> Facilities {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut row = |_| (0..sites).map(|_| random.random_range(2.0..10.0)).collect();
    let clients: Vec<Vec<f64>> = (0..clients).map(&mut row).collect();
    let fixed = (0..sites)
        .map(|site| clients.iter().map(|row| 7.0 - row[site]).sum::<f64>().max(0.0) / 3.0);
    Facilities { fixed: fixed.collect(), clients }
}

fn facility_cost(problem: &Facilities, copies: &[usize]) -> f64 {
    let least = |row: &Vec<f64>| copies.iter().map(|&site| row[site]).fold(f64::MAX, f64::min);
    copies.iter().map(|&site| problem.fixed[site]).sum::<f64>()
        + problem.clients.iter().map(least).sum::<f64>()
}

#[test]
fn it_agrees_with_brute_force_where_it_must_branch() {
    let mut branched = 0;
    for seed in 0..60 {
        let problem = hard(13, 50, seed);
        let (min_copies, max_copies) =
            [(None, None), (Some(5), None), (Some(3), Some(3))][seed as usize % 3];
        let best = problem
            .allocate(&Constraints { min_copies, max_copies, ..Default::default() }, &|| false)
            .unwrap();
        let counts = min_copies.unwrap_or(1)..=max_copies.unwrap_or(13);
        let allowed = subsets(13).filter(|copies| counts.contains(&copies.len()));
        let least = allowed.map(|copies| facility_cost(&problem, &copies)).fold(f64::MAX, f64::min);
        assert!(best.proven && close(best.cost, least), "seed {seed}");
        branched += u32::from(best.nodes > 2);
    }
    assert!(branched >= 20, "{branched}");
}

#[test]
fn a_stopped_search_brackets_the_optimum() {
    let problem = hard(60, 60, 1);
    let optimum = problem.allocate(&Constraints::default(), &|| false).unwrap();
    let gaps = [0, 30, 150].map(|patience| {
        let asked = Cell::new(0);
        let early = problem
            .allocate(&Constraints::default(), &|| asked.replace(asked.get() + 1) >= patience)
            .unwrap();
        assert!(
            !early.proven && early.lower_bound < optimum.cost && optimum.cost <= early.cost + 1e-9
        );
        early.gap()
    });
    assert!(gaps[0] > gaps[1] && gaps[1] > gaps[2] && gaps[2] > 0.0, "{gaps:?}");
}

#[test]
fn caseys_example_costs_705_and_687_with_a_primary() {
    let best = solve(&Network::casey(), Formula::Broadcast, &Constraints::default());
    assert_eq!((best.sites, best.cost), (vec![0, 3, 4], 705.0));
    assert_eq!(best.settled, [(3, Rule::PaysForItself), (4, Rule::PaysForItself)]);
    let best = solve(&Network::casey(), Formula::Primary, &Constraints::default());
    assert_eq!((best.sites, best.primary, best.cost), (vec![0, 3, 4], Some(4), 687.0));
}

#[test]
fn rule_two_does_not_discard_a_sole_copy() {
    let problem =
        Facilities { fixed: vec![5.0, 9.0], clients: vec![vec![0.0, 1.0], vec![1.0, 0.0]] };
    let best = problem.allocate(&Constraints::default(), &|| false).unwrap();
    assert_eq!((best.sites, best.cost), (vec![0], 6.0));
    assert_eq!(best.settled, [(0, Rule::NeverPays), (1, Rule::NeverPays)]);
}

#[test]
fn a_network_of_equal_links_needs_no_search() {
    let costs = (0..80).map(|from| (0..80).map(|to| if from == to { 0.0 } else { 7.3 }).collect());
    let site = Site { storage: 7.3, queries: 1.0, ..Site::default() };
    let network = Network { sites: vec![site; 80], costs: costs.collect(), response_ms: None };
    let five = Constraints { min_copies: Some(5), max_copies: Some(5), ..Default::default() };
    for wishes in [Constraints::default(), five] {
        let best = solve(&network, Formula::Broadcast, &wishes);
        assert!(best.proven && best.nodes <= 1 && close(best.cost, 80.0 * 7.3));
    }
}

#[test]
#[ignore = "reads public data"]
fn every_published_optimum_is_found_and_proven() {
    let folder = backstay_tests::data_folder().join("ufl");
    let optima = std::fs::read_to_string(folder.join("optima.tsv")).unwrap();
    assert!(optima.lines().count() > 10);
    for (file, optimum) in optima.lines().skip(1).map(|line| line.split_once('\t').unwrap()) {
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let numbers: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
        let sites = numbers[0] as usize;
        let (copies, clients) = numbers[2..].split_at(2 * sites);
        let problem = Facilities {
            fixed: copies.chunks(2).map(|site| site[1]).collect(),
            clients: clients.chunks(sites + 1).map(|row| row[1..].to_vec()).collect(),
        };
        let best = problem.allocate(&Constraints::default(), &|| false).unwrap();
        assert!(best.proven && close(best.cost, facility_cost(&problem, &best.sites)), "{file}");
        assert!(
            (best.cost - optimum.parse::<f64>().unwrap()).abs() < 0.002,
            "{file}: {}",
            best.cost
        );
    }
}
