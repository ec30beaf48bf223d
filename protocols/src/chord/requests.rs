//! Reads and writes, at the site that a client asks and at the key's owner.

use backstay_actors::kv::Answer;
use backstay_actors::{Key, RequestId, SiteId, Time};

use super::id::Place;
use super::message::{Errand, Message, Probed, Route};
use super::replication::Then;
use super::store::{Content, Entry, Item, Slot, Version};
use super::{Chord, Cx, Op, Storage, marks};

/// A request that waits to hear from both of its key's owners.
pub(super) struct Choice {
    key: Key,
    /// What it writes, unless it is a read.
    content: Option<Content>,
    first_answer: Option<Probed>,
    pub(super) round: u16,
}

impl Chord {
    pub(super) fn accept(&mut self, request: RequestId, op: Op, cx: &mut Cx) {
        let is_member = matches!(op, Op::Join(_));
        let (key, content) = match op {
            Op::Get(key) => (key, None),
            Op::Put(key, value) => (key, Some(Content::Value(value))),
            Op::Delete(key) => (key, Some(Content::Tombstone)),
            Op::Leave(site) | Op::Join(site) => {
                return cx.send(SiteId(site), Message::Membership { request, is_member });
            }
        };
        match (self.config.storage, content) {
            (Storage::Indirect(_), Some(Content::Value(value))) => {
                self.provide(request, key, value, Time::ZERO, cx);
            }
            (Storage::TwoChoices, _) | (Storage::TwoChoicesWithPointers, Some(_)) => {
                let (round, entry) = (self.round, cx.id());
                let choice = Choice { key: key.clone(), content, first_answer: None, round };
                self.choices.insert(request, choice);
                for place in [Place::First, Place::Second] {
                    let errand = Errand::Probe { request, key: key.clone(), entry, place };
                    self.send_to_owner(&key, place, errand, cx);
                }
            }
            (_, None) => {
                self.send_to_owner(&key.clone(), Place::First, Errand::Read(request, key), cx)
            }
            (_, Some(content)) => self.write(request, key, Place::First, content, Time::ZERO, cx),
        }
    }

    pub(super) fn send_to_owner(&mut self, key: &Key, place: Place, errand: Errand, cx: &mut Cx) {
        self.route(Route::new(self.config.id_of(key, place), errand), None, cx);
    }

    pub(super) fn write(
        &mut self,
        request: RequestId,
        key: Key,
        place: Place,
        content: Content,
        after: Time,
        cx: &mut Cx,
    ) {
        let errand = Errand::Write { request, key: key.clone(), content, after };
        self.send_to_owner(&key, place, errand, cx);
    }

    /// A key that has a place keeps it, and a new one goes to the lighter owner.
    pub(super) fn on_probed(&mut self, answer: Probed, cx: &mut Cx) {
        let request = answer.request;
        let Some(choice) = self.choices.get_mut(&request) else { return };
        let Some(other) = choice.first_answer.take_if(|it| it.place != answer.place) else {
            return choice.first_answer = Some(answer);
        };
        let Some(Choice { key, content, .. }) = self.choices.remove(&request) else { return };
        let (first, second) =
            if answer.place == Place::Second { (other, answer) } else { (answer, other) };
        let newest = first.item.max(second.item);
        let Some(content) = content else { return cx.reply(request, answer_of(newest)) };
        let takes_second = match (first.item, self.config.storage) {
            _ if newest.is_none() => second.load < first.load,
            (Some(item), Storage::TwoChoicesWithPointers) => item.content == Content::Pointer,
            _ => second.item > first.item,
        };
        let place = if takes_second { Place::Second } else { Place::First };
        let after = newest.map_or(Time::ZERO, |item| item.version.stamp);
        self.write(request, key, place, content, after, cx);
    }

    /// The errands that need the owner's keys.
    pub(super) fn serve_keys(
        &mut self,
        index: usize,
        route: Route,
        from: Option<SiteId>,
        cx: &mut Cx,
    ) {
        // So few sites may well be a splinter, which would call keys missing that it never had.
        let Some(holders) = self.holders(index) else { return cx.sometimes(marks::TOO_FEW) };
        let (Route { target, errand, hops, .. }, now) = (route, cx.now());
        let held = |key: &Key| self.store.get(&Slot(target, key.clone()));
        match errand {
            Errand::Read(request, key) => {
                let item = held(&key);
                self.traffic.lookups += 1;
                self.traffic.hops += u64::from(hops);
                self.answer(request, key, item, from, cx);
            }
            Errand::Probe { request, key, entry, place } => {
                let probed =
                    Probed { request, place, load: self.store.documents(), item: held(&key) };
                cx.send(entry, Message::Probed(Box::new(probed)));
            }
            Errand::Write { request, key, content, after } => {
                let Some(item) = next_item(held(&key), request, content, after, now) else {
                    return;
                };
                let needs_pointer = self.config.storage == Storage::TwoChoicesWithPointers
                    && target != self.config.id_of(&key, Place::First);
                let then = match needs_pointer {
                    true => Then::Point(request, key.clone(), item.version.stamp),
                    false => Then::Reply(request),
                };
                let entry = Entry(Slot(target, key), item);
                self.written.push(entry.clone());
                self.replicate(vec![entry], holders, then, cx);
            }
            Errand::Publish(request, entry) => {
                let known = held(&entry.0.1);
                self.on_publish(request, entry, known, holders, cx);
            }
            Errand::Offer(site, ticket, entries) => {
                self.on_offer(index, (site, ticket), entries, holders, cx);
            }
            Errand::Meet(_) | Errand::Finger(..) | Errand::Light(..) | Errand::Heavy(..) => {}
        }
    }

    pub(super) fn answer(
        &mut self,
        request: RequestId,
        key: Key,
        item: Option<Item>,
        from: Option<SiteId>,
        cx: &mut Cx,
    ) {
        match item.map(|item| item.content) {
            Some(Content::Pointer) => {
                self.send_to_owner(&key.clone(), Place::Second, Errand::Read(request, key), cx);
            }
            Some(Content::Link(provider)) => cx.send(provider, Message::Fetch(request, key)),
            _ => {
                cx.reply(request, answer_of(item));
                self.count_read(&key, answer_of(item), None, from, cx);
            }
        }
    }
}

fn answer_of(item: Option<Item>) -> Answer {
    match item {
        Some(Item { content: Content::Value(value), .. }) => Answer::Value(value),
        _ => Answer::Missing,
    }
}

/// What a write stores. A retry keeps its version, and one that its client has outrun is dropped.
fn next_item(
    known: Option<Item>,
    request: RequestId,
    content: Content,
    after: Time,
    now: Time,
) -> Option<Item> {
    let writer = known.map(|item| item.version.writer);
    match writer.filter(|writer| writer.session == request.session) {
        Some(writer) if writer > request => None,
        Some(writer) if writer == request && known?.content == content => known,
        _ => {
            let after = known.map_or(after, |item| item.version.stamp.max(after));
            Some(Item { version: Version::following(after, now, request), content })
        }
    }
}
