//! Who has a fragment, and the steps by which that changes.

use std::fmt;

use backstay_actors::SiteId;
use serde::{Deserialize, Serialize};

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

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.owner_first().fmt(f)?;
        self.invited.map_or(Ok(()), |site| write!(f, " + {site}"))
    }
}
