//! One try at a transaction, as every site knows it.

use std::fmt;

use backstay_actors::{RequestId, Time};
use serde::{Deserialize, Serialize};

use super::transaction::Mode;

/// One try at a transaction. The lesser of two is the older.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attempt {
    /// When the first attempt began.
    pub(super) age: Time,
    pub(super) id: RequestId,
    pub(super) restarts: u32,
}

/// A lock that an attempt holds or wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub(super) attempt: Attempt,
    pub(super) mode: Mode,
}

/// How an attempt ends.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Abort,
    /// It updates the records that it held exclusively.
    Commit,
}

impl Claim {
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        self.attempt != other.attempt && self.mode.max(other.mode) == Mode::Exclusive
    }
}

/// The request, and from the second attempt on its number: `client0#1/2`.
impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.restarts {
            0 => write!(f, "{}", self.id),
            restarts => write!(f, "{}/{}", self.id, restarts + 1),
        }
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
