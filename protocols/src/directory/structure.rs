//! A topology's sets and fragments, checked against the paper's rules and indexed.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::{Key, Problem, SiteId, require};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::FragmentId;
use super::topology::Topology;
use super::view::Domain;
use crate::refusals::{known_key, known_site};

/// H-Sets are given by their position in the topology, which has the global one first.
pub(super) struct Structure<'a> {
    pub(super) topology: &'a Topology,
    positions: FxHashMap<&'a Key, usize>,
    pub(super) domains: Vec<Domain>,
    pub(super) parents: Vec<Option<usize>>,
    pub(super) children: Vec<Vec<usize>>,
    /// By site.
    pub(super) homes: Vec<usize>,
    /// By site, the first site of its neighbourhood.
    pub(super) firsts: Vec<usize>,
    pub(super) fragments: u32,
}

impl<'a> Structure<'a> {
    pub(super) fn new(topology: &'a Topology, sites: u32, keys: u32) -> Result<Self, Problem> {
        let hint = "list the global H-Set first, and then those within it";
        require(!topology.h_sets.is_empty(), "h_sets", "there is no H-Set", hint)?;
        let mut structure = Self {
            topology,
            positions: FxHashMap::default(),
            domains: Vec::new(),
            parents: Vec::new(),
            children: vec![Vec::new(); topology.h_sets.len()],
            homes: vec![usize::MAX; sites as usize],
            firsts: Vec::new(),
            fragments: keys.max(topology.fragments.len() as u32),
        };
        structure.nest()?;
        structure.gather_sites()?;
        structure.appoint_gateways()?;
        for fragment in 0..topology.fragments.len() {
            let place = |problem: Problem| problem.within(&format!("fragments[{fragment}]"));
            structure.check_allocation(fragment).map_err(place)?;
        }
        structure.check_relations()?;
        Ok(structure)
    }

    pub(super) fn h_set(&self, path: &str, name: &Key) -> Result<usize, Problem> {
        self.positions.get(name).copied().ok_or_else(|| {
            let names = self.topology.h_sets.iter().map(|h_set| &h_set.name);
            let hint = format!("the choices begin {:?}", Vec::from_iter(names.take(8)));
            Problem::new(path, format!("unknown H-Set `{name}`"), hint).at_text(name.as_str())
        })
    }

    /// The position of an H-Set whose name has been checked.
    pub(super) fn position(&self, name: &Key) -> usize {
        self.positions[name]
    }

    pub(super) fn check_site(&self, path: &str, site: u32) -> Result<(), Problem> {
        known_site(path, site, self.homes.len() as u32)
    }

    pub(super) fn check_fragment(&self, path: &str, fragment: FragmentId) -> Result<(), Problem> {
        known_key(path, "fragment", fragment.0, self.fragments)
    }

    pub(super) fn is_gateway(&self, site: usize) -> bool {
        self.domains[self.homes[site]].gateway.contains(&SiteId(site as u32))
    }

    fn nest(&mut self) -> Result<(), Problem> {
        for (position, h_set) in self.topology.h_sets.iter().enumerate() {
            let parent = match &h_set.within {
                None => (position > 0).then_some(0),
                Some(name) => Some(*self.positions.get(name).ok_or_else(|| {
                    let message = format!("H-Sets must nest, and no `{name}` comes before this");
                    let hint = "list each H-Set after the one that encloses it";
                    Problem::new(format!("h_sets[{position}].within"), message, hint)
                })?),
            };
            parent.iter().for_each(|&parent| self.children[parent].push(position));
            self.parents.push(parent);
            let is_new = self.positions.insert(&h_set.name, position).is_none();
            let path = format!("h_sets[{position}].name");
            require(is_new, &path, "two H-Sets have this name", "rename one")?;
        }
        Ok(())
    }

    fn gather_sites(&mut self) -> Result<(), Problem> {
        let mut neighbourhoods = UnionFind::<u32>::new(self.homes.len());
        for (position, h_set) in self.topology.h_sets.iter().enumerate() {
            for (number, n_set) in h_set.n_sets.iter().enumerate() {
                let path = format!("h_sets[{position}].n_sets[{number}]");
                require(!n_set.is_empty(), &path, "an N-Set needs a site", "remove it")?;
                let is_set = BTreeSet::from_iter(n_set).len() == n_set.len();
                require(is_set, &path, "a site is listed twice", "list it once")?;
                for &site in n_set {
                    self.check_site(&path, site)?;
                    let other = std::mem::replace(&mut self.homes[site as usize], position);
                    if other != usize::MAX && other != position {
                        let message = format!(
                            "a neighbourhood may not span H-Sets, and site {site} is also in `{}`",
                            self.topology.h_sets[other].name
                        );
                        return Err(Problem::new(path, message, "keep the site to one H-Set"));
                    }
                    neighbourhoods.union(n_set[0], site);
                }
            }
        }
        if let Some(site) = self.homes.iter().position(|&home| home == usize::MAX) {
            let message = format!("every site must be in an N-Set, and site {site} is in none");
            return Err(Problem::new("h_sets", message, "add it to one"));
        }
        let mut firsts = BTreeMap::new();
        let labels = neighbourhoods.into_labeling().into_iter().enumerate();
        self.firsts = labels.map(|(site, label)| *firsts.entry(label).or_insert(site)).collect();
        Ok(())
    }

    fn appoint_gateways(&mut self) -> Result<(), Problem> {
        let h_sets = &self.topology.h_sets;
        for (position, h_set) in h_sets.iter().enumerate() {
            let mut proxy = position;
            while h_sets[proxy].n_sets.is_empty() {
                proxy = *self.children[proxy].first().ok_or_else(|| {
                    let hint = "give it an N-Set, or put an H-Set within it";
                    Problem::new(format!("h_sets[{proxy}]"), "this H-Set encloses nothing", hint)
                })?;
            }
            let gateway = h_sets[proxy].n_sets[0].iter().copied().map(SiteId).collect();
            let (name, is_hollow) = (h_set.name.clone(), proxy != position);
            self.domains.push(Domain { name, gateway, is_hollow });
        }
        Ok(())
    }

    fn check_allocation(&self, fragment: usize) -> Result<(), Problem> {
        let allocation = &self.topology.fragments[fragment];
        let owner = self.h_set("owner", &allocation.owner)?;
        let message = "an H-Set with no free N-Set can own nothing";
        require(!self.domains[owner].is_hollow, "owner", message, "name one within it")?;
        let mut seen = BTreeSet::new();
        for &site in &allocation.at {
            self.check_site("at", site)?;
            require(seen.insert(site), "at", "a site is listed twice", "list it once")?;
            let message = "active replicas must be within the owning H-Set";
            require(self.homes[site as usize] == owner, "at", message, "make it a shadow")?;
        }
        let mut served = BTreeSet::from([owner]);
        for &site in &allocation.shadows {
            self.check_site("shadows", site)?;
            let message = "shadows must be in remote H-Sets, at most one in each";
            require(served.insert(self.homes[site as usize]), "shadows", message, "remove one")?;
        }
        Ok(())
    }

    fn check_relations(&self) -> Result<(), Problem> {
        let (mut names, mut fragments) = (BTreeSet::new(), BTreeSet::new());
        for (position, relation) in self.topology.relations.iter().enumerate() {
            let path = format!("relations[{position}]");
            let message = format!(
                "axiom A5 is broken: sites must share one global schema, and `{}` is defined twice",
                relation.name
            );
            require(names.insert(&relation.name), &path, &message, "remove one definition")?;
            for &fragment in &relation.fragments {
                self.check_fragment(&path, fragment)?;
                let message = format!(
                    "axiom A1 is broken: {fragment:?} has no one place in the fragmentation schema"
                );
                require(fragments.insert(fragment), &path, &message, "list it once")?;
            }
        }
        Ok(())
    }
}
