//! One machine's part of a sweep.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MOST_SHARDS: u32 = 100_000;

/// One of several parts of a sweep: `K/N`, with `K` from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(crate) number: u32,
    pub(crate) count: u32,
}

impl Shard {
    /// The whole sweep.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// This shard's share of the jobs from 0 to `total`.
    pub(crate) fn share(self, total: u64) -> Range<u64> {
        let bound = |at: u32| (u128::from(total) * u128::from(at) / u128::from(self.count)) as u64;
        bound(self.number - 1)..bound(self.number)
    }

    pub(crate) fn is_first(self) -> bool {
        self.number == 1
    }

    /// The name of its files: `2-of-8`.
    pub fn name(self) -> String {
        format!("{}-of-{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').map(|(k, n)| (k.trim().parse(), n.trim().parse()));
        match parts {
            Some((Ok(number), Ok(count)))
                if (1..=count).contains(&number) && count <= MOST_SHARDS =>
            {
                Ok(Self { number, count })
            }
            _ => Err(format!("write K/N, as in 2/8, with K from 1 to N and N up to {MOST_SHARDS}")),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
