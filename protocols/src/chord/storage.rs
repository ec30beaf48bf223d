//! What a site keeps on disk. Its view of the ring is not among it, and is learned again.

use backstay_actors::Key;
use serde::{Deserialize, Serialize};

use super::store::{Entry, Slot, Version};
use super::{Chord, Cx, Id};

/// A record on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// An item was stored.
    Keep(Entry),
    /// A surplus copy or a lapsed link was dropped.
    Discard(Slot),
    /// The site now runs these servers.
    Servers(Vec<Id>),
    /// Whether it heads a group, and the epoch that it last announced.
    Head(bool, u32),
    /// It provides this document, or no longer does.
    Provide(Key, Option<(Version, i64)>),
}

impl Chord {
    /// Returns the identifiers of the site's servers, if they have ever changed.
    pub(super) fn restore<'a>(&mut self, disk: &'a [Record]) -> Option<&'a [Id]> {
        let mut ids = None;
        for record in disk {
            match record {
                Record::Keep(entry) => _ = self.store.merge(entry),
                Record::Discard(slot) => self.store.remove(slot),
                Record::Servers(servers) => ids = Some(&servers[..]),
                &Record::Head(is_head, epoch) => {
                    (self.grouping.is_head, self.grouping.epoch) = (is_head, epoch);
                }
                Record::Provide(key, Some(it)) => _ = self.provided.insert(key.clone(), *it),
                Record::Provide(key, None) => _ = self.provided.remove(key),
            }
        }

        ids
    }

    /// Writes down a change that has already been made in memory.
    pub(super) fn record(&mut self, record: Record, cx: &mut Cx) {
        self.compaction.count_record();
        if !self.compaction.begin_if_due(self.store.all().len() + self.provided.len()) {
            return cx.write(record);
        }
        let items = self.store.all().map(|(slot, item)| Record::Keep(Entry(slot.clone(), *item)));
        let provided =
            self.provided.iter().map(|(key, it)| Record::Provide(key.clone(), Some(*it)));
        let head = Record::Head(self.grouping.is_head, self.grouping.epoch);
        let all: Vec<_> =
            items.chain(provided).chain([Record::Servers(self.server_ids()), head]).collect();

        cx.compact(all);
    }
}
