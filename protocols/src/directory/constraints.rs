//! What each site knows at the start, held to the paper's axioms and knowledge constraints.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::{Key, Problem};

use super::FragmentId;
use super::structure::Structure;
use super::topology::Fact;

/// By site. Every site has the whole schema, except for what it `lacks`.
pub(super) struct Facts {
    pub(super) known: Vec<BTreeSet<Fact>>,
    /// Each with the position of the entry in `knowledge` that says so.
    pub(super) lacked: Vec<BTreeMap<Fact, usize>>,
}

impl Facts {
    pub(super) fn new(structure: &Structure) -> Result<Self, Problem> {
        let sites = structure.homes.len();
        let known = (0..sites).map(|site| least_facts(structure, site)).collect();
        let mut facts = Self { known, lacked: vec![BTreeMap::new(); sites] };
        for (number, allocation) in (0..).zip(&structure.topology.fragments) {
            for &site in allocation.at.iter().chain(&allocation.shadows) {
                facts.known[site as usize].insert(Fact::Allocation(FragmentId(number)));
            }
        }
        for position in 0..structure.topology.knowledge.len() {
            let place = |problem: Problem| problem.within(&format!("knowledge[{position}]"));
            facts.amend(structure, position).map_err(place)?;
        }
        // The least facts meet every rule, so only a site that lacks something can break one.
        for site in (0..sites).filter(|&site| !facts.lacked[site].is_empty()) {
            let broken = facts.broken_constraint(structure, site);
            if let Some((rule, reason, cause)) = broken.or(facts.broken_axiom(structure, site)) {
                let lacked = &facts.lacked[site];
                let entry = lacked.get(&cause).or(lacked.values().next()).unwrap_or(&0);
                let message = format!("{rule} is broken: site {site} {reason}");
                let hint = format!("let it know `{cause:?}`");
                return Err(Problem::new(format!("knowledge[{entry}].lacks"), message, hint));
            }
        }
        Ok(facts)
    }

    fn amend(&mut self, structure: &Structure, position: usize) -> Result<(), Problem> {
        let entry = &structure.topology.knowledge[position];
        entry.knows.iter().try_for_each(|fact| check_names(structure, "knows", fact))?;
        entry.lacks.iter().try_for_each(|fact| check_names(structure, "lacks", fact))?;
        for &site in &entry.sites {
            structure.check_site("sites", site)?;
            let site = site as usize;
            if entry.knows.contains(&Fact::Kernel) && !structure.is_gateway(site) {
                let message = format!("site {site} is in no gateway, so it cannot have the kernel");
                return Err(Problem::new("knows", message, "put it in the first N-Set"));
            }
            for fact in &entry.knows {
                self.lacked[site].remove(fact);
                self.known[site].insert(fact.clone());
            }
            for fact in &entry.lacks {
                self.known[site].remove(fact);
                self.lacked[site].insert(fact.clone(), position);
            }
        }
        Ok(())
    }

    fn knows_of(&self, site: usize, name: &Key) -> bool {
        [Fact::P, Fact::L, Fact::R]
            .iter()
            .any(|node| self.known[site].contains(&node(name.clone())))
    }

    /// The rule, how the site breaks it, and the fact that would mend it.
    fn broken_constraint(&self, structure: &Structure, site: usize) -> Option<Breach> {
        let (home, has) = (structure.homes[site], |fact| self.known[site].contains(&fact));
        let name = |h_set: &usize| &structure.domains[*h_set].name;
        let unknown = |h_sets: &[usize]| {
            h_sets.iter().map(name).find(|name| !self.knows_of(site, name)).cloned()
        };
        let (own, children) = (Fact::P(name(&home).clone()), &structure.children[home]);
        let parent = structure.parents[home];
        if structure.is_gateway(site) {
            if let Some(cause) = [Fact::Kernel, own.clone()].into_iter().find(|it| !has(it.clone()))
            {
                let reason = "is in a gateway, and must possess the whole knowledge kernel".into();
                return Some(("knowledge constraint 1", reason, cause));
            }
            if let Some(name) = unknown(&structure.children[0]) {
                let reason = format!("is in a gateway, and has no P, L or R node for `{name}`");
                return Some(("knowledge constraint 2", reason, Fact::R(name)));
            }
            if let Some(name) = unknown(children).or(unknown(parent.as_slice())) {
                let reason = format!("is in a gateway, and could not lead a search to `{name}`");
                return Some(("the completion of knowledge constraint 5", reason, Fact::R(name)));
            }
        }
        if !has(Fact::Gateway) {
            let reason = "does not know its gateway".into();
            return Some(("knowledge constraint 3", reason, Fact::Gateway));
        }
        let is_near = |other: &usize| structure.firsts[*other] == structure.firsts[site];
        let neighbourhood = || (0..self.known.len()).filter(is_near);
        if !neighbourhood().any(|other| self.known[other].contains(&own)) {
            let reason = "is in a neighbourhood where none describes the enclosing H-Set".into();
            return Some(("knowledge constraint 4", reason, own));
        }
        let is_oriented = |other| {
            parent.is_some_and(|parent| self.knows_of(other, name(&parent)))
                || (parent.is_none() || !children.is_empty())
                    && children.iter().all(|child| self.knows_of(other, name(child)))
        };
        let missing = unknown(parent.as_slice()).or(unknown(children));
        missing.filter(|_| !neighbourhood().any(is_oriented)).map(|name| {
            let reason = "is in a neighbourhood where none knows the H-Set above or all below";
            ("knowledge constraint 5", reason.into(), Fact::R(name))
        })
    }

    fn broken_axiom(&self, structure: &Structure, site: usize) -> Option<Breach> {
        let lacks = |fact: &Fact| self.lacked[site].contains_key(fact);
        for relation in &structure.topology.relations {
            let (name, schema) = (&relation.name, Fact::Schema(relation.name.clone()));
            let definitions = relation.fragments.iter().map(|&id| Fact::Definition(id));
            let knows_some = definitions.clone().any(|fact| !lacks(&fact));
            let is_taught = definitions.clone().any(|fact| self.known[site].contains(&fact));
            if is_taught && lacks(&schema) {
                let reason = format!("knows how `{name}` is fragmented, but not its schema");
                return Some(("axiom A3", reason, schema));
            }
            if let Some(cause) = definitions.clone().find(lacks).filter(|_| knows_some) {
                let reason = format!("knows the definitions of only some fragments of `{name}`");
                return Some(("axiom A10", reason, cause));
            }
        }
        let undefined = self.undefined(structure, site);
        if let Some(&id) =
            undefined.iter().find(|&&id| self.known[site].contains(&Fact::Allocation(id)))
        {
            let reason = format!("knows where {id:?} is, but not its fragmentation schema");
            return Some(("axiom A9", reason, Fact::Definition(id)));
        }
        let holds = |id: &FragmentId| {
            let allocation = structure.topology.fragments.get(id.0 as usize);
            allocation
                .is_some_and(|it| it.at.iter().chain(&it.shadows).any(|&at| at as usize == site))
        };
        self.lacked[site].keys().find_map(|fact| match fact {
            Fact::Allocation(id) if holds(id) => {
                let reason = format!("possesses {id:?}, but not its part of the allocation schema");
                Some(("axiom A12", reason, fact.clone()))
            }
            _ => None,
        })
    }

    /// The fragments whose relations are not in a site's local global schema.
    pub(super) fn hidden(&self, structure: &Structure, site: usize) -> BTreeSet<FragmentId> {
        let relations = structure.topology.relations.iter();
        let hidden =
            relations.filter(|it| self.lacked[site].contains_key(&Fact::Schema(it.name.clone())));
        hidden.flat_map(|relation| &relation.fragments).copied().collect()
    }

    /// Those, and the others whose definitions it lacks.
    pub(super) fn undefined(&self, structure: &Structure, site: usize) -> BTreeSet<FragmentId> {
        let definition =
            |fact: &Fact| if let Fact::Definition(id) = fact { Some(*id) } else { None };
        self.lacked[site]
            .keys()
            .filter_map(definition)
            .chain(self.hidden(structure, site))
            .collect()
    }
}

type Breach = (&'static str, String, Fact);

/// The least that meets the constraints.
fn least_facts(structure: &Structure, site: usize) -> BTreeSet<Fact> {
    let (home, is_gateway) = (structure.homes[site], structure.is_gateway(site));
    let (parent, mut facts) = (structure.parents[home], BTreeSet::from([Fact::Gateway]));
    let mut remote = Vec::new();
    if is_gateway || structure.firsts[site] == site {
        facts.insert(Fact::P(structure.domains[home].name.clone()));
        remote.extend(parent);
        remote.extend(structure.children[home].iter().filter(|_| is_gateway || parent.is_none()));
    }
    if is_gateway {
        facts.insert(Fact::Kernel);
        remote.extend(&structure.children[0]);
    }
    remote.retain(|&h_set| h_set != home);
    facts.extend(remote.into_iter().map(|h_set| Fact::R(structure.domains[h_set].name.clone())));
    facts
}

fn check_names(structure: &Structure, path: &str, fact: &Fact) -> Result<(), Problem> {
    match fact {
        Fact::P(name) | Fact::L(name) | Fact::R(name) => structure.h_set(path, name).map(drop),
        Fact::Definition(id) | Fact::Allocation(id) => structure.check_fragment(path, *id),
        Fact::Schema(name) if structure.topology.relations.iter().all(|it| it.name != *name) => {
            let message = format!("axiom A2 is broken: `{name}` is not in the global schema");
            Err(Problem::new(path, message, "add it to `relations`").at_text(name.as_str()))
        }
        _ => Ok(()),
    }
}
