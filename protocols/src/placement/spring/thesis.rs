//! The thesis's Algorithms 2 to 6.
//!
//! Algorithm 2 as printed counts a spring only if both of its ends changed, and takes the
//! correlation term for the replication term. Here every query that touches the changed fragment
//! is priced again in full. The rest is as published: springs stay hooked during a simulated
//! move, only the ten closest sites are tried, and a replica is dropped only by merging.

use std::collections::VecDeque;

use super::energy::fan_out;
use super::problem::{Bytes, Placement, Problem};

const CLOSEST_SITES: usize = 10;
/// The algorithm runs again until a run lowers the energy by less than this share.
const ENOUGH_GAIN: f64 = 0.01;
/// Zero-sized fragments have no threshold, so rounding alone must not move them for ever.
const NOISE: f64 = 1e-9;

/// A replica object: a fragment and the site that holds this copy.
type Replica = (usize, usize);

pub(super) fn solve(problem: &Problem, start: Placement, friction: f64) -> Placement {
    let mut springs = Springs::new(problem, start, friction);
    let mut energy = problem.energy(&springs.placement);
    loop {
        let gain = springs.run();
        if gain <= ENOUGH_GAIN * energy {
            springs.placement.iter_mut().for_each(|sites| sites.sort_unstable());
            return springs.placement;
        }
        energy = (energy - gain).max(0.0);
    }
}

struct Springs<'a> {
    problem: &'a Problem,
    friction: f64,
    placement: Placement,
    room: Vec<Bytes>,
    /// For each query, the site that each of its steps is hooked to.
    hooks: Vec<Vec<usize>>,
    /// For each fragment, the site where each of its updates enters.
    entries: Vec<Vec<usize>>,
    /// For each site, the others from the closest, once they are needed.
    neighbours: Vec<Vec<usize>>,
}

/// A change to try on one replica.
#[derive(Clone, Copy)]
enum Change {
    None,
    Move { from: usize, to: usize },
    Replicate { to: usize },
}

impl<'a> Springs<'a> {
    fn new(problem: &'a Problem, placement: Placement, friction: f64) -> Self {
        let first = |fragment: usize| placement[fragment][0];
        let hooks = problem
            .queries
            .iter()
            .map(|query| query.path.iter().map(|at| first(at.fragment)).collect());
        let entries = problem
            .fragments
            .iter()
            .enumerate()
            .map(|(at, object)| vec![first(at); object.writes.len()]);
        let mut springs = Self {
            problem,
            friction,
            room: problem.room(&placement),
            hooks: hooks.collect(),
            entries: entries.collect(),
            neighbours: vec![Vec::new(); problem.network.len()],
            placement,
        };
        (0..problem.fragments.len()).for_each(|fragment| springs.reconnect(fragment));
        springs
    }

    /// Algorithm 5, with every replica in the queue. Returns the energy gained.
    fn run(&mut self) -> f64 {
        let replicas = self.placement.iter().enumerate();
        let mut queue: VecDeque<Replica> = replicas
            .flat_map(|(fragment, sites)| sites.iter().map(move |&site| (fragment, site)))
            .collect();
        let mut gained = 0.0;
        while let Some((index, from)) = queue.pop_front() {
            let (fragment, copies) = (&self.problem.fragments[index], self.placement[index].len());
            if !self.placement[index].contains(&from) {
                continue;
            }
            let now = self.energy_with(index, Change::None);
            let (network, friction) = (&self.problem.network, self.friction);
            let shipping = |to| friction * network.cost(from, to) * fragment.size_kb + NOISE * now;
            let closest = self.closest_sites(index, from);
            let is_new = |site: &usize| !self.placement[index].contains(site);

            // Algorithm 3. A move onto another replica merges the two.
            let targets =
                closest.iter().copied().filter(|site| is_new(site) || copies > fragment.min_copies);
            let movable = targets.filter(|_| !fragment.is_pinned_to(from));
            let best_move = self.best(index, movable.collect(), |to| Change::Move { from, to });
            if let Some((_, to)) = best_move.filter(|&(energy, to)| now - shipping(to) > energy) {
                self.move_replica(index, from, to);
                queue.push_back((index, to));
            } else {
                // Algorithm 4.
                let targets =
                    closest.into_iter().filter(|site| !self.placement[index].contains(site));
                let replicable = targets.filter(|_| copies < fragment.max_copies);
                let best_copy =
                    self.best(index, replicable.collect(), |to| Change::Replicate { to });
                let Some((_, to)) =
                    best_copy.filter(|&(energy, to)| now - shipping(to) * copies as f64 > energy)
                else {
                    continue;
                };
                self.add_replica(index, to);
                queue.extend([(index, from), (index, to)]);
            }
            self.reconnect(index);
            gained += now - self.energy_with(index, Change::None);
        }
        gained
    }

    fn best(
        &mut self,
        fragment: usize,
        sites: Vec<usize>,
        change: impl Fn(usize) -> Change,
    ) -> Option<(f64, usize)> {
        let energies =
            sites.into_iter().map(|site| (self.energy_with(fragment, change(site)), site));
        energies.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn closest_sites(&mut self, index: usize, from: usize) -> Vec<usize> {
        let (fragment, costs) =
            (&self.problem.fragments[index], self.problem.network.costs_from(from));
        let neighbours = &mut self.neighbours[from];
        if neighbours.is_empty() {
            neighbours.extend((0..costs.len()).filter(|&site| site != from));
            neighbours.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        }
        let willing = |&site: &usize| fragment.allows(site) && self.room[site] >= fragment.size;
        neighbours.iter().copied().filter(willing).take(CLOSEST_SITES).collect()
    }

    /// Algorithm 2: the energy of the queries that touch a fragment, after a simulated change.
    fn energy_with(&mut self, index: usize, change: Change) -> f64 {
        let (problem, held) = (self.problem, self.placement[index].clone());
        let (fragment, network) = (&problem.fragments[index], &problem.network);
        let moved = |site: usize| match change {
            Change::Move { from, to } if site == from => to,
            _ => site,
        };
        self.placement[index].iter_mut().for_each(|site| *site = moved(*site));
        let replicating = matches!(change, Change::Replicate { .. });
        if let Change::Replicate { to } = change {
            self.placement[index].push(to);
        }

        let mut energy = 0.0;
        let mut hooks = Vec::new();
        for &(query, _) in &fragment.reads {
            let steps = problem.queries[query].path.iter().zip(&self.hooks[query]);
            hooks.clear();
            hooks.extend(
                steps.map(
                    |(spring, &site)| if spring.fragment == index { moved(site) } else { site },
                ),
            );
            if replicating {
                self.rearrange(query, &mut hooks);
            }
            let query = &problem.queries[query];
            let receivers = [query.site].into_iter().chain(hooks.iter().copied());
            let springs = query.path.iter().zip(&hooks).zip(receivers);
            energy += springs
                .map(|((spring, &from), to)| spring.kb * network.cost(from, to))
                .sum::<f64>();
        }
        if replicating {
            energy += fragment.write_cost(network, &self.placement[index]);
        } else {
            for (&(origin, kb), &entry) in fragment.writes.iter().zip(&self.entries[index]) {
                energy += kb * self.update_cost(index, origin, moved(entry));
            }
        }
        self.placement[index] = held;
        energy
    }

    fn update_cost(&self, fragment: usize, origin: usize, entry: usize) -> f64 {
        let network = &self.problem.network;
        network.cost(origin, entry) + fan_out(network, entry, &self.placement[fragment])
    }

    /// Algorithm 6 for one query: each step in turn takes its best replica, given the others.
    fn rearrange(&self, query: usize, hooks: &mut [usize]) {
        let (query, network) = (&self.problem.queries[query], &self.problem.network);
        for (step, spring) in query.path.iter().enumerate() {
            let receiver = if step == 0 { query.site } else { hooks[step - 1] };
            let cost = |site: usize| {
                let input = query
                    .path
                    .get(step + 1)
                    .map(|next| next.kb * network.cost(hooks[step + 1], site));
                spring.kb * network.cost(site, receiver) + input.unwrap_or(0.0)
            };
            let options =
                [hooks[step]].into_iter().chain(self.placement[spring.fragment].iter().copied());
            let best = options.map(|site| (cost(site), site)).min_by(|a, b| a.0.total_cmp(&b.0));
            hooks[step] = best.map_or(hooks[step], |(_, site)| site);
        }
    }

    /// Algorithm 6 for every query that touches a fragment.
    fn reconnect(&mut self, index: usize) {
        let fragment = &self.problem.fragments[index];
        for &(query, _) in &fragment.reads {
            let mut hooks = std::mem::take(&mut self.hooks[query]);
            self.rearrange(query, &mut hooks);
            self.hooks[query] = hooks;
        }
        let best_entry = |&(origin, _): &(usize, f64)| {
            let costs = self.placement[index]
                .iter()
                .map(|&entry| (self.update_cost(index, origin, entry), entry));
            costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a fragment has a replica").1
        };
        self.entries[index] = fragment.writes.iter().map(best_entry).collect();
    }

    fn add_replica(&mut self, fragment: usize, to: usize) {
        if !self.placement[fragment].contains(&to) {
            self.placement[fragment].push(to);
            self.room[to] -= self.problem.fragments[fragment].size;
        }
    }

    fn move_replica(&mut self, index: usize, from: usize, to: usize) {
        let fragment = &self.problem.fragments[index];
        self.placement[index].retain(|&site| site != from);
        self.room[from] += fragment.size;
        self.add_replica(index, to);
        for &(query, _) in &fragment.reads {
            for (spring, hook) in
                self.problem.queries[query].path.iter().zip(&mut self.hooks[query])
            {
                if spring.fragment == index && *hook == from {
                    *hook = to;
                }
            }
        }
    }
}
