//! The messages of a protocol that has both a group and streams.

use std::fmt;

use backstay_actors::{Data, Service, variant_index, variant_names};
use serde::{Deserialize, Serialize};

use crate::reliable::Packet;
use crate::two_host;

/// A message between sites whose streams carry `B`, and whose group serves `V`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "M: Data, B: Data")]
pub enum Envelope<M, B, V: Service> {
    /// One of the protocol's own.
    Own(M),
    /// One of the group's. `Forward` may also come from a site outside it.
    Group(two_host::Message<V>),
    /// A packet of the reliable streams.
    Stream(Packet<B>),
}

impl<M: Data, B: Data, V: Service> Envelope<M, B, V> {
    pub(super) fn kinds() -> Vec<&'static str> {
        [variant_names::<M>(), group_kinds(), &Packet::<B>::kinds()].concat()
    }

    pub(super) fn kind(&self) -> usize {
        let own = variant_names::<M>().len();
        match self {
            Self::Own(message) => variant_index(message),
            Self::Group(message) => own + variant_index(message),
            Self::Stream(packet) => own + group_kinds().len() + packet.kind(),
        }
    }
}

fn group_kinds() -> &'static [&'static str] {
    variant_names::<two_host::Message<()>>()
}

impl<M: fmt::Debug, B: fmt::Debug, V: Service> fmt::Debug for Envelope<M, B, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(message) => message.fmt(f),
            Self::Group(message) => message.fmt(f),
            Self::Stream(packet) => packet.fmt(f),
        }
    }
}
