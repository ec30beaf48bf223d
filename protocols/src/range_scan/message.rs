//! What sites say to each other.

use std::fmt;

use backstay_actors::kv::Test;
use backstay_actors::{RequestId, SiteId};
use serde::{Deserialize, Serialize};

use super::{Op, Row};
use crate::runs::Runs;

/// A message between sites.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// A request about one record, on its way to a replica.
    Forward(RequestId, Op),
    /// New versions, from their master.
    Replicate(Vec<(u32, Row)>),
    /// These versions, or later ones, are on a replica's disk.
    Applied(Vec<(u32, u64)>),
    /// All that a scan has and wants, for the scheduler.
    Demand(Box<Demand>),
    /// All that the scheduler has granted it.
    Grants(ScanId, Vec<Grant>),
    /// The scan is over.
    Release(ScanId),
    /// Another site already runs this request.
    Duplicate(ScanId),
    /// Asks a server for one batch.
    Pull(Pull),
    /// The records from `from` on that passed.
    Batch { scan: ScanId, from: u32, rows: Vec<(u32, Row)> },
}

/// One site's attempt at a scan.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScanId {
    pub(super) request: RequestId,
    pub(super) attempt: u64,
}

/// Leave to scan one partition at one server.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// Rises with each grant, across the scheduler's restarts too.
    pub(super) number: u64,
    pub(super) partition: u32,
    pub(super) server: SiteId,
}

/// A scan's whole state, so that the next makes up for one that is lost.
#[derive(Clone, Serialize, Deserialize)]
pub struct Demand {
    pub(super) scan: ScanId,
    pub(super) serial: u64,
    pub(super) priority: f64,
    /// The slides' K.
    pub(super) wanted: u32,
    pub(super) running: Vec<Grant>,
    /// The highest grant that it has had. Those up to here that are not running are over.
    pub(super) seen: u64,
    /// The partitions that are not yet scanned to their end.
    pub(super) unfinished: Runs,
    pub(super) silent: Vec<SiteId>,
}

/// A range of at most one batch.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub(super) scan: ScanId,
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) test: Option<Test>,
}

/// A site's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// Repairs. It runs only while there is work.
    Tick,
    /// The server has examined a batch.
    Examined,
    /// A scan's client has consumed what it took.
    Consumed(RequestId),
    /// A scan's window of measurement has ended.
    Window(RequestId),
    /// A sync completed.
    Synced,
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{} at {}", self.partition, self.server)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forward(id, op) => write!(f, "Forward {id} {op:?}"),
            Self::Replicate(rows) => write!(f, "Replicate {:?}", super::Answer::Rows(rows.clone())),
            Self::Applied(versions) => write!(f, "Applied {}", versions.len()),
            Self::Demand(it) => {
                write!(f, "Demand {} K={}, has {:?}", it.scan.request, it.wanted, it.running)
            }
            Self::Grants(scan, grants) => write!(f, "Grants {} {grants:?}", scan.request),
            Self::Release(scan) => write!(f, "Release {}", scan.request),
            Self::Duplicate(scan) => write!(f, "Duplicate {}", scan.request),
            Self::Pull(pull) => write!(f, "Pull {}..{}", pull.from, pull.to),
            Self::Batch { from, rows, .. } => write!(f, "Batch of {} from {from}", rows.len()),
        }
    }
}
