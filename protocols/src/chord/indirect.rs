//! Indirect storage: a document stays with its provider, and the ring keeps a link as soft state.

use backstay_actors::{Key, RequestId, SiteId, Time};

use super::id::Place;
use super::message::{Errand, Message};
use super::replication::Then;
use super::store::{Content, Entry, Item, Slot, Version};
use super::{Chord, Cx, Record, Storage, marks};

impl Chord {
    /// The provider chooses the version and keeps it on disk, so the newest is never dropped.
    pub(super) fn provide(
        &mut self,
        request: RequestId,
        key: Key,
        value: i64,
        after: Time,
        cx: &mut Cx,
    ) {
        let known = self.provided.get(&key).map(|&(version, _)| version);
        let is_outrun = |it: Version| it.writer.session == request.session && it.writer > request;
        if known.is_some_and(is_outrun) {
            return;
        }
        let after = known.map_or(after, |version| version.stamp.max(after));
        let document = (Version::following(after, cx.now(), request), value);
        self.provided.insert(key.clone(), document);
        self.record(Record::Provide(key.clone(), Some(document)), cx);
        self.publish(Some(request), key, document.0, cx);
    }

    fn publish(&mut self, request: Option<RequestId>, key: Key, version: Version, cx: &mut Cx) {
        let item = Item { version, content: Content::Link(cx.id()) };
        let entry = Entry(Slot(self.config.id_of(&key, Place::First), key.clone()), item);
        self.send_to_owner(&key, Place::First, Errand::Publish(request, entry), cx);
    }

    /// Renews this site's links three times in a lifetime, and drops others' that have lapsed.
    pub(super) fn tend_links(&mut self, cx: &mut Cx) {
        let Storage::Indirect(lifetime) = self.config.storage else { return };
        if cx.monotonic() >= self.next_renewal {
            self.next_renewal = cx.monotonic() + (lifetime / 3 - self.config.fitted.period);
            for (key, (version, _)) in self.provided.clone() {
                self.publish(None, key, version, cx);
            }
        }
        // Each site times a link by its own clock, and afresh after a restart.
        let (now, renewals) = (cx.monotonic(), &mut self.renewals);
        renewals.retain(|slot, _| self.store.get(slot).is_some_and(|item| item.is_link()));
        let lapsed = self.store.all().filter(|&(slot, item)| {
            item.is_link() && now - *renewals.entry(slot.clone()).or_insert(now) > lifetime
        });
        for slot in lapsed.map(|(slot, _)| slot.clone()).collect::<Vec<_>>() {
            cx.note(format_args!("drops the lapsed link to {}", slot.1));
            cx.sometimes(marks::LAPSED);
            self.discard(slot, cx);
        }
    }

    pub(super) fn on_publish(
        &mut self,
        request: Option<RequestId>,
        entry: Entry,
        known: Option<Item>,
        holders: Vec<SiteId>,
        cx: &mut Cx,
    ) {
        let Content::Link(provider) = entry.1.content else { return };
        if let Some(newer) = known.filter(|known| known.version > entry.1.version) {
            let news = (entry.0.1, newer.version, request);
            return cx.send(provider, Message::Superseded(Box::new(news)));
        }
        self.written.push(entry.clone());
        self.replicate(vec![entry], holders, request.map_or(Then::Nothing, Then::Reply), cx);
    }

    /// A write tries again with a later version, and a document that was only renewed is obsolete.
    pub(super) fn on_superseded(
        &mut self,
        (key, newer, request): (Key, Version, Option<RequestId>),
        cx: &mut Cx,
    ) {
        match self.provided.get(&key) {
            Some(&(own, _)) if own >= newer => {}
            Some(&(own, value)) if request == Some(own.writer) => {
                self.provide(own.writer, key, value, newer.stamp, cx);
            }
            Some(_) => {
                self.provided.remove(&key);
                self.record(Record::Provide(key, None), cx);
            }
            None => {}
        }
    }
}
