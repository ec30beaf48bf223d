//! What clients see: fragments to locate, update and move.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::{Key, Problem, Service, SiteId, Turn, Workload};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::FragmentId;
use crate::refusals::within;
use crate::weights;

/// A request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Finds a copy of each fragment.
    Locate(Vec<FragmentId>),
    /// The same, at the cost of no more than this many questions between sites.
    LocateWithin(Vec<FragmentId>, u32),
    /// Gives every active replica this value, and then refreshes the shadows.
    Update(FragmentId, i64),
    /// Moves the oldest active replica to this site of the owning H-Set, or to any.
    Move(FragmentId, Option<u32>),
    /// Makes active replicas of a fragment that has none.
    Create(FragmentId),
    /// Deletes every copy.
    Destroy(FragmentId),
}

/// A response.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The refined query.
    Located(BTreeMap<FragmentId, Location>),
    /// The change is made, and left this version.
    Done(u64),
    /// There is no such fragment to change.
    Absent,
    /// The owning H-Set will not make the change.
    Refused(Objection),
}

/// Why an owner refuses a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Objection {
    /// It takes no changes from other H-Sets.
    Remote,
    /// The site is outside the H-Set, has a replica already, or may not know the fragment.
    Unfit,
    /// The fragment to create has replicas.
    Exists,
}

/// Where a fragment is.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    /// This site confirmed that it has it.
    Found(SiteId, Holding),
    /// Every H-Set denies it, or the one that owns it does.
    Absent,
    /// It may be in or below these H-Sets, which were silent or beyond the cost limit.
    Incomplete(Vec<Key>),
}

/// One site's copy of a fragment.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    /// How often the fragment had been updated or created.
    pub version: u64,
    /// Its contents.
    pub value: i64,
    /// Whether it is a snapshot outside the owning H-Set, which may be stale.
    pub is_shadow: bool,
}

/// Every fragment on one site. Real answers name other sites, so this is no test of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Catalogue(BTreeMap<FragmentId, (u64, Option<i64>)>);

/// The scenario's `mix:` for the directory. The workload's `keys` are the fragments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The weight of queries.
    pub locate: u32,
    /// The weight of updates.
    pub update: u32,
    /// The weight of moves.
    pub moves: u32,
    /// The weight of creations.
    pub create: u32,
    /// The weight of deletions.
    pub destroy: u32,
    /// A query names from one to this many fragments.
    pub width: u32,
    /// Each query's cost limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

impl Op {
    /// The fragments that it names.
    pub fn fragments(&self) -> &[FragmentId] {
        match self {
            Self::Locate(fragments) | Self::LocateWithin(fragments, _) => fragments,
            Self::Update(one, _) | Self::Move(one, _) | Self::Create(one) | Self::Destroy(one) => {
                std::slice::from_ref(one)
            }
        }
    }
}

impl Service for Catalogue {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        if Self::is_read(op) {
            let locate = |id: &FragmentId| match self.0.get(id).copied().unwrap_or((0, Some(0))) {
                (version, Some(value)) => {
                    (*id, Location::Found(SiteId(0), Holding { version, value, is_shadow: false }))
                }
                (_, None) => (*id, Location::Absent),
            };
            return Answer::Located(op.fragments().iter().map(locate).collect());
        }
        let (version, contents) = self.0.entry(op.fragments()[0]).or_insert((0, Some(0)));
        match (op, *contents) {
            (Op::Create(_), Some(_)) => return Answer::Refused(Objection::Exists),
            (Op::Create(_), None) => (*version, *contents) = (*version + 1, Some(0)),
            (_, None) => return Answer::Absent,
            (Op::Update(_, value), _) => (*version, *contents) = (*version + 1, Some(*value)),
            (Op::Destroy(_), _) => *contents = None,
            _ => return Answer::Refused(Objection::Unfit),
        }
        Answer::Done(*version)
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Locate(_) | Op::LocateWithin(..))
    }
}

impl Default for Mix {
    fn default() -> Self {
        Self { locate: 60, update: 15, moves: 15, create: 7, destroy: 3, width: 3, limit: None }
    }
}

impl Mix {
    fn weights(&self) -> [u32; 5] {
        [self.locate, self.update, self.moves, self.create, self.destroy]
    }
}

impl Workload<Catalogue> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        let fragment = FragmentId(turn.key_number());
        match turn.choose(&self.weights()) {
            0 => {
                let mut fragments = vec![fragment];
                for _ in 0..turn.random.random_range(0..self.width) {
                    fragments.push(FragmentId(turn.key_number()));
                }
                fragments.sort_unstable();
                fragments.dedup();
                match self.limit {
                    Some(limit) => Op::LocateWithin(fragments, limit),
                    None => Op::Locate(fragments),
                }
            }
            1 => Op::Update(fragment, turn.unique),
            2 => Op::Move(fragment, None),
            3 => Op::Create(fragment),
            _ => Op::Destroy(fragment),
        }
    }

    fn validate(&self) -> Result<(), Problem> {
        weights::validate(&self.weights(), "locate")?;
        within("width", self.width, 1..=1000)
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Located(locations) => locations.fmt(f),
            Self::Done(version) => write!(f, "Done v{version}"),
            Self::Absent => f.write_str("Absent"),
            Self::Refused(objection) => write!(f, "Refused({objection:?})"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found(site, holding) => write!(f, "{holding:?} at {site}"),
            Self::Absent => f.write_str("absent"),
            Self::Incomplete(unreached) => write!(f, "incomplete {unreached:?}"),
        }
    }
}

impl fmt::Debug for Holding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_shadow { "shadow " } else { "" };
        write!(f, "{kind}v{}={}", self.version, self.value)
    }
}
