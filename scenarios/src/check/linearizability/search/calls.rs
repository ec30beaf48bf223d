//! What a search works out about its calls before it starts.

use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;

use petgraph::unionfind::UnionFind;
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
    /// Whether it needs a state that no call is known to leave.
    pub is_orphan: bool,
    /// Whether it is the source of any call.
    pub is_source: bool,
    /// The last invocation among the calls that are linked to it by sources.
    pub held_until: u64,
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
    /// The families whose effect depends on a state that is not known.
    pub free_families: Vec<u32>,
    pub has_orphans: bool,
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
                is_orphan: false,
                is_source: false,
                held_until: 0,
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
            free_families: Vec::new(),
            has_orphans: false,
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
                } else {
                    self.free_families.push(family);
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
            match call.needs.map(|state| only_producer.get(&state)) {
                Some(Some(&source)) => call.source = source,
                Some(None) if call.required => (call.is_orphan, self.has_orphans) = (true, true),
                _ => {}
            }
        }
    }

    /// Spreads the last invocation of a required call over each tree of sources.
    fn trace_lineages(&mut self) {
        let mut trees = UnionFind::<u32>::new(self.facts.len());
        for id in 0..self.facts.len() {
            if let Some(source) = self.facts[id].source {
                trees.union(source, id as u32);
                self.facts[source as usize].is_source |= self.facts[id].required;
            }
        }
        let trees = trees.into_labeling();
        let mut last_invocation = vec![0; trees.len()];
        for (call, &tree) in self.facts.iter().zip(&trees).filter(|(call, _)| call.required) {
            last_invocation[tree as usize] = call.invoked.max(last_invocation[tree as usize]);
        }
        for (call, tree) in self.facts.iter_mut().zip(trees) {
            call.held_until = last_invocation[tree as usize];
        }
    }
}
