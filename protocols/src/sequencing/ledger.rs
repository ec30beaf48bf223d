//! A copy of the store, and the updates that have yet to settle into it.
//!
//! An update *waits* until it is due, is then applied as *tentative*, and *settles* once nothing
//! can come before it. A late update makes way for itself by undoing the tentative ones after it
//! that it could affect. Undoing restores the old values and never inverts an operation, which
//! rounding and assignment would defeat. Redoing evaluates predicates afresh.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use backstay_actors::kv::{Answer, Op, Store};
use backstay_actors::{Context, Key, RequestId, Service, Site};
use serde::{Deserialize, Serialize};

use super::desk::Desk;
use super::{APPLIES, UNDONE, Update};
use crate::sessions::Sessions;

pub(super) const RETRY_ANSWERED: &str = "a retry is answered without a second update";
pub(super) const ORDERED_TWICE: &str = "a request that two sites ordered is applied once";

/// `P` is an update's place in the order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ledger<P: Ord> {
    pub(super) store: Store,
    /// A client that changes site can have its updates ordered against its own sequence.
    sessions: Sessions<Answer>,
    /// How many updates have settled.
    pub(super) settled: u64,
    waiting: BTreeMap<P, Update>,
    tentative: BTreeMap<P, Tentative>,
    /// The places of the tentative updates to each record. Predicate updates are under `None`.
    stamps: BTreeSet<(Option<Key>, P)>,
    /// The place of each request that waits or is tentative.
    open: BTreeMap<RequestId, P>,
    /// The latest place that was ever applied.
    latest: Option<P>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tentative {
    update: Update,
    answer: Answer,
    before: Vec<(Key, Option<i64>)>,
}

impl<P: Ord> Default for Ledger<P> {
    fn default() -> Self {
        Self {
            store: Store::default(),
            sessions: Sessions::default(),
            settled: 0,
            waiting: BTreeMap::new(),
            tentative: BTreeMap::new(),
            stamps: BTreeSet::new(),
            open: BTreeMap::new(),
            latest: None,
        }
    }
}

impl<P: Copy + Ord + Debug> Ledger<P> {
    pub(super) fn holds(&self, id: RequestId) -> bool {
        self.open.contains_key(&id) || self.sessions.is_done(id)
    }

    /// How many updates wait or are tentative.
    pub(super) fn unsettled(&self) -> usize {
        self.open.len()
    }

    /// Roughly how many items a copy of the ledger has.
    pub(super) fn size(&self) -> usize {
        self.store.size() + self.sessions.len() + self.unsettled()
    }

    pub(super) fn first_waiting(&self) -> Option<P> {
        self.waiting.keys().next().copied()
    }

    /// The lines that all three protocols show in a site's state.
    pub(super) fn describe(&self) -> Vec<(&'static str, String)> {
        let counts = [
            ("settled", self.settled as usize),
            ("tentative", self.tentative.len()),
            ("waiting", self.waiting.len()),
        ];
        counts.map(|(name, count)| (name, count.to_string())).to_vec()
    }

    /// Serves a client's request. Returns it as an update, if it still needs a place.
    pub(super) fn serve<S: Site<Service = Store>>(
        &self,
        id: RequestId,
        op: Op,
        desk: &mut Desk,
        cx: &mut Context<S>,
    ) -> Option<Update> {
        let update = desk.serve(id, op, &self.store, cx)?;
        let tentative = self.open.get(&id).and_then(|place| self.tentative.get(place));
        if let Some(answer) =
            tentative.map(|it| it.answer).or_else(|| self.sessions.response(id).copied())
        {
            cx.sometimes(RETRY_ANSWERED);
            desk.answer(id, answer, cx);
        }
        (!self.holds(id)).then_some(update)
    }

    /// Takes an update. A request that has two places keeps the earlier, on every site alike.
    pub(super) fn insert<S: Site>(&mut self, place: P, update: Update, cx: &mut Context<S>) {
        let known = self.open.get(&update.id).copied();
        if known.is_some_and(|known| known != place) {
            cx.sometimes(ORDERED_TWICE);
        }
        if known.is_some_and(|known| known <= place) || self.sessions.is_done(update.id) {
            return self.sessions.record_reads(update.id, update.reads_before);
        }
        if let Some(later) = known {
            if self.tentative.contains_key(&later) {
                self.undo_from(later, update.op.key(), cx);
            }
            self.waiting
                .remove(&later)
                .inspect(|copy| self.sessions.record_reads(copy.id, copy.reads_before));
        }
        self.open.insert(update.id, place);
        self.waiting.insert(place, update);
    }

    /// Settles updates in order while `is_final`, which is also told how many have settled.
    pub(super) fn settle<S: Site<Service = Store>>(
        &mut self,
        is_final: impl Fn(P, u64) -> bool,
        desk: &mut Desk,
        cx: &mut Context<S>,
    ) {
        while let Some(place) =
            self.first_waiting().into_iter().chain(self.tentative.keys().next().copied()).min()
            && is_final(place, self.settled)
        {
            let (update, answer) = match self.waiting.remove(&place) {
                Some(update) => {
                    self.undo_from(place, update.op.key(), cx);
                    let answer = self.apply(place, &update, desk, cx);
                    (update, answer)
                }
                None => {
                    let Tentative { update, answer, .. } = self.take_tentative(place);
                    (update, answer)
                }
            };
            self.open.remove(&update.id);
            self.sessions.record(update.id, update.reads_before, answer);
            self.settled += 1;
            cx.applied(self.settled, update.id);
        }
    }

    /// Applies waiting updates tentatively while `is_due`, and redoes any that were undone.
    pub(super) fn release<S: Site<Service = Store>>(
        &mut self,
        is_due: impl Fn(P) -> bool,
        desk: &mut Desk,
        cx: &mut Context<S>,
    ) {
        while let Some(first) = self.waiting.first_entry()
            && (Some(*first.key()) <= self.latest || is_due(*first.key()))
        {
            let (place, update) = first.remove_entry();
            self.undo_from(place, update.op.key(), cx);
            let with_value = |key: Key| {
                let value = self.store.get(&key);
                (key, value)
            };
            let before = match &update.op {
                Op::Where(sweep) => {
                    sweep.targets(&self.store).into_iter().map(with_value).collect()
                }
                op => op.key().cloned().into_iter().map(with_value).collect(),
            };
            let answer = self.apply(place, &update, desk, cx);
            self.stamps.insert((update.op.key().cloned(), place));
            self.tentative.insert(place, Tentative { update, answer, before });
        }
    }

    fn apply<S: Site<Service = Store>>(
        &mut self,
        place: P,
        update: &Update,
        desk: &mut Desk,
        cx: &mut Context<S>,
    ) -> Answer {
        let answer = self.store.apply(&update.op);
        self.latest = self.latest.max(Some(place));
        cx.note(format_args!("{APPLIES} {update:?} as {place:?}, giving {answer:?}"));
        desk.answer(update.id, answer, cx);
        answer
    }

    /// Undoes the tentative updates from `place` on that an update to `key` could affect.
    fn undo_from<S: Site>(&mut self, place: P, key: Option<&Key>, cx: &mut Context<S>) {
        let Some((&last, _)) = self.tentative.last_key_value().filter(|last| *last.0 >= place)
        else {
            return;
        };
        let stamps_of = |key: Option<&Key>| {
            self.stamps.range((key.cloned(), place)..=(key.cloned(), last)).map(|stamp| stamp.1)
        };
        let affected: Vec<P> = if key.is_none() || stamps_of(None).next().is_some() {
            self.tentative.range(place..).map(|(&later, _)| later).collect()
        } else {
            stamps_of(key).collect()
        };
        for later in affected.into_iter().rev() {
            let Tentative { update, before, .. } = self.take_tentative(later);
            for (key, value) in before {
                match value {
                    Some(value) => self.store.0.insert(key, value),
                    None => self.store.0.remove(&key),
                };
            }
            cx.sometimes(UNDONE);
            cx.note(format_args!("undoes {update:?}"));
            self.waiting.insert(later, update);
        }
    }

    fn take_tentative(&mut self, place: P) -> Tentative {
        let tentative = self.tentative.remove(&place).expect("only tentative places have stamps");
        self.stamps.remove(&(tentative.update.op.key().cloned(), place));
        tentative
    }
}
