//! What a site remembers of each session, so that a retry is answered and not repeated.
//!
//! The tables travel in messages, which a run's digest covers, so their order must be fixed.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use backstay_actors::{RequestId, Session};
use serde::{Deserialize, Serialize};

use crate::runs::Runs;

/// Where requests are applied in order only checks read the gaps, so the oldest are forgotten.
const GAPS_KEPT: usize = 64;

/// Each session's latest request and its response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replies<T>(BTreeMap<Session, Latest<T>>);

/// Where a request stands in its session.
pub(crate) enum Recall<'a, T> {
    New,
    Latest(&'a T),
    /// Its client has gone on to a later one.
    Outrun,
}

/// The same, and which earlier requests are done with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sessions<T>(BTreeMap<Session, (Latest<T>, Runs)>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Latest<T>(Option<(u32, T)>);

impl<T> Latest<T> {
    fn recall(&self, sequence: u32) -> Recall<'_, T> {
        let Some((latest, response)) = &self.0 else { return Recall::New };
        match sequence.cmp(latest) {
            Ordering::Greater => Recall::New,
            Ordering::Equal => Recall::Latest(response),
            Ordering::Less => Recall::Outrun,
        }
    }

    fn record(&mut self, sequence: u32, response: T) {
        if !matches!(self.recall(sequence), Recall::Outrun) {
            self.0 = Some((sequence, response));
        }
    }
}

impl<'a, T> Recall<'a, T> {
    pub(crate) fn response(self) -> Option<&'a T> {
        if let Self::Latest(response) = self { Some(response) } else { None }
    }
}

impl<T> Default for Replies<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Replies<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (RequestId, &T)> {
        self.0.iter().filter_map(|(&session, latest)| {
            latest.0.as_ref().map(|it| (RequestId { session, sequence: it.0 }, &it.1))
        })
    }

    pub(crate) fn recall(&self, id: RequestId) -> Recall<'_, T> {
        self.0.get(&id.session).map_or(Recall::New, |latest| latest.recall(id.sequence))
    }

    /// Keeps the response, unless the request has been outrun.
    pub(crate) fn record(&mut self, id: RequestId, response: T) {
        self.0.entry(id.session).or_insert(Latest(None)).record(id.sequence, response);
    }
}

impl<T> Default for Sessions<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Sessions<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the session has reached this request or a later one.
    pub(crate) fn has_passed(&self, id: RequestId) -> bool {
        !matches!(self.recall(id), Recall::New)
    }

    pub(crate) fn is_done(&self, id: RequestId) -> bool {
        self.0.get(&id.session).is_some_and(|(_, done)| done.contains(id.sequence))
    }

    /// The response to this request, if it is its session's latest.
    pub(crate) fn response(&self, id: RequestId) -> Option<&T> {
        self.recall(id).response()
    }

    /// For a protocol that never applies a request that its session has passed.
    pub(crate) fn record_in_order(&mut self, id: RequestId, response: T) {
        let (latest, done) = self.of(id.session);
        latest.record(id.sequence, response);
        done.add(id.sequence..id.sequence + 1);
        done.fill_gaps(GAPS_KEPT);
    }

    /// For one that may, and so must keep every gap. The `reads_before` just before it count as
    /// done, which leaves a healthy session with none.
    pub(crate) fn record(&mut self, id: RequestId, reads_before: u32, response: T) {
        let (latest, done) = self.of(id.session);
        latest.record(id.sequence, response);
        done.add(id.sequence - reads_before..id.sequence + 1);
    }

    /// Counts only those reads as done.
    pub(crate) fn record_reads(&mut self, id: RequestId, reads_before: u32) {
        self.of(id.session).1.add(id.sequence - reads_before..id.sequence);
    }

    fn recall(&self, id: RequestId) -> Recall<'_, T> {
        self.0.get(&id.session).map_or(Recall::New, |(latest, _)| latest.recall(id.sequence))
    }

    fn of(&mut self, session: Session) -> &mut (Latest<T>, Runs) {
        self.0.entry(session).or_insert_with(|| (Latest(None), Runs::default()))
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
