//! Topologies that are generated from a few proportions.

use backstay_actors::{Key, Problem, Setting};
use serde::{Deserialize, Serialize};

use super::topology::{Allocation, Fact, HSet, Knowledge, Topology};
use crate::refusals::at_least;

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
        at_least("h_set", self.h_set.unwrap_or(1), 1)?;
        at_least("n_set", self.n_set, 2)?;
        at_least("neighbourhood", self.neighbourhood, 2)?;
        at_least("fan_out", self.fan_out, 1)?;
        at_least("copies", self.copies, 1)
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
