//! Reads that are answered before they reach the owner.
//!
//! Routes to one key converge, so a copy at the site that passed a read on catches many more. A copy
//! that is itself read often spreads in the same way, and all of them lapse together.

use std::collections::BTreeMap;

use backstay_actors::kv::Answer;
use backstay_actors::{Duration, Key, SiteId, Time};

use super::id::Place;
use super::message::{Errand, Message};
use super::store::{Content, Slot};
use super::{Chord, Cx, Durability, marks};

#[derive(Default)]
pub(super) struct Popularity {
    /// The reads of each key in this period.
    reads: BTreeMap<Key, u32>,
    /// Each extra copy, and when it lapses on the monotonic clock.
    copies: BTreeMap<Key, (Answer, Time)>,
}

impl Popularity {
    pub(super) fn begin_period(&mut self, now: Time) {
        self.reads.clear();
        self.copies.retain(|_, &mut (_, until)| until > now);
    }

    pub(super) fn keep(&mut self, (key, answer, lifetime): (Key, Answer, Duration), now: Time) {
        self.copies.insert(key, (answer, now + lifetime));
    }
}

impl Chord {
    /// Answers a read from an extra copy, or as a member of the group that shares its interval.
    pub(super) fn answer_from_copy(
        &mut self,
        errand: &Errand,
        from: Option<SiteId>,
        cx: &mut Cx,
    ) -> bool {
        let Errand::Read(request, key) = errand else { return false };
        let (now, copy) = (cx.monotonic(), self.popularity.copies.get(key));
        if let Some(&(answer, until)) = copy.filter(|copy| copy.1 > now) {
            cx.sometimes(marks::EXTRA_COPY);
            cx.reply(*request, answer);
            self.count_read(key, answer, Some(until - now), from, cx);
            return true;
        }
        if self.config.durability == Durability::Groups
            && let slot = Slot(self.config.id_of(key, Place::First), key.clone())
            && self.grouping.copied_span().is_some_and(|span| span.contains(slot.0.point()))
            && let Some(item) = self.store.get(&slot)
            && matches!(item.content, Content::Value(_))
        {
            self.answer(*request, slot.1, Some(item), from, cx);
            return true;
        }
        false
    }

    pub(super) fn count_read(
        &mut self,
        key: &Key,
        answer: Answer,
        remaining: Option<Duration>,
        from: Option<SiteId>,
        cx: &mut Cx,
    ) {
        self.traffic.answered += 1;
        let Some(popular) = self.config.popular else { return };
        let reads = self.popularity.reads.entry(key.clone()).or_default();
        *reads += 1;
        if let Some(site) = from.filter(|&site| *reads >= popular.reads && site != cx.id()) {
            let copy = (key.clone(), answer, remaining.unwrap_or(popular.lifetime));
            cx.send(site, Message::Popular(Box::new(copy)));
        }
    }
}
