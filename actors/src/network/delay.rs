use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::Duration;
use crate::random::{self, Random};

/// A distribution of one-way delays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Delay {
    /// Always this.
    Fixed(Duration),
    /// Anything from the first to the second.
    Uniform(Duration, Duration),
    /// A mean and a standard deviation; never below zero.
    Normal(Duration, Duration),
    /// A median, and the standard deviation of the logarithm.
    LogNormal(Duration, f64),
    /// A mean.
    Exponential(Duration),
}

impl Delay {
    #[inline(always)]
    pub(crate) fn draw(&self, random: &mut Random) -> Duration {
        match *self {
            Self::Uniform(low, high) => random::between(random, low, high),
            Self::Fixed(delay) => delay,
            // A generator of its own lets the caller's stay in a register.
            _ => self.draw_curved(Random::new(random.next_u64())),
        }
    }

    #[inline(never)]
    fn draw_curved(&self, mut random: Random) -> Duration {
        match *self {
            Self::Exponential(mean) => random::exponential(&mut random, mean),
            _ => self.at_deviate(random::normal(&mut random)),
        }
    }

    /// A delay that about one message in a hundred exceeds, or the greatest.
    pub fn high(&self) -> Duration {
        self.at_deviate(2.33)
    }

    fn at_deviate(&self, deviate: f64) -> Duration {
        match *self {
            Self::Fixed(delay) | Self::Uniform(_, delay) => delay,
            Self::Normal(mean, spread) => mean + spread.times(deviate) - spread.times(-deviate),
            Self::LogNormal(median, sigma) => median.times(libm::exp(sigma * deviate)),
            Self::Exponential(mean) => mean.times(4.6),
        }
    }
}
