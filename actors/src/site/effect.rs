//! What a handler can ask for.

use std::rc::Rc;

use crate::{Duration, RequestId, Response, Site, SiteId, Time};

/// One thing that a handler asked for. Each has a method of the same name on
/// [`Context`](crate::Context).
// A tag of its own keeps the message in one piece, which is far cheaper to move.
#[allow(missing_docs)]
#[repr(u32)]
pub enum Effect<S: Site> {
    Send(SiteId, S::Message),
    Reply(RequestId, Response<S>),
    Refuse(RequestId),
    Refer(RequestId, SiteId),
    SetTimer(S::Timer, Duration),
    CancelTimer(S::Timer),
    Write(S::Record),
    Sync(S::Timer),
    Compact(Box<Compaction<S::Record>>),
    Note(String),
    Sometimes(&'static str),
    Applied(u64, RequestId),
    Stamped(RequestId, Time),
    Gauge(&'static str, u64),
}

/// New records to stand in place of old ones.
#[derive(Clone)]
pub struct Compaction<R> {
    pub(crate) records: Vec<R>,
    /// A child replaces only its own records.
    pub(crate) replaces: Rc<dyn Fn(&R) -> bool>,
}

impl<R> Compaction<R> {
    pub(crate) fn apply(self, log: &mut Vec<R>) {
        log.retain(|record| !(self.replaces)(record));
        log.extend(self.records);
    }
}
