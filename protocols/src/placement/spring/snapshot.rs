//! A placement problem as it is written down: sites, fragments and a period's accesses, by name.

use serde::{Deserialize, Serialize};

/// The capacity of a site that states none.
pub const UNLIMITED_KB: f64 = 1e15;

/// Where the data is, and how it was used during some period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// The sites that issue queries and hold replicas.
    pub sites: Vec<Site>,
    /// `cost_ms_per_kb[a][b]` is the cost of sending 1 KB from site `a` to site `b`.
    pub cost_ms_per_kb: Vec<Vec<f64>>,
    /// The pieces of data to place.
    pub fragments: Vec<Fragment>,
    /// Selections and joins.
    #[serde(default)]
    pub reads: Vec<Read>,
    /// Writes, which reach every replica.
    #[serde(default)]
    pub updates: Vec<Update>,
    /// The fewest copies of a fragment that states no minimum of its own. One by default.
    #[serde(default)]
    pub min_copies: Option<usize>,
    /// How many seconds the accesses took, if known.
    #[serde(default)]
    pub period_s: Option<f64>,
}

/// A site, with the space that it has for replicas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    /// Its name.
    pub name: String,
    /// Its space in all, including what it already holds.
    #[serde(default = "unlimited")]
    pub capacity_kb: f64,
}

/// A piece of data, where it is now, and where it may go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fragment {
    /// Its name.
    pub name: String,
    /// The size of one copy.
    pub size_kb: f64,
    /// Whether it may leave the sites that hold it now.
    #[serde(default = "yes")]
    pub movable: bool,
    /// Whether it may have more copies than now.
    #[serde(default = "yes")]
    pub replicable: bool,
    /// The sites that hold it now.
    pub replicas: Vec<String>,
    /// The fewest copies, in place of the snapshot's minimum.
    #[serde(default)]
    pub min_copies: Option<usize>,
    /// Sites that must hold it.
    #[serde(default)]
    pub required: Vec<String>,
    /// Sites that must not.
    #[serde(default)]
    pub forbidden: Vec<String>,
}

/// A query. Its first step is a query spring, and any later ones are correlation springs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The site that asks.
    pub site: String,
    /// How often.
    #[serde(default = "once")]
    pub count: f64,
    /// Data flows from each step's fragment to the one before, and from the first to the site.
    pub path: Vec<ReadStep>,
}

/// One fragment of a [`Read`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadStep {
    /// The fragment.
    pub fragment: String,
    /// How much it sends on.
    pub kb: f64,
}

/// A write. It pulls on one replica, and through replication springs on the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// The site that writes.
    pub site: String,
    /// How often.
    #[serde(default = "once")]
    pub count: f64,
    /// The fragment.
    pub fragment: String,
    /// How much each replica receives.
    pub kb: f64,
}

impl Fragment {
    /// A fragment that is free to move and to be copied.
    pub fn new(name: impl Into<String>, size_kb: f64, replicas: Vec<String>) -> Self {
        Self {
            name: name.into(),
            size_kb,
            movable: true,
            replicable: true,
            replicas,
            min_copies: None,
            required: Vec::new(),
            forbidden: Vec::new(),
        }
    }
}

fn unlimited() -> f64 {
    UNLIMITED_KB
}

fn yes() -> bool {
    true
}

fn once() -> f64 {
    1.0
}
