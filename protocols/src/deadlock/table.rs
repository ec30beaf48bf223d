//! The lock site: who holds each key, who waits for it, and the rules that forbid some waits.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use backstay_actors::{Context, Key};
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Claim, Ending};
use super::message::Note;
use super::probe::Probe;
use super::transaction::{Mode, Versions};
use super::{Deadlock, Strategy};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Table {
    /// Only the keys that are held.
    pub(super) locks: BTreeMap<Key, Lock>,
    pub(super) versions: Versions,
    /// The length of all queues together.
    pub(super) waiting: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Lock {
    pub(super) holders: Vec<Claim>,
    /// Served strictly in order, so that readers cannot starve a writer. Upgrades come first.
    pub(super) queue: VecDeque<Claim>,
}

impl Lock {
    fn is_held_by(&self, attempt: Attempt) -> bool {
        self.holders.iter().any(|holder| holder.attempt == attempt)
    }

    fn place_by_age(&self, attempt: Attempt) -> usize {
        let yields = |other: &Claim| other.attempt > attempt && !self.is_held_by(other.attempt);
        self.queue.iter().position(yields).unwrap_or(self.queue.len())
    }

    fn grant_next(&mut self) -> Option<Attempt> {
        let is_free = |next: &mut Claim| !self.holders.iter().any(|held| held.conflicts_with(next));
        let claim = self.queue.pop_front_if(is_free)?;
        self.holders.retain(|holder| holder.attempt != claim.attempt);
        self.holders.push(claim);
        Some(claim.attempt)
    }
}

impl Deadlock {
    pub(super) fn on_acquire(&mut self, claim: Claim, key: Key, cx: &mut Context<Self>) {
        let attempt = claim.attempt;
        self.state.youngest = self.state.youngest.max(attempt.age);
        let lock = self.state.table.locks.entry(key.clone()).or_default();
        let is_upgrade = lock.is_held_by(attempt);
        let place = match self.config.strategy {
            _ if is_upgrade => 0,
            // Otherwise, under heavy load, an elder waits out a deadlock for each place in a queue.
            Strategy::Probes | Strategy::WoundWait => lock.place_by_age(attempt),
            _ => lock.queue.len(),
        };
        let ahead = lock.holders.iter().chain(lock.queue.range(..place));
        let mut blockers =
            ahead.filter(|other| other.conflicts_with(&claim)).map(|other| other.attempt);
        let mut wounded = Vec::new();
        match self.config.strategy {
            Strategy::WaitDie if blockers.any(|blocker| blocker < attempt) => {
                return self.tell_coordinator(attempt, Note::Die(attempt), cx);
            }
            // An upgrade passes those in the queue, and would make an elder among them wait.
            Strategy::WoundWait if lock.queue.range(place..).any(|o| o.attempt < attempt) => {
                wounded.push(attempt);
            }
            Strategy::WoundWait => wounded.extend(blockers.filter(|&blocker| blocker > attempt)),
            _ => {}
        }
        lock.queue.insert(place, claim);
        self.state.table.waiting += 1;
        for victim in wounded {
            self.tell_coordinator(victim, Note::Wound(victim), cx);
        }
        if self.serve(&key, cx) == 0 {
            cx.sometimes(if is_upgrade { "an upgrade waits" } else { "a request waits" });
            if self.config.strategy == Strategy::Probes {
                self.on_probe(Probe::first(attempt, key.clone()), &key, cx);
            }
        }
    }

    pub(super) fn on_release(
        &mut self,
        attempt: Attempt,
        keys: Vec<Key>,
        ending: Ending,
        cx: &mut Context<Self>,
    ) {
        for key in keys {
            let table = &mut self.state.table;
            let Some(lock) = table.locks.get_mut(&key) else { continue };
            if ending == Ending::Commit
                && lock.holders.contains(&Claim { attempt, mode: Mode::Exclusive })
            {
                table.versions.update(&key);
            }
            lock.holders.retain(|holder| holder.attempt != attempt);
            if ending == Ending::Abort
                && let Some(place) = lock.queue.iter().position(|c| c.attempt == attempt)
            {
                lock.queue.remove(place);
                table.waiting -= 1;
            }
            self.serve(&key, cx);
        }
    }

    /// Grants a key to as many from the head of its queue as can have it, and counts them.
    fn serve(&mut self, key: &Key, cx: &mut Context<Self>) -> usize {
        self.changes.keys.push(key.clone());
        let mut granted = 0;
        while let Some(lock) = self.state.table.locks.get_mut(key) {
            let Some(attempt) = lock.grant_next() else {
                if lock.holders.is_empty() {
                    self.state.table.locks.remove(key);
                }
                break;
            };
            granted += 1;
            let version = self.state.table.versions.of(key);
            let (key, youngest) = (key.clone(), self.state.youngest);
            self.tell_coordinator(attempt, Note::Grant { attempt, key, version, youngest }, cx);
        }
        self.state.table.waiting -= granted;
        granted
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holders: Vec<_> = self.holders.iter().map(|holder| holder.attempt).collect();
        let mode = self.holders.first().map_or(Mode::Shared, |holder| holder.mode);
        write!(f, "{mode:?} {holders:?}, {} waiting", self.queue.len())
    }
}
