//! Branch and bound over which sites hold a copy.

mod bound;
mod costs;
mod local;
mod rules;

use std::collections::BTreeMap;

use bound::{Node, Outcome, Patience, Relaxation};
pub(super) use costs::{Case, Service, Status};
use costs::{excess, sites_that_are};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
pub use rules::Rule;

/// An allocation counts as optimal if none is cheaper by more than this share.
const TOLERANCE: f64 = 1e-9;
/// Past this much memory in waiting nodes, the search goes depth first.
const MOST_WAITING_BYTES: usize = 128 << 20;
/// The search branches on the site whose usage is nearest to this.
const MOST_TELLING_USAGE: f64 = 0.6;
/// Local search gets one part of the work for this many that bounds get.
const BOUNDING_PARTS: usize = 16;

const SCREENING: Patience = Patience { progress: 0.05, stalls: 3 };
const AT_ROOT: Patience = Patience { progress: 0.01, stalls: 10 };
const BELOW_ROOT: Patience = Patience { progress: 0.15, stalls: 2 };

/// The best allocation found.
pub(super) struct Found {
    pub(super) case: usize,
    pub(super) sites: Vec<usize>,
    pub(super) cost: f64,
    pub(super) settled: Vec<(usize, Rule)>,
}

pub(super) struct Conclusion {
    pub(super) best: Option<Found>,
    /// A lower bound, if the search was stopped before its end.
    pub(super) open_bound: Option<f64>,
    pub(super) nodes: u64,
}

/// Where a local search starts.
#[derive(Clone, Copy)]
enum Start {
    /// At the sites that the relaxation likes.
    Liked,
    /// At a shaken mix of those and the best so far.
    Shaken,
}

struct Search<'a> {
    service: &'a Service,
    cases: &'a [Case],
    must_stop: &'a dyn Fn() -> bool,
    relaxation: Relaxation<'a>,
    best: Option<(usize, Vec<usize>)>,
    best_cost: f64,
    /// Whole costs differ by at least 1, which lets the bound fall short by nearly as much.
    is_whole: bool,
    random: Xoshiro256PlusPlus,
    local_work: usize,
    nodes: u64,
}

/// Finds the cheapest allocation of any case. Each must allow its least number of copies.
pub(super) fn solve(service: &Service, cases: &[Case], must_stop: &dyn Fn() -> bool) -> Conclusion {
    let mut fixed = cases.iter().flat_map(|case| &case.fixed);
    let mut search = Search {
        service,
        cases,
        must_stop,
        relaxation: Relaxation::new(service),
        best: None,
        best_cost: service.feasible_below,
        is_whole: fixed.all(|cost| cost.fract() == 0.0) && service.is_whole(),
        random: Xoshiro256PlusPlus::seed_from_u64(0),
        local_work: 0,
        nodes: 0,
    };
    let mut open_bound: Option<f64> = None;
    let mut settled = BTreeMap::new();
    for (case, mut root) in search.roots() {
        if root.bound >= search.cutoff() {
            continue;
        }
        let left = if must_stop() {
            Some(root.bound)
        } else {
            let rules = settled.entry(case).or_insert(rules::settle(service, &cases[case]));
            search.apply(case, rules, &mut root);
            search.branch(case, root)
        };
        open_bound = open_bound.into_iter().chain(left).reduce(f64::min);
    }
    let open_bound = open_bound.filter(|&bound| bound < search.cutoff());
    let best = search.best.map(|(case, mut sites)| {
        sites.sort_unstable();
        let settled = settled.remove(&case).unwrap_or_else(|| rules::settle(service, &cases[case]));
        Found { case, sites, cost: search.best_cost, settled }
    });
    Conclusion { best, open_bound, nodes: search.nodes }
}

impl Search<'_> {
    /// A part whose bound reaches this holds nothing better than the best so far.
    fn cutoff(&self) -> f64 {
        let noise = TOLERANCE * self.best_cost;
        let step = if self.is_whole && self.best.is_some() { 1.0 - noise } else { 0.0 };
        self.best_cost - noise.max(step)
    }

    fn offer(&mut self, case: usize, sites: Vec<usize>) {
        let cost = self.cases[case].cost(self.service, &sites);
        if cost < self.best_cost {
            (self.best, self.best_cost) = (Some((case, sites)), cost);
        }
    }

    /// Improves on the required sites and the first of `liked`: `count` in all, if that is allowed.
    fn improve(&mut self, case: usize, liked: impl Iterator<Item = usize>, count: usize) {
        let Case { status, copies, .. } = &self.cases[case];
        let mut sites: Vec<_> = sites_that_are(Status::Open, status).collect();
        let count = count.clamp(*copies.start(), *copies.end());
        for site in liked.chain(0..status.len()) {
            if sites.len() >= count {
                break;
            }
            if status[site] == Status::Free && !sites.contains(&site) {
                sites.push(site);
            }
        }
        let (service, work) = (self.service, &mut self.local_work);
        let sites = local::improve(service, &self.cases[case], sites, work, self.must_stop);
        self.offer(case, sites);
    }

    fn look_near(&mut self, case: usize, node: &Node, usage: &[(usize, f64)], start: Start) {
        let mut liked: Vec<_> =
            sites_that_are(Status::Open, &node.status).map(|site| (site, 1.0)).collect();
        liked.extend(usage);
        let mut count = liked.iter().map(|it| it.1).sum::<f64>().round() as usize;
        if let Start::Shaken = start {
            if let Some((_, best)) = self.best.as_ref().filter(|_| self.random.random()) {
                liked.extend(best.iter().map(|&site| (site, 2.0)));
                count = best.len() + self.random.random_range(0..2);
            }
            liked.iter_mut().for_each(|it| it.1 = (it.1 + 0.02) * self.random.random::<f64>());
        }
        liked.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.improve(case, liked.into_iter().map(|it| it.0), count);
    }

    /// A first node for each case that may hold the optimum, the most promising first.
    fn roots(&mut self) -> Vec<(usize, Node)> {
        let (service, cases) = (self.service, self.cases);
        let required = |case: &Case| {
            sites_that_are(Status::Open, &case.status).map(|site| case.fixed[site]).sum()
        };
        let mut order: Vec<(usize, f64)> = cases.iter().map(required).enumerate().collect();
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        self.improve(order[0].0, std::iter::empty(), 1);

        let mut prices = match &self.best {
            Some((_, sites)) => service.cheapest(sites.iter().copied()),
            None => service.least.clone(),
        };
        // These prices are exact where all links cost the same, and ties would slow any ascent.
        let (_, second) = service.two_cheapest(0..cases[0].status.len());
        for (price, second) in prices.iter_mut().zip(second).filter(|it| it.1 < service.unserved) {
            *price = price.max(second);
        }
        let gains_at = |prices: &[f64]| -> Vec<f64> {
            (0..cases[0].status.len()).map(|site| excess(prices, service.row(site))).collect()
        };
        let mut gains = gains_at(&prices);
        let mut roots = Vec::new();
        for (case, required) in order {
            // Gains do not depend on the primary, so one case's prices bound the next cheaply.
            let bound = self.relaxation.bound_from_gains(&cases[case], prices.iter().sum(), &gains);
            let bound = bound.max(required + service.least.iter().sum::<f64>());
            let mut root =
                Node { status: cases[case].status.clone(), prices: prices.clone(), bound };
            if cases.len() > 1 && bound < self.cutoff() && !(self.must_stop)() {
                let Some(usage) = self.tighten(case, &mut root, SCREENING) else { continue };
                self.look_near(case, &root, &usage, Start::Liked);
                prices.clone_from(&root.prices);
                gains = gains_at(&prices);
            }
            roots.push((case, root));
        }
        roots.sort_by(|a, b| a.1.bound.total_cmp(&b.1.bound));
        roots
    }

    fn apply(&mut self, case: usize, rules: &[(usize, Rule)], root: &mut Node) {
        let is_any_required = self.cases[case].status.contains(&Status::Open);
        for &(site, rule) in rules {
            if rule == Rule::NeverPays && !is_any_required {
                self.offer(case, vec![site]);
            }
            // The bound may have settled it already. If the two disagree, the node holds no optimum.
            if root.status[site] == Status::Free {
                root.status[site] = rule.status();
            }
        }
    }

    /// How much the relaxation uses each free site, unless the node is finished with.
    fn tighten(
        &mut self,
        case: usize,
        node: &mut Node,
        patience: Patience,
    ) -> Option<Vec<(usize, f64)>> {
        let goal = (self.best_cost, self.cutoff());
        match self.relaxation.tighten(&self.cases[case], node, goal, patience, self.must_stop) {
            Outcome::Spent => None,
            Outcome::Decided(sites) => {
                self.offer(case, sites);
                None
            }
            Outcome::Undecided(usage) => Some(usage),
        }
    }

    /// Searches all below the root. If it is stopped, it gives the bound of what is left.
    fn branch(&mut self, case: usize, mut root: Node) -> Option<f64> {
        self.nodes += 1;
        for patience in [SCREENING, AT_ROOT] {
            let usage = self.tighten(case, &mut root, patience)?;
            self.look_near(case, &root, &usage, Start::Liked);
        }
        let most_waiting = MOST_WAITING_BYTES / (8 * root.prices.len() + root.status.len() + 100);
        // The bits of floats that are not negative sort as the floats do.
        let mut waiting: BTreeMap<(u64, u64), Node> = BTreeMap::new();
        let mut stack = vec![root];
        while let Some(mut node) = stack.pop().or_else(|| Some(waiting.pop_first()?.1)) {
            if node.bound >= self.cutoff() {
                continue;
            }
            if (self.must_stop)() {
                let rest = stack.iter().chain(waiting.values());
                return Some(rest.fold(node.bound, |least, node| least.min(node.bound)));
            }
            self.nodes += 1;
            let Some(usage) = self.tighten(case, &mut node, BELOW_ROOT) else { continue };
            if self.local_work < self.relaxation.work / BOUNDING_PARTS {
                self.look_near(case, &node, &usage, Start::Shaken);
            }
            let doubt = |it: &(usize, f64)| (it.1 - MOST_TELLING_USAGE).abs();
            let (site, _) =
                *usage.iter().min_by(|a, b| doubt(a).total_cmp(&doubt(b))).expect("a site is free");
            let mut without = node.clone();
            (node.status[site], without.status[site]) = (Status::Open, Status::Closed);
            if waiting.len() < most_waiting {
                waiting.insert((without.bound.to_bits(), self.nodes), without);
            } else {
                stack.push(without);
            }
            stack.push(node);
        }
        None
    }
}
