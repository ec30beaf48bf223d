//! Running a plan, and what comes of it.

mod history;
mod hosted;

use std::any::Any;

use backstay_actors::history::Operation;
use backstay_actors::trace::{Entry, Opening, Trace};
use backstay_actors::{Site, SiteId, Summary, Time};

pub use history::History;
pub(crate) use hosted::{Brief, Hosts};

use crate::check::{Judgement, Verdict};

/// Which host runs a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timebase {
    /// The deterministic kernel.
    Virtual,
    /// actix.
    #[cfg(feature = "live")]
    Real,
}

/// A run in progress, of any protocol.
pub trait Run {
    /// Runs for a moment. Returns whether there is more to do.
    fn advance(&mut self) -> bool;

    /// The time that the run has reached.
    fn now(&self) -> Time;

    /// The trace entries recorded since the last call.
    fn take_trace(&mut self) -> Vec<Entry>;

    /// The openings recorded since the last call.
    fn take_openings(&mut self) -> Vec<Opening>;

    /// Runs to the end, and then the checks.
    fn finish(self: Box<Self>) -> Report;
}

/// A finished and judged run.
pub struct Report {
    /// One for each expectation, then one for each rule that the run broke.
    pub judgements: Vec<Judgement>,
    /// What happened.
    pub summary: Summary,
    /// The clients' operations.
    pub history: Box<dyn History>,
    /// The entries that were recorded, and not taken while it ran.
    pub trace: Trace,
    /// The openings that were recorded, and not taken while it ran.
    pub openings: Vec<Opening>,
    sites: Box<dyn Any>,
}

impl Report {
    /// The worst of the judgements.
    pub fn verdict(&self) -> Verdict {
        self.judgements.iter().map(|judgement| judgement.verdict).max().unwrap_or(Verdict::Pass)
    }

    /// The sites that were running at the end, if they are of this type.
    pub fn sites<S: Site>(&self) -> Option<&[(SiteId, S)]> {
        self.sites.downcast_ref::<Vec<_>>().map(Vec::as_slice)
    }

    /// The clients' operations with their own types, if the sites are of this type.
    pub fn operations<S: Site>(&self) -> Option<&[Operation<S::Service>]> {
        (&*self.history as &dyn Any).downcast_ref::<Vec<_>>().map(Vec::as_slice)
    }

    /// For tests.
    ///
    /// # Panics
    ///
    /// With the explanations, unless every expectation is met.
    #[track_caller]
    pub fn assert_passed(&self) {
        let unmet = self.judgements.iter().filter(|judgement| judgement.verdict != Verdict::Pass);
        let unmet: Vec<_> = unmet.map(Judgement::to_string).collect();
        assert!(unmet.is_empty(), "{}", unmet.join("\n"));
    }
}
