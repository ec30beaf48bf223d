//! What a site knows now: its view, with all that it has stored and learned since.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use backstay_actors::{Key, SiteId};

use super::view::{Domain, Lead, Node};
use super::{DirectorySite, FragmentId, Holding};

/// Something that a site may know or possess.
#[derive(Clone, Debug)]
pub enum Object {
    /// A site. None possesses another.
    Site(SiteId),
    /// A fragment, as an active replica or a shadow.
    Fragment(FragmentId),
    /// The description of an H-Set.
    HSet(Key),
}

/// Locations from earlier searches. They are lost in a crash, and may be stale.
#[derive(Default)]
pub(super) struct Hints {
    leads: BTreeMap<FragmentId, Lead>,
    /// The oldest is first.
    order: VecDeque<FragmentId>,
}

impl Hints {
    pub(super) fn get(&self, fragment: FragmentId) -> Option<&Lead> {
        self.leads.get(&fragment)
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    pub(super) fn forget(&mut self, fragment: FragmentId) {
        if self.leads.remove(&fragment).is_some() {
            self.order.retain(|&other| other != fragment);
        }
    }

    pub(super) fn learn(&mut self, fragment: FragmentId, lead: Lead, room: usize) {
        self.forget(fragment);
        self.leads.insert(fragment, lead);
        self.order.push_back(fragment);
        for oldest in self.order.drain(..self.order.len().saturating_sub(room)) {
            self.leads.remove(&oldest);
        }
    }
}

impl DirectorySite {
    /// The paper's φ: whether the object is here.
    pub fn possesses(&self, object: &Object) -> bool {
        match object {
            Object::Site(_) => false,
            Object::Fragment(fragment) => self.holding(*fragment).is_some(),
            Object::HSet(name) => self.tree().get(name).is_some_and(|it| it.contains(&Node::P)),
        }
    }

    /// The paper's κ: whether the object is here, or this site knows where it is.
    pub fn knows(&self, object: &Object) -> bool {
        self.possesses(object)
            || match object {
                Object::Site(site) => {
                    let mut hinted = self.hints.leads.values().flat_map(Lead::addresses);
                    *site == self.id || self.view.has_address(*site) || hinted.any(|it| it == *site)
                }
                Object::Fragment(id) => {
                    self.hints.get(*id).is_some() || !self.described(*id).is_empty()
                }
                Object::HSet(name) => self.tree().contains_key(name),
            }
    }

    /// Its local enclosure hierarchy tree: the nodes that it has for each H-Set.
    pub fn tree(&self) -> BTreeMap<Key, BTreeSet<Node>> {
        self.view.tree()
    }

    /// The entries of its directory: addresses, H-Sets and the locations of fragments.
    pub fn directory_size(&self) -> usize {
        self.view.size() + self.hints.len()
    }

    pub(super) fn holding(&self, fragment: FragmentId) -> Option<Holding> {
        self.store.holdings.get(&fragment)?.1
    }

    /// The owner of a fragment that is here.
    pub(super) fn owner_of_held(&self, fragment: FragmentId) -> Domain {
        self.view.shadows.get(&fragment).map_or(&self.view.home, |shadow| &shadow.0).clone()
    }

    /// The holders by this site's description, if it has one and its H-Set owns the fragment.
    pub(super) fn listed(&self, fragment: FragmentId) -> Option<&[SiteId]> {
        let first = self.view.description.as_ref()?.owned.get(&fragment)?;
        let registered = self.store.register.get(&fragment).map(|entry| &entry.holders);
        let noticed = self.store.notices.get(&fragment).map(|notice| &notice.holders);
        Some(registered.or(noticed).unwrap_or(first))
    }

    /// Where its descriptions put a fragment, nearest first.
    pub(super) fn described(&self, fragment: FragmentId) -> Vec<Lead> {
        let view = &self.view;
        let at = |site, owner: &Domain| Lead { site, owner: owner.clone() };
        let holders = self.listed(fragment).unwrap_or_default();
        let mut leads: Vec<_> = holders.iter().map(|&site| at(Some(site), &view.home)).collect();
        let shadow = view.description.as_ref().and_then(|it| it.shadows.get(&fragment));
        leads.extend(shadow.map(|(site, owner)| at(Some(*site), owner)));
        leads.extend(match self.store.notices.get(&fragment) {
            Some(notice) if notice.owner == view.home => None,
            Some(notice) => notice.exists.then(|| at(None, &notice.owner)),
            None => {
                let summary = view.summaries.iter().find(|it| it.available.contains(&fragment));
                summary.map(|summary| at(None, &summary.domain))
            }
        });
        leads
    }
}

/// The paper's K: the sites that know the object.
pub fn knowing(sites: &[(SiteId, DirectorySite)], object: &Object) -> Vec<SiteId> {
    sites.iter().filter(|(_, site)| site.knows(object)).map(|site| site.0).collect()
}

/// The paper's Φ: the sites that possess the object.
pub fn possessing(sites: &[(SiteId, DirectorySite)], object: &Object) -> Vec<SiteId> {
    sites.iter().filter(|(_, site)| site.possesses(object)).map(|site| site.0).collect()
}
