use std::fmt;

use backstay_actors::SiteId;
use serde::{Deserialize, Serialize};

/// A set of hosts, small enough to travel in every relay.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Hosts(u64);

impl Hosts {
    pub(super) const CAPACITY: u32 = u64::BITS;

    pub(super) fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub(super) fn contains(self, host: SiteId) -> bool {
        self.0 >> host.0 & 1 == 1
    }

    pub(super) fn without(self, host: SiteId) -> Self {
        Self(self.0 & !(1 << host.0))
    }

    /// The member that follows `host` in the list of hosts, which wraps round.
    pub(super) fn after(self, host: SiteId) -> Option<SiteId> {
        let distance = self.0.rotate_right(host.0 + 1).trailing_zeros();
        (self.0 != 0).then_some(SiteId((host.0 + 1 + distance) % Self::CAPACITY))
    }
}

impl FromIterator<SiteId> for Hosts {
    fn from_iter<I: IntoIterator<Item = SiteId>>(hosts: I) -> Self {
        Self(hosts.into_iter().fold(0, |set, host| set | 1 << host.0))
    }
}

impl fmt::Debug for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = (0..Self::CAPACITY).map(SiteId).filter(|&host| self.contains(host));
        f.debug_list().entries(members).finish()
    }
}
