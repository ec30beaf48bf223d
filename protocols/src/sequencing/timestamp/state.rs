//! A site's copy, and how far it knows everybody's stamps to have come.

use backstay_actors::{Context, SiteId, Time};
use serde::{Deserialize, Serialize};

use super::Timestamp;
use super::message::{Body, Stamp};
use super::records::Records;
use crate::reliable::Streams;
use crate::sequencing::ledger::Ledger;
use crate::sequencing::storage::Journalled;

/// All that a site keeps through a crash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub(super) streams: Streams<Body>,
    pub(super) replica: Replica,
    /// For each site, a time up to which all its updates are here and it will stamp no more.
    /// This site's own is the latest stamp that it has seen.
    pub(super) passed: Vec<Time>,
    pub(super) last_issued: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Replica {
    Ordered(Ledger<Stamp>),
    LastWriterWins(Records),
}

impl Journalled<Timestamp> for State {
    type Body = Body;

    fn streams(&mut self) -> &mut Streams<Body> {
        &mut self.streams
    }

    fn absorb(&mut self, from: SiteId, body: Body, cx: &mut Context<Timestamp>) {
        let Body::Stamped(time, update) = body;
        for site in [from, cx.id()] {
            self.passed[site.index()] = time.max(self.passed[site.index()]);
        }
        if from == cx.id() {
            self.last_issued = time;
        }
        let stamp = Stamp { time, site: from };
        match &mut self.replica {
            Replica::Ordered(ledger) => ledger.insert(stamp, update, cx),
            Replica::LastWriterWins(records) => records.assign(stamp, &update, cx),
        }
    }

    fn kept(&self) -> usize {
        match &self.replica {
            Replica::Ordered(ledger) => ledger.unsettled(),
            Replica::LastWriterWins(records) => records.len(),
        }
    }

    fn size(&self) -> usize {
        match &self.replica {
            Replica::Ordered(ledger) => ledger.size(),
            Replica::LastWriterWins(records) => records.len() + records.seen.len(),
        }
    }
}
