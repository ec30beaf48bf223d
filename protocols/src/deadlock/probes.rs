//! The detector.
//!
//! ```text
//! lock site --Chase--> holder's coordinator --Probe--> the lock site where the holder waits ...
//! ```
//!
//! A probe passes only through transactions older than the one that sent it, so only a cycle's
//! youngest member gets its own back. The edges on its path were seen at different times, so a
//! second pass asks whether each member still waits. An edge lasts until one of its attempts ends.
//! If none has, all the edges existed together between the two passes.
//!
//! Waiting transactions probe again and again. That makes up for lost probes, and finds the cycles
//! that an older transaction closes.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::{Context, Key, Session};
use serde::{Deserialize, Serialize};

use super::coordinator::Phase;
use super::message::{Attempt, Message};
use super::storage::Input;
use super::{Deadlock, coordinator_of, lock_site_of};

/// A search for a cycle through one wait.
#[derive(Clone, Serialize, Deserialize)]
pub struct Probe {
    origin: Origin,
    round: Round,
    /// Each waits for the next, and the origin for the first.
    path: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Origin {
    attempt: Attempt,
    key: Key,
}

/// The coordinator's count of its starts, then of its rounds. The lock site's round is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Round(u32, u64);

/// The latest probe of each session that passed through a wait. One a round is enough.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Passed(BTreeMap<Session, (Origin, Round)>);

impl Probe {
    /// The probe that a lock site sends as soon as a request has to wait.
    pub(super) fn first(attempt: Attempt, key: Key) -> Self {
        Self { origin: Origin { attempt, key }, round: Round(0, 0), path: Vec::new() }
    }

    fn last(&self) -> Attempt {
        self.path.last().copied().unwrap_or(self.origin.attempt)
    }
}

impl Passed {
    fn admit(&mut self, Probe { origin, round, .. }: &Probe) -> bool {
        let session = origin.attempt.id.session;
        let is_new = self.0.get(&session).is_none_or(|seen| seen.0 != *origin || seen.1 < *round);
        if is_new {
            self.0.insert(session, (origin.clone(), *round));
        }
        is_new
    }
}

impl Deadlock {
    pub(super) fn begin_round(&mut self, attempt: Attempt, key: Key, cx: &mut Context<Self>) {
        self.rounds += 1;
        let round = Round(self.state.starts, self.rounds);
        let probe = Probe { round, ..Probe::first(attempt, key.clone()) };
        cx.send(lock_site_of(&key, cx.site_count()), Message::Probe(probe, key));
    }

    /// Follows the edges to the conflicting holders or, if there are none, to the writer at the
    /// head of the queue. Every way out of a queue is through a holder, so where there is a cycle
    /// these edges have one too.
    pub(super) fn on_probe(&self, probe: Probe, key: &Key, cx: &mut Context<Self>) {
        let Some(lock) = self.state.table.locks.get(key) else { return };
        let waiter = probe.last();
        let Some(claim) = lock.queue.iter().find(|claim| claim.attempt == waiter) else { return };
        let mut holders = lock.holders.iter().filter(|held| held.conflicts_with(claim)).peekable();
        let head = lock.queue.front().filter(|_| holders.peek().is_none());
        for blocker in holders.chain(head).map(|blocker| blocker.attempt) {
            if blocker == probe.origin.attempt {
                self.ask_to_confirm(probe.clone(), cx);
            } else if blocker < probe.origin.attempt && !probe.path.contains(&blocker) {
                let mut probe = probe.clone();
                probe.path.push(blocker);
                cx.send(coordinator_of(blocker.id, cx.site_count()), Message::Chase(probe));
            }
        }
    }

    pub(super) fn on_chase(&mut self, probe: Probe, cx: &mut Context<Self>) {
        if let Some(running) = self.live(probe.last())
            && let Phase::Waiting(key, _, passed) = &mut running.phase
            && passed.admit(&probe)
        {
            cx.send(lock_site_of(key, cx.site_count()), Message::Probe(probe, key.clone()));
        }
    }

    fn ask_to_confirm(&self, mut probe: Probe, cx: &mut Context<Self>) {
        if !self.config.confirm {
            probe.path.clear();
        }
        cx.send(coordinator_of(probe.last().id, cx.site_count()), Message::Confirm(probe));
    }

    pub(super) fn on_confirm(&mut self, mut probe: Probe, cx: &mut Context<Self>) {
        let Some(running) = self.live(probe.last()) else { return };
        let Phase::Waiting(awaited, ..) = &running.phase else { return };
        if probe.path.pop().is_some() {
            self.ask_to_confirm(probe, cx);
        } else if *awaited == probe.origin.key {
            let Origin { attempt, key } = probe.origin;
            self.log(Input::Abort(attempt, "is the youngest in a cycle, and aborts".into()), cx);
            self.changes.victim = Some((attempt, key));
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.origin.attempt)?;
        self.path.iter().try_for_each(|attempt| write!(f, " > {attempt}"))
    }
}
