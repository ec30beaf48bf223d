//! Joining, stabilising, merging and leaving, after Zave's corrected model (2016).
//!
//! One errand, `Meet`, asks a ring who owns a server's place. Any answer but that server itself
//! means that the ring does not know it: it is new, or a partition has left two rings.

use std::iter::once;

use backstay_actors::SiteId;
use rand::RngExt;

use super::message::{Errand, Leaving, Message, Neighbours, Route};
use super::server::Server;
use super::{Chord, Cx, Id, Peer, Record, Span, marks};

/// The periods of silence after which a neighbour counts as dead.
pub(super) const SILENCE: u8 = 3;
const MOST_LOST: usize = 8;

impl Chord {
    pub(super) fn find(&self, id: Id) -> Option<usize> {
        self.servers.binary_search_by_key(&id, |server| server.peer.id).ok()
    }

    pub(super) fn find_joined(&self, id: Id) -> Option<usize> {
        self.find(id).filter(|&index| self.servers[index].has_joined)
    }

    /// Every site knows one with a lower number, so together these contacts connect all sites.
    pub(super) fn sponsor(&self, cx: &mut Cx) -> SiteId {
        SiteId(cx.id().0.checked_sub(1).map_or(cx.site_count().min(2) - 1, |before| before / 2))
    }

    /// A site through which one that is outside the ring can reach it.
    pub(super) fn way_in(&self, cx: &mut Cx) -> SiteId {
        let base = self.config.fitted.copies as u32;
        let drawn = cx.random().random_range(0..base * 2);
        if drawn < base { SiteId(drawn) } else { self.sponsor(cx) }
    }

    pub(super) fn stabilise(&mut self, index: usize, cx: &mut Cx) {
        let server = &mut self.servers[index];
        server.heard = 0;
        server.copying = server.copying.saturating_sub(server.has_joined.into());
        server.successor_silence = server.successor_silence.saturating_add(1);
        server.predecessor_silence = server.predecessor_silence.saturating_add(1);
        if server.predecessor_silence > SILENCE {
            server.predecessor = None;
        }
        if let Some(dead) = server.successor().filter(|_| server.successor_silence > SILENCE) {
            cx.note(format_args!("gives up on {dead:?}"));
            cx.sometimes(marks::SUCCESSOR_LOST);
            self.forget(dead);
            if !self.lost.contains(&dead.site) {
                self.lost.insert(0, dead.site);
                self.lost.truncate(MOST_LOST);
            }
        }
        // After a total outage there may be no ring left to join. If there is one, the two merge.
        let is_stranded = self.servers[index].successor_silence > 2 * SILENCE
            && self.servers.iter().all(|server| !server.has_joined);
        self.servers[index].has_joined |= is_stranded && self.config.is_base(cx.id());
        let server = &self.servers[index];
        let sibling = &self.servers[(index + 1) % self.servers.len()];
        if sibling.has_joined && server.has_joined && server.prefers(sibling.peer) {
            self.ask(index, sibling.peer, cx);
        }
        match server.successor() {
            Some(successor) => self.ask(index, successor, cx),
            None => self.introduce(index, self.way_in(cx), cx),
        }
    }

    /// Asks the sponsor and the sites given up on, in turn, whether their ring knows this one.
    pub(super) fn look_for_other_rings(&mut self, cx: &mut Cx) {
        if !self.servers.is_empty() {
            let turn = cx.random().random_range(0..=self.lost.len() * 2);
            let contact = self.lost.get(turn).copied().unwrap_or_else(|| self.sponsor(cx));
            self.introduce(cx.random().random_range(0..self.servers.len()), contact, cx);
        }
    }

    pub(super) fn introduce(&self, index: usize, contact: SiteId, cx: &mut Cx) {
        let peer = self.servers[index].peer;
        cx.send(contact, Message::Route(Route::new(peer.id, Errand::Meet(peer))));
    }

    pub(super) fn forget(&mut self, gone: Peer) {
        self.servers.iter_mut().for_each(|server| server.forget(gone));
    }

    pub(super) fn ask(&self, index: usize, peer: Peer, cx: &mut Cx) {
        let Server { peer: own, copying, .. } = self.servers[index];
        let (round, is_copying) = (self.round, copying > 0);
        cx.send(peer.site, Message::Stabilise { from: own.id, to: peer.id, round, is_copying });
    }

    pub(super) fn on_found(&mut self, asker: Id, owner: Peer, cx: &mut Cx) {
        let Some(index) = self.find(asker) else { return };
        let server = &mut self.servers[index];
        if server.has_joined {
            cx.sometimes(marks::RINGS_MEET);
        } else {
            cx.note(format_args!("joins at {asker:?}, before {owner:?}"));
            server.follow(once(owner), &self.config);
        }
        self.ask(index, owner, cx);
    }

    /// Zave's rectify step, and the answer to the query.
    pub(super) fn on_stabilise(
        &mut self,
        asker: Peer,
        to: Id,
        round: u16,
        wants_keys: bool,
        cx: &mut Cx,
    ) {
        let Some(index) = self.find_joined(to) else {
            return cx.send(asker.site, Message::Gone(Peer { id: to, site: cx.id() }, None));
        };
        let server = &mut self.servers[index];
        let is_closer = server.predecessor.is_none_or(|known| asker.is_between(known, server.peer));
        if is_closer {
            server.former = server.span().map(|span| span.after);
            (server.predecessor, server.has_changed) = (Some(asker), true);
        }
        let mut handover = None;
        if server.predecessor == Some(asker) {
            server.predecessor_silence = 0;
            let after = server.former.filter(|_| is_closer || wants_keys);
            handover =
                after.map(|after| (after, self.store.entries(Span { after, through: asker })));
        }
        if server.successors.is_empty() {
            server.follow(once(asker), &self.config);
        }
        let neighbours = Neighbours {
            from: to,
            to: asker.id,
            round,
            predecessor: server.predecessor,
            successors: server.successors.clone(),
            handover,
            is_copying: server.copying > 0,
        };
        cx.send(asker.site, Message::Neighbours(Box::new(neighbours)));
    }

    /// A server is adopted only here, when it has answered.
    pub(super) fn on_neighbours(&mut self, site: SiteId, view: Neighbours, cx: &mut Cx) {
        let is_current = self.round.wrapping_sub(view.round) <= SILENCE.into();
        let Some(index) = self.find(view.to).filter(|_| is_current) else { return };
        let (server, sender) = (&mut self.servers[index], Peer { id: view.from, site });
        let (own, displaced) = (server.peer, server.successor().filter(|&known| known != sender));
        if displaced.is_some() && !server.prefers(sender) {
            return;
        }
        server.follow(once(sender).chain(view.successors), &self.config);
        if view.predecessor == Some(own) && !view.is_copying {
            server.copying = 0;
        }
        // The displaced successor may be of another ring, and this may be the only link to it.
        let stranger = displaced.filter(|peer| !server.successors.contains(peer));
        let needs_fingers = server.fingers.is_empty();
        if let Some((before, entries)) = view.handover {
            if server.predecessor.is_none() && before != own {
                (server.predecessor, server.predecessor_silence) = (Some(before), 0);
            }
            if !entries.is_empty() {
                cx.sometimes(marks::HANDOVER);
            }
            self.keep_all(&entries, cx);
        }
        if let Some(peer) = stranger {
            self.route(Route::new(peer.id, Errand::Meet(peer)), None, cx);
        }
        match view.predecessor.filter(|peer| peer.is_between(own, sender)) {
            Some(closer) => self.ask(index, closer, cx),
            None if needs_fingers => self.fix_finger(index, cx),
            None => {}
        }
        self.serve_deferred(cx);
        self.confirm_transfer(index, cx);
    }

    pub(super) fn set_membership(&mut self, is_member: bool, cx: &mut Cx) {
        if !is_member {
            self.server_ids().into_iter().for_each(|id| self.retire(id, cx));
        } else if self.servers.is_empty() {
            let ids = self.config.first_ids(cx.id()).to_vec();
            ids.into_iter().for_each(|id| self.add_server(id, cx));
        }
    }

    pub(super) fn server_ids(&self) -> Vec<Id> {
        self.servers.iter().map(|server| server.peer.id).collect()
    }

    pub(super) fn add_server(&mut self, id: Id, cx: &mut Cx) {
        if let Err(index) = self.servers.binary_search_by_key(&id, |server| server.peer.id) {
            let peer = Peer { id, site: cx.id() };
            self.servers.insert(index, Server::newcomer(peer));
            self.record(Record::Servers(self.server_ids()), cx);
            self.route(Route::new(id, Errand::Meet(peer)), None, cx);
        }
    }

    /// Its keys stay on this site as surplus copies, until their new owners release them.
    pub(super) fn retire(&mut self, id: Id, cx: &mut Cx) {
        let Some(index) = self.find(id) else { return };
        let server = self.servers.remove(index);
        self.record(Record::Servers(self.server_ids()), cx);
        cx.note(format_args!("leaves {id:?}"));
        let (predecessor, Some(successor)) = (server.predecessor, server.successor()) else {
            return;
        };
        let entries = server.span().map(|span| self.store.entries(span)).unwrap_or_default();
        let farewell = |entries| Box::new(Leaving { id, predecessor, successor, entries });
        cx.send(successor.site, Message::Leaving(farewell(entries)));
        if let Some(before) = predecessor.filter(|before| before.site != successor.site) {
            cx.send(before.site, Message::Leaving(farewell(Vec::new())));
        }
    }

    pub(super) fn on_leaving(&mut self, site: SiteId, leaving: &Leaving, cx: &mut Cx) {
        let gone = Peer { id: leaving.id, site };
        self.keep_all(&leaving.entries, cx);
        for server in &mut self.servers {
            if server.predecessor == Some(gone) {
                server.predecessor = leaving.predecessor.filter(|&peer| peer != server.peer);
                (server.former, server.has_changed) = (None, true);
            }
            if server.successors == [gone] {
                server.follow(once(leaving.successor), &self.config);
            }
            server.forget(gone);
        }
    }
}
