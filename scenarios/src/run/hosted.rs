//! Puts the sites of one type on each host.

use std::collections::VecDeque;

use backstay_actors::kernel::Kernel;
#[cfg(feature = "serve")]
use backstay_actors::serve::{self, Line, Process, RemoteClients};
use backstay_actors::setup::{Requests, Setup, Stage, Step};
use backstay_actors::trace::{Entry, Filter, Opening, Recording, Trace};
use backstay_actors::{Check, Host, Inspect, Keys, Site, Time};

use super::{Report, Run, Timebase};
use crate::check::{Trial, judge};
use crate::schema::{Part, StepSpec, WorkloadSpec};

/// All that decides a run and its verdict. Its parts are of the protocol's own types.
#[derive(Clone, Copy)]
pub(crate) struct Brief<'a> {
    pub(crate) config: &'a Part,
    pub(crate) workload: &'a WorkloadSpec,
    pub(crate) stage: &'a Stage,
    pub(crate) expect: &'a [Check],
}

/// The ways to start one protocol, with its site type erased.
pub(crate) struct Hosts {
    pub(crate) start: for<'a> fn(Brief<'a>, Recording, Timebase) -> Box<dyn Run + 'a>,
    pub(crate) inspect: fn(Brief) -> Box<dyn Inspect>,
    #[cfg(feature = "serve")]
    pub(crate) process: fn(Brief, backstay_actors::SiteId, u64) -> Box<dyn Process>,
    #[cfg(feature = "serve")]
    pub(crate) connect: for<'a> fn(Brief<'a>, Box<dyn Line>) -> Box<dyn Run + 'a>,
}

struct Hosted<'a, S: Site> {
    brief: Brief<'a>,
    host: Box<dyn Host<S>>,
}

impl Hosts {
    pub(crate) fn of<S: Site>() -> Self {
        Self {
            start: |brief, recording, timebase| start::<S>(brief, recording, timebase),
            inspect: |brief| Kernel::<S>::inspect(brief.setup()),
            #[cfg(feature = "serve")]
            process: |brief, site, seed| {
                serve::process::<S>(typed(brief.config), site, brief.stage.roster.sites(), seed)
            },
            #[cfg(feature = "serve")]
            connect: |brief, line| {
                let host = Box::new(RemoteClients::<S>::new(brief.setup(), line));
                Box::new(Hosted { brief, host })
            },
        }
    }
}

impl Brief<'_> {
    fn setup<S: Site>(self) -> Setup<S> {
        let Self { config, workload, stage, .. } = self;
        let step = |spec: &StepSpec| Step {
            client: spec.client,
            at: spec.at.unwrap_or_default(),
            via: spec.via.as_ref().and_then(|site| stage.roster.find(site)),
            request: typed(&spec.op),
        };
        let requests = if workload.script.is_empty() {
            let count = workload.key_count();
            let keys = Keys { count, popularity: workload.popularity.unwrap_or_default() };
            Requests::Generated(workload.mix.as_ref().map(typed).unwrap_or_default(), keys)
        } else {
            Requests::Script(workload.script.iter().map(step).collect())
        };
        Setup { config: typed(config), requests, stage: stage.clone() }
    }
}

fn typed<T: Clone + 'static>(part: &Part) -> T {
    part.get().cloned().expect("a plan's parts are of its protocol's types")
}

fn start<'a, S: Site>(
    brief: Brief<'a>,
    recording: Recording,
    timebase: Timebase,
) -> Box<dyn Run + 'a> {
    let mut setup = brief.setup::<S>();
    setup.stage.recording = recording;
    let host: Box<dyn Host<S>> = match timebase {
        Timebase::Virtual => Box::new(Kernel::new(setup)),
        #[cfg(feature = "live")]
        Timebase::Real => Box::new(backstay_actors::live::Live::new(setup)),
    };
    Box::new(Hosted { brief, host })
}

/// A run's trace, as it is produced.
fn whole_trace<'a, S: Site>(brief: Brief<'a>) -> Box<dyn Iterator<Item = Entry> + 'a> {
    let recording = Recording { trace: Some(Filter::all()), ..Recording::default() };
    let mut run = start::<S>(brief, recording, Timebase::Virtual);
    let (mut ready, mut has_more) = (VecDeque::new(), true);
    Box::new(std::iter::from_fn(move || {
        while ready.is_empty() && has_more {
            has_more = run.advance();
            ready = run.take_trace().into();
        }
        ready.pop_front()
    }))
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
        let brief @ Brief { stage, expect, .. } = self.brief;
        let rerun = move || whole_trace::<S>(brief);
        let judgements = judge(&Trial { stage, expect, rerun: &rerun }, &outcome);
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
