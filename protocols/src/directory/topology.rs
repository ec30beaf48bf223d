//! A network's logical shape, as a scenario writes it.

use backstay_actors::Key;
use serde::{Deserialize, Serialize};

use super::FragmentId;

/// The whole meta-database, which no site has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Topology {
    /// The H-Sets, each after the one that encloses it. The first is the global one.
    pub h_sets: Vec<HSet>,
    /// The fragments from 0 onwards. No H-Set owns a later one.
    pub fragments: Vec<Allocation>,
    /// The global schema. A fragment that is in no relation is open to every site.
    pub relations: Vec<Relation>,
    /// What sites know beyond, or short of, the least that the constraints ask.
    pub knowledge: Vec<Knowledge>,
}

/// A management domain.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HSet {
    /// Its name.
    pub name: Key,
    /// The H-Set that encloses it: by default the global one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Key>,
    /// Its free N-Sets. The first is the gateway, and that one's first site the registrar.
    #[serde(default)]
    pub n_sets: Vec<Vec<u32>>,
    /// Whether it refuses changes that other H-Sets ask for.
    #[serde(default)]
    pub closed: bool,
}

/// Where a fragment starts out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allocation {
    /// The owning H-Set.
    pub owner: Key,
    /// The sites of its active replicas. With none, it has yet to be created.
    #[serde(default)]
    pub at: Vec<u32>,
    /// The sites of its shadows.
    #[serde(default)]
    pub shadows: Vec<u32>,
}

/// A relation, with its fragmentation schema.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Relation {
    /// Its name.
    pub name: Key,
    /// Its fragments.
    pub fragments: Vec<FragmentId>,
}

/// A change to what some sites know at the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Knowledge {
    /// The sites.
    pub sites: Vec<u32>,
    /// What they know besides.
    #[serde(default)]
    pub knows: Vec<Fact>,
    /// What they do not know.
    #[serde(default)]
    pub lacks: Vec<Fact>,
}

/// One thing that a site may know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fact {
    /// It possesses a description of this H-Set.
    P(Key),
    /// It knows a site of its own H-Set that possesses one.
    L(Key),
    /// It knows that this remote H-Set exists.
    R(Key),
    /// It has the knowledge kernel.
    Kernel,
    /// It knows the sites of its gateway.
    Gateway,
    /// This relation is in its local global schema.
    Schema(Key),
    /// It knows this fragment's definition.
    Definition(FragmentId),
    /// It knows where this fragment is.
    Allocation(FragmentId),
}
