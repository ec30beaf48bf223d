//! One virtual server's view of the ring.

use super::id::Point;
use super::{Config, Id, Peer, Span};

/// The periods for which a newcomer waits for its keys before it serves without them.
const COPYING_PERIODS: u8 = 4;

pub(super) struct Server {
    pub(super) peer: Peer,
    /// False until it has found a successor. Others treat it as absent until then.
    pub(super) has_joined: bool,
    pub(super) predecessor: Option<Peer>,
    /// The predecessor before this one, in case the hand-over must be sent again.
    pub(super) former: Option<Peer>,
    /// In order, and empty if it is alone.
    pub(super) successors: Vec<Peer>,
    /// Level 0 is half the ring away, level 1 a quarter, and so on.
    pub(super) fingers: Vec<Option<Peer>>,
    /// A bit for each finger that has been heard from in this period.
    pub(super) heard: u32,
    pub(super) next_finger: u8,
    pub(super) successor_silence: u8,
    pub(super) predecessor_silence: u8,
    /// The periods that it will still wait for its keys.
    pub(super) copying: u8,
    /// Whether its arc or its successors have changed since it last compared copies.
    pub(super) has_changed: bool,
}

pub(super) enum Hop {
    Finger(Peer, usize),
    Successor(Peer),
    Owner(Peer),
}

impl Server {
    pub(super) fn newcomer(peer: Peer) -> Self {
        Self {
            peer,
            has_joined: false,
            predecessor: None,
            former: None,
            successors: Vec::new(),
            fingers: Vec::new(),
            heard: 0,
            next_finger: 0,
            successor_silence: 0,
            predecessor_silence: 0,
            copying: COPYING_PERIODS,
            has_changed: true,
        }
    }

    /// A founder is told its neighbours. After a restart its successors are only a first guess.
    pub(super) fn start(peer: Peer, config: &Config, is_founding: bool) -> Self {
        let (mut server, ring) = (Self::newcomer(peer), &config.fitted.founders);
        if let Ok(place) = ring.binary_search(&peer) {
            let others = || ring[place + 1..].iter().chain(&ring[..place]).copied();
            server.follow(others(), config);
            if is_founding {
                (server.predecessor, server.copying) = (others().next_back(), 0);
            }
        }
        server
    }

    pub(super) fn successor(&self) -> Option<Peer> {
        self.successors.first().copied()
    }

    /// The keys that it owns, if it knows.
    pub(super) fn span(&self) -> Option<Span> {
        let alone = (self.has_joined && self.successors.is_empty()).then_some(self.peer);
        Some(Span { after: self.predecessor.or(alone)?, through: self.peer })
    }

    /// Whether `peer` would be a better first successor.
    pub(super) fn prefers(&self, peer: Peer) -> bool {
        peer.is_between(self.peer, self.successor().unwrap_or(self.peer))
    }

    pub(super) fn follow(&mut self, peers: impl Iterator<Item = Peer>, config: &Config) {
        let list = successor_list(self.peer, peers, config);
        self.has_changed |= list != self.successors;
        (self.successors, self.successor_silence, self.has_joined) = (list, 0, true);
    }

    pub(super) fn forget(&mut self, gone: Peer) {
        if self.successor() == Some(gone) {
            self.successor_silence = 0;
        }
        let known = self.successors.len();
        self.successors.retain(|&peer| peer != gone);
        self.has_changed |= self.successors.len() < known;
        self.fingers.iter_mut().for_each(|finger| _ = finger.take_if(|peer| *peer == gone));
        self.predecessor.take_if(|peer| *peer == gone);
        if self.successors.is_empty() {
            // Stabilising walks back from any member to the true successor.
            let nearest = self.fingers.iter().rev().flatten().next().copied();
            self.successors.extend(nearest.or(self.predecessor));
        }
    }

    /// The known server that gets closest to the point without passing it, or else its owner.
    pub(super) fn hop(&self, point: Point) -> Option<Hop> {
        let reach = |peer: Peer| self.peer.reach(peer.point());
        let (goal, last) = (self.peer.reach(point), *self.successors.last()?);
        if goal <= reach(last) {
            return self.successors.iter().copied().find(|&it| reach(it) >= goal).map(Hop::Owner);
        }
        let mut fingers = self.fingers.iter().enumerate();
        let finger = fingers.find_map(|(level, finger)| {
            let helps = |&peer: &Peer| (reach(last) + 1..goal).contains(&reach(peer));
            finger.filter(helps).map(|peer| Hop::Finger(peer, level))
        });
        Some(finger.unwrap_or(Hop::Successor(last)))
    }

    pub(super) fn finger_target(&self, level: u8, bits: u32) -> Id {
        Id(self.peer.id.0.wrapping_add(1 << (bits - 1 - u32::from(level)))).wrapped(bits)
    }

    /// How many levels reach beyond the successor list.
    pub(super) fn finger_levels(&self, bits: u32) -> u8 {
        let Some(last) = self.successors.last() else { return 0 };
        let covered = Id(last.id.0.wrapping_sub(self.peer.id.0)).wrapped(bits).0;
        (covered.leading_zeros() + bits - 32) as u8
    }
}

/// The start of `peers` that is in order from `own`, until it has enough other sites.
pub(super) fn successor_list(
    own: Peer,
    peers: impl Iterator<Item = Peer>,
    config: &Config,
) -> Vec<Peer> {
    let wanted = config.fitted.successors;
    let (mut list, mut sites) = (Vec::<Peer>::with_capacity(wanted), 0);
    for peer in peers {
        if sites == wanted || !peer.is_between(list.last().copied().unwrap_or(own), own) {
            break;
        }
        sites += usize::from(peer.site != own.site && list.iter().all(|it| it.site != peer.site));
        list.push(peer);
    }
    list
}
