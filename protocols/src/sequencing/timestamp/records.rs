//! Last writer wins (Johnson and Thomas): each record keeps the stamp of its last assignment.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::kv::{Op, Store};
use backstay_actors::{Context, Key, Service, Site};
use serde::{Deserialize, Serialize};

use super::message::Stamp;
use crate::sequencing::{APPLIES, Update};
use crate::sessions::Sessions;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Records {
    pub(super) store: Store,
    /// The requests that have arrived, so that a retry gets no second stamp here.
    pub(super) seen: Sessions<()>,
    /// A stamp without a value in the store is a tombstone.
    stamps: BTreeMap<Key, Stamp>,
    tombstones: BTreeSet<(Stamp, Key)>,
}

impl Records {
    /// How many records and tombstones there are.
    pub(super) fn len(&self) -> usize {
        self.stamps.len()
    }

    pub(super) fn tombstones(&self) -> usize {
        self.tombstones.len()
    }

    pub(super) fn assign<S: Site>(&mut self, stamp: Stamp, update: &Update, cx: &mut Context<S>) {
        self.seen.record(update.id, update.reads_before, ());
        let key = update.op.key().expect("only puts and deletes are admitted");
        if let Some(later) = self.stamps.get(key).filter(|&&known| known > stamp) {
            return cx.note(format_args!("discards {update:?}, since {key} has stamp {later:?}"));
        }
        if let Some(earlier) = self.stamps.insert(key.clone(), stamp) {
            self.tombstones.remove(&(earlier, key.clone()));
        }
        if matches!(update.op, Op::Delete(_)) {
            self.tombstones.insert((stamp, key.clone()));
        }
        self.store.apply(&update.op);
        cx.note(format_args!("{APPLIES} {update:?} as {stamp:?}"));
    }

    /// Drops tombstones, oldest first, while `is_spent`.
    pub(super) fn collect<S: Site>(
        &mut self,
        is_spent: impl Fn(Stamp) -> bool,
        cx: &mut Context<S>,
    ) {
        while self.tombstones.first().is_some_and(|(stamp, _)| is_spent(*stamp))
            && let Some((_, key)) = self.tombstones.pop_first()
        {
            self.stamps.remove(&key);
            cx.note(format_args!("collects the tombstone of {key}"));
        }
    }
}
