//! What sites say to each other.

use std::fmt;

use backstay_actors::{Duration, RequestId, SiteId, Time};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Step};
use super::log::{Contents, Entry};
use super::{Answer, FragmentId};

/// A message between sites.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// A selection or a join, on its way to its next fragment.
    Query(Box<Query>),
    /// Its result, on its way back to the site that was asked.
    Rows { id: RequestId, answer: Answer, kb: f64 },
    /// An update, on its way to the owner.
    Update(Update),
    /// Entries from the owner.
    Append(Append),
    /// How far the sender has a fragment's log, and how far it knows that to be committed.
    Ack { fragment: FragmentId, end: u64, commit: u64, probe: Option<u32> },
    /// Every holder has the log up to here.
    Commit { fragment: FragmentId, index: u64 },
    /// Asks for an `Ack`. It queues behind a long copy, so a slow link is not taken for a loss.
    Probe { fragment: FragmentId, number: u32 },
    /// A whole fragment.
    Copy { fragment: FragmentId, contents: Box<Contents>, kb: f64 },
    /// The actor's order to an owner, for the layout made at this index.
    Migrate { fragment: FragmentId, layout: u64, step: Step },
    /// A fragment's new layout.
    Moved(FragmentId, Layout),
    /// Measures a round trip, by the sender's clock.
    Ping(Time),
    /// The answer to `Ping`.
    Pong(Time),
    /// A site's trace snapshot, for the actor.
    Report(Box<Report>),
}

/// A read, with what it has gathered so far.
#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    pub(super) id: RequestId,
    pub(super) origin: SiteId,
    /// The fragments still to read, the next last, each with the holder to read it at.
    pub(super) stops: Vec<(FragmentId, SiteId)>,
    pub(super) answer: Answer,
    pub(super) kb: f64,
    /// How often it has found a fragment gone.
    pub(super) detours: u32,
}

/// A client's update.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Update {
    pub(super) id: RequestId,
    pub(super) fragment: FragmentId,
    pub(super) row: u32,
    pub(super) amount: i64,
    pub(super) kb: f64,
    pub(super) hops: u32,
}

/// The entries of a fragment's log after an index.
#[derive(Clone, Serialize, Deserialize)]
pub struct Append {
    pub(super) fragment: FragmentId,
    pub(super) after: u64,
    pub(super) entries: Vec<Entry>,
    pub(super) commit: u64,
    pub(super) kb: f64,
}

/// One sort of request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Access {
    Read(Vec<FragmentId>),
    Update(FragmentId),
}

/// What a site has seen in one period.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub(super) accesses: Vec<(Access, u32)>,
    /// By site, where it has been measured.
    pub(super) round_trips: Vec<Option<Duration>>,
    /// Those of the fragments that it owns.
    pub(super) layouts: Vec<(FragmentId, Layout)>,
}

/// A site's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// Repairs and, in their turn, pings, reports and plans.
    Tick,
    /// A sync completed.
    Synced,
}

impl Message {
    /// The data that it stands for, which takes bandwidth.
    pub(super) fn kb(&self) -> f64 {
        match self {
            Self::Query(query) => query.kb,
            Self::Update(Update { kb, .. }) | Self::Append(Append { kb, .. }) => *kb,
            Self::Rows { kb, .. } | Self::Copy { kb, .. } => *kb,
            _ => 0.0,
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Query(query) => {
                write!(
                    f,
                    "Query {} {:?}",
                    query.id,
                    Vec::from_iter(query.stops.iter().map(|stop| stop.0))
                )
            }
            Self::Rows { id, answer, .. } => write!(f, "Rows {id} {answer:?}"),
            Self::Update(Update { id, fragment, .. }) => write!(f, "Update {id} {fragment:?}"),
            Self::Append(Append { fragment, after, entries, .. }) => match entries[..] {
                [Entry::Step(step)] => write!(f, "Append {fragment:?} #{} {step:?}", after + 1),
                [Entry::Update(id, ..)] => write!(f, "Append {fragment:?} #{} {id}", after + 1),
                _ => write!(
                    f,
                    "Append {fragment:?} #{} to #{}",
                    after + 1,
                    after + entries.len() as u64
                ),
            },
            Self::Ack { fragment, end, .. } => write!(f, "Ack {fragment:?} #{end}"),
            Self::Commit { fragment, index } => write!(f, "Commit {fragment:?} #{index}"),
            Self::Probe { fragment, .. } => write!(f, "Probe {fragment:?}"),
            Self::Copy { fragment, contents, .. } => {
                write!(f, "Copy {fragment:?} at #{}", contents.commit)
            }
            Self::Migrate { fragment, step, .. } => write!(f, "Migrate {fragment:?} {step:?}"),
            Self::Moved(fragment, layout) => write!(f, "Moved {fragment:?} {layout:?}"),
            Self::Ping(_) => f.write_str("Ping"),
            Self::Pong(_) => f.write_str("Pong"),
            Self::Report(report) => {
                write!(
                    f,
                    "Report of {} accesses",
                    report.accesses.iter().map(|one| one.1).sum::<u32>()
                )
            }
        }?;
        if self.kb() > 0.0 { write!(f, ", {} KB", self.kb()) } else { Ok(()) }
    }
}
