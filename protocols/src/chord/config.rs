use std::sync::Arc;

use backstay_actors::{Duration, Key, Problem, Setting, SiteId, require};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::id::Place;
use super::{Id, Peer};
use crate::refusals::{at_least, long_enough, within};

const MOST_SERVERS: u64 = 4_000_000;
const MOST_COPIES: u32 = 32;
const MOST_SUCCESSORS: u32 = 64;

/// The scenario's `config:` for `chord`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The width of an identifier.
    pub bits: u32,
    /// Goes into the servers' identifiers, so each value gives another ring.
    pub salt: u32,
    /// The virtual servers that each site begins with.
    pub servers: u32,
    /// How many sites begin as a ring. The rest join it. The default is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub founders: Option<u32>,
    /// The other sites in a successor list. The default is one more than `copies`, and at least 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successors: Option<u32>,
    /// The time between two stabilisations. The default is four round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<Duration>,
    /// The sites that must have a write on disk. The default is 3, or all if there are fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<u32>,
    /// Which sites those are.
    pub durability: Durability,
    /// Where a document goes.
    pub storage: Storage,
    /// Extra copies of keys that are read often.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub popular: Option<Popular>,
    /// Moving virtual servers from heavy sites to light ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfers: Option<Transfers>,
    #[serde(skip)]
    pub(super) fitted: Arc<Fitted>,
}

/// Which sites hold the copies of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Durability {
    /// Its owner and the sites that follow it.
    Successors,
    /// Every member of the group that shares its interval.
    Groups,
}

/// Where a document goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    /// To the owner of its key.
    Direct,
    /// To the lighter of two owners. A read asks both.
    TwoChoices,
    /// The same, but the first owner keeps a pointer, so a read asks only that one.
    TwoChoicesWithPointers,
    /// It stays where it was put. The owner keeps a link, which lapses unless renewed in this time.
    Indirect(Duration),
}

/// When a site hands a copy of a key to the site that routed a read to it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Popular {
    /// The reads in one period that make a key popular.
    pub reads: u32,
    /// How long a copy lasts, and so how stale its answers can be.
    pub lifetime: Duration,
}

/// How heavy sites find light ones.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfers {
    /// Who looks for whom.
    pub scheme: Scheme,
    /// A site that owns more documents than this is heavy.
    pub limit: u32,
    /// How many directories there are.
    #[serde(default = "one")]
    pub directories: u32,
    /// When balancing begins.
    #[serde(default)]
    pub from: Duration,
}

/// The three schemes of Rao and others (2003).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// A light site probes a random identifier.
    OneToOne,
    /// A heavy site asks a directory of light ones.
    OneToMany,
    /// Both report to directories, which plan the transfers.
    ManyToMany,
}

/// What an operator hands to the sites: the defaults worked out, and the founding ring.
#[derive(Debug, Default)]
pub(super) struct Fitted {
    pub(super) sites: u32,
    pub(super) copies: usize,
    pub(super) successors: usize,
    pub(super) period: Duration,
    pub(super) round_trip: Duration,
    /// Each site's first identifiers, in the order of the sites.
    ids: Vec<Id>,
    pub(super) founders: Vec<Peer>,
}

fn one() -> u32 {
    1
}

impl Default for Config {
    fn default() -> Self {
        Self {
            bits: 32,
            salt: 0,
            servers: 1,
            founders: None,
            successors: None,
            period: None,
            copies: None,
            durability: Durability::Successors,
            storage: Storage::Direct,
            popular: None,
            transfers: None,
            fitted: Arc::default(),
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        let sites = setting.sites;
        let copies = self.copies.unwrap_or(sites.min(3));
        let founders = self.founders.unwrap_or(sites);
        let successors = self.successors.unwrap_or(copies.saturating_add(1).max(4));
        let period = self.period.unwrap_or(setting.round_trip * 4);
        within("config.bits", self.bits, 1..=32)?;
        within("config.copies", copies, 1..=sites.min(MOST_COPIES))?;
        within("config.founders", founders, copies..=sites)?;
        within("config.successors", successors, copies..=MOST_SUCCESSORS)?;
        within("config.servers", self.servers, 1..=(MOST_SERVERS / u64::from(sites)) as u32)?;
        let has_room = u64::from(sites) * u64::from(self.servers) * 2 <= 1 << self.bits;
        require(has_room, "config.bits", "the servers would fill over half the ring", "use more")?;
        let harm = "a successor would be given up before it could answer";
        long_enough("config.period", period, setting.round_trip, harm)?;
        self.validate_options(period)?;

        let ids = self.identifiers(sites);
        let site_of = (0..founders).flat_map(|site| (0..self.servers).map(move |_| SiteId(site)));
        let mut founders: Vec<_> = site_of.zip(&ids).map(|(site, &id)| Peer { id, site }).collect();
        founders.sort_unstable();
        let (copies, successors) = (copies as usize, successors as usize);
        let round_trip = setting.round_trip;
        self.fitted =
            Arc::new(Fitted { sites, copies, successors, period, round_trip, ids, founders });
        Ok(())
    }

    fn validate_options(&self, period: Duration) -> Result<(), Problem> {
        let is_virtual = self.servers > 1 || self.transfers.is_some();
        require(
            self.durability == Durability::Successors || !is_virtual,
            "config.durability",
            "a group is made of whole sites, and not of virtual servers",
            "leave out `servers` and `transfers`, or use `Successors`",
        )?;
        if let Storage::Indirect(lifetime) = self.storage {
            let harm = "links would lapse before they were renewed, which takes four periods";
            long_enough("config.storage", lifetime, period * 4, harm)?;
        }
        if let Some(popular) = self.popular {
            at_least("config.popular.reads", popular.reads, 1)?;
            require(
                matches!(self.storage, Storage::Direct | Storage::TwoChoicesWithPointers),
                "config.popular",
                "with this storage no owner answers a read, so none can hand out copies",
                "use `Direct` or `TwoChoicesWithPointers`",
            )?;
        }
        self.transfers.iter().try_for_each(|transfers| {
            at_least("config.transfers.limit", transfers.limit, 1)?;
            within("config.transfers.directories", transfers.directories, 1..=1 << 16)
        })
    }

    fn identifiers(&self, sites: u32) -> Vec<Id> {
        let mut taken = FxHashSet::default();
        let mut free_id = |site, server| {
            let name = |retry| format!("node:{}:{site}:{server}:{retry}", self.salt);
            (0..).map(|retry| Id::of(&[&name(retry)], self.bits)).find(|id| taken.insert(id.0))
        };
        let all = (0..sites).flat_map(|site| (0..self.servers).map(move |server| (site, server)));
        all.filter_map(|(site, server)| free_id(site, server)).collect()
    }

    pub(super) fn first_ids(&self, site: SiteId) -> &[Id] {
        &self.fitted.ids[site.index() * self.servers as usize..][..self.servers as usize]
    }

    pub(super) fn id_of(&self, key: &Key, place: Place) -> Id {
        Id::of(&[key.as_str(), if place == Place::First { ":0" } else { ":1" }], self.bits)
    }

    /// The first `copies` sites never leave, so there is always a ring to join and to write to.
    pub(super) fn is_base(&self, site: SiteId) -> bool {
        site.index() < self.fitted.copies
    }
}
