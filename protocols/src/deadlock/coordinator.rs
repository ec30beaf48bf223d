//! The coordinator: it takes a transaction through its steps, and restarts it after an abort.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::{Context, Duration, Key, RequestId, SiteId, random};
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Claim, Ending};
use super::message::{Note, Timer};
use super::probe::{Cause, Passed};
use super::storage::Input;
use super::transaction::{self, Committed, Mode, Step, Transaction};
use super::{ABORT, Deadlock, RESTARTS, Strategy, lock_site_of};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Running {
    pub(super) attempt: Attempt,
    steps: Transaction,
    /// How many steps have begun.
    begun: usize,
    pub(super) phase: Phase,
    /// Its locks, with the versions that they came with.
    pub(super) held: BTreeMap<Key, (Mode, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Phase {
    /// It has been aborted, and will start again.
    Resting,
    Working(Duration),
    Waiting(Wait),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Wait {
    pub(super) key: Key,
    mode: Mode,
    pub(super) passed: Passed,
    pub(super) next_probe: Cause,
    /// Since the wait began, or was last nudged.
    pub(super) repeats: u32,
}

impl Deadlock {
    pub(super) fn begin(&mut self, attempt: Attempt, steps: Transaction, cx: &mut Context<Self>) {
        let is_ordered = self.config.strategy == Strategy::Ordered;
        let steps = if is_ordered { transaction::ordered(&steps) } else { steps };
        let running =
            Running { attempt, steps, begun: 0, phase: Phase::Resting, held: BTreeMap::new() };
        let id = attempt.id;
        self.state.youngest = self.state.youngest.max(attempt.age);
        self.state.sessions.record(id, None);
        self.state.running.insert(id, running);
        self.proceed(id, cx);
    }

    /// Begins the next step that takes time, or commits if there is none.
    pub(super) fn proceed(&mut self, id: RequestId, cx: &mut Context<Self>) {
        let Some(running) = self.state.running.get_mut(&id) else { return };
        self.changes.transactions.push(id);
        running.phase = loop {
            let Some(step) = running.steps.get(running.begun) else { return self.commit(id, cx) };
            running.begun += 1;
            if let Step::Work(time) = step {
                break Phase::Working(*time);
            }
            if let Some((key, mode)) = step.lock()
                && running.held.get(key).is_none_or(|&(held, _)| held < mode)
            {
                let note = Note::Acquire(Claim { attempt: running.attempt, mode }, key.clone());
                self.state.streams.send(lock_site_of(key, cx.site_count()), note, cx);
                let (key, passed) = (key.clone(), Passed::default());
                break Phase::Waiting(Wait {
                    key,
                    mode,
                    passed,
                    next_probe: Cause::Repeat,
                    repeats: 0,
                });
            }
        };
        self.arm(id, cx);
    }

    /// Sets the timer that a transaction's phase calls for.
    pub(super) fn arm(&self, id: RequestId, cx: &mut Context<Self>) {
        let Some(running) = self.state.running.get(&id) else { return };
        let wait = match (&running.phase, self.config.strategy) {
            (Phase::Resting, _) => {
                let longest = self.config.backoff(running.attempt.restarts);
                random::between(cx.random(), longest / 2, longest)
            }
            (Phase::Working(time), _) => *time,
            (Phase::Waiting(wait), Strategy::Probes) => self.probe_pause(wait),
            (Phase::Waiting(_), Strategy::Timeout) => self.config.timeout(),
            (Phase::Waiting(_), _) => return cx.cancel_timer(Timer::Due(id)),
        };
        cx.set_timer(Timer::Due(id), wait);
    }

    pub(super) fn on_due(&mut self, id: RequestId, cx: &mut Context<Self>) {
        let Some(Running { attempt, phase, .. }) = self.state.running.get(&id) else { return };
        match phase {
            Phase::Resting | Phase::Working(_) => self.log(Input::Proceed(id), cx),
            Phase::Waiting(_) if self.config.strategy == Strategy::Timeout => {
                self.log(Input::Abort(*attempt, "times out".into()), cx);
            }
            Phase::Waiting(_) => {
                self.begin_round(*attempt, cx);
                self.arm(id, cx);
            }
        }
    }

    pub(super) fn on_grant(
        &mut self,
        attempt: Attempt,
        key: Key,
        version: u64,
        cx: &mut Context<Self>,
    ) {
        let Some(Running { phase: Phase::Waiting(Wait { mode, .. }), held, .. }) =
            self.live(attempt)
        else {
            return cx.sometimes("a grant comes too late");
        };
        let mode = *mode;
        held.insert(key.clone(), (mode, version));
        self.changes.grants.push((attempt.id, key, mode));
        self.proceed(attempt.id, cx);
    }

    /// The attempt's transaction, unless the attempt is over.
    pub(super) fn live(&mut self, attempt: Attempt) -> Option<&mut Running> {
        self.state.running.get_mut(&attempt.id).filter(|running| running.attempt == attempt)
    }

    fn commit(&mut self, id: RequestId, cx: &mut Context<Self>) {
        let Some(Running { attempt, held, .. }) = self.state.running.remove(&id) else { return };
        cx.cancel_timer(Timer::Due(id));
        self.release(attempt, held.keys().cloned(), Ending::Commit, cx);
        let answer = Committed(held.into_iter().map(|(key, (_, seen))| (key, seen)).collect());
        self.state.sessions.record(id, Some(answer.clone()));
        cx.reply(id, answer);
    }

    pub(super) fn abort(&mut self, attempt: Attempt, reason: &str, cx: &mut Context<Self>) {
        let Some(running) = self.live(attempt) else { return };
        let mut claims = std::mem::take(&mut running.held);
        if let Phase::Waiting(Wait { key, mode, .. }) =
            std::mem::replace(&mut running.phase, Phase::Resting)
        {
            claims.insert(key, (mode, 0));
        }
        running.begun = 0;
        running.attempt.restarts += 1;
        cx.note(format_args!("{attempt} {reason}"));
        cx.sometimes(ABORT);
        if attempt.restarts == 1 {
            cx.sometimes("a transaction is aborted twice");
        }
        cx.gauge(RESTARTS, u64::from(attempt.restarts) + 1);
        self.changes.transactions.push(attempt.id);
        self.release(attempt, claims.into_keys(), Ending::Abort, cx);
        self.arm(attempt.id, cx);
    }

    fn release(
        &mut self,
        attempt: Attempt,
        keys: impl Iterator<Item = Key>,
        ending: Ending,
        cx: &mut Context<Self>,
    ) {
        let mut by_site: BTreeMap<SiteId, Vec<Key>> = BTreeMap::new();
        for key in keys {
            by_site.entry(lock_site_of(&key, cx.site_count())).or_default().push(key);
        }
        for (site, keys) in by_site {
            self.state.streams.send(site, Note::Release { attempt, keys, ending }, cx);
        }
    }
}

impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.phase {
            Phase::Resting => write!(f, "{} is about to start", self.attempt),
            Phase::Working(_) => write!(f, "{} works", self.attempt),
            Phase::Waiting(Wait { key, mode, .. }) => {
                write!(f, "{} wants {mode:?}({key})", self.attempt)
            }
        }
    }
}
