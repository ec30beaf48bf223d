//! The versioned items that one site holds, as an owner or as a copy.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::fmt;

use backstay_actors::{Key, RequestId, SiteId, Time};
use serde::{Deserialize, Serialize};

use super::{Id, Span};

/// Where an item is kept. Many keys share an identifier, so the name is part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(pub(super) Id, pub(super) Key);

/// Orders the writes of one key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub(super) stamp: Time,
    pub(super) writer: RequestId,
}

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Content {
    /// The document.
    Value(i64),
    /// It was deleted.
    Tombstone,
    /// It is at the key's second place.
    Pointer,
    /// This site has it. Only its renewals repair a link, so that a lapsed one stays so.
    Link(SiteId),
}

/// One version of a slot. Of two, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) version: Version,
    pub(super) content: Content,
}

/// An item in its slot.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry(pub(super) Slot, pub(super) Item);

#[derive(Default)]
pub(super) struct Store {
    items: BTreeMap<Slot, Item>,
    documents: usize,
    /// The surplus copies on offer that nobody has asked this site to keep since. Only those may
    /// go, or two sites could each drop a copy on the strength of the other's.
    pub(super) offered: BTreeSet<Slot>,
}

impl Version {
    /// By the clock, unless that would not follow `after`.
    pub(super) fn following(after: Time, now: Time, writer: RequestId) -> Self {
        Self { stamp: now.max(Time::from_nanos(after.as_nanos() + 1)), writer }
    }
}

impl Item {
    pub(super) fn is_document(&self) -> bool {
        matches!(self.content, Content::Value(_) | Content::Link(..))
    }

    pub(super) fn is_link(&self) -> bool {
        matches!(self.content, Content::Link(_))
    }
}

impl Store {
    pub(super) fn get(&self, slot: &Slot) -> Option<Item> {
        self.items.get(slot).copied()
    }

    pub(super) fn all(&self) -> impl ExactSizeIterator<Item = (&Slot, &Item)> {
        self.items.iter()
    }

    pub(super) fn documents(&self) -> usize {
        self.documents
    }

    /// Clockwise from the start of the span.
    pub(super) fn within(&self, span: Span) -> impl Iterator<Item = (&Slot, &Item)> {
        let start = Slot(Id(span.after.id.0.wrapping_add(1)), Key::from(""));
        let round = self.items.range(start.clone()..).chain(self.items.range(..start));
        round.take_while(move |(slot, _)| span.contains(slot.0.point()))
    }

    pub(super) fn entries(&self, span: Span) -> Vec<Entry> {
        self.within(span).map(|(slot, item)| Entry(slot.clone(), *item)).collect()
    }

    /// The entries that owners and holders compare.
    pub(super) fn compared(&self, span: Span) -> Vec<Entry> {
        self.entries(span).into_iter().filter(|entry| !entry.1.is_link()).collect()
    }

    pub(super) fn digest(&self, span: Span) -> u64 {
        let hash = |(slot, item): (&Slot, &Item)| {
            let Version { stamp, writer } = item.version;
            let bytes = [stamp.as_nanos(), writer.session.client.into()].map(i64::to_le_bytes);
            xxhash_rust::xxh3::xxh3_64_with_seed(bytes.as_flattened(), slot.0.0.into())
        };
        self.within(span).filter(|(_, item)| !item.is_link()).map(hash).fold(0, u64::wrapping_add)
    }

    /// Returns whether the entry was news.
    pub(super) fn merge(&mut self, Entry(slot, item): &Entry) -> bool {
        self.offered.remove(slot);
        match self.items.entry(slot.clone()) {
            btree_map::Entry::Occupied(known) if known.get() >= item => return false,
            btree_map::Entry::Occupied(mut known) => {
                self.documents -= usize::from(known.insert(*item).is_document());
            }
            btree_map::Entry::Vacant(free) => _ = free.insert(*item),
        }
        self.documents += usize::from(item.is_document());
        true
    }

    pub(super) fn remove(&mut self, slot: &Slot) {
        self.documents -= usize::from(self.items.remove(slot).is_some_and(|it| it.is_document()));
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.writer.fmt(f)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.0.1, self.1.content)
    }
}
