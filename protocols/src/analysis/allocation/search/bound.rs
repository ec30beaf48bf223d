//! The lower bound: a Lagrangian relaxation, as strong as the linear programme.
//!
//! Each client offers a price for being served. A site's *loss* is the cost of its copy, less what
//! it would gain on every client whose price is above its cost. For any prices, their sum plus the
//! least total loss of an allowed number of sites is a lower bound. Prices then move along a running
//! mean of subgradients: up for a client that no chosen site wants, down for one that several do.

use super::costs::{Case, Service, Status, greater, lesser, sites_that_are};

/// Prices move this many times between two attempts to settle sites.
const STEPS_IN_ROUND: usize = 14;
/// The first step, as a share of the one that would close the gap if the bound were linear.
const FIRST_STRIDE: f64 = 0.3;
/// The weight of the latest subgradient in the direction.
const TURN: f64 = 0.3;
/// The weight of the latest choice in a site's usage.
const RECENCY: f64 = 0.06;
/// How far a price may rise in a round, in its client's units.
const HEADROOM: f64 = 0.25;

/// A part of the search.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) status: Vec<Status>,
    pub(super) prices: Vec<f64>,
    /// No allocation here costs less.
    pub(super) bound: f64,
}

/// What is left of a node once its bound has stopped rising.
pub(super) enum Outcome {
    /// Nothing that beats the cutoff.
    Spent,
    /// One allocation.
    Decided(Vec<usize>),
    /// The free sites, each with how often the relaxation chose it, from 0 to 1.
    Undecided(Vec<(usize, f64)>),
}

/// How long to go on raising a bound.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// The share of the gap that a round must close to count as progress.
    pub(super) progress: f64,
    /// How many rounds without progress end it.
    pub(super) stalls: u32,
}

pub(super) struct Relaxation<'a> {
    service: &'a Service,
    free: Vec<usize>,
    /// How many free sites must, and may, be chosen.
    needed: usize,
    room: usize,
    open_cost: f64,
    /// In one round a price stays below its ceiling, so only the costs below that are listed.
    ceiling: Vec<f64>,
    /// Each client's unit of price, as clients differ in size by orders of magnitude.
    scale: Vec<f64>,
    listed_clients: Vec<u32>,
    listed_costs: Vec<f64>,
    /// Where each free site's list starts, and the last ends.
    starts: Vec<usize>,
    /// The loss and the position in `free` of each free site, with the chosen ones first.
    ranking: Vec<(f64, usize)>,
    chosen: usize,
    /// How many costs have been read.
    pub(super) work: usize,
}

impl<'a> Relaxation<'a> {
    pub(super) fn new(service: &'a Service) -> Self {
        let (free, ceiling, scale, listed_clients, listed_costs, starts, ranking) =
            Default::default();
        let (needed, room, open_cost, chosen, work) = Default::default();
        Self {
            service,
            free,
            needed,
            room,
            open_cost,
            ceiling,
            scale,
            listed_clients,
            listed_costs,
            starts,
            ranking,
            chosen,
            work,
        }
    }

    /// Raises the node's bound towards `best`, and settles the sites that can only go one way.
    pub(super) fn tighten(
        &mut self,
        case: &Case,
        node: &mut Node,
        (best, cutoff): (f64, f64),
        patience: Patience,
        must_stop: &dyn Fn() -> bool,
    ) -> Outcome {
        let mut direction = vec![0.0; self.service.clients];
        let mut usage = vec![0.0; node.status.len()];
        let (mut stride, mut stalls, mut steps) = (FIRST_STRIDE, 0, 0.0);
        loop {
            if let Some(outcome) = self.prepare(case, node, best) {
                return outcome;
            }
            let mut prices = node.prices.clone();
            let start = self.evaluate(case, &prices);
            let mut reached = start;
            for _ in 0..STEPS_IN_ROUND {
                steps += 1.0;
                let length = self.steer(&prices, &mut direction, greater(1.0 / steps, TURN));
                let weight = greater(1.0 / steps, RECENCY);
                self.free.iter().for_each(|&site| usage[site] *= 1.0 - weight);
                self.chosen_sites().for_each(|site| usage[site] += weight);
                if reached >= cutoff || length == 0.0 {
                    break;
                }
                self.advance(&mut prices, &direction, stride * (best - reached) / length);
                let bound = self.evaluate(case, &prices);
                if bound > reached {
                    reached = bound;
                    node.prices.copy_from_slice(&prices);
                }
            }
            if reached >= cutoff {
                return Outcome::Spent;
            }
            node.bound = node.bound.max(reached);
            self.evaluate(case, &node.prices);
            self.settle(&mut node.status, cutoff - reached);
            if reached - start <= patience.progress * (best - start) {
                stalls += 1;
                stride /= 2.0;
            } else {
                stride = lesser(stride * 1.05, 1.0);
            }
            if stalls >= patience.stalls || must_stop() {
                let free = sites_that_are(Status::Free, &node.status);
                let usage = free.map(|site| (site, usage[site])).collect();
                return self.count(case, &node.status).unwrap_or(Outcome::Undecided(usage));
            }
        }
    }

    /// The bound of a case, from prices and what each site gains at them.
    pub(super) fn bound_from_gains(&mut self, case: &Case, prices: f64, gains: &[f64]) -> f64 {
        let loss = |site: usize| case.fixed[site] - gains[site];
        match self.count(case, &case.status) {
            Some(Outcome::Decided(sites)) => prices + sites.into_iter().map(loss).sum::<f64>(),
            Some(_) => f64::INFINITY,
            None => {
                self.ranking = self.free.iter().map(|&site| loss(site)).zip(0..).collect();
                let open: f64 = sites_that_are(Status::Open, &case.status).map(loss).sum();
                prices + open + self.choose()
            }
        }
    }

    fn chosen_sites(&self) -> impl Iterator<Item = usize> {
        self.ranking[..self.chosen].iter().map(|&(_, position)| self.free[position])
    }

    /// Finds the free sites, unless the number of copies leaves no choice among them.
    fn count(&mut self, case: &Case, status: &[Status]) -> Option<Outcome> {
        let open: Vec<_> = sites_that_are(Status::Open, status).collect();
        self.free = sites_that_are(Status::Free, status).collect();
        self.needed = case.copies.start().saturating_sub(open.len());
        self.room = case.copies.end().saturating_sub(open.len());
        self.open_cost = open.iter().map(|&site| case.fixed[site]).sum();
        if open.len() > *case.copies.end() || self.needed > self.free.len() {
            Some(Outcome::Spent)
        } else if self.needed == self.free.len() {
            Some(Outcome::Decided([open, self.free.clone()].concat()))
        } else {
            (self.room == 0).then_some(Outcome::Decided(open))
        }
    }

    /// Lists the costs that can matter in the next round, unless the node needs no bound.
    fn prepare(&mut self, case: &Case, node: &mut Node, best: f64) -> Option<Outcome> {
        if let Some(outcome) = self.count(case, &node.status) {
            return Some(outcome);
        }
        let service = self.service;
        // No client offers more than an open copy charges it, so open sites gain nothing.
        self.ceiling = service.cheapest(sites_that_are(Status::Open, &node.status));
        let margins: f64 = node.prices.iter().zip(&service.least).map(|(a, b)| a - b).sum();
        let usual = (margins + (best - node.bound).max(0.0)) / service.clients.max(1) as f64;
        self.scale.clear();
        for (client, price) in node.prices.iter_mut().enumerate() {
            *price = lesser(*price, self.ceiling[client]);
            let scale = *price - service.least[client] + usual / 3.0;
            self.ceiling[client] = lesser(self.ceiling[client], *price + HEADROOM * scale);
            self.scale.push(scale);
        }
        self.starts.clear();
        let mut end = 0;
        for &site in &self.free {
            self.starts.push(end);
            if self.listed_costs.len() < end + service.clients {
                self.listed_costs.resize(end + service.clients, 0.0);
                self.listed_clients.resize(end + service.clients, 0);
            }
            // Writing every cost and keeping some avoids a branch that cannot be predicted.
            for ((client, &cost), &ceiling) in (0..).zip(service.row(site)).zip(&self.ceiling) {
                (self.listed_clients[end], self.listed_costs[end]) = (client, cost);
                end += usize::from(cost < ceiling);
            }
        }
        self.starts.push(end);
        self.work += self.free.len() * service.clients;
        None
    }

    fn list(&self, position: usize) -> (&[u32], &[f64]) {
        let span = self.starts[position]..self.starts[position + 1];
        (&self.listed_clients[span.clone()], &self.listed_costs[span])
    }

    /// The bound at these prices.
    fn evaluate(&mut self, case: &Case, prices: &[f64]) -> f64 {
        self.ranking.clear();
        for position in 0..self.free.len() {
            let (clients, costs) = self.list(position);
            let gain = |client: u32, cost: f64| greater(prices[client as usize] - cost, 0.0);
            let ((clients, last_clients), (costs, last_costs)) =
                (clients.as_chunks::<4>(), costs.as_chunks::<4>());
            let mut gains = [0.0; 4];
            for (clients, costs) in clients.iter().zip(costs) {
                for lane in 0..4 {
                    gains[lane] += gain(clients[lane], costs[lane]);
                }
            }
            let last =
                last_clients.iter().zip(last_costs).map(|(&client, &cost)| gain(client, cost));
            let gain = gains.iter().sum::<f64>() + last.sum::<f64>();
            self.ranking.push((case.fixed[self.free[position]] - gain, position));
        }
        self.work += self.starts[self.free.len()] + 4 * prices.len();
        self.open_cost + prices.iter().sum::<f64>() + self.choose()
    }

    /// Moves the sites of least total loss to the front of the ranking, and gives that loss.
    fn choose(&mut self) -> f64 {
        let mut gaining = 0;
        for at in 0..self.ranking.len() {
            if self.ranking[at].0 < 0.0 {
                self.ranking.swap(gaining, at);
                gaining += 1;
            }
        }
        self.chosen = gaining.clamp(self.needed, self.room);
        if self.chosen != gaining {
            self.ranking.select_nth_unstable_by(self.chosen - 1, |a, b| a.0.total_cmp(&b.0));
        }
        self.ranking[..self.chosen].iter().map(|&(loss, _)| loss).sum()
    }

    /// Blends the latest subgradient into the direction, and gives that direction's squared length.
    fn steer(&self, prices: &[f64], direction: &mut [f64], weight: f64) -> f64 {
        direction.iter_mut().for_each(|slope| *slope += weight * (1.0 - *slope));
        for &(_, position) in &self.ranking[..self.chosen] {
            let (clients, costs) = self.list(position);
            for (&client, &cost) in clients.iter().zip(costs) {
                let is_wanted = cost < prices[client as usize];
                direction[client as usize] -= weight * f64::from(u8::from(is_wanted));
            }
        }
        let clients = direction.iter().zip(&self.scale).zip(prices.iter().zip(&self.ceiling));
        let length = |((&slope, &scale), (price, ceiling)): ((&f64, &f64), (&f64, &f64))| {
            let slope = if price < ceiling { slope } else { lesser(slope, 0.0) };
            scale * slope * slope
        };
        clients.map(length).sum()
    }

    fn advance(&self, prices: &mut [f64], direction: &[f64], step: f64) {
        let limits = self.service.least.iter().zip(&self.ceiling);
        let moves = self.scale.iter().zip(direction).map(|(scale, slope)| step * scale * slope);
        for ((price, change), (&least, &ceiling)) in prices.iter_mut().zip(moves).zip(limits) {
            *price = lesser(greater(*price + change, least), ceiling);
        }
    }

    /// Settles each site whose other choice would raise the bound by `slack` or more.
    fn settle(&self, status: &mut [Status], slack: f64) {
        let (chosen, others) = self.ranking.split_at(self.chosen);
        let worst_chosen = chosen.iter().fold(f64::NEG_INFINITY, |worst, it| worst.max(it.0));
        let best_other = others.iter().fold(f64::INFINITY, |best, it| best.min(it.0));
        let displaced = if self.chosen == self.room { worst_chosen } else { worst_chosen.max(0.0) };
        let stand_in = if self.chosen == self.needed { best_other } else { best_other.min(0.0) };
        for &(_, position) in chosen.iter().filter(|it| stand_in - it.0 >= slack) {
            status[self.free[position]] = Status::Open;
        }
        for &(_, position) in others.iter().filter(|it| it.0 - displaced >= slack) {
            status[self.free[position]] = Status::Closed;
        }
    }
}
