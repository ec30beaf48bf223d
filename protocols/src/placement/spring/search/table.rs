//! With the other fragments fixed, placing one is a facility-location problem. A table of its
//! reads by candidate sites prices every add, drop and swap at once, with springs reconnected.

use wide::f32x8;

use super::super::energy::Router;
use super::super::problem::{Network, Object};
use super::super::system::SpringSystem;
use super::lines::{Block, LANES, Lines, Way, combine};

/// The work of handling one spring apart from its blocks, in blocks.
const SPRING_WORK: u64 = 12;

/// One fragment's costs at some candidate sites, which are the table's columns.
#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub(super) sites: Vec<usize>,
    /// Blocks handled so far: the search's measure of effort.
    pub(super) work: u64,
    /// While annealing, a random amount to add to the price of each column.
    pub(super) noise: Vec<f32>,
    blocks: usize,
    reads: Vec<Block>,
    shipping: Vec<Block>,
    lines: Lines,
    router: Router,
    scratch: Vec<Block>,
    /// For each held column, the change in cost if it is dropped.
    drops: Vec<f32>,
    /// For each column, the change in cost if it is added.
    adds: Vec<Block>,
    /// For each held column and each column, the change in cost if the two trade places.
    swaps: Vec<Block>,
    relays: Vec<Relay>,
}

/// A held column as a place for updates to enter, with the starts of its two lines.
#[derive(Clone, Copy, Debug)]
struct Relay {
    column: usize,
    inward: usize,
    outward: usize,
    fan_out: f32,
}

/// The lowest of some costs, its index, and the second lowest.
#[inline]
fn two_lowest(costs: impl Iterator<Item = f32>) -> (f32, usize, f32) {
    // Costs are not negative, so their bits sort as they do, and integers compare without branches.
    let [mut first, mut second] = [u64::from(f32::INFINITY.to_bits()) << 32; 2];
    for (at, cost) in costs.enumerate() {
        let key = u64::from(cost.abs().to_bits()) << 32 | at as u64;
        second = second.min(first.max(key));
        first = first.min(key);
    }
    let cost = |key: u64| f32::from_bits((key >> 32) as u32);
    (cost(first), first as u32 as usize, cost(second))
}

impl Table {
    /// Fills the table for a fragment at `self.sites`, which it pads to whole blocks, and returns
    /// how many columns are real.
    pub(super) fn fill(&mut self, system: &SpringSystem, fragment: &Object) -> usize {
        let (network, placement) = (&*system.problem.network, system.placement());
        let columns = self.sites.len();
        self.blocks = columns.div_ceil(LANES);
        self.sites.resize(self.blocks * LANES, self.sites[0]);
        let Self { sites, blocks, reads, shipping, lines, router, scratch, .. } = self;
        lines.clear(network);
        scratch.resize(*blocks, [0.0; LANES]);
        reads.resize(reads.len().max(fragment.reads.len() * *blocks), [0.0; LANES]);

        let mut anchor_count = 0;
        for (&(query, step), row) in fragment.reads.iter().zip(reads.chunks_exact_mut(*blocks)) {
            let query = &system.problem.queries[query];
            let receivers = router.receivers(network, placement, query, step);
            anchor_count += receivers.len();
            lines.cheapest(network, sites, Way::To, receivers, query.path[step].kb, row);
            if let Some(next) = query.path.get(step + 1) {
                let senders = router.senders(network, placement, query, step);
                anchor_count += senders.len();
                lines.cheapest(network, sites, Way::From, senders, next.kb, scratch);
                combine(row, scratch, |onward, input| onward + input);
            }
        }
        shipping.clear();
        shipping.resize(*blocks, [f32::INFINITY; LANES]);
        for &home in &fragment.home {
            lines.cheapest(
                network,
                sites,
                Way::From,
                &[(home, 0.0)],
                system.friction * fragment.size_kb,
                scratch,
            );
            combine(shipping, scratch, f32x8::fast_min);
            if let Some(column) = sites.iter().position(|&site| site == home) {
                shipping.as_flattened_mut()[column] = 0.0;
            }
        }
        shipping
            .as_flattened_mut()
            .iter_mut()
            .zip(self.noise.drain(..))
            .for_each(|(price, noise)| *price += noise);
        self.work += (fragment.reads.len() as u64 + 4) * SPRING_WORK
            + (std::mem::take(&mut router.work)
                + anchor_count * (*blocks + 4)
                + (lines.blocks.len() + 8 * *blocks) * 3) as u64;
        columns
    }

    /// Prices every move away from holding these columns, and returns the cost of holding them.
    pub(super) fn price(&mut self, network: &Network, fragment: &Object, held: &[usize]) -> f64 {
        let blocks = self.blocks;
        self.adds.clone_from(&self.shipping);
        self.swaps.clear();
        self.swaps.resize(held.len() * blocks, [0.0; LANES]);
        self.drops.clear();
        self.drops.extend(held.iter().map(|&column| -self.shipping.as_flattened()[column]));
        let mut cost = -self.drops.iter().map(|&saved| f64::from(saved)).sum::<f64>();
        for (swaps, &saved) in self.swaps.chunks_exact_mut(blocks).zip(&self.drops) {
            swaps.fill([saved; LANES]);
        }

        for row in self.reads.chunks_exact(blocks).take(fragment.reads.len()) {
            let (best, user, spare) = two_lowest(held.iter().map(|&at| row.as_flattened()[at]));
            cost += f64::from(best);
            self.drops[user] += spare - best;
            let (best, spare) = (f32x8::splat(best), f32x8::splat(spare));
            combine(&mut self.adds, row, |sum, there| sum + (there.fast_min(best) - best));
            combine(&mut self.swaps[user * blocks..][..blocks], row, |sum, there| {
                sum + (there.fast_min(spare) - there.fast_min(best))
            });
        }
        for swaps in self.swaps.chunks_exact_mut(blocks) {
            combine(swaps, &self.adds, |loss, gain| loss + gain);
        }
        let passes = fragment.reads.len() * 2 + (fragment.writes.len() + 6) * (held.len() + 1) * 2;
        self.work +=
            (passes * (blocks + 2) + (fragment.spring_count() + held.len()) * held.len()) as u64;
        cost + self.price_writes(network, fragment, held)
    }

    /// Adds the updates' part to every price. An update may switch to entering at the new
    /// replica, but not to another old one, so an add or a swap may do better than its price.
    fn price_writes(&mut self, network: &Network, fragment: &Object, held: &[usize]) -> f64 {
        if fragment.writes.is_empty() {
            return 0.0;
        }
        let Self { sites, blocks, lines, scratch, drops, adds, swaps, relays, .. } = self;
        let blocks = *blocks;
        scratch.fill([0.0; LANES]);
        relays.clear();
        for &column in held {
            let inward = lines.start(network, sites, Way::To, sites[column]);
            let outward = lines.start(network, sites, Way::From, sites[column]);
            combine(scratch, &lines.blocks[inward..], |sum, cost| sum + cost);
            let others = held.iter().filter(|&&to| to != column);
            let fan_out = others.map(|&to| lines.at(outward, to)).sum();
            relays.push(Relay { column, inward, outward, fan_out });
        }

        let mut cost = 0.0;
        for &(origin, kb) in &fragment.writes {
            let (kb, reach) = (kb as f32, lines.start(network, sites, Way::From, origin));
            let via = |relay: &Relay| lines.at(reach, relay.column) + relay.fan_out;
            let (now, entry, _) = two_lowest(relays.iter().map(via));
            cost += f64::from(kb * now);

            // `rest` is the cost of the replicas that stay, when the update enters at `entry`.
            let line = |start: usize| {
                lines.blocks[start..][..blocks].iter().copied().map(f32x8::from_array)
            };
            let reprice = |out: &mut [Block], rest: f32, entry: &Relay, gone: Option<&Relay>| {
                let skip = if gone.is_some() { 1.0 } else { 0.0 };
                let [kb, rest, now, skip] = [kb, rest, now, skip].map(f32x8::splat);
                let costs =
                    line(entry.outward).zip(line(reach)).zip(line(gone.unwrap_or(entry).inward));
                for ((out, &fan_out), ((onward, reach), skipped)) in
                    out.iter_mut().zip(&*scratch).zip(costs)
                {
                    let entering_there = reach + f32x8::from_array(fan_out) - skip * skipped;
                    let change = kb * ((rest + onward).fast_min(entering_there) - now);
                    *out = (f32x8::from_array(*out) + change).to_array();
                }
            };
            reprice(adds, now, &relays[entry], None);
            for (at, (gone, swaps)) in relays.iter().zip(swaps.chunks_exact_mut(blocks)).enumerate()
            {
                let without = |relay: &Relay| match relay.column == gone.column {
                    true => f32::INFINITY,
                    false => via(relay) - lines.at(gone.inward, relay.column),
                };
                // Among many replicas, the usual entry is kept unless it is the one to go.
                let (rest, entry, _) = match at != entry && relays.len() > 4 {
                    true => (without(&relays[entry]), entry, 0.0),
                    false => two_lowest(relays.iter().map(without)),
                };
                drops[at] += kb * (rest - now);
                reprice(swaps, rest, &relays[entry], Some(gone));
            }
        }
        cost
    }

    pub(super) fn add_prices(&self) -> &[f32] {
        self.adds.as_flattened()
    }

    pub(super) fn drop_price(&self, held: usize) -> f32 {
        self.drops[held]
    }

    pub(super) fn swap_prices(&self, held: usize) -> &[f32] {
        self.swaps[held * self.blocks..][..self.blocks].as_flattened()
    }
}
