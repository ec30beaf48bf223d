//! What streams put on the network and on disk.

use std::fmt;

use backstay_actors::{Data, SiteId, variant_index, variant_names};
use serde::{Deserialize, Serialize};

/// A message of a stream, or word about some.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packet<M> {
    pub(super) from_life: u32,
    pub(super) to_life: u32,
    pub(super) content: Content<M>,
}

/// The messages of a stream are numbered from 1.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Content<M> {
    Data(u64, M),
    /// Consecutive messages from this number.
    Resend(u64, Vec<M>),
    /// This many have been delivered.
    Receipt(u64),
    /// Some messages between these two are lost.
    Gap {
        after: u64,
        before: u64,
    },
}

/// What durable streams write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record<M> {
    /// A message was sent to this site.
    Sent(SiteId, M),
    /// A message was sent to every other site.
    Broadcast(M),
    /// A message from this site was delivered.
    Delivered(SiteId, M),
}

const OWN_KINDS: [&str; 3] = ["Resend", "Receipt", "Gap"];

impl<M: Data> Packet<M> {
    /// For [`Site::kinds`](backstay_actors::Site::kinds): the streams' own, then those of `M`.
    pub fn kinds() -> Vec<&'static str> {
        [&OWN_KINDS, variant_names::<M>()].concat()
    }

    /// The position of this packet's kind in [`kinds`](Self::kinds).
    pub fn kind(&self) -> usize {
        match &self.content {
            Content::Resend(..) => 0,
            Content::Receipt(_) => 1,
            Content::Gap { .. } => 2,
            Content::Data(_, body) => OWN_KINDS.len() + variant_index(body),
        }
    }
}

/// A first sending reads as the message itself.
impl<M: fmt::Debug> fmt::Debug for Packet<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.content {
            Content::Data(_, body) => body.fmt(f),
            Content::Resend(first, bodies) => match &bodies[..] {
                [only] => write!(f, "Resend #{first}: {only:?}"),
                _ => write!(f, "Resend #{first} to #{}", first + bodies.len() as u64 - 1),
            },
            Content::Receipt(count) => write!(f, "Receipt up to #{count}"),
            Content::Gap { after, before } => write!(f, "Gap between #{after} and #{before}"),
        }
    }
}
