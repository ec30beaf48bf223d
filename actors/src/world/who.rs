use crate::fault::EVERY_SITE;
use crate::{Roster, SiteId};

/// The actors that a name stands for.
#[derive(PartialEq)]
pub(super) enum Who {
    All,
    One(SiteId),
    /// In order.
    Many(Vec<SiteId>),
}

impl Who {
    pub(super) fn named(name: &str, roster: &Roster) -> Self {
        if name == EVERY_SITE {
            return Self::All;
        }
        let group = || Self::Many(roster.group(name).unwrap_or_default().to_vec());
        roster.find(name).map_or_else(group, Self::One)
    }

    /// Whether the name stands for this actor, without a copy of its group.
    pub(super) fn covers(name: &str, actor: SiteId, roster: &Roster) -> bool {
        let in_group = || roster.group(name).is_some_and(|all| all.binary_search(&actor).is_ok());
        name == EVERY_SITE || roster.find(name).map_or_else(in_group, |one| one == actor)
    }

    pub(super) fn union(parts: impl Iterator<Item = Self>, roster: &Roster) -> Self {
        let mut members: Vec<_> = parts.flat_map(|part| part.members(roster)).collect();
        members.sort_unstable();
        Self::Many(members)
    }

    pub(super) fn has(&self, actor: SiteId) -> bool {
        match self {
            Self::All => true,
            Self::One(one) => *one == actor,
            Self::Many(many) => many.binary_search(&actor).is_ok(),
        }
    }

    pub(super) fn members(self, roster: &Roster) -> Vec<SiteId> {
        match self {
            Self::All => (0..roster.sites()).map(SiteId).collect(),
            Self::One(one) => vec![one],
            Self::Many(many) => many,
        }
    }
}
