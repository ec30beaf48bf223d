//! What sites say to each other.

use std::fmt;

use backstay_actors::{Key, RequestId, Time, variant_index, variant_names};
use serde::{Deserialize, Serialize};

use super::probes::Probe;
use super::transaction::{Mode, Transaction};
use crate::reliable::Packet;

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

/// A message between sites. All but `Stream` may be lost, since they are repeated anyway.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// A request, on its way to its client's coordinator.
    Forward(RequestId, Transaction),
    /// Asks a lock site whom the last of the path waits for.
    Probe(Probe, Key),
    /// Asks a coordinator which lock the last of the path waits for.
    Chase(Probe),
    /// The path is a cycle. Asks a coordinator whether the last of it still waits.
    Confirm(Probe),
    /// What must arrive once and in order.
    Stream(Packet<Note>),
}

/// What coordinators and lock sites tell each other.
#[derive(Clone, Serialize, Deserialize)]
pub enum Note {
    /// Asks for a lock.
    Acquire(Claim, Key),
    /// Gives it, with the record's version.
    Grant(Attempt, Key, u64),
    /// Gives up locks and requests. A commit updates the records that it held exclusively.
    Release { attempt: Attempt, keys: Vec<Key>, commit: bool },
    /// Under wait-die, the attempt may not wait.
    Die(Attempt),
    /// Under wound-wait, an older transaction waits for the attempt.
    Wound(Attempt),
}

/// A site's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// A transaction has worked, rested or waited for long enough.
    Due(RequestId),
    /// The streams send receipts and repeats.
    Tick,
    /// A sync completed.
    Synced,
}

/// The kinds before `Stream`.
const PLAIN_KINDS: usize = 4;

impl Message {
    pub(super) fn kinds() -> Vec<&'static str> {
        [&variant_names::<Self>()[..PLAIN_KINDS], &Packet::<Note>::kinds()].concat()
    }

    pub(super) fn kind(&self) -> usize {
        match self {
            Self::Stream(packet) => PLAIN_KINDS + packet.kind(),
            plain => variant_index(plain),
        }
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

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forward(id, transaction) => write!(f, "Forward {id} {transaction:?}"),
            Self::Probe(probe, key) => write!(f, "Probe {probe} waiting for {key}"),
            Self::Chase(probe) => write!(f, "Chase {probe}"),
            Self::Confirm(probe) => write!(f, "Confirm {probe}"),
            Self::Stream(packet) => packet.fmt(f),
        }
    }
}

impl fmt::Debug for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Acquire(Claim { attempt, mode }, key) => {
                write!(f, "Acquire {mode:?}({key}) for {attempt}")
            }
            Self::Grant(attempt, key, version) => {
                write!(f, "Grant {key} at version {version} to {attempt}")
            }
            Self::Release { attempt, keys, commit } => {
                let cause = if *commit { "commits" } else { "aborts" };
                write!(f, "Release {keys:?} as {attempt} {cause}")
            }
            Self::Die(attempt) => write!(f, "Die {attempt}"),
            Self::Wound(attempt) => write!(f, "Wound {attempt}"),
        }
    }
}
