//! A site's log, and the service that its committed part has built.

use std::fmt;

use backstay_actors::{RequestId, Service};
use serde::{Deserialize, Serialize};

use crate::sessions::Sessions;

/// One site's unbroken time as the primary. One that resumes after a restart has the same epoch and
/// may have lost part of its log, so a random tag tells its entries from the earlier ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reign {
    pub(super) epoch: u32,
    pub(super) tag: u32,
}

/// A request, or with none the start of a reign.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry<R>(pub(super) Reign, pub(super) Option<(RequestId, R)>);

pub(super) struct Log<V: Service> {
    pub(super) entries: Vec<Entry<V::Request>>,
    /// How many of the entries are in `service`.
    pub(super) applied: usize,
    pub(super) service: V,
    pub(super) sessions: Sessions<V::Response>,
}

impl<V: Service> Log<V> {
    pub(super) fn new(entries: Vec<Entry<V::Request>>) -> Self {
        Self { entries, applied: 0, service: V::default(), sessions: Sessions::default() }
    }

    /// The reign of the last of the first `length` entries.
    pub(super) fn reign_at(&self, length: usize) -> Option<Reign> {
        length.checked_sub(1).map_or(Some(Reign::default()), |last| Some(self.entries.get(last)?.0))
    }

    /// The greater of two belongs to the newer log.
    pub(super) fn newness(&self) -> (u32, usize) {
        (self.entries.last().map_or(0, |entry| entry.0.epoch), self.entries.len())
    }

    /// The requests that are not yet applied.
    pub(super) fn pending(&self) -> impl DoubleEndedIterator<Item = RequestId> {
        self.entries[self.applied..].iter().filter_map(|entry| Some(entry.1.as_ref()?.0))
    }

    /// Only an unsafe setting ever removes what was applied. The service is then built again.
    pub(super) fn truncate(&mut self, length: usize) {
        self.entries.truncate(length);
        if self.applied > length {
            *self = Self::new(std::mem::take(&mut self.entries));
        }
    }

    pub(super) fn apply(
        &mut self,
        length: usize,
        mut answer: impl FnMut(RequestId, &V::Request, &V::Response),
    ) {
        for entry in self.entries.get(self.applied..length).unwrap_or_default() {
            if let Some((id, request)) =
                entry.1.as_ref().filter(|it| !self.sessions.has_passed(it.0))
            {
                let response = self.service.apply(request);
                answer(*id, request, &response);
                self.sessions.record_in_order(*id, response);
            }
            self.applied += 1;
        }
    }
}

impl fmt::Debug for Reign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.epoch.fmt(f)
    }
}

impl<R: fmt::Debug> fmt::Debug for Entry<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.1 {
            Some((_, request)) => request.fmt(f),
            None => write!(f, "epoch {:?}", self.0),
        }
    }
}
