//! The problem as the search sees it: a cost for each copy, and one for each client's queries.

use std::ops::RangeInclusive;

/// What each site would charge to serve each client.
pub(crate) struct Service {
    pub(super) clients: usize,
    /// A row for each site.
    costs: Vec<f64>,
    /// Each client's least cost.
    pub(super) least: Vec<f64>,
    /// More than any allocation that serves every client costs.
    pub(super) feasible_below: f64,
    /// Stands for the cost of a client that no copy may serve.
    pub(super) unserved: f64,
}

impl Service {
    /// An infinite cost bars a site from serving a client. `most_fixed` bounds what the copies of
    /// any allocation cost.
    pub(crate) fn new(mut costs: Vec<f64>, clients: usize, most_fixed: f64) -> Self {
        let (mut least, mut most) = (vec![f64::INFINITY; clients], vec![0.0_f64; clients]);
        for row in costs.chunks(clients.max(1)) {
            for (client, &cost) in row.iter().enumerate().filter(|(_, cost)| cost.is_finite()) {
                least[client] = least[client].min(cost);
                most[client] = most[client].max(cost);
            }
        }
        let dearest = most_fixed + most.iter().sum::<f64>();
        let feasible_below = if dearest > 0.0 { 1.25 * dearest } else { 1.0 };
        let unserved = 2.0 * feasible_below;
        costs.iter_mut().chain(&mut least).for_each(|cost| *cost = cost.min(unserved));
        Self { clients, costs, least, feasible_below, unserved }
    }

    pub(crate) fn row(&self, site: usize) -> &[f64] {
        &self.costs[site * self.clients..][..self.clients]
    }

    /// Each client's cost at the cheapest of these sites.
    pub(crate) fn cheapest(&self, sites: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let mut cheapest = vec![self.unserved; self.clients];
        for site in sites {
            for (least, &cost) in cheapest.iter_mut().zip(self.row(site)) {
                *least = lesser(*least, cost);
            }
        }
        cheapest
    }

    /// Each client's least and next least cost at these sites.
    pub(super) fn two_cheapest(&self, sites: impl Iterator<Item = usize>) -> (Vec<f64>, Vec<f64>) {
        let mut first = vec![self.unserved; self.clients];
        let mut second = first.clone();
        for site in sites {
            for ((first, second), &cost) in first.iter_mut().zip(&mut second).zip(self.row(site)) {
                *second = lesser(*second, greater(*first, cost));
                *first = lesser(*first, cost);
            }
        }
        (first, second)
    }

    /// Whether every cost is a whole number.
    pub(super) fn is_whole(&self) -> bool {
        self.costs.iter().all(|&cost| cost == self.unserved || cost.fract() == 0.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Free,
    Open,
    Closed,
}

/// One choice of primary, or the whole problem if it has none.
pub(crate) struct Case {
    /// What a copy costs at each site, whomever it serves.
    pub(crate) fixed: Vec<f64>,
    pub(crate) status: Vec<Status>,
    pub(crate) copies: RangeInclusive<usize>,
}

impl Case {
    pub(super) fn cost(&self, service: &Service, sites: &[usize]) -> f64 {
        let copies: f64 = sites.iter().map(|&site| self.fixed[site]).sum();
        copies + service.cheapest(sites.iter().copied()).iter().sum::<f64>()
    }
}

pub(super) fn sites_that_are(wanted: Status, status: &[Status]) -> impl Iterator<Item = usize> {
    (0..status.len()).filter(move |&site| status[site] == wanted)
}

/// One instruction, where `f64::min` takes several to care for NaN.
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The sum of how far each of `above` exceeds its partner in `below`.
pub(super) fn excess(above: &[f64], below: &[f64]) -> f64 {
    let ((above, above_rest), (below, below_rest)) =
        (above.as_chunks::<8>(), below.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (above, below) in above.iter().zip(below) {
        for lane in 0..8 {
            sums[lane] += greater(above[lane] - below[lane], 0.0);
        }
    }
    let rest = above_rest.iter().zip(below_rest).map(|(a, b)| greater(a - b, 0.0));
    sums.into_iter().chain(rest).sum()
}
