//! Carrying errands to the owners of identifiers, and keeping the fingers that make it quick.

use backstay_actors::SiteId;
use rand::RngExt;

use super::id::Point;
use super::message::{Errand, Leg, Message, Route, Ticket};
use super::server::Hop;
use super::{Chord, Cx, Id, Peer, Timer, marks};

/// An errand that circles while the ring is being mended is dropped, and its client tries again.
const MOST_HOPS: u8 = 128;

impl Chord {
    pub(super) fn on_route(&mut self, from: SiteId, route: Box<Route>, cx: &mut Cx) {
        if let Leg::Closer(_, Some(ticket)) = route.leg {
            cx.send(from, Message::Receipt(ticket));
        }
        match route.leg {
            Leg::Closer(id, _) | Leg::Last(id) if self.find_joined(id).is_none() => {
                cx.send(from, Message::Gone(Peer { id, site: cx.id() }, Some(route)));
            }
            _ => self.route(route, Some(from), cx),
        }
    }

    /// Carries out the errand if it is this site's, and otherwise passes it on.
    pub(super) fn route(&mut self, route: Box<Route>, from: Option<SiteId>, cx: &mut Cx) {
        if self.answer_from_copy(&route.errand, from, cx) {
            return;
        }
        let point = route.point();
        let Some((before, after)) = self.servers_around(point) else {
            return pass(self.way_in(cx), route, Leg::Entry, cx);
        };
        let next = &self.servers[after];
        match (next.span(), route.leg) {
            (Some(span), _) if span.contains(point) => return self.serve(after, route, from, cx),
            (None, Leg::Last(_)) => return self.serve(after, route, from, cx),
            // The sender has yet to hear of a newcomer.
            (Some(span), Leg::Last(_)) => {
                return pass(span.after.site, route, Leg::Last(span.after.id), cx);
            }
            _ => {}
        }
        let server = &self.servers[before];
        match server.hop(point) {
            Some(Hop::Owner(peer)) => pass(peer.site, route, Leg::Last(peer.id), cx),
            Some(Hop::Finger(peer, level)) if server.heard & (1 << level) == 0 => {
                self.pass_with_receipt(peer, route, cx);
            }
            Some(Hop::Finger(peer, _) | Hop::Successor(peer)) => {
                pass(peer.site, route, Leg::Closer(peer.id, None), cx);
            }
            None => pass(self.way_in(cx), route, Leg::Entry, cx),
        }
    }

    fn pass_with_receipt(&mut self, peer: Peer, route: Box<Route>, cx: &mut Cx) {
        let ticket = cx.random().random();
        self.unconfirmed.insert(ticket, (peer, route.clone()));
        cx.set_timer(Timer::Receipt(ticket), self.config.fitted.round_trip * 2);
        pass(peer.site, route, Leg::Closer(peer.id, Some(ticket)), cx);
    }

    /// This site's last joined server before the point, and its first at or after it.
    fn servers_around(&self, point: Point) -> Option<(usize, usize)> {
        let split = self.servers.partition_point(|server| server.peer.point() < point);
        let round = (split..self.servers.len()).chain(0..split);
        let mut joined = round.filter(|&index| self.servers[index].has_joined);
        let after = joined.next()?;
        Some((joined.next_back().unwrap_or(after), after))
    }

    pub(super) fn on_receipt(&mut self, ticket: Ticket, cx: &mut Cx) {
        let Some((peer, _)) = self.unconfirmed.remove(&ticket) else { return };
        cx.cancel_timer(Timer::Receipt(ticket));
        for server in &mut self.servers {
            for (level, finger) in server.fingers.iter().enumerate() {
                server.heard |= u32::from(*finger == Some(peer)) << level;
            }
        }
    }

    pub(super) fn route_around(&mut self, gone: Peer, route: Option<Box<Route>>, cx: &mut Cx) {
        self.forget(gone);
        if let Some(mut route) = route {
            cx.sometimes(marks::REROUTED);
            route.leg = Leg::Entry;
            self.route(route, None, cx);
        }
    }

    fn serve(&mut self, index: usize, route: Box<Route>, from: Option<SiteId>, cx: &mut Cx) {
        let server = &self.servers[index];
        let owner = server.peer.id;
        match route.errand {
            Errand::Meet(peer) if peer == server.peer => {}
            Errand::Meet(peer) => cx.send(peer.site, Message::Found { asker: peer.id, owner }),
            Errand::Finger(peer, level) => {
                cx.send(peer.site, Message::Finger { asker: peer.id, level, owner });
            }
            Errand::Light(site, room) => self.on_light(site, room, cx),
            Errand::Heavy(site, excess, loads) => self.on_heavy(site, excess, loads, cx),
            _ if server.copying > 0 => self.deferred.push(route),
            _ => self.serve_keys(index, *route, from, cx),
        }
    }

    pub(super) fn serve_deferred(&mut self, cx: &mut Cx) {
        std::mem::take(&mut self.deferred).into_iter().for_each(|it| self.route(it, None, cx));
    }

    /// Looks up one finger, going from the nearest to the farthest and then round again.
    pub(super) fn fix_finger(&mut self, index: usize, cx: &mut Cx) {
        let (server, bits) = (&mut self.servers[index], self.config.bits);
        let levels = server.finger_levels(bits);
        if levels == 0 {
            return;
        }
        server.fingers.resize(levels.into(), None);
        let level = server.next_finger.wrapping_sub(1).min(levels - 1);
        server.next_finger = level;
        let errand = Errand::Finger(server.peer, level);
        let route = Route::new(server.finger_target(level, bits), errand);
        match server.fingers[usize::from(level)] {
            // It is most likely still right, and if not it passes the errand on.
            Some(known) => self.pass_with_receipt(known, route, cx),
            None => self.route(route, None, cx),
        }
    }

    pub(super) fn on_finger(&mut self, asker: Id, level: u8, owner: Peer, cx: &mut Cx) {
        let Some(index) = self.find(asker) else { return };
        let server = &mut self.servers[index];
        let Some(finger) = server.fingers.get_mut(usize::from(level)) else { return };
        let owner = Some(owner).filter(|&owner| owner != server.peer);
        server.heard |= 1 << level;
        // One wrong finger suggests more, so a new server has all of its own in moments.
        if std::mem::replace(finger, owner) != owner && level > 0 {
            self.fix_finger(index, cx);
        }
    }
}

fn pass(to: SiteId, mut route: Box<Route>, leg: Leg, cx: &mut Cx) {
    (route.leg, route.hops) = (leg, route.hops + 1);
    if route.hops < MOST_HOPS {
        cx.send(to, Message::Route(route));
    }
}
