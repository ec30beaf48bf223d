//! The best sites for one fragment while the others stay put: add, drop and swap until none pays.

use super::super::problem::Object;
use super::super::system::SpringSystem;
use super::lines::lowest_sum;
use super::table::Table;

/// A gain below this share of a fragment's cost may be rounding.
const ROUNDING: f64 = 2e-6;
/// Under noise, a fragment that is cheap to copy would otherwise take up half of all sites.
const NOISY_MOVES: usize = 10;

/// Adds a column, drops the held one at an index, or does both.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) price: f32,
    pub(super) add: Option<usize>,
    pub(super) drop: Option<usize>,
}

const STAY: Move = Move { price: f32::INFINITY, add: None, drop: None };

#[derive(Clone, Debug, Default)]
pub(super) struct Placer {
    pub(super) table: Table,
    /// The columns that hold the fragment.
    held: Vec<usize>,
    /// Zero for each column that could take a replica now, and infinite for the others.
    barriers: Vec<f32>,
    /// The cheapest way to give up each held column.
    exits: Vec<Move>,
    columns: usize,
    /// The smallest gain that counts.
    pub(super) least_gain: f32,
}

impl Placer {
    /// Finds better sites among `table.sites`, which start with the present ones, and returns the
    /// change in cost. With `leaving`, it gives up that site at any price, or returns `None`.
    pub(super) fn improve(
        &mut self,
        system: &SpringSystem,
        index: usize,
        leaving: Option<usize>,
    ) -> Option<f64> {
        let (network, fragment) = (&*system.problem.network, &system.problem.fragments[index]);
        let copies = system.placement[index].len();
        let noisy = !self.table.noise.is_empty();
        self.columns = self.table.fill(system, fragment);
        self.held.clear();
        self.held.extend(0..copies);
        self.barriers.clear();
        self.barriers.extend(self.table.sites.iter().enumerate().map(|(column, &site)| {
            let open =
                (copies..self.columns).contains(&column) && system.room[site] >= fragment.size;
            if open { 0.0 } else { f32::INFINITY }
        }));

        let before = self.table.price(network, fragment, &self.held);
        self.least_gain = (before.abs() * ROUNDING) as f32;
        let mut cost = before;
        let mut best = self.best_move(fragment);
        if let Some(site) = leaving {
            let column = self.table.sites.iter().position(|&held| held == site)?;
            if self.exits[column].price == f32::INFINITY {
                return None;
            }
            self.apply(self.exits[column]);
            self.barriers[column] = f32::INFINITY;
            cost = self.table.price(network, fragment, &self.held);
            best = self.best_move(fragment);
        }
        // The bound is for costs so uneven that rounding could pass for a gain.
        for _ in 0..if noisy { NOISY_MOVES } else { 4 * self.columns } {
            if best.price >= -self.least_gain {
                break;
            }
            self.apply(best);
            cost = self.table.price(network, fragment, &self.held);
            best = self.best_move(fragment);
        }
        Some(cost - before)
    }

    /// The sites that hold the fragment now, each with the least that leaving it would cost.
    pub(super) fn holdings(&self) -> impl Iterator<Item = (usize, f32)> {
        self.held
            .iter()
            .zip(&self.exits)
            .map(|(&column, exit)| (self.table.sites[column], exit.price))
    }

    /// The best way to take up each site that does not hold the fragment, room or not.
    pub(super) fn entries(&self, fragment: &Object, entries: &mut Vec<Move>) {
        entries.clear();
        let may_add = self.held.len() < fragment.max_copies;
        entries.extend(self.table.add_prices()[..self.columns].iter().enumerate().map(
            |(column, &price)| Move {
                price: if may_add { price } else { f32::INFINITY },
                add: Some(column),
                drop: None,
            },
        ));
        for (at, &column) in self.held.iter().enumerate() {
            if !fragment.is_pinned_to(self.table.sites[column]) {
                for (entry, &price) in entries.iter_mut().zip(self.table.swap_prices(at)) {
                    if price < entry.price {
                        (entry.price, entry.drop) = (price, Some(at));
                    }
                }
            }
        }
        self.held.iter().for_each(|&column| entries[column].price = f32::INFINITY);
    }

    /// Where each replica would go if it had to leave.
    pub(super) fn refuges(&self) -> impl Iterator<Item = usize> {
        self.exits.iter().filter_map(|exit| exit.add).map(|column| self.table.sites[column])
    }

    /// The site that a move takes up, and the one that it gives up.
    pub(super) fn sites_of(&self, step: Move) -> (Option<usize>, Option<usize>) {
        let site = |column: usize| self.table.sites[column];
        (step.add.map(site), step.drop.map(|at| site(self.held[at])))
    }

    fn best_move(&mut self, fragment: &Object) -> Move {
        let cheapest_open = |prices: &[f32], drop| {
            let (price, column) = lowest_sum(prices, &self.barriers);
            Move { price, add: Some(column), drop }
        };
        let cheaper = |a: Move, b: Move| if b.price < a.price { b } else { a };
        self.exits.clear();
        for (at, &column) in self.held.iter().enumerate() {
            let mut exit = STAY;
            if !fragment.is_pinned_to(self.table.sites[column]) {
                if self.held.len() > fragment.min_copies {
                    exit = Move { price: self.table.drop_price(at), add: None, drop: Some(at) };
                }
                exit = cheaper(exit, cheapest_open(self.table.swap_prices(at), Some(at)));
            }
            self.exits.push(exit);
        }
        let may_add = self.held.len() < fragment.max_copies;
        let add = may_add.then(|| cheapest_open(self.table.add_prices(), None));
        self.exits.iter().copied().chain(add).fold(STAY, cheaper)
    }

    fn apply(&mut self, step: Move) {
        if let Some(at) = step.drop {
            self.barriers[self.held.swap_remove(at)] = 0.0;
        }
        if let Some(column) = step.add {
            self.barriers[column] = f32::INFINITY;
            self.held.push(column);
        }
    }
}
