//! Keeping enough copies of each key, and no more.
//!
//! An owner sends each holder a digest of its arc, which is both the order to hold it and the means
//! to find differences. A copy that no digest covers is surplus, and is offered to its owner. It is
//! dropped only when the owner has it on all of its holders' disks.

use backstay_actors::kv::Answer;
use backstay_actors::{Key, RequestId, SiteId, Time};
use rand::RngExt;

use super::id::Place;
use super::message::{Errand, Message, Route, Ticket};
use super::store::{Content, Entry, Slot};
use super::{CHORES, Chord, Cx, Id, Record, Span, marks};

/// The periods for which a digest obliges its receiver.
const LEASE: u16 = 3 * CHORES;

/// Copies that are on their way to the holders' disks.
pub(super) struct Replication {
    awaited: Vec<SiteId>,
    then: Then,
    pub(super) round: u16,
}

pub(super) enum Then {
    Nothing,
    Reply(RequestId),
    /// Leaves a pointer at the key's first place.
    Point(RequestId, Key, Time),
    Release(SiteId, Ticket, Vec<Slot>),
}

impl Chord {
    /// The other sites that hold a server's keys, unless it knows of too few.
    pub(super) fn holders(&self, index: usize) -> Option<Vec<SiteId>> {
        let (server, others) = (&self.servers[index], self.config.fitted.copies - 1);
        let (peers, most) = match self.grouping.members() {
            Some(members) if members.len() > others => (members, usize::MAX),
            _ => (&server.successors[..], others),
        };
        let mut holders = Vec::new();
        for peer in peers {
            if holders.len() < most
                && peer.site != server.peer.site
                && !holders.contains(&peer.site)
            {
                holders.push(peer.site);
            }
        }
        (holders.len() >= others).then_some(holders)
    }

    pub(super) fn keep_all(&mut self, entries: &[Entry], cx: &mut Cx) {
        for entry in entries {
            if self.store.merge(entry) {
                self.record(Record::Keep(entry.clone()), cx);
            }
            if entry.1.is_link() && self.store.get(&entry.0) == Some(entry.1) {
                self.renewals.insert(entry.0.clone(), cx.monotonic());
            }
        }
    }

    pub(super) fn discard(&mut self, slot: Slot, cx: &mut Cx) {
        self.store.remove(&slot);
        self.record(Record::Discard(slot), cx);
    }

    pub(super) fn replicate(
        &mut self,
        entries: Vec<Entry>,
        holders: Vec<SiteId>,
        then: Then,
        cx: &mut Cx,
    ) {
        self.keep_all(&entries, cx);
        if holders.is_empty() {
            return self.conclude(then, cx);
        }
        let ticket = cx.random().random();
        holders
            .iter()
            .for_each(|&site| cx.send(site, Message::Copy(Some(ticket), entries.clone())));
        self.replications.insert(ticket, Replication { awaited: holders, then, round: self.round });
    }

    pub(super) fn on_copied(&mut self, from: SiteId, ticket: Ticket, cx: &mut Cx) {
        let Some(replication) = self.replications.get_mut(&ticket) else { return };
        replication.awaited.retain(|&site| site != from);
        if replication.awaited.is_empty()
            && let Some(replication) = self.replications.remove(&ticket)
        {
            self.conclude(replication.then, cx);
        }
    }

    fn conclude(&mut self, then: Then, cx: &mut Cx) {
        match then {
            Then::Nothing => {}
            Then::Reply(request) => cx.reply(request, Answer::Done),
            Then::Point(request, key, after) => {
                self.write(request, key, Place::First, Content::Pointer, after, cx);
            }
            Then::Release(site, ticket, slots) => cx.send(site, Message::Release(ticket, slots)),
        }
    }

    pub(super) fn compare_copies(&mut self, index: usize, cx: &mut Cx) {
        let Some((span, holders)) = self.servers[index].span().zip(self.holders(index)) else {
            return;
        };
        self.servers[index].has_changed = false;
        if !holders.is_empty() {
            let digest = self.store.digest(span);
            holders.into_iter().for_each(|site| cx.send(site, Message::Digest(span, digest)));
        }
    }

    pub(super) fn on_digest(&mut self, owner: SiteId, span: Span, digest: u64, cx: &mut Cx) {
        self.leases.retain(|(known, _)| known.through != span.through);
        self.leases.push((span, self.round));
        if self.store.digest(span) != digest {
            cx.send(owner, Message::Differs(Box::new((span, self.store.compared(span)))));
        }
    }

    pub(super) fn on_differs(
        &mut self,
        holder: SiteId,
        span: Span,
        mut theirs: Vec<Entry>,
        cx: &mut Cx,
    ) {
        self.keep_all(&theirs, cx);
        theirs.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let mut lacking = self.store.compared(span);
        lacking.retain(|entry| {
            let found = theirs.binary_search_by(|their| their.0.cmp(&entry.0));
            found.is_err() || found.is_ok_and(|index| theirs[index].1 < entry.1)
        });
        if !lacking.is_empty() {
            cx.sometimes(marks::REPAIRED);
            cx.send(holder, Message::Copy(None, lacking));
        }
    }

    /// The arcs that this site owns or holds, unless it does not know all of its own.
    fn duties(&self) -> Option<Vec<Span>> {
        let own = self.servers.iter().map(|server| server.span());
        own.chain(self.leases.iter().map(|&(span, _)| Some(span))).collect()
    }

    pub(super) fn offer_surplus(&mut self, cx: &mut Cx) {
        self.leases.retain(|&(_, round)| self.round.wrapping_sub(round) <= LEASE);
        let Some(duties) = self.duties() else { return };
        let surplus =
            self.store.all().filter(|(slot, it)| !it.is_link() && !covers(&duties, slot.0));
        let mut surplus: Vec<_> = surplus.map(|(slot, item)| Entry(slot.clone(), *item)).collect();
        self.store.offered = surplus.iter().map(|entry| entry.0.clone()).collect();
        if !surplus.is_empty() {
            // An owner that cannot be reached holds up those after it, so the start varies.
            let start = cx.random().random_range(0..surplus.len());
            surplus.rotate_left(start);
            self.offer = cx.random().random();
            self.pass_offer((cx.id(), self.offer), surplus, cx);
        }
    }

    fn pass_offer(&mut self, (site, ticket): (SiteId, Ticket), entries: Vec<Entry>, cx: &mut Cx) {
        if let Some(&Entry(Slot(id, _), _)) = entries.first() {
            self.route(Route::new(id, Errand::Offer(site, ticket, entries)), None, cx);
        }
    }

    /// Takes the entries of this server's arc, and sends the rest on round the ring.
    pub(super) fn on_offer(
        &mut self,
        index: usize,
        (site, ticket): (SiteId, Ticket),
        entries: Vec<Entry>,
        holders: Vec<SiteId>,
        cx: &mut Cx,
    ) {
        let Some(span) = self.servers[index].span() else { return };
        let (own, rest): (Vec<_>, _) =
            entries.into_iter().partition(|entry| span.contains(entry.0.0.point()));
        let then = match site == cx.id() || holders.contains(&site) {
            true => Then::Nothing,
            false => Then::Release(site, ticket, own.iter().map(|it| it.0.clone()).collect()),
        };
        self.replicate(own, holders, then, cx);
        self.pass_offer((site, ticket), rest, cx);
    }

    pub(super) fn on_release(&mut self, ticket: Ticket, slots: Vec<Slot>, cx: &mut Cx) {
        let Some(duties) = self.duties().filter(|_| ticket == self.offer) else { return };
        for slot in slots {
            if self.store.offered.remove(&slot) && !covers(&duties, slot.0) {
                cx.sometimes(marks::RELEASED);
                self.discard(slot, cx);
            }
        }
    }
}

fn covers(spans: &[Span], id: Id) -> bool {
    spans.iter().any(|span| span.contains(id.point()))
}
