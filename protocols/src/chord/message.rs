//! What the sites of a ring send each other.

use std::fmt;

use backstay_actors::kv::Answer;
use backstay_actors::{Duration, Key, RequestId, SiteId, Time};
use serde::{Deserialize, Serialize};

use super::id::{Place, Point};
use super::store::{Content, Entry, Item, Slot, Version};
use super::{Id, Peer, Span};

/// Matches an answer with its question. It is random, so none from before a crash matches.
pub(super) type Ticket = u32;

/// A message. Each field means what its variant's line says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    /// One hop of an errand on its way to the owner of an identifier.
    Route(Box<Route>),
    /// That hop arrived.
    Receipt(Ticket),
    /// This site has no such server, so it hands back what was meant for it.
    Gone(Peer, Option<Box<Route>>),
    /// The answer to [`Errand::Meet`].
    Found { asker: Id, owner: Id },
    /// The answer to [`Errand::Finger`].
    Finger { asker: Id, level: u8, owner: Id },
    /// Asks a server for its neighbours, and offers the sender as its predecessor.
    Stabilise { from: Id, to: Id, round: u16, is_copying: bool },
    /// The answer to that.
    Neighbours(Box<Neighbours>),
    /// A server leaves, and hands its arc to its successor.
    Leaving(Box<Leaving>),
    /// An operator's wish, passed to the site that it concerns.
    Membership { request: RequestId, is_member: bool },

    /// The answer to [`Errand::Probe`].
    Probed(Box<Probed>),
    /// Sends a read on to the site that keeps the document.
    Fetch(RequestId, Key),
    /// The owner has a newer version than the link that was published.
    Superseded(Box<(Key, Version, Option<RequestId>)>),
    /// A copy of a popular key, good for this long.
    Popular(Box<(Key, Answer, Duration)>),

    /// Copies to keep. With a ticket, the sender waits until they are on disk.
    Copy(Option<Ticket>, Vec<Entry>),
    /// They are.
    Copied(Ticket),
    /// The receiver is to hold this arc, whose contents have this hash.
    Digest(Span, u64),
    /// What the holder has instead.
    Differs(Box<(Span, Vec<Entry>)>),
    /// These surplus copies are safe elsewhere.
    Release(Ticket, Vec<Slot>),

    /// Collects a group's members, from its head to the next.
    Census(Vec<Peer>),
    /// The result, for the head.
    Counted(Vec<Peer>),
    /// The receiver is to head a group, or to stop.
    Lead(bool),
    /// A head tells its members who they are.
    Group(Box<Group>),

    /// A directory tells a heavy site where to send a server.
    Plan(Id, SiteId),
    /// Asks a light site to run a server with this load.
    Take(Id, u32),
    /// It does, and the old one may leave.
    Taken(Id),
}

/// An errand in transit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    pub(super) target: Id,
    pub(super) errand: Errand,
    pub(super) leg: Leg,
    pub(super) hops: u8,
}

/// Why the sender chose the receiver.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Leg {
    /// It is a way into the ring.
    Entry,
    /// This server is closer. The sender may want a receipt.
    Closer(Id, Option<Ticket>),
    /// This server should be the owner.
    Last(Id),
}

/// What the owner of an identifier is asked to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Errand {
    /// To make itself known to this server, unless it is that server.
    Meet(Peer),
    /// To be this server's finger of this level.
    Finger(Peer, u8),
    /// To answer a client.
    Read(RequestId, Key),
    /// To store a version that is later than its own and than `after`.
    Write { request: RequestId, key: Key, content: Content, after: Time },
    /// To tell `entry` its load and what it has of a key.
    Probe { request: RequestId, key: Key, entry: SiteId, place: Place },
    /// To store or renew a link.
    Publish(Option<RequestId>, Entry),
    /// To take over this site's surplus copies.
    Offer(SiteId, Ticket, Vec<Entry>),
    /// To note that this site has room for so many documents.
    Light(SiteId, u32),
    /// To note that this site has so many too many, on servers with these loads.
    Heavy(SiteId, u32, Vec<(Id, u32)>),
}

/// A server's view of the ring.
#[derive(Clone, Serialize, Deserialize)]
pub struct Neighbours {
    pub(super) from: Id,
    pub(super) to: Id,
    pub(super) round: u16,
    pub(super) predecessor: Option<Peer>,
    pub(super) successors: Vec<Peer>,
    /// For a new predecessor: the one before it, and the keys between them.
    pub(super) handover: Option<(Peer, Vec<Entry>)>,
    pub(super) is_copying: bool,
}

/// A server's farewell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leaving {
    pub(super) id: Id,
    pub(super) predecessor: Option<Peer>,
    pub(super) successor: Peer,
    pub(super) entries: Vec<Entry>,
}

/// What one of a key's two owners has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probed {
    pub(super) request: RequestId,
    pub(super) place: Place,
    pub(super) load: usize,
    pub(super) item: Option<Item>,
}

/// The sites that share an interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub(super) epoch: u32,
    pub(super) span: Span,
    pub(super) members: Vec<Peer>,
}

/// A timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// A period begins.
    Period,
    /// A finger has not confirmed this errand.
    Receipt(u32),
    /// A sync has completed.
    Synced,
}

impl Route {
    pub(super) fn new(target: Id, errand: Errand) -> Box<Self> {
        Box::new(Self { target, errand, leg: Leg::Entry, hops: 0 })
    }

    pub(super) fn point(&self) -> Point {
        match self.errand {
            Errand::Meet(peer) => peer.point(),
            _ => self.target.point(),
        }
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "to {:?}, hop {}: {:?}", self.target, self.hops, self.errand)
    }
}

impl fmt::Debug for Neighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.predecessor.iter().try_for_each(|peer| write!(f, "{peer:?} < "))?;
        write!(f, "{:?} < {:?}", self.from, self.successors)?;
        self.handover.iter().try_for_each(|(_, entries)| write!(f, ", hands over {entries:?}"))
    }
}
