//! One site's copy of one fragment: its log, and what the committed part of that has built.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use backstay_actors::{RequestId, Session, SiteId};
use serde::{Deserialize, Serialize};

use super::routing::Waiting;
use super::service::{Answer, Table};

/// How many committed entries stay, for a new copy to catch up from.
const KEPT: usize = 4_096;

/// Who has a fragment.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The index of the entry that made it so.
    pub(super) index: u64,
    pub(super) owner: SiteId,
    /// In order, the owner among them. An entry commits once all of these have it.
    pub(super) holders: Vec<SiteId>,
    /// A site that is being sent a copy.
    pub(super) invited: Option<SiteId>,
}

/// A change to a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// The site is to be sent a copy.
    Invite(SiteId),
    /// It has one, and becomes a holder.
    Admit(SiteId),
    /// A holder becomes the owner.
    HandOver(SiteId),
    /// A holder drops its copy.
    Evict(SiteId),
}

/// An entry of a fragment's log.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Entry {
    /// A request to add an amount to a row.
    Update(RequestId, u32, i64),
    /// A change to the layout.
    Step(Step),
}

/// The result of a fragment's log up to `commit`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub(super) commit: u64,
    pub(super) layout: Layout,
    pub(super) table: Table,
    /// Each session's last update here, and its answer.
    pub(super) sessions: BTreeMap<Session, (u32, Answer)>,
}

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

impl Layout {
    pub(super) fn owner_first(&self) -> Vec<SiteId> {
        let others = self.holders.iter().copied().filter(|&holder| holder != self.owner);
        std::iter::once(self.owner).chain(others).collect()
    }

    pub(super) fn take(&mut self, step: Step, index: u64) {
        self.index = index;
        match step {
            Step::Invite(site) => self.invited = Some(site),
            Step::Admit(site) => {
                self.invited = None;
                self.holders.insert(self.holders.partition_point(|&other| other < site), site);
            }
            Step::HandOver(site) => self.owner = site,
            Step::Evict(site) => self.holders.retain(|&holder| holder != site),
        }
    }
}

impl Replica {
    pub(super) fn empty(layout: Layout) -> Self {
        Self::new(Contents {
            commit: 0,
            layout,
            table: Table::default(),
            sessions: BTreeMap::new(),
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
                contents
                    .sessions
                    .insert(id.session, (id.sequence, contents.table.update(row, amount)));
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

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.owner_first().fmt(f)?;
        self.invited.map_or(Ok(()), |site| write!(f, " + {site}"))
    }
}
