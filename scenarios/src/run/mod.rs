//! Running a plan, and what comes of it.

mod history;
#[cfg(feature = "serve")]
mod served;
mod statistics;

use std::any::Any;

use backstay_actors::history::Operation;
use backstay_actors::setup::Stage;
use backstay_actors::trace::{Entry, Filter, Opening, Recording, Trace};
use backstay_actors::{Host, Inspect, Site, SiteId, Summary, Time};

pub use history::History;
pub use statistics::{Latencies, Outage, Statistics};

use crate::Plan;
use crate::check::{Judgement, Verdict, judge};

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

impl Plan {
    /// Runs in virtual time, with no trace.
    pub fn run(&self) -> Report {
        self.start(Recording::default(), Timebase::Virtual).finish()
    }

    /// Runs in virtual time, keeping the digest and the entries that pass `filter`.
    pub fn run_traced(&self, filter: Filter) -> Report {
        let recording = Recording { trace: Some(filter), digest: true, ..Recording::default() };
        self.start(recording, Timebase::Virtual).finish()
    }

    /// Begins a run that a debugger steps and looks inside.
    pub fn inspect(&self) -> Box<dyn Inspect> {
        self.protocol().inspect(self)
    }

    /// Begins a run that the caller advances.
    pub fn start(&self, recording: Recording, timebase: Timebase) -> Box<dyn Run + '_> {
        self.protocol().start(self, Stage { recording, ..self.stage.clone() }, timebase)
    }
}

pub(crate) struct Hosted<'a, S: Site> {
    pub(crate) plan: &'a Plan,
    pub(crate) host: Box<dyn Host<S>>,
}

impl<S: Site> Run for Hosted<'_, S> {
    fn advance(&mut self) -> bool {
        self.host.advance()
    }

    fn now(&self) -> Time {
        self.host.now()
    }

    fn take_trace(&mut self) -> Vec<Entry> {
        self.host.take_trace()
    }

    fn take_openings(&mut self) -> Vec<Opening> {
        self.host.take_openings()
    }

    fn finish(mut self: Box<Self>) -> Report {
        while self.advance() {}
        let (trace, openings) = (Trace(self.take_trace()), self.take_openings());
        let outcome = self.host.finish();
        let judgements = judge(self.plan, &outcome);
        let history = Box::new(outcome.history);
        Report {
            judgements,
            summary: outcome.summary,
            history,
            trace,
            openings,
            sites: Box::new(outcome.running),
        }
    }
}
