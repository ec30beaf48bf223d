//! What sites say to each other.

use std::fmt;

use backstay_actors::{SiteId, Time};
use serde::{Deserialize, Serialize};

use crate::reliable::Packet;
use crate::sequencing::Update;

/// Comes before every stamp, even that of a slow clock at the start of a run.
pub(super) const NO_STAMP: Time = Time::from_nanos(i64::MIN / 2);

/// An update's place: its origin's time, with the origin to break ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) time: Time,
    pub(super) site: SiteId,
}

/// A message between sites.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    /// The sender's clock, and how far its stamps have come.
    Beat(Beat),
    /// A packet of the reliable streams.
    Stream(Packet<Body>),
}

/// Beats stay out of the streams, so that none is stored for a silent site or sent again late.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Beat {
    pub(super) clock: Time,
    /// The time of the sender's last stamp. `passed` counts only once that update has arrived.
    pub(super) last_issued: Time,
    /// All its later stamps will be after this.
    pub(super) passed: Time,
}

/// What the streams carry.
#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    /// An update with the time of its stamp.
    Stamped(Time, Update),
}

impl fmt::Debug for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.time, self.site)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Beat(Beat { clock, passed: NO_STAMP, .. }) => {
                write!(f, "Beat {{ clock: {clock} }}")
            }
            Self::Beat(Beat { clock, passed, .. }) => {
                write!(f, "Beat {{ clock: {clock}, passed: {passed} }}")
            }
            Self::Stream(packet) => packet.fmt(f),
        }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Stamped(time, update) = self;
        write!(f, "Stamped {time}: {update:?}")
    }
}
