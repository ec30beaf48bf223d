//! Randomness that is the same on every platform.
//!
//! There is no generator for a whole run. Each draw is keyed by what it is for, so a change early
//! in a run leaves unrelated later draws as they were.

use std::convert::Infallible;

use rand::rand_core::utils::fill_bytes_via_next_word;
use rand::{Rng, RngExt, TryRng};

use crate::{Duration, Time};

/// The generator that sites and workloads get: SplitMix64.
///
/// Every message starts one, and `rand_xoshiro`'s cannot be started without a call.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// The generator with this state.
    pub fn new(state: u64) -> Self {
        Self(state)
    }
}

impl TryRng for Random {
    type Error = Infallible;

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Ok(mixed ^ mixed >> 31)
    }

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// What a draw is for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// A message's fate.
    Link,
    /// A site's own use.
    Site,
    /// A client's next operation.
    Workload,
    /// The records that survive a power loss.
    Disk,
    /// When a recurring fault starts and ends.
    Recurrence,
    /// Whether a fault hits a message.
    Chance,
    /// A site's clock error.
    Clock,
    /// A generated schedule.
    Explorer,
}

/// The source of all of a run's draws.
#[derive(Clone, Copy, Debug)]
pub struct Seed(u64);

impl Seed {
    /// The source for a scenario's `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Random::new(seed).next_u64())
    }

    /// The generator for one purpose, one pair of actors, one instant and one count within it.
    #[inline]
    pub fn keyed(self, purpose: Purpose, pair: (u32, u32), time: Time, index: u32) -> Random {
        let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let when = fold(self.0 ^ time.as_nanos() as u64, 0xa076_1d64_78bd_642f);
        let who = join(pair.0, pair.1).wrapping_mul(0xe703_7ed1_a0b4_28db);
        let which = join(purpose as u32, index).wrapping_mul(0x8ebc_6af0_9c88_c6e3);
        // The three parts are hashed side by side, and the generator's own mixing joins them.
        Random((when ^ who).wrapping_add(which))
    }
}

/// Counts an actor's draws within one instant, so that each has a key of its own.
#[derive(Default)]
pub(crate) struct Draws {
    instant: Time,
    count: u32,
}

impl Draws {
    #[inline]
    pub(crate) fn next(&mut self, now: Time) -> u32 {
        self.count = if self.instant == now { self.count.wrapping_add(1) } else { 0 };
        self.instant = now;
        self.count
    }

    /// The count, for a reader that only wants it in the cache.
    #[inline]
    pub(crate) fn peek(&self) -> u32 {
        self.count
    }
}

#[inline]
fn fold(value: u64, odd: u64) -> u64 {
    let product = u128::from(value) * u128::from(odd);
    product as u64 ^ (product >> 64) as u64
}

/// A length from `low` up to `high`, which is no less, each as likely as any other.
#[inline]
pub fn between(random: &mut Random, low: Duration, high: Duration) -> Duration {
    let choices = u128::from(high.as_nanos().wrapping_sub(low.as_nanos()).wrapping_add(1));
    low + Duration::from_nanos(((u128::from(random.next_u64()) * choices) >> 64) as u64)
}

/// True with that probability. It draws nothing when the probability is zero.
#[inline]
pub fn chance(random: &mut Random, probability: f64) -> bool {
    probability > 0.0 && random.random::<f64>() < probability
}

// These use libm, because `rand_distr` switches to the platform's `ln` whenever any crate in the
// build turns on `num-traits/std`.

/// An exponentially distributed length with that mean.
pub fn exponential(random: &mut Random, mean: Duration) -> Duration {
    mean.times(-libm::log(1.0 - random.random::<f64>()))
}

/// A standard normal deviate.
pub fn normal(random: &mut Random) -> f64 {
    let radius = libm::sqrt(-2.0 * libm::log(1.0 - random.random::<f64>()));
    radius * libm::cos(std::f64::consts::TAU * random.random::<f64>())
}

/// A rank below `count`, where rank `r` has weight `1 / (r + 1)^exponent`.
pub(crate) fn zipf(random: &mut Random, count: u32, exponent: f64) -> u32 {
    // Rejection under a hat that is flat on (0, 1) and follows x^-exponent beyond.
    let power = 1.0 - exponent;
    let flat = power.abs() < 1e-9;
    let log_count = libm::log(count.into());
    let tail = if flat { log_count } else { libm::expm1(power * log_count) / power };
    loop {
        let area = random.random::<f64>() * (1.0 + tail) - 1.0;
        if area < 0.0 {
            return 0;
        }
        let x = libm::exp(if flat { area } else { libm::log1p(power * area) / power });
        let rank = (x as u32).min(count - 1);
        if random.random::<f64>() < libm::pow(x / f64::from(rank + 1), exponent) {
            return rank;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_is_splitmix64() {
        // The reference implementation's first outputs from a state of zero.
        let mut random = Random::new(0);
        assert_eq!(random.next_u64(), 0xe220_a839_7b1d_cdaf);
        assert_eq!(random.next_u64(), 0x6e78_9e6a_a1b9_65f4);
    }

    #[test]
    fn keyed_draws_never_change() {
        let mut random = Seed::new(7).keyed(Purpose::Link, (1, 2), Time::from_nanos(3), 4);
        let mean = Duration::from_millis(10);
        let draws = (random.next_u64(), exponential(&mut random, mean).as_nanos());
        assert_eq!(draws, (18275730341524746469, 3032881));
    }

    #[test]
    fn zipf_ranks_have_their_weights() {
        for exponent in [0.0, 0.99, 1.0, 2.0] {
            let mut random = Random::new(1);
            let mut counts = [0.0; 5];
            for _ in 0..100_000 {
                counts[zipf(&mut random, 5, exponent) as usize] += 1e-5;
            }
            let weights = [1.0, 2.0, 3.0, 4.0, 5.0].map(|rank| libm::pow(rank, -exponent));
            let total: f64 = weights.iter().sum();
            for (share, weight) in counts.iter().zip(weights) {
                assert!((share - weight / total).abs() < 0.006, "{exponent}: {counts:?}");
            }
        }
    }
}
