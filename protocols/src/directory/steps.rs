//! The six steps: which questions a search asks, and in what order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use backstay_actors::{Context, Key, SiteId};

use super::message::Question;
use super::search::{Errand, Reach, Search, Step};
use super::view::Domain;
use super::{DirectorySite, Location};

/// A registrar gives up on a fragment that outruns it this often.
const LONGEST_CHASE: usize = 16;

impl DirectorySite {
    /// Steps 1 and 2, and the confirmation of what later steps turn up: one lead for each fragment.
    pub(super) fn follow_leads(&self, search: &mut Search, cx: &mut Context<Self>) {
        let mut errands = BTreeMap::<_, Vec<_>>::new();
        let (home, reach) = (&self.view.home, search.reach);
        for fragment in search.residue.clone().into_iter().filter(|_| reach != Reach::Nothing) {
            let owned = self.listed(fragment);
            if reach == Reach::Owned && owned.is_none() {
                continue;
            }
            if let Some(holding) = self.holding(fragment) {
                let owner = Some(self.owner_of_held(fragment));
                search.resolve(fragment, Location::Found(self.id, holding), owner);
                continue;
            }
            if self.is_registrar() && owned.is_some_and(<[_]>::is_empty) {
                search.resolve(fragment, Location::Absent, Some(home.clone()));
                continue;
            }
            let serial = self.store.register.get(&fragment).map_or(0, |entry| entry.serial);
            let hint = self.hints.get(fragment).filter(|_| reach == Reach::All).cloned();
            let told = search.told.get(&fragment).filter(|_| reach == Reach::All);
            let tried = search.tried.entry(fragment).or_default();
            let mut leads = hint
                .iter()
                .cloned()
                .chain(self.described(fragment))
                .chain(told.into_iter().flatten().cloned());
            let Some(lead) = leads.find(|lead| {
                lead.site.is_none_or(|site| site != self.id && !search.silent.contains(&site))
                    && !tried.iter().any(|(other, at)| other == lead && *at == serial)
                    && (serial == 0 || tried.len() < LONGEST_CHASE)
            }) else {
                continue;
            };
            if !tried.is_empty() {
                cx.sometimes("a lead fails, and another is followed");
            }
            tried.push((lead.clone(), serial));
            if search.change.is_some() {
                // Ownership never changes, so even a stale lead is right about that.
                search.resolve(fragment, Location::Incomplete(Vec::new()), Some(lead.owner));
                continue;
            }
            search.step = search.step.max(if hint.as_ref() == Some(&lead) { 1 } else { 2 });
            errands.entry(lead.site.ok_or(lead.owner)).or_default().push(fragment);
        }
        for (place, fragments) in errands.into_iter().rev() {
            let (to, question) = match place {
                Ok(site) => ([site].into(), Question::Consult),
                Err(domain) => (self.way_to(&domain), Question::Interrogate(domain)),
            };
            search.queue.push_front(Errand { to, question, fragments, decides: None });
        }
    }

    /// All that passes between H-Sets goes through the gateways of both.
    pub(super) fn way_to(&self, domain: &Domain) -> Arc<[SiteId]> {
        if self.view.kernel.is_some() { domain } else { &self.view.home }.gateway.clone()
    }

    pub(super) fn plan(&self, step: Step, search: &mut Search) {
        let (view, queued) = (&self.view, search.queue.len());
        let interrogate = |search: &mut Search, domain: &Domain, decides: Option<&Key>| {
            search.enqueue(
                self.way_to(domain),
                Question::Interrogate(domain.clone()),
                decides.cloned(),
            );
        };
        let descend = |search: &mut Search, name: &Key| {
            let kernel = view.kernel.as_ref().expect("only a gateway is asked to descend");
            for Domain { name, gateway, .. } in &kernel.branches[name] {
                search.enqueue(
                    gateway.clone(),
                    Question::Descend(name.clone()),
                    Some(name.clone()),
                );
            }
        };
        let mut number = 6;
        match step {
            Step::Keepers => {
                number = 3;
                for keeper in BTreeSet::from_iter(view.keepers.iter().map(|it| it.1)) {
                    search.enqueue([keeper].into(), Question::Consult, None);
                }
            }
            Step::RemoteHSets => {
                number = 4;
                for domain in view.remote.iter().filter(|domain| !domain.is_hollow) {
                    interrogate(search, domain, None);
                }
            }
            Step::Neighbourhood => {
                number = 5;
                let mut ring = std::mem::take(&mut search.frontier);
                ring.extend(view.n_sets.iter().filter(|_| search.explored.len() == 1).cloned());
                for &site in ring.iter().flat_map(|n_set| &**n_set) {
                    if search.explored.insert(site) && !search.silent.contains(&site) {
                        search.enqueue([site].into(), Question::Explore, None);
                    }
                }
                if search.queue.len() > queued {
                    search.steps.push_front(Step::Neighbourhood);
                }
            }
            // A gateway knows the root's children, so the root is no bottleneck.
            Step::Exhaust => match &view.kernel {
                Some(kernel) => {
                    if !kernel.root.is_hollow {
                        interrogate(search, &kernel.root, Some(&kernel.root.name));
                    }
                    descend(search, &kernel.root.name);
                }
                None => {
                    let (to, everywhere) = (view.home.gateway.clone(), view.global.clone());
                    search.enqueue(to, Question::Exhaust, Some(everywhere));
                }
            },
            Step::Relay(domain) => interrogate(search, &domain, Some(&domain.name)),
            Step::Children(name) => descend(search, &name),
            Step::Rule => {
                let owned = search.residue.iter().filter(|&&id| self.listed(id).is_some());
                let errand = Errand {
                    to: [view.home.gateway[0]].into(),
                    question: Question::Interrogate(view.home.clone()),
                    fragments: owned.copied().collect(),
                    decides: Some(view.home.name.clone()),
                };
                // Holders that are silent leave the registrar unsure; anyone else asks it.
                if self.is_registrar() {
                    search.abandon(&errand)
                } else {
                    search.queue.push_back(errand)
                }
            }
        }
        if search.queue.len() > queued {
            search.step = number;
        }
    }
}
