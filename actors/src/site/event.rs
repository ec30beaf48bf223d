//! What hosts schedule.

use std::fmt;

use serde::Serialize;

use super::CLIENT_KINDS;
use crate::{Request, RequestId, Response, Site, SiteId};

/// The addressee of events that concern the whole world.
pub(crate) const DIRECTOR: SiteId = SiteId(u32::MAX);

pub(crate) struct Event<S: Site> {
    pub(crate) actor: SiteId,
    /// The trace entry that led to this event, or 0.
    pub(crate) cause: u32,
    pub(crate) action: Action<S>,
}

// A tag of its own, here and in `Packet`, keeps a message in one piece, which is cheaper to move.
#[repr(u32)]
pub(crate) enum Action<S: Site> {
    Deliver(SiteId, Packet<S>),
    Timer(S::Timer),
    Chore(Chore),
}

/// The events that carry nothing of the protocol's.
#[derive(Clone, Copy)]
pub(crate) enum Chore {
    /// The first message of the FIFO link from this sender may be due.
    Stream(SiteId),
    Synced {
        life: u32,
    },
    Served {
        life: u32,
    },
    /// A site that was paused handles the next event that waited.
    Resume,
    /// A client's next request may be due.
    Issue,
    Retry {
        lane: u32,
    },
    Boot,
    /// A fault's `at` has come.
    Arm {
        slot: u32,
    },
    Strike {
        slot: u32,
    },
    Repair {
        episode: u32,
    },
    Phase,
}

/// What travels on a link.
#[derive(Serialize)]
#[serde(bound = "")]
#[repr(u32)]
pub(crate) enum Packet<S: Site> {
    Message(S::Message),
    Request(RequestId, Request<S>),
    Reply(RequestId, Response<S>),
    Refusal(RequestId),
    Referral(SiteId),
}

impl<S: Site> Packet<S> {
    /// Its position among all of a world's `kinds`.
    #[inline]
    pub(crate) fn kind(&self, kinds: usize) -> usize {
        let client_kinds = kinds - CLIENT_KINDS.len();
        match self {
            Self::Message(message) => S::kind(message),
            Self::Request(..) => client_kinds,
            Self::Reply(..) => client_kinds + 1,
            Self::Refusal(_) => client_kinds + 2,
            Self::Referral(_) => client_kinds + 3,
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        let cargo = if let Self::Message(message) = self { S::cargo_bytes(message) } else { 0 };
        let size = postcard::serialize_with_flavor(self, postcard::ser_flavors::Size::default());
        cargo + size.unwrap_or(size_of::<Self>()) as u64
    }
}

impl<S: Site> Clone for Packet<S> {
    fn clone(&self) -> Self {
        match self {
            Self::Message(message) => Self::Message(message.clone()),
            Self::Request(id, request) => Self::Request(*id, request.clone()),
            Self::Reply(id, response) => Self::Reply(*id, response.clone()),
            Self::Refusal(id) => Self::Refusal(*id),
            Self::Referral(site) => Self::Referral(*site),
        }
    }
}

impl<S: Site> fmt::Display for Packet<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => write!(f, "{message:?}"),
            Self::Request(id, request) => write!(f, "Request {id} {request:?}"),
            Self::Reply(id, response) => write!(f, "Reply {id} {response:?}"),
            Self::Refusal(id) => write!(f, "Refusal {id}"),
            Self::Referral(site) => write!(f, "Referral to {site}"),
        }
    }
}
