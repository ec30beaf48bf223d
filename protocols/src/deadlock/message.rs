//! What sites say to each other.

use std::fmt;

use backstay_actors::{Key, RequestId, Time, variant_index, variant_names};
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Claim, Ending};
use super::probe::Probe;
use super::transaction::Transaction;
use crate::reliable::Packet;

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
    /// A new wait leads to this attempt, which is younger. Asks its coordinator to probe soon.
    Nudge(Attempt),
    /// What must arrive once and in order.
    Stream(Packet<Note>),
}

/// What coordinators and lock sites tell each other.
#[derive(Clone, Serialize, Deserialize)]
pub enum Note {
    /// Asks for a lock.
    Acquire(Claim, Key),
    /// Gives it, with the record's version and the latest age that the lock site has seen.
    Grant { attempt: Attempt, key: Key, version: u64, youngest: Time },
    /// Gives up locks and requests.
    Release { attempt: Attempt, keys: Vec<Key>, ending: Ending },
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
const PLAIN_KINDS: usize = 5;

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

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forward(id, transaction) => write!(f, "Forward {id} {transaction:?}"),
            Self::Probe(probe, key) => write!(f, "Probe {probe} waiting for {key}"),
            Self::Chase(probe) => write!(f, "Chase {probe}"),
            Self::Confirm(probe) => write!(f, "Confirm {probe}"),
            Self::Nudge(attempt) => write!(f, "Nudge {attempt}"),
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
            Self::Grant { attempt, key, version, .. } => {
                write!(f, "Grant {key} at version {version} to {attempt}")
            }
            Self::Release { attempt, keys, ending } => {
                let cause = if *ending == Ending::Commit { "commits" } else { "aborts" };
                write!(f, "Release {keys:?} as {attempt} {cause}")
            }
            Self::Die(attempt) => write!(f, "Die {attempt}"),
            Self::Wound(attempt) => write!(f, "Wound {attempt}"),
        }
    }
}
