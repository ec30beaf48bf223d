//! A site's local knowledge view: the part of the topology that it is given.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use backstay_actors::{Key, SiteId};
use serde::{Deserialize, Serialize};

use super::FragmentId;

/// An H-Set, with the way to reach it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Domain {
    pub(super) name: Key,
    /// The registrar is first.
    pub(super) gateway: Arc<[SiteId]>,
    /// It has no free N-Sets, so it owns nothing, and the gateway of one within it stands in.
    pub(super) is_hollow: bool,
}

/// Where a fragment may be: at a site of the local H-Set, or else somewhere in its owner.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Lead {
    pub(super) site: Option<SiteId>,
    pub(super) owner: Domain,
}

/// The description of a site's own H-Set, as it was at the start.
#[derive(Default)]
pub(super) struct Description {
    /// In order.
    pub(super) members: Vec<SiteId>,
    /// Every fragment that it owns, with the holders. Only the holders ever change.
    pub(super) owned: BTreeMap<FragmentId, Vec<SiteId>>,
    pub(super) shadows: BTreeMap<FragmentId, (SiteId, Domain)>,
}

/// The description of a remote H-Set, as it was at the start. It names no holders.
pub(super) struct Summary {
    pub(super) domain: Domain,
    pub(super) available: BTreeSet<FragmentId>,
}

/// What all sites of a gateway know.
pub(super) struct Kernel {
    pub(super) root: Domain,
    /// The H-Sets immediately within the global one, its own, and each that it stands in for.
    pub(super) branches: BTreeMap<Key, Vec<Domain>>,
    /// The sites that have the description of its own H-Set.
    pub(super) keepers: Vec<SiteId>,
    /// The local site that has the description of each remote H-Set.
    pub(super) summary_keepers: BTreeMap<Key, SiteId>,
    pub(super) described_by: Vec<Domain>,

    pub(super) shadowed_by: BTreeMap<FragmentId, Vec<Domain>>,
    /// Sites that do not know a fragment's definition, and so may not hold it.
    pub(super) unfit: BTreeSet<(FragmentId, SiteId)>,
    pub(super) is_closed: bool,
}

pub(super) struct View {
    pub(super) home: Domain,
    /// The name of the global H-Set.
    pub(super) global: Key,
    /// Its N-Sets, each in order.
    pub(super) n_sets: Vec<Arc<[SiteId]>>,
    pub(super) description: Option<Arc<Description>>,
    pub(super) summaries: Vec<Arc<Summary>>,
    /// H-Sets, each with the local site that has its description.
    pub(super) keepers: Vec<(Key, SiteId)>,
    pub(super) remote: Vec<Domain>,
    pub(super) kernel: Option<Arc<Kernel>>,
    /// The active replicas that it starts with.
    pub(super) replicas: Vec<FragmentId>,
    /// The fragments that it shadows, each with its owner and whether it exists at the start.
    pub(super) shadows: BTreeMap<FragmentId, (Domain, bool)>,
    pub(super) allocations: Vec<(FragmentId, Lead)>,
    /// Fragments whose relations are not in its local global schema.
    pub(super) hidden: BTreeSet<FragmentId>,
    /// Fragments whose definitions it does not know.
    pub(super) undefined: BTreeSet<FragmentId>,
}

/// The types of node in a local enclosure hierarchy tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    /// The site possesses a description of the H-Set.
    P,
    /// That H-Set possesses a description of the site's own.
    InverseP,
    /// The site knows that the H-Set exists.
    R,
    /// The site knows a local site that possesses a description of the H-Set.
    L,
    /// The site, or the H-Set whose gateway it is in, shadows a fragment of that H-Set.
    S,
    /// That H-Set shadows a fragment of the site's own.
    InverseS,
}

impl Lead {
    pub(super) fn addresses(&self) -> impl Iterator<Item = SiteId> {
        self.site.iter().chain(&*self.owner.gateway).copied()
    }
}

impl View {
    pub(super) fn tree(&self) -> BTreeMap<Key, BTreeSet<Node>> {
        let mut tree = BTreeMap::<_, BTreeSet<_>>::new();
        let mut add = |name: &Key, node| _ = tree.entry(name.clone()).or_default().insert(node);
        self.description.iter().for_each(|_| add(&self.home.name, Node::P));
        self.summaries.iter().for_each(|summary| add(&summary.domain.name, Node::P));
        self.remote.iter().for_each(|domain| add(&domain.name, Node::R));
        self.keepers.iter().for_each(|(name, _)| add(name, Node::L));

        self.shadows.values().for_each(|(owner, _)| add(&owner.name, Node::S));
        if let (Some(kernel), Some(description)) = (&self.kernel, &self.description) {
            description.shadows.values().for_each(|(_, owner)| add(&owner.name, Node::S));
            kernel.described_by.iter().for_each(|domain| add(&domain.name, Node::InverseP));

            kernel.shadowed_by.values().flatten().for_each(|it| add(&it.name, Node::InverseS));
        }
        tree
    }

    /// Every H-Set whose gateway it knows, some more than once.
    fn domains(&self) -> impl Iterator<Item = &Domain> {
        let in_kernel = self.kernel.iter().flat_map(|kernel| {
            let lists = kernel.branches.values().chain(kernel.shadowed_by.values()).flatten();
            lists.chain([&kernel.root]).chain(&kernel.described_by)
        });
        let shadowed = self.description.iter().flat_map(|it| it.shadows.values().map(|it| &it.1));
        let summarised = self.summaries.iter().map(|summary| &summary.domain);
        let own = [&self.home].into_iter().chain(&self.remote).chain(summarised);
        own.chain(self.shadows.values().map(|it| &it.0)).chain(in_kernel).chain(shadowed)
    }

    pub(super) fn has_address(&self, site: SiteId) -> bool {
        self.description.as_ref().is_some_and(|it| it.members.binary_search(&site).is_ok())
            || self.n_sets.iter().any(|n_set| n_set.binary_search(&site).is_ok())
            || self.keepers.iter().any(|known| known.1 == site)
            || self.domains().any(|domain| domain.gateway.contains(&site))
            || self.allocations.iter().any(|(_, lead)| lead.addresses().any(|it| it == site))
    }

    /// Its entries: one for each address, each H-Set and each fragment that a description lists.
    pub(super) fn size(&self) -> usize {
        let local = match &self.description {
            Some(it) => it.members.len() + it.owned.len() + it.shadows.len(),
            None => self.n_sets.iter().map(|n_set| n_set.len() - 1).sum::<usize>(),
        };
        let domains: BTreeSet<_> = self.domains().collect();
        local
            + domains.iter().map(|domain| 1 + domain.gateway.len()).sum::<usize>()
            + self.summaries.iter().map(|summary| summary.available.len()).sum::<usize>()
            + self.keepers.len()
    }
}

impl fmt::Debug for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

impl fmt::Debug for Lead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.site {
            Some(site) => site.fmt(f),
            None => self.owner.fmt(f),
        }
    }
}
