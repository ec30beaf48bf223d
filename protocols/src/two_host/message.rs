//! What hosts say to each other.

use std::fmt;

use backstay_actors::{RequestId, Service};
use serde::{Deserialize, Serialize};

use super::hosts::Hosts;
use super::log::{Index, Position, Transfer, View};

/// A message between hosts.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub enum Message<V: Service> {
    /// A request that reached a backup, on its way to the primary.
    Forward(RequestId, V::Request),
    /// One entry, on its way down the chain of backups.
    Relay(Relay<V>),
    /// A backup has the log up to `end`, and knows it to be acknowledged up to `commit`.
    Ack { view: View, end: Index, commit: Index },
    /// The primary is alive. It is `supported` if it hears from enough backups to serve.
    Heartbeat { view: View, end: Index, commit: Index, supported: bool },
    /// A backup lacks the log after this position.
    Missing { view: View, after: Position },
    /// The primary's answer to `Missing`, and a view's starting log.
    CatchUp { view: View, commit: Index, log: Box<Transfer<V>> },
    /// The sender has promised a later view than the one that it was spoken to in.
    Stale { promised: View },
    /// Asks where a host stands. It changes nothing, so a lone host cannot disturb the others.
    Poll(Nonce),
    /// The answer to `Poll`; none from a host whose disk is blank.
    Standing(Nonce, Option<Standing>),
    /// A candidate asks for a promise.
    Prepare(Bid),
    /// The sender will refuse all earlier views. It adds its log if that ranks above the bid's.
    Promise { view: View, commit: Position, better: Option<Box<Offer<V>>> },
}

/// An entry with its place, and the rest of its way.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Relay<V: Service> {
    pub(super) view: View,
    pub(super) index: Index,
    pub(super) id: RequestId,
    pub(super) op: V::Request,
    /// How many hosts have the log up to this entry, the sender included.
    pub(super) holders: u32,
    /// The backups that it goes on to.
    pub(super) next: Hosts,
}

/// Ties answers to one poll, so that none from before a crash is believed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nonce(pub(super) u64);

/// Where a host stands.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub(super) promised: View,
    /// Whether it would welcome a take-over by the host that asked.
    pub(super) willing: bool,
    /// The end of its log, if it is the primary of the view that it promised.
    pub(super) leads_to: Option<Index>,
}

/// A candidate's view, and what its own log is worth.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bid {
    pub(super) view: View,
    pub(super) log_view: View,
    pub(super) end: Index,
    pub(super) commit: Position,
}

/// A log for a candidate to adopt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Offer<V: Service> {
    pub(super) log_view: View,
    pub(super) log: Transfer<V>,
}

/// A host's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// Each heartbeat interval: failure detection, and repeats of what went unanswered.
    Tick,
    /// A relay that was overtaken has had its time to arrive.
    Gap,
    /// A sync completed.
    Synced,
}

/// The derived form, but without a kind's name twice over, and short enough for a trace.
impl<V: Service> fmt::Debug for Message<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forward(id, op) => write!(f, "Forward {id} {op:?}"),
            Self::Relay(Relay { view, index, op, next, .. }) => {
                write!(
                    f,
                    "Relay {{ view: {view:?}, index: {index:?}, op: {op:?}, next: {next:?} }}"
                )
            }
            Self::Ack { view, end, .. } => write!(f, "Ack {{ view: {view:?}, end: {end:?} }}"),
            Self::Heartbeat { view, end, commit, supported } => {
                let plight = if *supported { "" } else { ", unsupported" };
                write!(
                    f,
                    "Heartbeat {{ view: {view:?}, end: {end:?}, commit: {commit:?}{plight} }}"
                )
            }
            Self::Missing { view, after } => {
                write!(f, "Missing {{ view: {view:?}, after: {after:?} }}")
            }
            Self::CatchUp { view, log, .. } => write!(f, "CatchUp {{ view: {view:?}, {log:?} }}"),
            Self::Stale { promised } => write!(f, "Stale {{ promised: {promised:?} }}"),
            Self::Poll(_) => f.write_str("Poll"),
            Self::Standing(_, None) => f.write_str("Standing { blank }"),
            Self::Standing(_, Some(standing)) => standing.fmt(f),
            Self::Prepare(Bid { view, log_view, end, .. }) => {
                write!(f, "Prepare {{ view: {view:?}, log_view: {log_view:?}, end: {end:?} }}")
            }
            Self::Promise { view, better: None, .. } => write!(f, "Promise {{ view: {view:?} }}"),
            Self::Promise { view, better: Some(offer), .. } => {
                let Offer { log_view, log } = &**offer;
                write!(f, "Promise {{ view: {view:?}, log_view: {log_view:?}, {log:?} }}")
            }
        }
    }
}
