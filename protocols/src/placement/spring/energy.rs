//! The one cost model: the energy in the springs, and the cost of shipping new replicas.

use serde::{Deserialize, Serialize};

use super::problem::{Network, Object, Problem, Query};

/// What a placement costs, in milliseconds of transfer for one period of the workload.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The energy of the snapshot's own placement.
    pub initial: f64,
    /// The energy of this placement.
    pub energy: f64,
    /// Shipping each new replica from the nearest old one.
    pub migration: f64,
    /// Energy and migration together, which the algorithms minimise.
    pub total: f64,
}

impl Score {
    /// After how many periods of the workload the migration has paid for itself, if ever.
    pub fn payback_periods(&self) -> Option<f64> {
        (self.energy < self.initial).then(|| self.migration / (self.initial - self.energy))
    }
}

impl Problem {
    /// The cost of every read and update, each using its cheapest choice of replicas.
    ///
    /// # Panics
    ///
    /// If the placement lacks a fragment or names a site that the problem does not have.
    pub fn energy(&self, placement: &[Vec<usize>]) -> f64 {
        let mut router = Router::default();
        let reads = self.queries.iter().map(|query| router.cost(&self.network, placement, query));
        let writes = self.fragments.iter().enumerate();
        let writes =
            writes.map(|(index, fragment)| fragment.write_cost(&self.network, &placement[index]));
        reads.chain(writes).fold(0.0, |sum, cost| sum + cost)
    }

    /// The energy before and after moving to a placement, and the cost of the move.
    ///
    /// # Panics
    ///
    /// As [`Problem::energy`].
    pub fn score(&self, placement: &[Vec<usize>]) -> Score {
        let energy = self.energy(placement);
        let fragments = self.fragments.iter().zip(placement);
        let migration = fragments
            .fold(0.0, |sum, (fragment, sites)| sum + fragment.migration(&self.network, sites));
        Score {
            initial: self.energy(&self.initial()),
            energy,
            migration,
            total: energy + migration,
        }
    }
}

impl Object {
    /// The cost of its updates, each entering at the replica that suits it best.
    pub(super) fn write_cost(&self, network: &Network, sites: &[usize]) -> f64 {
        if self.writes.is_empty() {
            return 0.0;
        }
        let fan_outs: Vec<_> =
            sites.iter().map(|&entry| (entry, fan_out(network, entry, sites))).collect();
        self.writes
            .iter()
            .map(|&(origin, kb)| kb * cheapest(&fan_outs, 1.0, network.costs_from(origin)))
            .sum()
    }

    /// The cost of bringing it to a site.
    pub(super) fn shipping(&self, network: &Network, to: usize) -> f64 {
        let costs = network.costs_to(to);
        let from = |&site: &usize| if site == to { 0.0 } else { costs[site] };
        self.size_kb * self.home.iter().map(from).fold(f64::INFINITY, f64::min)
    }

    pub(super) fn migration(&self, network: &Network, sites: &[usize]) -> f64 {
        sites.iter().map(|&site| self.shipping(network, site)).sum()
    }

    /// The part of the total that no other fragment affects.
    pub(super) fn own_cost(&self, network: &Network, sites: &[usize], friction: f64) -> f64 {
        self.write_cost(network, sites) + friction * self.migration(network, sites)
    }
}

/// The cost of passing 1 KB from one replica to all the others.
pub(super) fn fan_out(network: &Network, entry: usize, sites: &[usize]) -> f64 {
    let costs = network.costs_from(entry);
    sites.iter().filter(|&&site| site != entry).map(|&site| costs[site]).sum()
}

/// A site where a spring could be hooked, and what the rest of the query costs beyond it.
pub(super) type Anchor = (usize, f64);

/// Connects a query's springs to the cheapest replicas, by dynamic programming along its path.
#[derive(Clone, Debug, Default)]
pub(super) struct Router {
    anchors: Vec<Anchor>,
    next: Vec<Anchor>,
    /// Roughly how many pairs of sites it has compared, since this was last taken.
    pub(super) work: usize,
}

impl Router {
    pub(super) fn cost(
        &mut self,
        network: &Network,
        placement: &[Vec<usize>],
        query: &Query,
    ) -> f64 {
        let anchors = self.receivers(network, placement, query, query.path.len());
        anchors.iter().fold(f64::INFINITY, |best, anchor| lower(best, anchor.1))
    }

    /// Where a step may send its data, each with the cost from there to the site that asked.
    pub(super) fn receivers(
        &mut self,
        network: &Network,
        placement: &[Vec<usize>],
        query: &Query,
        step: usize,
    ) -> &[Anchor] {
        self.anchors.clear();
        self.anchors.push((query.site, 0.0));
        for spring in &query.path[..step] {
            self.advance(&placement[spring.fragment], spring.kb, |site| network.costs_from(site));
        }
        &self.anchors
    }

    /// Where a step may get its input, each with the cost of the later steps up to there. The
    /// last step has none.
    pub(super) fn senders(
        &mut self,
        network: &Network,
        placement: &[Vec<usize>],
        query: &Query,
        step: usize,
    ) -> &[Anchor] {
        self.anchors.clear();
        let later = &query.path[step + 1..];
        if let Some(last) = later.last() {
            self.anchors.extend(placement[last.fragment].iter().map(|&site| (site, 0.0)));
        }
        for pair in later.windows(2).rev() {
            self.advance(&placement[pair[0].fragment], pair[1].kb, |site| network.costs_to(site));
        }
        &self.anchors
    }

    fn advance<'a>(&mut self, sites: &[usize], kb: f64, costs: impl Fn(usize) -> &'a [f64]) {
        self.work += 4 + sites.len() * (self.anchors.len() + 3) / 3;
        self.next.clear();
        self.next
            .extend(sites.iter().map(|&site| (site, cheapest(&self.anchors, kb, costs(site)))));
        std::mem::swap(&mut self.anchors, &mut self.next);
    }
}

/// The cheapest way to carry `kb` between one site, whose `costs` these are, and an anchor.
pub(super) fn cheapest(anchors: &[Anchor], kb: f64, costs: &[f64]) -> f64 {
    anchors
        .iter()
        .fold(f64::INFINITY, |best, &(site, beyond)| lower(best, kb * costs[site] + beyond))
}

/// The minimum as one instruction; `f64::min` spends more on NaN, which costs never are.
pub(super) fn lower<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}
