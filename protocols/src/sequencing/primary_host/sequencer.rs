//! The service that the group runs: a counter that remembers what each number was for.

use std::collections::VecDeque;
use std::fmt;

use backstay_actors::{Service, SiteId, Turn, Workload};
use serde::{Deserialize, Serialize};

use crate::sequencing::Update;

/// The numbers given out, and the updates that some copy may still lack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sequencer {
    forgotten: u64,
    kept: VecDeque<(SiteId, Update)>,
}

/// A request for a number.
#[derive(Clone, Serialize, Deserialize)]
pub struct Submission {
    pub(super) origin: SiteId,
    pub(super) update: Update,
    /// Every copy has applied the updates up to this one.
    pub(super) everywhere: u64,
}

impl Sequencer {
    pub(super) fn last(&self) -> u64 {
        self.forgotten + self.kept.len() as u64
    }

    /// The updates after `number` that are still kept, each with its number and its origin.
    pub(super) fn after(&self, number: u64) -> impl Iterator<Item = (u64, &(SiteId, Update))> {
        let start = number.clamp(self.forgotten, self.last());
        (start + 1..).zip(self.kept.range((start - self.forgotten) as usize..))
    }
}

impl Service for Sequencer {
    type Request = Submission;
    type Response = u64;
    type Workload = ();

    fn apply(&mut self, submission: &Submission) -> u64 {
        while self.forgotten < submission.everywhere && self.kept.pop_front().is_some() {
            self.forgotten += 1;
        }
        self.kept.push_back((submission.origin, submission.update.clone()));
        self.last()
    }

    fn size(&self) -> usize {
        self.kept.len()
    }
}

impl Workload<Sequencer> for () {
    type Memory = ();

    fn next(&self, (): &mut (), _: &mut Turn) -> Submission {
        unreachable!("sites ask the sequencer, and clients never do")
    }
}

impl fmt::Debug for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.update.op.fmt(f)
    }
}
