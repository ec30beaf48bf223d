//! A problem in the form that the algorithms use: indexes for names, and springs by fragment.

use std::sync::Arc;

/// For each fragment, the sites that hold it in rising order. Both are indexes into the snapshot.
pub type Placement = Vec<Vec<usize>>;

/// Space in whole bytes, so that adding and removing replicas never drifts.
pub(super) type Bytes = i64;

/// A checked [`Snapshot`](super::Snapshot), ready to solve.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(super) network: Arc<Network>,
    pub(super) fragments: Vec<Object>,
    pub(super) queries: Vec<Query>,
}

#[derive(Debug)]
pub(super) struct Network {
    pub(super) names: Vec<String>,
    pub(super) capacity: Vec<Bytes>,
    /// The costs by sender and then, unless they are the same, by receiver.
    costs: Vec<f64>,
    by_receiver: usize,
}

/// A fragment with its constraints and springs: the thesis's "object".
#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    pub(super) name: String,
    pub(super) size_kb: f64,
    pub(super) size: Bytes,
    /// Where it is in the snapshot.
    pub(super) home: Vec<usize>,
    /// Required sites, and its home if it is not movable.
    pub(super) pinned: Vec<usize>,
    pub(super) forbidden: Vec<usize>,
    pub(super) min_copies: usize,
    pub(super) max_copies: usize,
    /// The KB written from each site.
    pub(super) writes: Vec<(usize, f64)>,
    /// Each query that reads it, with the first step that does.
    pub(super) reads: Vec<(usize, usize)>,
    /// Whether one query reads it at two steps.
    pub(super) self_joined: bool,
}

/// A read, with its count multiplied into its steps.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Query {
    pub(super) site: usize,
    pub(super) path: Vec<Spring>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spring {
    pub(super) fragment: usize,
    pub(super) kb: f64,
}

impl Network {
    pub(super) fn new(names: Vec<String>, capacity: Vec<Bytes>, costs: &[Vec<f64>]) -> Self {
        let column = |to| costs.iter().map(move |row: &Vec<f64>| row[to]);
        let by_receiver: Vec<_> = (0..names.len()).flat_map(column).collect();
        let mut network = Self { names, capacity, costs: costs.concat(), by_receiver: 0 };
        if network.costs != by_receiver {
            network.by_receiver = network.costs.len();
            network.costs.extend(by_receiver);
        }
        network
    }

    pub(super) fn is_symmetric(&self) -> bool {
        self.by_receiver == 0
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn cost(&self, from: usize, to: usize) -> f64 {
        self.costs[from * self.len() + to]
    }

    /// The cost from one site to each.
    pub(super) fn costs_from(&self, site: usize) -> &[f64] {
        &self.costs[site * self.len()..][..self.len()]
    }

    /// The cost from each site to one.
    pub(super) fn costs_to(&self, site: usize) -> &[f64] {
        &self.costs[self.by_receiver + site * self.len()..][..self.len()]
    }
}

impl Object {
    pub(super) fn allows(&self, site: usize) -> bool {
        self.forbidden.binary_search(&site).is_err()
    }

    pub(super) fn is_pinned_to(&self, site: usize) -> bool {
        self.pinned.binary_search(&site).is_ok()
    }

    /// Whether these sites meet every constraint but capacity.
    pub(super) fn accepts(&self, sites: &[usize]) -> bool {
        (self.min_copies..=self.max_copies).contains(&sites.len())
            && self.pinned.iter().all(|site| sites.contains(site))
            && sites.iter().all(|&site| self.allows(site))
    }

    /// Whether it has only one possible placement.
    pub(super) fn is_fixed(&self) -> bool {
        self.pinned.len() == self.max_copies
    }

    pub(super) fn spring_count(&self) -> usize {
        self.reads.len() + self.writes.len()
    }
}

impl Problem {
    /// Hooks each query to the fragments that it reads.
    pub(super) fn assemble(
        network: Arc<Network>,
        mut fragments: Vec<Object>,
        queries: Vec<Query>,
    ) -> Self {
        fragments.iter_mut().for_each(|fragment| fragment.reads.clear());
        for (index, query) in queries.iter().enumerate() {
            for (step, spring) in query.path.iter().enumerate() {
                let fragment = &mut fragments[spring.fragment];
                if fragment.reads.last().is_some_and(|&(last, _)| last == index) {
                    fragment.self_joined = true;
                } else {
                    fragment.reads.push((index, step));
                }
            }
        }
        Self { network, fragments, queries }
    }

    /// The snapshot's own placement.
    pub fn initial(&self) -> Placement {
        self.fragments.iter().map(|fragment| fragment.home.clone()).collect()
    }

    /// Whether a placement is well formed and meets every constraint.
    pub fn is_feasible(&self, placement: &[Vec<usize>]) -> bool {
        let valid = |(fragment, sites): (&Object, &Vec<usize>)| {
            self.is_site_set(sites) && fragment.accepts(sites)
        };
        placement.len() == self.fragments.len()
            && self.fragments.iter().zip(placement).all(valid)
            && self.room(placement).iter().all(|&room| room >= 0)
    }

    pub(super) fn is_site_set(&self, sites: &[usize]) -> bool {
        sites.is_sorted_by(|a, b| a < b) && sites.iter().all(|&site| site < self.network.len())
    }

    /// The space that a placement leaves free at each site.
    pub(super) fn room(&self, placement: &[Vec<usize>]) -> Vec<Bytes> {
        let mut room = self.network.capacity.clone();
        for (fragment, sites) in self.fragments.iter().zip(placement) {
            sites.iter().for_each(|&site| room[site] -= fragment.size);
        }
        room
    }

    pub(super) fn spring_count(&self) -> usize {
        self.fragments.iter().map(|fragment| fragment.spring_count() + 1).sum()
    }
}

pub(super) fn kilobytes(bytes: Bytes) -> f64 {
    bytes as f64 / 1e3
}
