use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use backstay_actors::{Duration, Problem, Setting, SiteId, require};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::spring::MAX_JOIN_STEPS;
use super::{FragmentId, Op};
use crate::refusals::{key_limit, known_key, known_site, long_enough, nonzero, site_limit, within};

const MOST_SITES: u32 = 256;
const MOST_FRAGMENTS: u32 = 10_000;
const SHORTEST_USUAL_TICK: Duration = Duration::from_millis(50);
const USUAL_PERIOD: u32 = 6;
const SHORTEST_PERIOD: u32 = 4;

/// The scenario's `config:` for placement. Sites are given by their position in the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The fewest copies of each fragment: two by default, or one on a single site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<u32>,
    /// Whether a fragment may gain more copies than that.
    pub replicate: bool,
    /// Whether anything moves at all.
    pub migrate: bool,
    /// Each fragment's first holders, owner first, repeated as needed. By default they are dealt out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub initial: Vec<Vec<u32>>,
    /// The site that runs the placement actor.
    pub actor: u32,
    /// The size of a fragment.
    pub size_kb: f64,
    /// The size of what a selection, or each step of a join, sends on.
    pub read_kb: f64,
    /// The size of an update.
    pub update_kb: f64,
    /// A change must gain this many times what it ships, within about four periods.
    pub friction: f64,
    /// The solver's effort for each plan. At zero it only lets the springs settle.
    pub effort: f64,
    /// The time between plans: by default six ticks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<Duration>,
    /// The time between repairs. The default is the slowest round trip, and at least 50 ms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<Duration>,
    /// The workload's `keys`.
    #[serde(skip)]
    pub fragments: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            copies: None,
            replicate: true,
            migrate: true,
            initial: Vec::new(),
            actor: 0,
            size_kb: 40.0,
            read_kb: 4.0,
            update_kb: 4.0,
            friction: 1.0,
            effort: 0.0,
            period: None,
            tick: None,
            fragments: 1,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        let sites = setting.sites;
        site_limit("placement", sites, MOST_SITES)?;
        key_limit("placement", "fragments", setting.keys, MOST_FRAGMENTS)?;
        let copies = *self.copies.get_or_insert(sites.min(2));
        within("config.copies", copies, 1..=sites)?;
        known_site("config.actor", self.actor, sites)?;
        for (position, holders) in self.initial.iter().enumerate() {
            let path = format!("config.initial[{position}]");
            holders.iter().try_for_each(|&site| known_site(&path, site, sites))?;
            let distinct = BTreeSet::from_iter(holders).len();
            require(distinct == holders.len(), &path, "a site is listed twice", "list it once")?;
            let message = format!("these are fewer than the {copies} copies to keep");
            require(distinct >= copies as usize, &path, &message, "add a site, or lower `copies`")?;
        }
        within("config.size_kb", self.size_kb, 0.0..=1e9)?;
        within("config.read_kb", self.read_kb, 0.0..=1e9)?;
        within("config.update_kb", self.update_kb, 0.0..=1e9)?;
        within("config.friction", self.friction, 0.0..=1e6)?;
        within("config.effort", self.effort, 0.0..=100.0)?;
        nonzero("config.tick", self.tick, "repairs would follow without a pause")?;
        let tick = *self.tick.get_or_insert(setting.round_trip.max(SHORTEST_USUAL_TICK));
        if let Some(period) = self.period {
            let harm = "reports could not reach the actor within it";
            long_enough("config.period", period, tick * SHORTEST_PERIOD, harm)?;
        }
        self.fragments = setting.keys;
        Ok(())
    }

    pub(super) fn admits(&self, op: &Op) -> Result<(), Problem> {
        op.fragments().iter().try_for_each(|id| known_key("", "fragment", id.0, self.fragments))?;
        let is_joinable = (1..=MAX_JOIN_STEPS).contains(&op.fragments().len());
        require(
            is_joinable,
            "",
            "this join cannot be done",
            &format!("list 1 to {MAX_JOIN_STEPS} fragments"),
        )
    }

    pub(super) fn copies(&self) -> usize {
        self.copies.unwrap_or(1) as usize
    }

    pub(super) fn tick(&self) -> Duration {
        self.tick.unwrap_or(SHORTEST_USUAL_TICK)
    }

    pub(super) fn ticks_in_period(&self) -> u64 {
        self.period.map_or(USUAL_PERIOD.into(), |period| period.as_nanos() / self.tick().as_nanos())
    }

    pub(super) fn all_fragments(&self) -> RangeInclusive<FragmentId> {
        FragmentId(0)..=FragmentId(self.fragments - 1)
    }

    pub(super) fn fragment_ids(&self) -> impl Iterator<Item = FragmentId> + use<> {
        (0..self.fragments).map(FragmentId)
    }

    pub(crate) fn first_holders(&self, fragment: FragmentId, sites: u32) -> Vec<SiteId> {
        self.first_layout(fragment, sites).owner_first()
    }

    pub(super) fn first_layout(&self, fragment: FragmentId, sites: u32) -> Layout {
        let mut holders: Vec<_> =
            match self.initial.get(fragment.index() % self.initial.len().max(1)) {
                Some(listed) => listed.iter().copied().map(SiteId).collect(),
                None => (0..self.copies() as u32)
                    .map(|copy| SiteId((fragment.0 + copy) % sites))
                    .collect(),
            };
        let owner = holders[0];
        holders.sort_unstable();
        Layout { index: 0, owner, holders, invited: None }
    }
}
