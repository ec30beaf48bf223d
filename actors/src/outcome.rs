//! What a finished run leaves for the checks and the report.

use std::collections::BTreeMap;

use crate::fault::Fault;
use crate::history::Operation;
use crate::{Order, Site, SiteId, Time};

/// A finished run.
pub struct Outcome<S: Site> {
    /// All that does not depend on the protocol.
    pub summary: Summary,
    /// The clients' operations, in the order that they were invoked.
    pub history: Vec<Operation<S::Service>>,
    /// The sites that were running at the end.
    pub running: Vec<(SiteId, S)>,
    /// Every site as its disk alone would restore it. Empty, unless a site is down or a client stalled.
    pub restored: Vec<(SiteId, S)>,
}

/// What happened in a run.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many times a site or a client ran.
    pub events: u64,
    /// When the clients stopped making requests.
    pub stopped: Time,
    /// When the run ended.
    pub ended: Time,
    /// Why the run was cut short, if it was.
    pub halt: Option<Halt>,
    /// The hash of the whole trace, if that was recorded.
    pub digest: Option<u64>,
    /// Messages by kind.
    pub traffic: BTreeMap<&'static str, Traffic>,
    /// Every fault that started, in order.
    pub episodes: Vec<Episode>,
    /// The clients that got no further after the faults had run out.
    pub stalled: Vec<u32>,
    /// The first violation of each invariant, with its time.
    pub violations: BTreeMap<&'static str, (Time, String)>,
    /// How often each `sometimes` mark was reached.
    pub marks: BTreeMap<&'static str, u64>,
    /// The highest level that each gauge reached on any site.
    pub peaks: BTreeMap<&'static str, u64>,
    /// The order in which sites applied requests, if a check needed it.
    pub order: Order,
}

/// The messages of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Traffic {
    /// How many were sent.
    pub sent: u64,
    /// How many never arrived, for any reason but the end of the run.
    pub lost: u64,
    /// Their encoded size, if that was recorded.
    pub bytes: u64,
}

/// One occurrence of a fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    /// Its position in the scenario's list.
    pub scripted: usize,
    /// The fault, with names in place of roles.
    pub fault: Fault,
    /// When it started.
    pub start: Time,
    /// When it ended, if it did.
    pub end: Option<Time>,
    /// How many messages it lost, held up or copied; for a slow disk, how many syncs.
    pub hits: u64,
    /// How many written records it destroyed.
    pub records_lost: u64,
}

impl Episode {
    /// False for a fault on certain messages, such as the third, that never came.
    pub fn has_struck(&self) -> bool {
        self.hits > 0 || self.fault.tampering().is_none_or(|which| which.quota().is_none())
    }
}

/// Why a run was cut short.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// A handler panicked.
    #[error("{site} panicked on {event} at {time}, with seed {seed}: {message}")]
    Panic {
        /// The site's name.
        site: String,
        /// What it was handling.
        event: String,
        /// When.
        time: Time,
        /// The run's seed.
        seed: u64,
        /// The panic's message and place.
        message: String,
    },
    /// Events kept causing others with no delay.
    #[error("time stopped advancing at {time}: {events} events followed with no delay, {last}")]
    Livelock {
        /// When.
        time: Time,
        /// How many there were.
        events: u64,
        /// The last of them.
        last: String,
    },
    /// The world outgrew one of the [`limits`](crate::limits).
    #[error("at {time} the run was on course to pass the limit of {limit} {what}")]
    Limit {
        /// When.
        time: Time,
        /// The limit.
        limit: usize,
        /// What it counts.
        what: &'static str,
    },
}
