//! What hosts say to each other.

use std::fmt;

use backstay_actors::SiteId;
use serde::{Deserialize, Serialize};

use crate::sequencing::Update;

/// A sequence number. It prints as its interval, its host and its place in the block: `3.b.0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Number {
    pub(super) interval: u32,
    pub(super) host: SiteId,
    pub(super) offset: u32,
}

/// A message between hosts.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// A host asks for its blocks up to this interval.
    Reserve(u32),
    /// Each host may use its blocks up to this interval.
    Grant(u32),
}

/// What the streams carry.
#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    /// An update with its number.
    Numbered(Number, Update),
    /// The sender took `used` numbers from the block that it was on, and will take no more from
    /// that or any other up to the interval `through`.
    Seal { through: u32, used: u32 },
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.interval, self.host, self.offset)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reserve(interval) => write!(f, "Reserve interval {interval}"),
            Self::Grant(interval) => write!(f, "Grant up to interval {interval}"),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbered(number, update) => write!(f, "Numbered {number:?}: {update:?}"),
            Self::Seal { through, used } => write!(f, "Seal interval {through}, {used} used"),
        }
    }
}
