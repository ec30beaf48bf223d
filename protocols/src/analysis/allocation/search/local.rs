//! Good allocations, by adding, dropping and swapping copies until no such step gains.

use super::costs::{Case, Service, Status, excess, greater, lesser};

/// A step must gain this share of the cost, so that rounding cannot make steps go in a circle.
const NOISE: f64 = 1e-12;

/// An allocation, with each client's two cheapest copies. These price every step that brings in a
/// given site in one pass over the clients.
struct Walker<'a> {
    service: &'a Service,
    case: &'a Case,
    sites: Vec<usize>,
    /// Positions in `sites`.
    nearest: Vec<usize>,
    first: Vec<f64>,
    second: Vec<f64>,
    cost: f64,
    work: usize,
}

/// Improves an allocation that meets the case's constraints, and adds the costs it read to `work`.
pub(super) fn improve(
    service: &Service,
    case: &Case,
    sites: Vec<usize>,
    work: &mut usize,
    must_stop: &dyn Fn() -> bool,
) -> Vec<usize> {
    let (nearest, first, second) = Default::default();
    let mut walker = Walker { service, case, sites, nearest, first, second, cost: 0.0, work: 0 };
    walker.assign();
    while walker.drop_one() && !must_stop() {}
    let count = case.status.len();
    let mut fruitless = 0;
    for site in (0..count).cycle() {
        if fruitless == count || (fruitless == 0 && must_stop()) {
            break;
        }
        fruitless += 1;
        let is_candidate = case.status[site] == Status::Free && !walker.sites.contains(&site);
        if is_candidate && walker.bring_in(site) {
            while walker.drop_one() {}
            fruitless = 0;
        }
    }
    *work += walker.work;
    walker.sites
}

impl Walker<'_> {
    fn assign(&mut self) {
        let service = self.service;
        self.nearest = vec![0; service.clients];
        self.first = vec![service.unserved; service.clients];
        self.second = self.first.clone();
        for (position, &site) in self.sites.iter().enumerate() {
            let clients = self.first.iter_mut().zip(&mut self.second).zip(&mut self.nearest);
            for (((first, second), nearest), &cost) in clients.zip(service.row(site)) {
                *nearest = if cost < *first { position } else { *nearest };
                *second = lesser(*second, greater(*first, cost));
                *first = lesser(*first, cost);
            }
        }
        let copies: f64 = self.sites.iter().map(|&site| self.case.fixed[site]).sum();
        self.cost = copies + self.first.iter().sum::<f64>();
        self.work += self.sites.len() * service.clients;
    }

    /// The copy that is cheapest to drop once clients can also use `offered`, and what that adds.
    fn cheapest_drop(&mut self, offered: &[f64]) -> Option<(usize, f64)> {
        let mut added: Vec<f64> = self.sites.iter().map(|&site| -self.case.fixed[site]).collect();
        let clients = self.first.iter().zip(&self.second).zip(&self.nearest);
        for (((&first, &second), &nearest), &cost) in clients.zip(offered) {
            added[nearest] += greater(lesser(cost, second) - first, 0.0);
        }
        self.work += 2 * offered.len();
        let may_go = |(at, _): &(usize, f64)| self.case.status[self.sites[*at]] == Status::Free;
        added.into_iter().enumerate().filter(may_go).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn drop_one(&mut self) -> bool {
        if self.sites.len() <= *self.case.copies.start() {
            return false;
        }
        let drop = self.cheapest_drop(&self.second.clone());
        let Some((position, _)) = drop.filter(|&(_, added)| added < -NOISE * self.cost) else {
            return false;
        };
        self.sites.swap_remove(position);
        self.assign();
        true
    }

    /// Adds the site, or swaps it for a copy, if that gains.
    fn bring_in(&mut self, site: usize) -> bool {
        let row = self.service.row(site);
        let adding = self.case.fixed[site] - excess(&self.first, row);
        let is_full = self.sites.len() == *self.case.copies.end();
        let enough = -NOISE * self.cost;
        match self.cheapest_drop(row).filter(|&(_, dropping)| is_full || dropping < 0.0) {
            Some((position, dropping)) if adding + dropping < enough => self.sites[position] = site,
            None if !is_full && adding < enough => self.sites.push(site),
            _ => return false,
        }
        self.assign();
        true
    }
}
