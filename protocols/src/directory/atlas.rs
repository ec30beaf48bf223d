//! Deals a topology out into the sites' local knowledge views.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use backstay_actors::{Problem, Setting, SiteId};

use super::FragmentId;
use super::constraints::Facts;
use super::structure::Structure;
use super::topology::{Fact, Topology};
use super::view::{Description, Kernel, Lead, Summary, View};

/// Every site's view. A site takes only its own.
#[derive(Default)]
pub(super) struct Atlas {
    pub(super) views: Vec<Arc<View>>,
    pub(super) fragments: u32,
    /// By fragment, whether it has a replica at the start.
    pub(super) exists: Vec<bool>,
    /// How deeply the H-Sets nest.
    pub(super) depth: u32,
}

/// The work in hand. Views are by site, and the rest by H-Set.
struct Dealer<'a> {
    structure: &'a Structure<'a>,
    facts: Facts,
    views: Vec<View>,
    kernels: Vec<Kernel>,
}

impl Atlas {
    pub(super) fn new(topology: &Topology, setting: &Setting) -> Result<Self, Problem> {
        let structure = &Structure::new(topology, setting.sites, setting.keys)?;
        let (facts, views, kernels) = (Facts::new(structure)?, Vec::new(), Vec::new());
        let mut dealer = Dealer { structure, facts, views, kernels };
        dealer.begin();
        let descriptions = dealer.allocate();
        dealer.describe(descriptions)?;
        dealer.inform()?;
        let Dealer { mut views, kernels, .. } = dealer;
        for (kernel, domain) in kernels.into_iter().zip(&structure.domains) {
            let kernel = Arc::new(kernel);
            for site in domain.gateway.iter().filter(|_| !domain.is_hollow) {
                views[site.index()].kernel = Some(kernel.clone());
            }
        }
        let mut depths = Vec::new();
        for parent in &structure.parents {
            depths.push(parent.map_or(0, |parent| depths[parent] + 1));
        }
        Ok(Self {
            views: views.into_iter().map(Arc::new).collect(),
            fragments: structure.fragments,
            exists: topology.fragments.iter().map(|it| !it.at.is_empty()).collect(),
            depth: depths.into_iter().max().unwrap_or(0),
        })
    }
}

impl Dealer<'_> {
    fn begin(&mut self) {
        let structure @ Structure { domains, children, .. } = self.structure;
        let branch = |h_set: usize| {
            let within = children[h_set].iter().map(|&child| domains[child].clone());
            (domains[h_set].name.clone(), within.collect())
        };
        for (position, h_set) in structure.topology.h_sets.iter().enumerate() {
            let mut branches = BTreeMap::from([branch(0), branch(position)]);
            let mut above = structure.parents[position];
            while let Some(hollow) =
                above.filter(|&it| domains[it].gateway == domains[position].gateway)
            {
                branches.extend([branch(hollow)]);
                above = structure.parents[hollow];
            }
            self.kernels.push(Kernel {
                root: domains[0].clone(),
                branches,
                keepers: Vec::new(),
                summary_keepers: BTreeMap::new(),
                described_by: Vec::new(),

                shadowed_by: BTreeMap::new(),
                unfit: BTreeSet::new(),
                is_closed: h_set.closed,
            });
        }
        for (site, &home) in structure.homes.iter().enumerate() {
            let undefined = self.facts.undefined(structure, site);
            self.kernels[home].unfit.extend(undefined.iter().map(|&id| (id, SiteId(site as u32))));
            self.views.push(View {
                home: domains[home].clone(),
                global: domains[0].name.clone(),
                n_sets: Vec::new(),
                description: None,
                summaries: Vec::new(),
                keepers: Vec::new(),

                remote: Vec::new(),
                kernel: None,
                replicas: Vec::new(),
                shadows: BTreeMap::new(),
                allocations: Vec::new(),
                hidden: self.facts.hidden(structure, site),
                undefined,
            });
        }
        for n_set in structure.topology.h_sets.iter().flat_map(|h_set| &h_set.n_sets) {
            let sorted: Arc<[_]> =
                BTreeSet::from_iter(n_set).into_iter().map(|&it| SiteId(it)).collect();
            n_set.iter().for_each(|&site| self.views[site as usize].n_sets.push(sorted.clone()));
        }
    }

    /// Places the fragments, which gives the S nodes and their inverses.
    fn allocate(&mut self) -> Vec<Description> {
        let structure @ Structure { domains, homes, .. } = self.structure;
        let mut descriptions: Vec<_> = domains.iter().map(|_| Description::default()).collect();
        for (site, &home) in (0..).zip(homes) {
            descriptions[home].members.push(SiteId(site));
        }
        for (id, allocation) in (0..).map(FragmentId).zip(&structure.topology.fragments) {
            let owner = structure.position(&allocation.owner);
            descriptions[owner]
                .owned
                .insert(id, allocation.at.iter().copied().map(SiteId).collect());
            allocation.at.iter().for_each(|&site| self.views[site as usize].replicas.push(id));
            for &site in &allocation.shadows {
                let (home, exists) = (homes[site as usize], !allocation.at.is_empty());
                self.views[site as usize].shadows.insert(id, (domains[owner].clone(), exists));
                descriptions[home].shadows.insert(id, (SiteId(site), domains[owner].clone()));
                self.kernels[owner].shadowed_by.entry(id).or_default().push(domains[home].clone());
            }
        }
        descriptions
    }

    /// The P nodes and their inverses.
    fn describe(&mut self, descriptions: Vec<Description>) -> Result<(), Problem> {
        let structure @ Structure { domains, homes, .. } = self.structure;
        let mut shared = Vec::new();
        for (description, domain) in descriptions.into_iter().zip(domains) {
            let held = description.owned.iter().filter(|(_, holders)| !holders.is_empty());
            let summary =
                Summary { domain: domain.clone(), available: held.map(|it| *it.0).collect() };
            shared.push((Arc::new(description), Arc::new(summary)));
        }
        for (site, &home) in (0..).map(SiteId).zip(homes) {
            for fact in &self.facts.known[site.index()] {
                let Fact::P(name) = fact else { continue };
                let (described, view) = (structure.position(name), &mut self.views[site.index()]);
                if described == home {
                    view.description = Some(shared[home].0.clone());
                    self.kernels[home].keepers.push(site);
                } else if let Some(other) =
                    self.kernels[home].summary_keepers.insert(name.clone(), site)
                {
                    let message =
                        format!("sites {} and {} both describe `{name}`", other.0, site.0);
                    let hint = "leave that to one site of the H-Set, and give the other an L node";
                    return Err(Problem::new("knowledge", message, hint));
                } else {
                    view.summaries.push(shared[described].1.clone());
                    self.kernels[described].described_by.push(domains[home].clone());
                }
            }
        }
        Ok(())
    }

    /// The L and R nodes, and the allocations that sites know.
    fn inform(&mut self) -> Result<(), Problem> {
        let structure @ Structure { domains, homes, .. } = self.structure;
        for (site, &home) in (0..).map(SiteId).zip(homes) {
            for fact in &self.facts.known[site.index()] {
                match fact {
                    Fact::R(name) if *name != domains[home].name => {
                        let known = structure.position(name);
                        self.views[site.index()].remote.push(domains[known].clone());
                    }
                    Fact::L(name)
                        if !self.facts.known[site.index()].contains(&Fact::P(name.clone())) =>
                    {
                        let kernel = &self.kernels[home];
                        let is_far = |other: &&SiteId| {
                            structure.firsts[other.index()] != structure.firsts[site.index()]
                        };
                        let keeper = match *name == domains[home].name {
                            true => kernel.keepers.iter().min_by_key(is_far),
                            false => kernel.summary_keepers.get(name),
                        };
                        let &keeper = keeper.ok_or_else(|| {
                            let message = format!(
                                "site {} has an L node for `{name}`, which none in its H-Set describes",
                                site.0
                            );
                            Problem::new("knowledge", message, format!("let one know P(\"{name}\")"))
                        })?;
                        self.views[site.index()].keepers.push((name.clone(), keeper));
                    }
                    Fact::Allocation(id) => {
                        let allocation = structure.topology.fragments.get(id.0 as usize);
                        let Some(allocation) = allocation else { continue };
                        let copies = allocation.at.iter().chain(&allocation.shadows);
                        let near = copies.clone().find(|&&at| homes[at as usize] == home);
                        if copies.into_iter().all(|&at| at != site.0) {
                            let owner = domains[structure.position(&allocation.owner)].clone();
                            let lead = Lead { site: near.copied().map(SiteId), owner };
                            self.views[site.index()].allocations.push((*id, lead));
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Atlas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the views of {} sites", self.views.len())
    }
}
