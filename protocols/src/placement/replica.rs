//! One site's copy of one fragment: its log, and what the committed part of that has built.

use std::collections::{BTreeMap, VecDeque};

use backstay_actors::{RequestId, Session, SiteId};

use super::layout::{Layout, Step};
use super::log::{Contents, Entry};
use super::message::{Query, Update};
use super::service::Table;
use crate::sessions::Replies;

/// How many committed entries stay, for a new copy to catch up from.
const KEPT: usize = 4_096;

pub(super) struct Replica {
    pub(super) contents: Contents,
    /// The index just before the first of `log`.
    base: u64,
    log: VecDeque<Entry>,
    /// How many of the pending entries are steps.
    pending_steps: usize,
    /// The end of the log at the last restart. Until that commits, an owner's own copy may be stale.
    pub(super) restarted_at: u64,
    /// What an owner knows of the others.
    pub(super) followers: BTreeMap<SiteId, Follower>,
    /// Requests that wait for an index to commit: the latest of each session.
    pub(super) waiting: BTreeMap<Session, (u64, Waiting)>,
}

/// One batch or copy at a time is on its way to a follower.
#[derive(Clone, Copy, Default)]
pub(super) struct Follower {
    pub(super) acknowledged: u64,
    pub(super) sent: u64,
    /// Counts sendings, so that an answer to a probe is known to be about the last.
    pub(super) sendings: u32,
    pub(super) ticks_waited: u32,
}

/// A request that waits at a replica.
pub(super) enum Waiting {
    /// It may read as soon as the index commits.
    Read(Query),
    /// It is routed again then.
    Query(Query),
    Update(Update),
}

impl Waiting {
    pub(super) fn id(&self) -> RequestId {
        match self {
            Self::Read(query) | Self::Query(query) => query.id,
            Self::Update(update) => update.id,
        }
    }
}

impl Replica {
    pub(super) fn empty(layout: Layout) -> Self {
        Self::new(Contents {
            commit: 0,
            layout,
            table: Table::default(),
            sessions: Replies::default(),
        })
    }

    pub(super) fn new(contents: Contents) -> Self {
        let (log, followers, waiting) = Default::default();
        Self {
            base: contents.commit,
            contents,
            log,
            pending_steps: 0,
            restarted_at: 0,
            followers,
            waiting,
        }
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.contents.layout
    }

    pub(super) fn end(&self) -> u64 {
        self.base + self.log.len() as u64
    }

    /// The entries after an index, unless some have been forgotten.
    pub(super) fn after(&self, index: u64) -> Option<impl Iterator<Item = Entry> + Clone> {
        Some(self.log.range(index.min(self.end()).checked_sub(self.base)? as usize..).copied())
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = Entry> + Clone {
        self.after(self.contents.commit).into_iter().flatten()
    }

    /// The change to the layout that has yet to commit. An owner makes one at a time.
    pub(super) fn pending_step(&self) -> Option<Step> {
        let step = |entry| if let Entry::Step(step) = entry { Some(step) } else { None };
        (self.pending_steps > 0).then(|| self.pending().find_map(step)).flatten()
    }

    pub(super) fn is_migrating(&self) -> bool {
        self.layout().invited.is_some() || self.pending_steps > 0
    }

    pub(super) fn is_moving_to(&self, site: SiteId) -> bool {
        self.layout().invited == Some(site) || self.pending_step() == Some(Step::HandOver(site))
    }

    /// Whether this site may add to the log.
    pub(super) fn leads(&self, site: SiteId) -> bool {
        self.layout().owner == site && !matches!(self.pending_step(), Some(Step::HandOver(_)))
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.pending_steps += usize::from(matches!(entry, Entry::Step(_)));
        self.log.push_back(entry);
    }

    /// Applies the first pending entry, and returns it.
    pub(super) fn commit_next(&mut self) -> Option<Entry> {
        let entry = self.pending().next()?;
        let contents = &mut self.contents;
        contents.commit += 1;
        match entry {
            Entry::Update(id, row, amount) => {
                contents.sessions.record(id, contents.table.update(row, amount));
            }
            Entry::Step(step) => {
                self.pending_steps -= 1;
                contents.layout.take(step, contents.commit);
            }
        }
        let kept = if contents.layout.invited.is_some() { KEPT } else { 0 };
        let forgotten = ((contents.commit - self.base) as usize).saturating_sub(kept);
        self.log.drain(..forgotten);
        self.base += forgotten as u64;
        Some(entry)
    }
}
