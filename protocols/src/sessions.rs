use std::collections::BTreeMap;
use std::ops::Range;

use backstay_actors::{RequestId, Session};
use serde::{Deserialize, Serialize};

/// Each session's last request and its response, so that a retry is answered and not repeated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sessions<T>(BTreeMap<Session, Last<T>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Last<T> {
    sequence: u32,
    response: T,
    /// The latest runs of earlier requests that were never applied.
    skipped: Vec<Range<u32>>,
}

/// Only checks read the skipped runs, so the oldest are forgotten to bound the table.
const SKIPS_KEPT: usize = 64;

impl<T> Default for Sessions<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Sessions<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the session has reached this request, which must then never be applied again.
    pub(crate) fn has_passed(&self, id: RequestId) -> bool {
        self.0.get(&id.session).is_some_and(|last| last.sequence >= id.sequence)
    }

    pub(crate) fn has_applied(&self, id: RequestId) -> bool {
        self.has_passed(id)
            && !self.0[&id.session].skipped.iter().any(|run| run.contains(&id.sequence))
    }

    /// The response to this request, if it is its session's last.
    pub(crate) fn response(&self, id: RequestId) -> Option<&T> {
        let last = self.0.get(&id.session)?;
        (last.sequence == id.sequence).then_some(&last.response)
    }

    pub(crate) fn record(&mut self, id: RequestId, response: T)
    where
        T: Clone,
    {
        let first = || Last { sequence: 0, response: response.clone(), skipped: Vec::new() };
        let last = self.0.entry(id.session).or_insert_with(first);
        if id.sequence > last.sequence + 1 {
            last.skipped.push(last.sequence + 1..id.sequence);
            last.skipped.drain(..last.skipped.len().saturating_sub(SKIPS_KEPT));
        }
        if id.sequence > last.sequence {
            (last.sequence, last.response) = (id.sequence, response);
        }
    }
}
