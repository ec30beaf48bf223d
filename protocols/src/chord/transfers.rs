//! Load balancing by moving virtual servers, after Rao and others (2003).
//!
//! A server moves by joining at the light site, and then leaving the heavy one. If a message is lost
//! there are two servers with one identifier, of which one owns nothing, and no key is at risk.

use std::collections::BTreeMap;

use backstay_actors::SiteId;
use rand::RngExt;

use super::message::{Errand, Message, Route};
use super::{CHORES, Chord, Cx, Id, Scheme, marks};

/// The periods for which a promise to give or take a server holds.
const PROMISE: u16 = 2 * CHORES;

type Loads = Vec<(Id, u32)>;

#[derive(Default)]
pub(super) struct Balance {
    /// Servers that are leaving: their loads, and the rounds in which they were offered.
    giving: BTreeMap<Id, (u32, u16)>,
    /// Servers that are arriving. Room is reserved for them, as directories are out of date.
    taking: BTreeMap<Id, Arrival>,
    /// As a directory: each light site's room, and the round in which it said so.
    light: BTreeMap<SiteId, (u32, u16)>,
    /// As a directory: the servers that heavy sites are to shed, by load.
    pool: Vec<(u32, Id, SiteId)>,
}

struct Arrival {
    load: u32,
    /// Who is yet to be told that it has arrived.
    giver: Option<SiteId>,
    round: u16,
}

/// The lightest server that sheds the excess or else the heaviest, of those that fit the room.
fn choose(loads: &Loads, excess: u32, room: u32) -> Option<(Id, u32)> {
    let fitting = loads.iter().copied().filter(|&(_, load)| (1..=room).contains(&load));
    let enough = fitting.clone().filter(|&(_, load)| load >= excess).min_by_key(|it| it.1);
    enough.or(fitting.max_by_key(|it| it.1))
}

impl Balance {
    /// Books the light site that has the least room to spare after taking this load.
    fn best_fit(&mut self, load: u32) -> Option<SiteId> {
        let fitting = self.light.iter_mut().filter(|(_, (room, _))| *room >= load);
        let (&site, (room, _)) = fitting.min_by_key(|(_, (room, _))| *room)?;
        *room -= load;
        Some(site)
    }

    fn most_room(&self) -> u32 {
        self.light.values().map(|&(room, _)| room).max().unwrap_or(0)
    }
}

impl Chord {
    /// The documents that each server owns or is about to, but for those that are leaving.
    pub(super) fn loads(&self) -> Loads {
        let staying =
            self.servers.iter().filter(|it| !self.balance.giving.contains_key(&it.peer.id));
        let loads = staying.map(|server| {
            let items = server.span().into_iter().flat_map(|span| self.store.within(span));
            let owned = items.filter(|(_, item)| item.is_document()).count() as u32;
            let reserved = self.balance.taking.get(&server.peer.id).map_or(0, |it| it.load);
            (server.peer.id, owned.max(reserved))
        });
        loads.collect()
    }

    /// The documents in this site's arcs, without the copies that it holds for others.
    pub fn owned(&self) -> u32 {
        self.loads().iter().map(|&(_, load)| load).sum()
    }

    pub(super) fn balance_load(&mut self, cx: &mut Cx) {
        let is_due = |it: &super::Transfers| cx.now().elapsed() >= it.from;
        let Some(transfers) = self.config.transfers.filter(is_due) else { return };
        let (now, balance) = (self.round, &mut self.balance);
        balance.giving.retain(|_, (_, round)| now.wrapping_sub(*round) < PROMISE);
        balance.taking.retain(|_, arrival| now.wrapping_sub(arrival.round) < PROMISE);
        balance.light.retain(|_, (_, round)| now.wrapping_sub(*round) < PROMISE);
        balance.pool.sort_unstable();
        while let Some((load, id, heavy)) = balance.pool.pop() {
            balance.best_fit(load).into_iter().for_each(|to| cx.send(heavy, Message::Plan(id, to)));
        }

        let (loads, owned, limit) = (self.loads(), self.owned(), transfers.limit);
        if let Some(&(id, _)) = loads.iter().find(|&&(_, load)| load > limit) {
            return self.split(id, cx);
        }
        let errand = match owned.checked_sub(limit) {
            None if !self.servers.is_empty() => Errand::Light(cx.id(), limit - owned),
            Some(excess @ 1..) if transfers.scheme != Scheme::OneToOne => {
                Errand::Heavy(cx.id(), excess, loads)
            }
            _ => return,
        };
        let target = if transfers.scheme == Scheme::OneToOne {
            Id(cx.random().random()).wrapped(self.config.bits)
        } else {
            let directory = cx.random().random_range(0..transfers.directories);
            Id::of(&[&format!("directory:{directory}")], self.config.bits)
        };
        self.route(Route::new(target, errand), None, cx);
    }

    /// No site could take a server that is over the limit alone, so a new one takes half of it.
    fn split(&mut self, id: Id, cx: &mut Cx) {
        let Some(span) = self.find(id).and_then(|index| self.servers[index].span()) else { return };
        let documents = self.store.within(span).filter(|(_, item)| item.is_document());
        let mut ids: Vec<_> = documents.map(|(slot, _)| slot.0).collect();
        ids.dedup();
        if let [_, _, ..] = ids[..] {
            cx.note(format_args!("splits {id:?}"));
            cx.sometimes(marks::SERVER_SPLITS);
            self.add_server(ids[(ids.len() - 1) / 2], cx);
        }
    }

    pub(super) fn on_light(&mut self, site: SiteId, room: u32, cx: &mut Cx) {
        let Some(transfers) = self.config.transfers else { return };
        if transfers.scheme != Scheme::OneToOne {
            self.balance.light.insert(site, (room, self.round));
        } else if let Some(excess @ 1..) = self.owned().checked_sub(transfers.limit)
            && let Some((id, _)) = choose(&self.loads(), excess, room)
        {
            self.give(id, site, cx);
        }
    }

    /// With one to many a heavy site sheds one server at once. Otherwise it sheds enough into the pool.
    pub(super) fn on_heavy(
        &mut self,
        site: SiteId,
        mut excess: u32,
        mut loads: Loads,
        cx: &mut Cx,
    ) {
        let is_pooled = self.config.transfers.is_some_and(|it| it.scheme == Scheme::ManyToMany);
        let balance = &mut self.balance;
        while excess > 0
            && let Some((id, load)) = choose(&loads, excess, balance.most_room())
        {
            if !is_pooled {
                let to = balance.best_fit(load);
                return to.into_iter().for_each(|to| cx.send(site, Message::Plan(id, to)));
            }
            balance.pool.push((load, id, site));
            loads.retain(|&(other, _)| other != id);
            excess = excess.saturating_sub(load);
        }
    }

    pub(super) fn give(&mut self, id: Id, to: SiteId, cx: &mut Cx) {
        let is_heavy = self.config.transfers.is_some_and(|it| self.owned() > it.limit);
        let loads = self.loads();
        if let Some(&(_, load)) = loads.iter().find(|it| it.0 == id).filter(|_| is_heavy)
            && loads.len() > 1
        {
            self.balance.giving.insert(id, (load, self.round));
            cx.send(to, Message::Take(id, load));
        }
    }

    pub(super) fn on_take(&mut self, giver: SiteId, id: Id, load: u32, cx: &mut Cx) {
        let has_room = self.config.transfers.is_some_and(|it| self.owned() + load <= it.limit);
        if has_room && !self.servers.is_empty() && giver != cx.id() {
            self.balance.taking.insert(id, Arrival { load, giver: Some(giver), round: self.round });
            self.add_server(id, cx);
        }
    }

    pub(super) fn confirm_transfer(&mut self, index: usize, cx: &mut Cx) {
        let server = &self.servers[index];
        let arrival = self.balance.taking.get_mut(&server.peer.id).filter(|_| server.copying == 0);
        if let Some(giver) = arrival.and_then(|arrival| arrival.giver.take()) {
            cx.send(giver, Message::Taken(server.peer.id));
        }
    }

    pub(super) fn on_taken(&mut self, id: Id, cx: &mut Cx) {
        if self.servers.len() > 1 && self.find(id).is_some() {
            self.traffic.shed += self.balance.giving.remove(&id).map_or(0, |(load, _)| load);
            self.traffic.last_shed = cx.now();
            cx.sometimes(marks::TRANSFERRED);
            self.retire(id, cx);
        }
    }
}
