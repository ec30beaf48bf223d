use std::sync::Arc;

use backstay_actors::{Duration, Problem, Setting, require};
use serde::{Deserialize, Serialize};

use super::Op;
use super::atlas::Atlas;
use super::shape::{Scheme, Shape};
use super::topology::Topology;
use crate::refusals::{key_limit, known_key, known_site, nonzero, site_limit, within};

const MOST_SITES: u32 = 200_000;
const MOST_FRAGMENTS: u32 = 1_000_000;

/// The scenario's `config:` for the directory. Sites are given by their position in the list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The sets, the fragments and who knows what. By default they follow from `shape`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,
    /// The proportions of a generated topology.
    pub shape: Shape,
    /// Blakey's scheme, or one of those that it is compared with.
    pub scheme: Scheme,
    /// How many locations a site remembers from its searches.
    pub hints: u32,
    /// The wait before a message is sent again: by default two round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// How often a silent site is asked before a search goes on without it.
    pub tries: u32,
    /// A flaw, for teaching: an H-Set that stays silent is taken not to have the fragment.
    pub silence_denies: bool,
    #[serde(skip)]
    pub(super) atlas: Arc<Atlas>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            topology: None,
            shape: Shape::default(),
            scheme: Scheme::Partial,
            hints: 32,
            timeout: None,
            tries: 2,
            silence_denies: false,
            atlas: Arc::default(),
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        site_limit("directory", setting.sites, MOST_SITES)?;
        key_limit("directory", "fragments", setting.keys, MOST_FRAGMENTS)?;
        nonzero("config.timeout", self.timeout, "questions would be repeated without a pause")?;
        self.timeout.get_or_insert(setting.round_trip * 2);
        within("config.tries", self.tries, 2..=100)?;
        let atlas = match &self.topology {
            Some(topology) => {
                let (message, hint) = ("this has no effect beside a `topology`", "remove it");
                require(self.shape == Shape::default(), "config.shape", message, hint)?;
                require(self.scheme == Scheme::Partial, "config.scheme", message, hint)?;
                Atlas::new(topology, setting)
            }
            None => {
                self.shape.validate().map_err(|problem| problem.within("config.shape"))?;
                Atlas::new(&self.shape.generate(self.scheme, setting), setting)
            }
        };
        self.atlas = Arc::new(atlas.map_err(|problem| problem.within("config.topology"))?);
        Ok(())
    }

    pub(super) fn admits(&self, op: &Op) -> Result<(), Problem> {
        require(!op.fragments().is_empty(), "", "this query names nothing", "list a fragment")?;
        for id in op.fragments() {
            known_key("", "fragment", id.0, self.atlas.fragments)?;
        }
        match op {
            Op::Move(_, Some(site)) => known_site("", *site, self.atlas.views.len() as u32),
            _ => Ok(()),
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_millis(40))
    }
}
