//! The ways to run a plan in one process.

use backstay_actors::Inspect;
use backstay_actors::trace::{Filter, Recording};

use super::Plan;
use crate::run::{Brief, Report, Run, Timebase};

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
        (self.protocol.hosts().inspect)(self.brief())
    }

    /// Begins a run that the caller advances.
    pub fn start(&self, recording: Recording, timebase: Timebase) -> Box<dyn Run + '_> {
        (self.protocol.hosts().start)(self.brief(), recording, timebase)
    }

    pub(super) fn brief(&self) -> Brief<'_> {
        let (config, workload) = (&self.configured.config, &self.scenario.workload);
        Brief { config, workload, stage: &self.stage, expect: &self.expect }
    }
}
