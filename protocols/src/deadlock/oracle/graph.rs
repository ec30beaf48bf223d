//! The wait-for graph of all lock tables together, kept up to date one key at a time.

use backstay_actors::{Key, SiteId, Time};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::deadlock::Deadlock;
use crate::deadlock::attempt::{Attempt, Claim};
use crate::deadlock::transaction::Mode;

/// The table of a site that is down stays as it was, since its disk still has it.
#[derive(Default)]
pub(super) struct Graph {
    lines: FxHashMap<Key, Line>,
    waits: FxHashMap<Attempt, Wait>,
    /// How many keys each attempt holds.
    holdings: FxHashMap<Attempt, u32>,
}

/// The claims on one key.
struct Line {
    site: SiteId,
    /// The holders, then the queue.
    claims: Vec<Claim>,
    holders: usize,
    were_in_cycle: FxHashSet<Attempt>,
}

pub(super) struct Wait {
    pub(super) key: Key,
    pub(super) mode: Mode,
    pub(super) site: SiteId,
    pub(super) since: Time,
    place: usize,
}

impl Graph {
    /// Takes in what a site has just done. Returns waiters that reach every new cycle.
    pub(super) fn follow(&mut self, id: SiteId, site: &Deadlock, now: Time) -> Vec<Attempt> {
        if site.changes.is_restart {
            return self.read_all(id, site, now);
        }
        let mut new_waiters = Vec::new();
        site.changes.keys.iter().for_each(|key| self.read(key, id, site, now, &mut new_waiters));
        // Nobody waits for one that holds nothing and is last in its queue.
        new_waiters.retain(|waiter| {
            let is_last = |wait: &Wait| wait.place + 1 == self.lines[&wait.key].claims.len();
            self.holdings.contains_key(waiter) || !self.waits.get(waiter).is_none_or(is_last)
        });
        new_waiters
    }

    pub(super) fn read_all(&mut self, id: SiteId, site: &Deadlock, now: Time) -> Vec<Attempt> {
        let known = self.lines.iter().filter(|(_, line)| line.site == id).map(|(key, _)| key);
        let keys: Vec<Key> = known.chain(site.state.table.locks.keys()).cloned().collect();
        keys.iter().for_each(|key| self.read(key, id, site, now, &mut Vec::new()));
        self.waiters()
    }

    fn read(&mut self, key: &Key, id: SiteId, site: &Deadlock, now: Time, new: &mut Vec<Attempt>) {
        let (mut were_in_cycle, mut began) = (FxHashSet::default(), FxHashMap::default());
        if let Some(line) = self.lines.remove(key) {
            for (place, Claim { attempt, .. }) in line.claims.into_iter().enumerate() {
                if place < line.holders {
                    let count = self.holdings.remove(&attempt).filter(|&count| count > 1);
                    self.holdings.extend(count.map(|count| (attempt, count - 1)));
                } else if let Some(wait) = self.waits.get(&attempt).filter(|w| w.key == *key) {
                    began.insert(attempt, wait.since);
                    self.waits.remove(&attempt);
                }
            }
            were_in_cycle = line.were_in_cycle;
        }
        let Some(lock) = site.state.table.locks.get(key) else { return };
        let claims: Vec<Claim> = lock.holders.iter().chain(&lock.queue).copied().collect();
        let holders = lock.holders.len();
        for (place, &Claim { attempt, mode }) in claims.iter().enumerate() {
            if place < holders {
                *self.holdings.entry(attempt).or_default() += 1;
                continue;
            }
            let since = began.get(&attempt).copied().unwrap_or_else(|| {
                new.push(attempt);
                now
            });
            self.waits.insert(attempt, Wait { key: key.clone(), mode, site: id, since, place });
        }
        if !were_in_cycle.is_empty() {
            let present = claims.iter().map(|claim| claim.attempt);
            were_in_cycle = present.filter(|attempt| were_in_cycle.contains(attempt)).collect();
        }
        self.lines.insert(key.clone(), Line { site: id, claims, holders, were_in_cycle });
    }

    /// From the oldest to the youngest.
    pub(super) fn waiters(&self) -> Vec<Attempt> {
        let mut waiters: Vec<_> = self.waits.keys().copied().collect();
        waiters.sort_unstable();
        waiters
    }

    pub(super) fn wait(&self, waiter: Attempt) -> &Wait {
        &self.waits[&waiter]
    }

    /// Every conflicting holder, and every conflicting request ahead.
    pub(super) fn blockers(&self, waiter: Attempt) -> impl Iterator<Item = Attempt> {
        let wait = self.wait(waiter);
        let ahead = self.lines[&wait.key].claims[..wait.place].iter();
        let conflicting = ahead.filter(|other| [other.mode, wait.mode] != [Mode::Shared; 2]);
        conflicting.map(|other| other.attempt).filter(move |&other| other != waiter)
    }

    /// The sets of attempts that all wait for each other, among those that `roots` wait for.
    pub(super) fn cycles(&self, mut roots: Vec<Attempt>) -> Vec<Vec<Attempt>> {
        roots.retain(|root| self.waits.contains_key(root));
        if roots.is_empty() {
            return Vec::new();
        }
        let mut reached = DiGraph::<Attempt, ()>::new();
        let mut nodes = FxHashMap::default();
        let mut node = |reached: &mut DiGraph<_, _>, attempt| {
            *nodes.entry(attempt).or_insert_with(|| reached.add_node(attempt))
        };
        roots.into_iter().for_each(|root| _ = node(&mut reached, root));
        let mut next = 0;
        while let Some(&waiter) = reached.node_weight(NodeIndex::new(next)) {
            for blocker in self.blockers(waiter).filter(|other| self.waits.contains_key(other)) {
                let blocker = node(&mut reached, blocker);
                reached.add_edge(NodeIndex::new(next), blocker, ());
            }
            next += 1;
        }
        let cycles = kosaraju_scc(&reached).into_iter().filter(|members| members.len() > 1);
        cycles.map(|members| members.into_iter().map(|node| reached[node]).collect()).collect()
    }

    pub(super) fn remember_cycles(&mut self, roots: Vec<Attempt>) {
        for member in self.cycles(roots).into_iter().flatten() {
            if let Some(line) = self.lines.get_mut(&self.waits[&member].key) {
                line.were_in_cycle.insert(member);
            }
        }
    }

    pub(super) fn was_in_cycle(&self, attempt: Attempt, key: &Key) -> bool {
        self.lines.get(key).is_some_and(|line| line.were_in_cycle.contains(&attempt))
    }
}
