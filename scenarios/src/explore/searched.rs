//! What a search saw, before anything is shrunk. Shards store this, and merging adds it up.

use std::collections::BTreeMap;

use backstay_actors::fault::FaultKind;
use backstay_actors::{Check, Duration};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use super::{Coverage, Exploration, Finding, Status};
use crate::Plan;
use crate::inputs::InputError;

/// Failed runs are kept as `P`: a plan, or its text.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Searched<P = Plan> {
    /// One for a sampled search, and one for each number of deviations for an exhaustive one.
    pub(super) levels: Vec<Tally<P>>,
    pub(super) checks: Vec<Check>,
    pub(super) kinds: Vec<FaultKind>,
    pub(super) fail_fast: bool,
    pub(super) depths: Option<Depths>,
}

/// How far an exhaustive search got.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Depths {
    pub(super) asked: u32,
    /// Whether the last level was cut short.
    pub(super) is_partial: bool,
    pub(super) length: Duration,
}

impl<P> Searched<P> {
    /// This and the next shard together.
    pub(crate) fn followed_by(mut self, later: Self) -> Self {
        if !(self.fail_fast && self.levels.iter().any(|level| level.failed() > 0)) {
            self.levels.resize_with(self.levels.len().max(later.levels.len()), Tally::default);
            self.levels.iter_mut().zip(later.levels).for_each(|(own, later)| own.append(later));
        }
        self
    }

    pub(crate) fn convert<Q>(
        &self,
        convert: &dyn Fn(&P) -> Result<Q, InputError>,
    ) -> Result<Searched<Q>, InputError> {
        Ok(Searched {
            levels: self.levels.iter().map(|it| it.convert(convert)).collect::<Result<_, _>>()?,
            checks: self.checks.clone(),
            kinds: self.kinds.clone(),
            fail_fast: self.fail_fast,
            depths: self.depths,
        })
    }
}

impl Searched {
    fn coverage(&self, window: Duration) -> Option<Coverage> {
        let Depths { asked, is_partial, length } = self.depths?;
        let mut complete: Vec<_> = self.levels.iter().map(|level| level.runs).collect();
        let partial = if is_partial { complete.pop()? } else { 0 };
        // Once no schedule has so many deviations, none has more.
        let last = (1..complete.len()).find(|&depth| complete[depth] == 0);
        complete.truncate(last.map_or(usize::MAX, |last| last + 1));
        let asked = last.map_or(asked, |last| last as u32);
        Some(Coverage { asked, complete, partial, kinds: self.kinds.clone(), length, window })
    }

    /// Shrinks an example of each cause of failure.
    pub(crate) fn conclude(
        self,
        plan: &Plan,
        watch: &mut dyn FnMut(Status),
        should_stop: &dyn Fn() -> bool,
    ) -> Exploration {
        let (coverage, mut tally) = (self.coverage(plan.scenario().duration), Tally::default());
        self.levels.into_iter().for_each(|level| tally.append(level));
        tracing::debug!(runs = tally.runs, failed = tally.failed(), "search ended");
        let mut marks: BTreeMap<_, _> =
            plan.protocol().marks().iter().map(|&mark| (mark.into(), 0)).collect();
        marks.append(&mut tally.marks);
        let shrink = |cause| {
            watch(Status::Shrinking);
            Finding::new(cause, should_stop)
        };
        Exploration {
            findings: tally.causes().into_iter().map(shrink).collect(),
            runs: tally.runs,
            events: tally.events,
            inconclusive: tally.inconclusive,
            repeated: tally.repeated,
            checks: self.checks,
            kinds: self.kinds,
            marks,
            coverage,
            was_interrupted: false,
            shard: None,
        }
    }
}
