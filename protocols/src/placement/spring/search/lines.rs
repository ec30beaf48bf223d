//! Costs between one site and many, in blocks for SIMD.
//!
//! The arithmetic is in `f32` and lane by lane, so it gives the same result on every platform.

use wide::f32x8;

use super::super::energy::Anchor;
use super::super::problem::Network;

pub(super) const LANES: usize = 8;
pub(super) type Block = [f32; LANES];

/// Costs between one site and all the columns, gathered when first needed.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines {
    starts: Vec<u32>,
    used: Vec<usize>,
    pub(super) blocks: Vec<Block>,
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    To,
    From,
}

impl Lines {
    const ABSENT: u32 = u32::MAX;

    pub(super) fn clear(&mut self, network: &Network) {
        self.starts.resize(2 * network.len(), Self::ABSENT);
        self.used.drain(..).for_each(|key| self.starts[key] = Self::ABSENT);
        self.blocks.clear();
    }

    /// Where the line between the columns and a site starts.
    #[inline]
    pub(super) fn start(
        &mut self,
        network: &Network,
        columns: &[usize],
        way: Way,
        site: usize,
    ) -> usize {
        let key = 2 * site + if network.is_symmetric() { 0 } else { way as usize };
        if self.starts[key] == Self::ABSENT {
            self.starts[key] = self.blocks.len() as u32;
            self.used.push(key);
            let costs = match way {
                Way::To => network.costs_to(site),
                Way::From => network.costs_from(site),
            };
            self.gather(costs, columns);
        }
        self.starts[key] as usize
    }

    #[inline(never)]
    fn gather(&mut self, costs: &[f64], columns: &[usize]) {
        let (chunks, _) = columns.as_chunks::<LANES>();
        self.blocks.extend(
            chunks.iter().map(|chunk| std::array::from_fn(|lane| costs[chunk[lane]] as f32)),
        );
    }

    #[inline]
    pub(super) fn at(&self, start: usize, column: usize) -> f32 {
        self.blocks.as_flattened()[start * LANES + column]
    }

    /// Sets each column to its cheapest way of carrying `kb` to or from one of the anchors.
    #[inline]
    pub(super) fn cheapest(
        &mut self,
        network: &Network,
        columns: &[usize],
        way: Way,
        anchors: &[Anchor],
        kb: f64,
        out: &mut [Block],
    ) {
        out.fill([f32::INFINITY; LANES]);
        for &(site, beyond) in anchors {
            let start = self.start(network, columns, way, site);
            let (kb, beyond) = (f32x8::splat(kb as f32), f32x8::splat(beyond as f32));
            combine(out, &self.blocks[start..], |best, cost| best.fast_min(kb * cost + beyond));
        }
    }
}

#[inline]
pub(super) fn combine(out: &mut [Block], with: &[Block], merge: impl Fn(f32x8, f32x8) -> f32x8) {
    for (out, &with) in out.iter_mut().zip(with) {
        *out = merge(f32x8::from_array(*out), f32x8::from_array(with)).to_array();
    }
}

/// The lowest sum of two rows of whole blocks, and the first column that has it.
pub(super) fn lowest_sum(one: &[f32], other: &[f32]) -> (f32, usize) {
    let blocks = one.as_chunks::<LANES>().0.iter().zip(other.as_chunks::<LANES>().0);
    let mut lowest = (f32::INFINITY, 0);
    for (block, (&one, &other)) in blocks.enumerate() {
        let sums = f32x8::from_array(one) + f32x8::from_array(other);
        if sums.simd_lt(f32x8::splat(lowest.0)).any() {
            for (lane, sum) in sums.to_array().into_iter().enumerate() {
                lowest = if sum < lowest.0 { (sum, block * LANES + lane) } else { lowest };
            }
        }
    }
    lowest
}
