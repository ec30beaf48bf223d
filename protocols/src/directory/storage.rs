//! What a site keeps on disk, and how it takes a registrar's orders and notices.

use std::collections::BTreeMap;

use backstay_actors::{Context, SiteId};
use serde::{Deserialize, Serialize};

use super::message::{Message, Notice, Subscriber};
use super::registrar::Entry;
use super::view::View;
use super::{DirectorySite, FragmentId, Holding};

const FEWEST_BEFORE_COMPACTING: usize = 64;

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
#[derive(Default)]
pub(super) struct Store {
    pub(super) holdings: BTreeMap<FragmentId, (u64, Option<Holding>)>,
    pub(super) register: BTreeMap<FragmentId, Entry>,
    pub(super) notices: BTreeMap<FragmentId, Notice>,
    records: usize,
}

impl Store {
    pub(super) fn new(view: &View, disk: &[Record]) -> Self {
        let first = |is_shadow| (0, Some(Holding { is_shadow, ..Holding::default() }));
        let shadows = view.shadows.iter().filter(|(_, (_, exists))| *exists);
        let mut store = Self::default();
        store.holdings.extend(view.replicas.iter().map(|&id| (id, first(false))));
        store.holdings.extend(shadows.map(|(&id, _)| (id, first(true))));
        disk.iter().for_each(|record| store.replay(record.clone()));
        store
    }

    fn replay(&mut self, record: Record) {
        self.records += 1;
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
        if store.records > FEWEST_BEFORE_COMPACTING + 2 * live {
            let held = store.holdings.iter().map(|(&id, it)| Record::Held(id, it.0, it.1));
            let entries =
                store.register.iter().map(|(&id, it)| Record::Registered(id, it.clone().into()));
            let notices = store.notices.values().map(|it| Record::Noticed(it.clone().into()));
            cx.compact(held.chain(entries).chain(notices).collect());
            store.records = live;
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

    /// Takes in a notice or, at a gateway, passes it on to the site that it is for.
    pub(super) fn on_notice(&mut self, from: SiteId, notice: Notice, cx: &mut Context<Self>) {
        let Notice { fragment, serial, .. } = notice;
        let recipient = match &notice.to {
            _ if self.view.kernel.is_none() => self.id,
            Subscriber::Keeper(site) => *site,
            Subscriber::Describer(_) => {
                self.gateway_knowledge().0.summary_keepers[&notice.owner.name]
            }
            Subscriber::Shadower(_) => self.gateway_knowledge().1.shadows[&fragment].0,
        };
        if recipient != self.id {
            return cx.send(recipient, notice.into());
        }
        let (by, sender) = (notice.to.clone(), notice.owner.gateway[0]);
        if matches!(by, Subscriber::Shadower(_)) {
            cx.sometimes("a shadow is refreshed");
            self.hold(fragment, serial, notice.holding, cx);
        } else if self.store.notices.get(&fragment).is_none_or(|known| known.serial < serial) {
            self.write(Record::Noticed(Box::new(notice)), cx);
        }
        cx.send(from, Message::Noted { fragment, serial, by, sender });
    }
}
