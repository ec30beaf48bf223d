use std::cmp::Ordering;
use std::fmt;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::random::{self, Random};

/// The name of a record. Short ones need no allocation.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(SmolStr);

impl Key {
    /// The generated key with this number: `k0`, `k1` and so on.
    pub fn numbered(number: u32) -> Self {
        Self(smol_str::format_smolstr!("k{number}"))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

/// By bytes, as for strings. Keys are so short that a loop beats a call to `memcmp`.
impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.bytes().cmp(other.0.bytes())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.escape_debug())
    }
}

crate::id::debug_as_display!(Key);

/// How often each key is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Popularity {
    /// All alike.
    #[default]
    Uniform,
    /// The key of rank `r` has weight `1 / r^exponent`.
    Zipf(f64),
    /// As `Zipf`, with the newest key first.
    Latest(f64),
}

/// The keys that generated requests choose from.
#[derive(Clone, Copy, Debug)]
pub struct Keys {
    /// How many there are: at least one.
    pub count: u32,
    /// How often each is chosen.
    pub popularity: Popularity,
}

impl Keys {
    pub(crate) fn pick(self, random: &mut Random) -> u32 {
        match self.popularity {
            Popularity::Uniform => random.random_range(0..self.count),
            Popularity::Zipf(exponent) => random::zipf(random, self.count, exponent),
            Popularity::Latest(exponent) => {
                self.count - 1 - random::zipf(random, self.count, exponent)
            }
        }
    }
}
