//! A placement whose energy is kept up to date as replicas move.

use super::energy::Router;
use super::problem::{Bytes, Placement, Problem};

/// The spring system at one placement. A change recomputes only the springs that it touches,
/// and not before the total is asked for.
#[derive(Clone, Debug)]
pub struct SpringSystem<'a> {
    pub(super) problem: &'a Problem,
    pub(super) friction: f64,
    pub(super) placement: Placement,
    pub(super) room: Vec<Bytes>,
    query_costs: Vec<f64>,
    own_costs: Vec<f64>,
    total: f64,
    /// The fragments and queries whose costs are out of date. A flag saves listing one twice.
    moved: Vec<usize>,
    is_moved: Vec<bool>,
    stretched: Vec<usize>,
    is_stretched: Vec<bool>,
    router: Router,
}

impl<'a> SpringSystem<'a> {
    /// The system at a placement. Migration counts `friction` times towards its total.
    pub fn new(problem: &'a Problem, placement: Placement, friction: f64) -> Self {
        let (fragments, queries) = (problem.fragments.len(), problem.queries.len());
        Self {
            problem,
            friction,
            room: problem.room(&placement),
            placement,
            query_costs: vec![0.0; queries],
            own_costs: vec![0.0; fragments],
            total: 0.0,
            moved: (0..fragments).collect(),
            is_moved: vec![true; fragments],
            stretched: Vec::new(),
            is_stretched: vec![false; queries],
            router: Router::default(),
        }
    }

    /// Where each fragment is.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// Puts a fragment at these sites, whatever the constraints say.
    pub fn place(&mut self, fragment: usize, sites: &[usize]) {
        let size = self.problem.fragments[fragment].size;
        let held = &mut self.placement[fragment];
        held.iter().for_each(|&site| self.room[site] += size);
        sites.clone_into(held);
        held.sort_unstable();
        held.iter().for_each(|&site| self.room[site] -= size);
        if !std::mem::replace(&mut self.is_moved[fragment], true) {
            self.moved.push(fragment);
        }
    }

    /// Energy and migration together.
    pub fn total(&mut self) -> f64 {
        self.refresh();
        self.total
    }

    /// Brings the total up to date, and says how much work that took.
    pub(super) fn refresh(&mut self) -> usize {
        let Problem { network, fragments, queries } = self.problem;
        let mut work = 0;
        for index in self.moved.drain(..) {
            self.is_moved[index] = false;
            let (fragment, sites) = (&fragments[index], &self.placement[index]);
            let cost = fragment.own_cost(network, sites, self.friction);
            self.total += cost - std::mem::replace(&mut self.own_costs[index], cost);
            work +=
                10 + fragment.reads.len() + (fragment.writes.len() + sites.len()) * sites.len() / 2;
            for &(query, _) in &fragment.reads {
                if !std::mem::replace(&mut self.is_stretched[query], true) {
                    self.stretched.push(query);
                }
            }
        }
        for index in self.stretched.drain(..) {
            self.is_stretched[index] = false;
            let cost = self.router.cost(network, &self.placement, &queries[index]);
            self.total += cost - std::mem::replace(&mut self.query_costs[index], cost);
        }
        work + std::mem::take(&mut self.router.work)
    }

    /// Becomes a copy of another system of the same problem, without allocating.
    pub(super) fn restore(&mut self, other: &Self) {
        self.placement.clone_from(&other.placement);
        self.room.clone_from(&other.room);
        self.query_costs.clone_from(&other.query_costs);
        self.own_costs.clone_from(&other.own_costs);
        self.moved.clone_from(&other.moved);
        self.is_moved.clone_from(&other.is_moved);
        self.total = other.total;
    }
}
