//! What a site keeps on disk.

use std::collections::BTreeMap;

use backstay_actors::Context;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::message::Notice;
use super::view::View;
use super::{DirectorySite, FragmentId, Holding};
use crate::compaction::Compaction;

/// A record on a site's disk. Each replaces the last of its sort for the same fragment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// The site has this copy or none, by the order with this serial.
    Held(FragmentId, u64, Option<Holding>),
    /// The register has this entry.
    Registered(FragmentId, Box<Entry>),
    /// A description has changed.
    Noticed(Box<Notice>),
}

/// All that the disk restores. An empty disk stands for the topology's first allocation.
pub(super) struct Store {
    pub(super) holdings: BTreeMap<FragmentId, (u64, Option<Holding>)>,
    pub(super) register: BTreeMap<FragmentId, Entry>,
    pub(super) notices: BTreeMap<FragmentId, Notice>,
    compaction: Compaction,
}

impl Store {
    pub(super) fn new(view: &View, disk: &[Record]) -> Self {
        let first = |is_shadow| (0, Some(Holding { is_shadow, ..Holding::default() }));
        let shadows = view.shadows.iter().filter(|(_, (_, exists))| *exists);
        let replicas = view.replicas.iter().map(|&id| (id, first(false)));
        let mut store = Self {
            holdings: replicas.chain(shadows.map(|(&id, _)| (id, first(true)))).collect(),
            register: BTreeMap::new(),
            notices: BTreeMap::new(),
            compaction: Compaction::new(disk.len()),
        };
        disk.iter().for_each(|record| store.replay(record.clone()));
        store
    }

    fn replay(&mut self, record: Record) {
        match record {
            Record::Held(id, serial, holding) => _ = self.holdings.insert(id, (serial, holding)),
            Record::Registered(id, entry) => _ = self.register.insert(id, *entry),
            Record::Noticed(notice) => _ = self.notices.insert(notice.fragment, *notice),
        }
    }
}

impl DirectorySite {
    pub(super) fn write(&mut self, record: Record, cx: &mut Context<Self>) {
        cx.write(record.clone());
        let store = &mut self.store;
        store.replay(record);
        let live = store.holdings.len() + store.register.len() + store.notices.len();
        store.compaction.count_record();
        if store.compaction.begin_if_due(live) {
            let held = store.holdings.iter().map(|(&id, it)| Record::Held(id, it.0, it.1));
            let entries =
                store.register.iter().map(|(&id, it)| Record::Registered(id, it.clone().into()));
            let notices = store.notices.values().map(|it| Record::Noticed(it.clone().into()));
            cx.compact(held.chain(entries).chain(notices).collect());
        }
    }

    pub(super) fn hold(
        &mut self,
        fragment: FragmentId,
        serial: u64,
        holding: Option<Holding>,
        cx: &mut Context<Self>,
    ) {
        if self.store.holdings.get(&fragment).is_none_or(|held| held.0 < serial) {
            self.tap.changed.push(fragment);
            self.write(Record::Held(fragment, serial, holding), cx);
        }
    }
}
