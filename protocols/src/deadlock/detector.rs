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
//! that an older transaction closes. In a crowd it would cost far more than the transactions, so
//! there a coordinator spaces its repeats out. Instead, a new wait's probe nudges the younger
//! transaction that stops it, which probes in its turn. So the search is handed on round a new
//! cycle until it reaches the youngest member.

use backstay_actors::{Context, Duration, Key};

use super::attempt::Attempt;
use super::coordinator::{Phase, Running, Wait};
use super::message::{Message, Timer};
use super::probe::{Cause, Origin, Probe, Round};
use super::storage::Input;
use super::{Deadlock, coordinator_of, lock_site_of};

/// A site is crowded with this many transactions, or this many waits.
const CROWD: usize = 8;
/// Bounds the pause between repeats.
const MOST_CROWDING: usize = 128;

impl Deadlock {
    /// The time until a waiting transaction probes again, unless it is nudged.
    pub(super) fn probe_pause(&self, wait: &Wait) -> Duration {
        let crowding = (self.state.running.len() / CROWD).clamp(1, MOST_CROWDING) as u32;
        self.config.probe_every() * crowding * 2_u32.saturating_pow(wait.repeats).min(crowding)
    }

    pub(super) fn begin_round(&mut self, attempt: Attempt, cx: &mut Context<Self>) {
        self.rounds += 1;
        let round = Round(self.state.starts, self.rounds);
        if let Some(Running { phase: Phase::Waiting(wait), .. }) = self.live(attempt) {
            let (key, cause) = (wait.key.clone(), std::mem::take(&mut wait.next_probe));
            wait.repeats = if cause == Cause::Repeat { wait.repeats.saturating_add(1) } else { 0 };
            let probe = Probe { round, cause, ..Probe::first(attempt, key.clone()) };
            cx.send(lock_site_of(&key, cx.site_count()), Message::Probe(probe, key));
        }
    }

    /// The probe waits for the usual time, so that many nudges cause one.
    pub(super) fn on_nudge(&mut self, attempt: Attempt, cx: &mut Context<Self>) {
        if let Some(Running { phase: Phase::Waiting(wait), .. }) = self.live(attempt)
            && std::mem::replace(&mut wait.next_probe, Cause::NewWait) == Cause::Repeat
        {
            cx.set_timer(Timer::Due(attempt.id), self.config.probe_every());
        }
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
            } else if blocker > probe.origin.attempt {
                if probe.cause == Cause::NewWait && self.state.table.waiting > CROWD {
                    cx.send(coordinator_of(blocker.id, cx.site_count()), Message::Nudge(blocker));
                }
            } else if !probe.path.contains(&blocker) {
                let mut probe = probe.clone();
                probe.path.push(blocker);
                cx.send(coordinator_of(blocker.id, cx.site_count()), Message::Chase(probe));
            }
        }
    }

    pub(super) fn on_chase(&mut self, probe: Probe, cx: &mut Context<Self>) {
        if let Some(running) = self.live(probe.last())
            && let Phase::Waiting(Wait { key, passed, .. }) = &mut running.phase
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
        let Phase::Waiting(wait) = &running.phase else { return };
        if probe.path.pop().is_some() {
            self.ask_to_confirm(probe, cx);
        } else if wait.key == probe.origin.key {
            let Origin { attempt, key } = probe.origin;
            self.log(Input::Abort(attempt, "is the youngest in a cycle, and aborts".into()), cx);
            self.changes.victim = Some((attempt, key));
        }
    }
}
