//! What the detector sends, and remembers of what it has passed on.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::{Key, Session};
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;

/// A search for a cycle through one wait.
#[derive(Clone, Serialize, Deserialize)]
pub struct Probe {
    pub(super) origin: Origin,
    pub(super) round: Round,
    pub(super) cause: Cause,
    /// Each waits for the next, and the origin for the first.
    pub(super) path: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) attempt: Attempt,
    pub(super) key: Key,
}

/// The coordinator's count of its starts, then of its rounds. The lock site's round is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Round(pub(super) u32, pub(super) u64);

/// Why a probe was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Cause {
    /// The origin has begun to wait, or one that waits for it has.
    NewWait,
    #[default]
    Repeat,
}

/// The latest probe of each session that passed through a wait. One a round is enough.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Passed(BTreeMap<Session, (Origin, Round)>);

impl Probe {
    /// The probe that a lock site sends as soon as a request has to wait.
    pub(super) fn first(attempt: Attempt, key: Key) -> Self {
        Self {
            origin: Origin { attempt, key },
            round: Round(0, 0),
            cause: Cause::NewWait,
            path: Vec::new(),
        }
    }

    pub(super) fn last(&self) -> Attempt {
        self.path.last().copied().unwrap_or(self.origin.attempt)
    }
}

impl Passed {
    pub(super) fn admit(&mut self, Probe { origin, round, .. }: &Probe) -> bool {
        let session = origin.attempt.id.session;
        let is_new = self.0.get(&session).is_none_or(|seen| seen.0 != *origin || seen.1 < *round);
        if is_new {
            self.0.insert(session, (origin.clone(), *round));
        }
        is_new
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.origin.attempt)?;
        self.path.iter().try_for_each(|attempt| write!(f, " > {attempt}"))
    }
}
