//! What sites say to each other.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sequencing::Update;

/// A message between sites.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// An update's number, on its way back to the originator.
    Assigned(u64, Update),
    /// The primary's last number, and how far every copy has come.
    Latest { number: u64, everywhere: u64 },
    /// A copy has applied this many updates.
    Applied(u64),
    /// A copy has applied this many, and has waited a heartbeat in vain for the next.
    Stuck(u64),
}

/// What the streams carry.
#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    /// An update with its number.
    Numbered(u64, Update),
    /// The primary's answer to `Stuck`.
    Repair(Vec<(u64, Update)>),
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assigned(number, update) => write!(f, "Assigned {number}: {update:?}"),
            Self::Latest { number, .. } => write!(f, "Latest {number}"),
            Self::Applied(count) => write!(f, "Applied {count}"),
            Self::Stuck(count) => write!(f, "Stuck after {count}"),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbered(number, update) => write!(f, "Numbered {number}: {update:?}"),
            Self::Repair(updates) => match &updates[..] {
                [(first, _), .., (last, _)] => write!(f, "Repair {first} to {last}"),
                few => few.iter().try_for_each(|(number, it)| write!(f, "Repair {number}: {it:?}")),
            },
        }
    }
}
