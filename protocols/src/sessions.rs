//! What a site remembers of each session, so that a retry is answered and not repeated.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;

use backstay_actors::{RequestId, Session};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::runs::Runs;

/// Where requests are applied in order only checks read the gaps, so the oldest are forgotten.
const GAPS_KEPT: usize = 64;

/// Each session's latest request and its response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replies<T>(FxHashMap<Session, (u32, T)>);

/// Where a request stands in its session.
pub(crate) enum Recall<'a, T> {
    New,
    Latest(&'a T),
    /// Its client has gone on to a later one.
    Outrun,
}

/// The replies, and which earlier requests are done with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sessions<T> {
    replies: Replies<T>,
    done: FxHashMap<Session, Runs>,
}

impl<T> Default for Replies<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Replies<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// In no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (RequestId, &T)> {
        self.0.iter().map(|(&session, &(sequence, ref it))| (RequestId { session, sequence }, it))
    }

    pub(crate) fn recall(&self, id: RequestId) -> Recall<'_, T> {
        let Some((latest, response)) = self.0.get(&id.session) else { return Recall::New };
        match id.sequence.cmp(latest) {
            Ordering::Greater => Recall::New,
            Ordering::Equal => Recall::Latest(response),
            Ordering::Less => Recall::Outrun,
        }
    }

    /// The response to this request, if it is its session's latest.
    pub(crate) fn response(&self, id: RequestId) -> Option<&T> {
        if let Recall::Latest(response) = self.recall(id) { Some(response) } else { None }
    }

    /// Keeps the response, unless the request has been outrun.
    pub(crate) fn record(&mut self, id: RequestId, response: T) {
        match self.0.entry(id.session) {
            Entry::Occupied(latest) if latest.get().0 > id.sequence => {}
            entry => _ = entry.insert_entry((id.sequence, response)),
        }
    }
}

impl<T> Default for Sessions<T> {
    fn default() -> Self {
        Self { replies: Replies::default(), done: FxHashMap::default() }
    }
}

impl<T> Sessions<T> {
    pub(crate) fn len(&self) -> usize {
        self.done.len()
    }

    /// Whether the session has reached this request or a later one.
    pub(crate) fn has_passed(&self, id: RequestId) -> bool {
        !matches!(self.replies.recall(id), Recall::New)
    }

    pub(crate) fn is_done(&self, id: RequestId) -> bool {
        self.done.get(&id.session).is_some_and(|done| done.contains(id.sequence))
    }

    /// The response to this request, if it is its session's latest.
    pub(crate) fn response(&self, id: RequestId) -> Option<&T> {
        self.replies.response(id)
    }

    /// For a protocol that never applies a request that its session has passed.
    pub(crate) fn record_in_order(&mut self, id: RequestId, response: T) {
        self.replies.record(id, response);
        let done = self.done.entry(id.session).or_default();
        done.add(id.sequence..id.sequence + 1);
        done.fill_gaps(GAPS_KEPT);
    }

    /// For one that may, and so must keep every gap. The `reads_before` just before it count as
    /// done, which leaves a healthy session with none.
    pub(crate) fn record(&mut self, id: RequestId, reads_before: u32, response: T) {
        self.replies.record(id, response);
        self.done.entry(id.session).or_default().add(id.sequence - reads_before..id.sequence + 1);
    }

    /// Counts only those reads as done.
    pub(crate) fn record_reads(&mut self, id: RequestId, reads_before: u32) {
        self.done.entry(id.session).or_default().add(id.sequence - reads_before..id.sequence);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_out_of_sequence_are_told_apart_and_the_latest_keeps_its_answer() {
        let id = |sequence| RequestId { session: Session { client: 0, lane: 0 }, sequence };
        let mut sessions = Sessions::default();
        let mut record = |sequence, reads_before| {
            sessions.record(id(sequence), reads_before, sequence);
            assert_eq!(sessions.response(id(6)), Some(&6));
            Vec::from_iter((1..=7).filter(|&number| sessions.is_done(id(number))))
        };
        assert_eq!(record(6, 1), [5, 6]);
        assert_eq!(record(1, 0), [1, 5, 6]);
        assert_eq!(record(4, 2), [1, 2, 3, 4, 5, 6]);
    }
}
