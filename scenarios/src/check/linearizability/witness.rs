//! Proves a violation from the few calls before the one that the search cannot get past.
//!
//! Every trial here is a weaker history than the real one: it starts at an *anchor*, a call that
//! fixes the state, and some of its calls need not take effect. No call that could have helped is
//! removed. So if a trial has no order, the real history has none.

use super::history::{Entry, NEVER, sort_by_return};
use super::search::{Search, Stop};
use super::violation::Cause;
use super::{Budget, Model, Violation};

/// How many trials' worth of steps may go into making a witness smaller.
const SHRINK_TRIALS: u64 = 16;

pub(super) struct Refuter<'a, M: Model> {
    model: &'a M,
    entries: &'a [Entry<'a, M::Op>],
    culprit: &'a Entry<'a, M::Op>,
    steps_per_trial: u64,
    left: Budget,
}

impl<'a, M: Model> Refuter<'a, M> {
    pub(super) fn new(
        model: &'a M,
        entries: &'a [Entry<'a, M::Op>],
        culprit: usize,
        steps_per_trial: u64,
        left: Budget,
    ) -> Self {
        Self { model, entries, culprit: &entries[culprit], steps_per_trial, left }
    }

    pub(super) fn steps_left(&self) -> u64 {
        self.left.steps
    }

    /// A witness for a history that is known to have no order as far as the culprit's return.
    pub(super) fn explain(&mut self) -> Violation {
        self.refute().unwrap_or_else(|| self.shrink(None, self.window(None)))
    }

    /// Looks for a proof from ever earlier anchors.
    pub(super) fn refute(&mut self) -> Option<Violation> {
        if let Some(violation) = self.refute_loosely(None) {
            return Some(violation);
        }
        let mut anchors: Vec<_> = self.anchors_before(self.culprit.invoked).collect();
        anchors.sort_by_key(|anchor| anchor.invoked);
        let mut back = 1;
        while back <= anchors.len() {
            let anchor = Some(anchors[anchors.len() - back]);
            let window = self.window(anchor);
            match self.trial(anchor, &window) {
                Stop::Impossible => return Some(self.shrink(anchor, window)),
                Stop::Found => back += back.div_ceil(2),
                Stop::Paused | Stop::OutOfMemory => break,
            }
        }
        None
    }

    /// The plainest proof, and one that overlap hardly slows: no chain of calls at all leads from
    /// the last anchor to the culprit, or to both it and a rival that returned before it.
    pub(super) fn refute_loosely(&mut self, rival: Option<usize>) -> Option<Violation> {
        let rival = rival.map_or(self.culprit, |rival| &self.entries[rival]);
        let anchors = self.anchors_before(self.culprit.invoked.min(rival.invoked));
        let anchor = anchors.max_by_key(|anchor| anchor.invoked);
        let mut window = self.window(anchor);
        for entry in &mut window {
            if entry.index != self.culprit.index && entry.index != rival.index {
                (entry.required, entry.returned) = (false, NEVER);
            }
        }
        sort_by_return(&mut window);
        let others = window.iter().filter(|entry| entry.index != self.culprit.index);
        let others: Vec<_> = others.map(|entry| entry.op).collect();
        let is_impossible =
            self.model.rules_out(&self.state_after(anchor), &others, self.culprit.op)
                || self.trial(anchor, &window) == Stop::Impossible;
        is_impossible.then(|| self.violation(anchor, &window))
    }

    fn state_after(&self, anchor: Option<&Entry<'a, M::Op>>) -> M::State {
        anchor
            .and_then(|anchor| self.model.leaves(anchor.op))
            .unwrap_or_else(|| self.model.initial())
    }

    fn anchors_before(&self, tick: u64) -> impl Iterator<Item = &'a Entry<'a, M::Op>> {
        let earlier = self.entries.iter().take_while(move |entry| entry.returned < tick);
        earlier.filter(|entry| self.model.leaves(entry.op).is_some())
    }

    /// The calls that can stand between the anchor and the culprit's return. Only those that must
    /// stand there are required.
    fn window(&self, anchor: Option<&Entry<'a, M::Op>>) -> Vec<Entry<'a, M::Op>> {
        let horizon = self.culprit.returned;
        let from = anchor.map_or(0, |anchor| anchor.invoked);
        let first = self.entries.partition_point(|entry| entry.returned < from);
        let mut window: Vec<_> = self.entries[first..]
            .iter()
            .filter(|entry| entry.invoked <= horizon)
            .filter(|entry| anchor.is_none_or(|anchor| anchor.index != entry.index))
            .copied()
            .collect();
        for entry in &mut window {
            if entry.returned > horizon {
                entry.returned = NEVER;
            }
            entry.required = entry.returned != NEVER
                && anchor.is_none_or(|anchor| anchor.returned < entry.invoked);
        }
        sort_by_return(&mut window);
        window
    }

    fn trial(&mut self, anchor: Option<&Entry<'a, M::Op>>, window: &[Entry<'a, M::Op>]) -> Stop {
        let start = self.state_after(anchor);
        let steps = self.steps_per_trial.min(self.left.steps);
        let mut share = Budget { steps: steps.saturating_sub(window.len() as u64), ..self.left };
        let stop = Search::new(self.model, window, start).run(u64::MAX, &mut share);
        self.left.steps -= steps - share.steps;
        stop
    }

    /// Stops requiring ever smaller runs of calls, wherever the window still has no order.
    fn shrink(
        &mut self,
        anchor: Option<&'a Entry<'a, M::Op>>,
        mut window: Vec<Entry<'a, M::Op>>,
    ) -> Violation {
        let allowance = self.steps_per_trial.saturating_mul(SHRINK_TRIALS);
        let floor = self.left.steps.saturating_sub(allowance);
        let mut run = window.len();
        while run > 0 {
            let required: Vec<usize> = (0..window.len())
                .filter(|&at| window[at].required && window[at].index != self.culprit.index)
                .collect();
            run = run.min(required.len().max(1));
            for places in required.chunks(run) {
                if self.left.steps <= floor {
                    return self.violation(anchor, &window);
                }
                places.iter().for_each(|&at| window[at].required = false);
                if self.trial(anchor, &window) != Stop::Impossible {
                    places.iter().for_each(|&at| window[at].required = true);
                }
            }
            run /= 2;
        }
        self.violation(anchor, &window)
    }

    fn violation(
        &self,
        anchor: Option<&'a Entry<'a, M::Op>>,
        window: &[Entry<'a, M::Op>],
    ) -> Violation {
        let source = self.source_of(self.culprit).filter(|it| it.returned < self.culprit.invoked);
        let seen_by_anchor = anchor
            .filter(|anchor| self.model.is_read(anchor.op))
            .and_then(|anchor| self.source_of(anchor));
        let required = window.iter().filter(|entry| entry.required);
        let cause = Cause::Unreachable {
            anchor: anchor.map(|anchor| anchor.index),
            source: source.map(|source| source.index),
        };
        let calls = required.chain(anchor).chain(source).chain(seen_by_anchor);
        Violation::new(self.culprit, calls, cause)
    }

    /// The last update, begun in time, to leave a state that suits `call`.
    fn source_of(&self, call: &Entry<'a, M::Op>) -> Option<&'a Entry<'a, M::Op>> {
        let suits = |state| self.model.step(&state, call.op).is_some();
        self.entries
            .iter()
            .filter(|entry| entry.invoked <= call.returned && entry.index != call.index)
            .filter(|entry| !self.model.is_read(entry.op))
            .filter(|entry| self.model.leaves(entry.op).is_some_and(suits))
            .max_by_key(|entry| entry.invoked)
    }
}
