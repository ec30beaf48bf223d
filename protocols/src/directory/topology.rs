//! A network's logical shape, as a scenario writes it or as it is generated.

use backstay_actors::{Key, Problem, Setting, require};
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

/// How sites find fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// By Blakey's six steps.
    Partial,
    /// They ask every site.
    Broadcast,
    /// They ask the first site.
    Central,
    /// Each has the whole directory.
    Replicated,
}

/// The proportions of a generated topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// The sites in an H-Set: by default the square root of all, and at least 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub h_set: Option<u32>,
    /// The sites in an N-Set. Each overlaps the next in one.
    pub n_set: u32,
    /// The most sites in a neighbourhood.
    pub neighbourhood: u32,
    /// How many H-Sets each encloses.
    pub fan_out: u32,
    /// The active replicas of each fragment.
    pub copies: u32,
    /// One fragment in this many has a shadow; none, at zero.
    pub shadow_every: u32,
    /// One fragment in this many has no owner; none, at zero.
    pub missing_every: u32,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            h_set: None,
            n_set: 3,
            neighbourhood: 8,
            fan_out: 4,
            copies: 2,
            shadow_every: 4,
            missing_every: 10,
        }
    }
}

impl Shape {
    pub(super) fn validate(&self) -> Result<(), Problem> {
        let least = [
            ("h_set", self.h_set.unwrap_or(1), 1),
            ("n_set", self.n_set, 2),
            ("neighbourhood", self.neighbourhood, 2),
            ("fan_out", self.fan_out, 1),
            ("copies", self.copies, 1),
        ];
        least.into_iter().try_for_each(|(field, value, least)| {
            require(value >= least, field, "this is too few", &format!("write at least {least}"))
        })
    }

    pub(super) fn generate(&self, scheme: Scheme, setting: &Setting) -> Topology {
        let sites: Vec<_> = (0..setting.sites).collect();
        let size = match scheme {
            Scheme::Partial => self.h_set.unwrap_or(setting.sites.isqrt().max(4)),
            _ => setting.sites,
        };
        let domains: Vec<_> = sites.chunks(size as usize).collect();
        let name = |number: usize| Key::from(&*format!("h{}", number % domains.len()));
        let mut topology = Topology::default();
        let global = HSet { name: "global".into(), within: None, n_sets: vec![], closed: false };
        topology.h_sets.push(global);
        for (number, &members) in domains.iter().enumerate() {
            let within = (number / self.fan_out as usize).checked_sub(1).map(name);
            let n_sets = self.n_sets(scheme, members);
            topology.h_sets.push(HSet { name: name(number), within, n_sets, closed: false });
            let mut teach = |sites: &[u32], fact| {
                let (sites, knows) = (sites.to_vec(), vec![fact]);
                topology.knowledge.push(Knowledge { sites, knows, lacks: vec![] });
            };
            match scheme {
                Scheme::Broadcast => {}
                Scheme::Replicated => teach(members, Fact::P(name(number))),
                Scheme::Central | Scheme::Partial => teach(members, Fact::L(name(number))),
            }
            if domains.len() > 1 {
                teach(&members[members.len() - 1..], Fact::P(name(number + 1)));
                teach(members, Fact::L(name(number + 1)));
            }
            if domains.len() > 2 {
                teach(members, Fact::R(name(number + 2)));
            }
        }
        let owned = setting.keys - setting.keys.checked_div(self.missing_every).unwrap_or(0);
        for fragment in 0..owned as usize {
            let (round, number) = (fragment / domains.len(), fragment % domains.len());
            // From the far end, so that the gateway is not the first to hold anything.
            let deal = |members: &[u32], copy: usize| {
                members[members.len() - 1 - (round + copy) % members.len()]
            };
            let copies = 0..(self.copies as usize).min(domains[number].len());
            let is_shadowed =
                domains.len() > 1 && (fragment as u32).checked_rem(self.shadow_every) == Some(0);
            topology.fragments.push(Allocation {
                owner: name(number),
                at: copies.map(|copy| deal(domains[number], copy)).collect(),
                shadows: Vec::from_iter(
                    is_shadowed.then(|| deal(domains[(number + 1) % domains.len()], 1)),
                ),
            });
        }
        topology
    }

    fn n_sets(&self, scheme: Scheme, members: &[u32]) -> Vec<Vec<u32>> {
        let gateway = if scheme == Scheme::Partial { members.len().min(2) } else { 1 };
        let mut n_sets = vec![members[..gateway].to_vec()];
        match scheme {
            Scheme::Broadcast => n_sets.push(members.to_vec()),
            Scheme::Central | Scheme::Replicated => {
                n_sets.extend(members[1..].iter().map(|&site| vec![members[0], site]));
            }
            Scheme::Partial => {
                let size = self.n_set as usize;
                for chain in members.chunks(self.neighbourhood as usize) {
                    let starts = (0..(chain.len() - 1).max(1)).step_by(size - 1);
                    n_sets.extend(starts.map(|at| chain[at..chain.len().min(at + size)].to_vec()));
                }
            }
        }
        n_sets
    }
}
