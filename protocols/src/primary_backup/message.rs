//! What sites say to each other, and write.

use backstay_actors::{RequestId, SiteId};
use serde::{Deserialize, Serialize};

use super::log::{Entry, Reign};

/// A message about requests of the type `R`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message<R> {
    /// A backup passes a request to its primary.
    Forward(RequestId, R),
    /// More of the log. With no entries it is a heartbeat.
    Append(Batch<R>),
    /// The backup has this much of the primary's log.
    Appended { reign: Reign, length: usize },
    /// It needs what follows this much.
    Behind { reign: Reign, length: usize },
    /// Asks for a vote, with the epoch of the log's last entry and its length.
    Canvass { epoch: u32, newness: (u32, usize), ballot: Ballot },
    /// Gives it.
    Vote { epoch: u32, ballot: Ballot },
    /// The receiver's epoch is over.
    Outdated { epoch: u32 },
}

/// Entries for a backup's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch<R> {
    pub(super) reign: Reign,
    /// How many entries come before these, and the reign of the last of those.
    pub(super) after: usize,
    pub(super) previous: Reign,
    pub(super) entries: Vec<Entry<R>>,
    pub(super) commit: usize,
}

/// What a vote is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ballot {
    /// It only tells the candidate that it could win, and binds nobody.
    Trial,
    /// It elects.
    Real,
}

/// A record on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record<R> {
    /// The site entered an epoch, or voted in it.
    Vote { epoch: u32, voted: Option<SiteId> },
    /// It became the primary of this epoch.
    Led(u32),
    /// The entry at this index, which ends the log.
    Entry(usize, Entry<R>),
}

/// A timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// The primary has been silent for too long.
    Election,
    /// The primary shows that it is alive.
    Heartbeat,
    /// A sync in the background is due.
    Flush,
    /// It has completed.
    Flushed,
    /// A sync that messages wait for has completed.
    Synced,
}
