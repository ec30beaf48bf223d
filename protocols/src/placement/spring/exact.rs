//! Branch and bound over every set of sites for every fragment.
//!
//! Each fragment has a list of the sets still possible. A query is charged to its first undecided
//! fragment, with the other undecided ones assumed to be wherever they still might be. That gives
//! each set a lower bound, and sets that cannot beat the best plan so far are struck off.

use super::energy::{Router, cheapest, lower};
use super::problem::{Object, Placement, Problem};
use super::{Error, Options, SpringSystem, search};

/// The most sets of sites that may be listed for all fragments together.
const MAX_SETS: usize = 1 << 20;
const MAX_FRAGMENTS: usize = 256;
/// The default effort, in table cells: some tens of seconds.
const FULL_WORK: f64 = 2e10;
/// A plan must be better by this share to count as better.
const NOISE: f64 = 1e-11;

/// The best placement found, and whether the search got to its end.
pub(super) fn solve(
    problem: &Problem,
    start: Placement,
    options: &Options,
) -> Result<(Placement, bool), Error> {
    let mut sets = Vec::new();
    let mut allowance = MAX_SETS;
    for fragment in &problem.fragments {
        let listed = site_sets(problem, fragment, allowance, options.friction)
            .filter(|_| sets.len() < MAX_FRAGMENTS);
        let listed = listed.ok_or_else(|| {
            Error::new(format!(
                "this is too large for `exact`, which takes {MAX_FRAGMENTS} fragments with \
                 {MAX_SETS} possible sets of sites among them; use `spring`"
            ))
        })?;
        allowance -= listed.len();
        sets.push(listed);
    }
    let best = search::solve(problem, start, &Options { time_is_up: None, ..*options });
    let mut search = Search {
        problem,
        options,
        best_total: SpringSystem::new(problem, best.clone(), options.friction).total(),
        best,
        work: 0.0,
        router: Router::default(),
    };
    let finished = search.branch(sets.iter().map(|sets| sets.iter().collect()).collect()).is_some();
    Ok((search.best, finished))
}

struct SiteSet {
    sites: Vec<usize>,
    /// Updates and migration.
    own_cost: f64,
}

/// Every set of sites that a fragment's constraints accept, unless there are more than `limit`.
fn site_sets(
    problem: &Problem,
    fragment: &Object,
    limit: usize,
    friction: f64,
) -> Option<Vec<SiteSet>> {
    let network = &problem.network;
    let mut sets = vec![fragment.pinned.clone()];
    for site in
        (0..network.len()).filter(|&site| fragment.allows(site) && !fragment.is_pinned_to(site))
    {
        for at in 0..sets.len() {
            if sets[at].len() < fragment.max_copies {
                sets.push([&sets[at][..], &[site]].concat());
            }
            if sets.len() > limit {
                return None;
            }
        }
    }
    let price = |mut sites: Vec<usize>| {
        sites.sort_unstable();
        SiteSet { own_cost: fragment.own_cost(network, &sites, friction), sites }
    };
    (sets.len() <= limit)
        .then(|| sets.into_iter().filter(|sites| fragment.accepts(sites)).map(price).collect())
}

/// For each fragment, the sets that are still possible.
type Choices<'a> = Vec<Vec<&'a SiteSet>>;

struct Search<'a> {
    problem: &'a Problem,
    options: &'a Options<'a>,
    best: Placement,
    best_total: f64,
    work: f64,
    router: Router,
}

impl Search<'_> {
    /// Searches all that these choices allow, or returns `None` when the effort is spent.
    fn branch(&mut self, mut choices: Choices) -> Option<()> {
        loop {
            let out_of_work = self.options.time_is_up.is_none()
                && self.work > self.options.effort.max(1.0) * FULL_WORK;
            if out_of_work || self.options.must_stop() {
                return None;
            }
            let count = |choices: &Choices| choices.iter().map(Vec::len).sum::<usize>();
            let before = count(&choices);
            if !self.narrow(&mut choices) {
                return Some(());
            }
            if 4 * count(&choices) > 3 * before {
                break;
            }
        }
        let undecided = (0..choices.len()).filter(|&fragment| choices[fragment].len() > 1);
        let Some(fragment) =
            undecided.max_by_key(|&fragment| self.problem.fragments[fragment].reads.len())
        else {
            let placement: Placement = choices.iter().map(|sets| sets[0].sites.clone()).collect();
            let total =
                SpringSystem::new(self.problem, placement.clone(), self.options.friction).total();
            if total < self.best_total && self.problem.is_feasible(&placement) {
                (self.best, self.best_total) = (placement, total);
            }
            return Some(());
        };
        for set in std::mem::take(&mut choices[fragment]) {
            choices[fragment] = vec![set];
            self.branch(choices.clone())?;
        }
        Some(())
    }

    /// Strikes off the sets that do not fit or cannot win, and says whether any plan is left.
    fn narrow(&mut self, choices: &mut Choices) -> bool {
        let Problem { network, fragments, queries } = self.problem;
        let mut room = network.capacity.clone();
        for (fragment, sets) in fragments.iter().zip(&*choices).filter(|(_, sets)| sets.len() == 1)
        {
            sets[0].sites.iter().for_each(|&site| room[site] -= fragment.size);
        }
        for (fragment, sets) in
            fragments.iter().zip(&mut *choices).filter(|(_, sets)| sets.len() > 1)
        {
            sets.retain(|set| set.sites.iter().all(|&site| room[site] >= fragment.size));
        }
        if room.iter().any(|&room| room < 0) || choices.iter().any(Vec::is_empty) {
            return false;
        }
        let union = |sets: &Vec<&SiteSet>| {
            let mut possible = vec![false; network.len()];
            sets.iter().flat_map(|set| &set.sites).for_each(|&site| possible[site] = true);
            (0..network.len()).filter(|&site| possible[site]).collect()
        };
        let anywhere: Placement = choices.iter().map(union).collect();

        let mut bounds: Vec<Vec<f64>> =
            choices.iter().map(|sets| sets.iter().map(|set| set.own_cost).collect()).collect();
        let mut row = vec![0.0; network.len()];
        for query in queries {
            let step = query
                .path
                .iter()
                .position(|spring| choices[spring.fragment].len() > 1)
                .unwrap_or(0);
            let spring = query.path[step];
            let receivers = self.router.receivers(network, &anywhere, query, step);
            for &site in &anywhere[spring.fragment] {
                row[site] = cheapest(receivers, spring.kb, network.costs_from(site));
            }
            if let Some(next) = query.path.get(step + 1) {
                let senders = self.router.senders(network, &anywhere, query, step);
                for &site in &anywhere[spring.fragment] {
                    row[site] += cheapest(senders, next.kb, network.costs_to(site));
                }
            }
            for (bound, set) in bounds[spring.fragment].iter_mut().zip(&choices[spring.fragment]) {
                *bound +=
                    set.sites.iter().fold(f64::INFINITY, |best, &site| lower(best, row[site]));
            }
            self.work += (choices[spring.fragment].len() * 4 + 100) as f64;
        }
        self.work += (std::mem::take(&mut self.router.work)
            + 100 * bounds.iter().map(Vec::len).sum::<usize>()) as f64;

        let lowest: Vec<f64> =
            bounds.iter().map(|bounds| bounds.iter().copied().fold(f64::INFINITY, lower)).collect();
        let slack = self.best_total * (1.0 - NOISE) - lowest.iter().sum::<f64>();
        for ((sets, bounds), lowest) in choices.iter_mut().zip(bounds).zip(lowest) {
            let mut bounds = bounds.into_iter();
            sets.retain(|_| bounds.next().is_some_and(|bound| bound - lowest < slack));
        }
        slack > 0.0
    }
}
