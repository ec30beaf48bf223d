//! What a search works out about its calls before it starts.

use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::Model;
use super::super::history::{Entry, NEVER};

/// A hash of a state. It only ranks moves, so a collision costs nothing but time.
pub(super) type Fingerprint = NonZeroU64;

pub(super) fn fingerprint(state: &impl Hash) -> Fingerprint {
    NonZeroU64::new(FxBuildHasher.hash_one(state)).unwrap_or(NonZeroU64::MAX)
}

pub(super) struct Facts<'a, Op> {
    pub op: &'a Op,
    pub invoked: u64,
    pub returned: u64,
    pub required: bool,
    pub is_read: bool,
    pub overwrites: bool,
    /// The first call that acts alike.
    pub twin: u32,
    pub needs: Option<Fingerprint>,
    /// The state that it produces. Reads have none.
    pub leaves: Option<Fingerprint>,
    /// The only call that produces the state it needs.
    pub source: Option<u32>,
    /// The extent of this call and all that descend from it by `source`, if any do.
    pub lineage: Option<Lineage>,
}

#[derive(Clone, Copy)]
pub(super) struct Lineage {
    pub first_return: u64,
    pub last_invocation: u64,
}

/// Calls are numbered in order of return; unknown ones come last, in order of invocation.
pub(super) struct Calls<'a, Op> {
    facts: Vec<Facts<'a, Op>>,
    /// The calls that returned, but for reads that need not be placed.
    pub by_invocation: Vec<u32>,
    pub first_unknown: u32,
    /// The unknown updates, in families that act alike. Both are in order of invocation.
    pub families: Vec<Vec<u32>>,
    /// The families that do not overwrite.
    pub dependent_families: Vec<u32>,
    pub families_leaving: FxHashMap<Fingerprint, Vec<u32>>,
}

impl<'a, Op> Calls<'a, Op> {
    pub(super) fn new<M: Model<Op = Op>>(
        model: &M,
        entries: &[Entry<'a, Op>],
        start: &M::State,
    ) -> Self {
        let updates = entries.iter().filter(|entry| !model.is_read(entry.op)).count();
        let mut twins = FxHashMap::with_capacity_and_hasher(updates, FxBuildHasher);
        let describe = |(entry, id): (&Entry<'a, Op>, u32)| {
            let Entry { op, invoked, returned, required, .. } = *entry;
            let (is_read, needs) = (model.is_read(op), model.needs(op));
            let (mut twin, mut leaves) = (id, None);
            if !is_read {
                twin = model.signature(op).map_or(id, |alike| *twins.entry(alike).or_insert(id));
                leaves = model.leaves(op).or_else(|| model.step(needs.as_ref()?, op));
            }
            Facts {
                op,
                invoked,
                returned,
                required,
                is_read,
                overwrites: model.overwrites(op),
                twin,
                needs: needs.as_ref().map(fingerprint),
                leaves: leaves.as_ref().map(fingerprint),
                source: None,
                lineage: None,
            }
        };
        let facts: Vec<_> = entries.iter().zip(0..).map(describe).collect();

        let first_unknown = entries.partition_point(|entry| entry.returned != NEVER) as u32;
        let mut by_invocation: Vec<u32> = (0..first_unknown).collect();
        by_invocation.retain(|&id| facts[id as usize].required || !facts[id as usize].is_read);
        by_invocation.sort_by_key(|&id| entries[id as usize].invoked);

        let mut calls = Self {
            facts,
            by_invocation,
            first_unknown,
            families: Vec::new(),
            dependent_families: Vec::new(),
            families_leaving: FxHashMap::default(),
        };
        calls.group_unknown();
        calls.find_sources(fingerprint(start), updates);
        calls.trace_lineages();
        calls
    }

    pub(super) fn get(&self, id: u32) -> &Facts<'a, Op> {
        &self.facts[id as usize]
    }

    /// Whether an unknown update begins before this call returns.
    pub(super) fn any_unknown_by(&self, id: u32) -> bool {
        self.families
            .first()
            .is_some_and(|first| self.get(first[0]).invoked <= self.get(id).returned)
    }

    fn group_unknown(&mut self) {
        let mut family_of_twin = FxHashMap::default();
        for id in self.first_unknown..self.facts.len() as u32 {
            let call = &self.facts[id as usize];
            if call.is_read {
                continue;
            }
            let family = *family_of_twin.entry(call.twin).or_insert_with(|| {
                let family = self.families.len() as u32;
                self.families.push(Vec::new());
                if !call.overwrites {
                    self.dependent_families.push(family);
                }
                if let Some(state) = call.leaves {
                    self.families_leaving.entry(state).or_default().push(family);
                }
                family
            });
            self.families[family as usize].push(id);
        }
    }

    fn find_sources(&mut self, start: Fingerprint, updates: usize) {
        let mut only_producer = FxHashMap::with_capacity_and_hasher(updates + 1, FxBuildHasher);
        only_producer.insert(start, None);
        for (call, id) in self.facts.iter().zip(0..) {
            if let Some(state) = call.leaves {
                only_producer.entry(state).and_modify(|only| *only = None).or_insert(Some(id));
            }
        }
        for call in self.facts.iter_mut().filter(|call| call.required || !call.is_read) {
            call.source = call.needs.and_then(|state| *only_producer.get(&state)?);
        }
    }

    /// Passes each call's extent up to its source, children first.
    fn trace_lineages(&mut self) {
        let mut children = vec![0_u32; self.facts.len()];
        for source in self.facts.iter().filter_map(|call| call.source) {
            children[source as usize] += 1;
        }
        for first in 0..self.facts.len() {
            let mut id = first;
            while children[id] == 0 {
                children[id] = u32::MAX;
                let call = &self.facts[id];
                let Some(source) = call.source else { break };
                let extent = call.lineage.or(call.required.then(|| call.extent()));
                id = source as usize;
                children[id] -= 1;
                if let Some(extent) = extent {
                    let parent = &mut self.facts[id];
                    let so_far = parent.lineage.unwrap_or(parent.extent());
                    parent.lineage = Some(Lineage {
                        first_return: so_far.first_return.min(extent.first_return),
                        last_invocation: so_far.last_invocation.max(extent.last_invocation),
                    });
                }
            }
        }
    }
}

impl<Op> Facts<'_, Op> {
    fn extent(&self) -> Lineage {
        Lineage { first_return: self.returned, last_invocation: self.invoked }
    }
}
