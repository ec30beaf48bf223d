//! The deterministic host: it handles events in order of virtual time, as fast as it can.

use crate::setup::Setup;
use crate::trace::{Entry, Filter, Opening, Recording};
use crate::world::World;
use crate::{Duration, Host, Inspect, Outcome, Site, SiteId, Time};

/// How many events one [`Host::advance`] handles: a few milliseconds' worth.
const SLICE: u64 = 1 << 14;

/// A world in virtual time. The same [`Setup`] always gives the same run.
pub struct Kernel<S: Site> {
    world: World<S>,
}

impl<S: Site> Kernel<S> {
    /// A world at time zero, whose sites have yet to start.
    pub fn new(setup: Setup<S>) -> Self {
        Self { world: World::new(setup) }
    }

    /// Runs until sites and clients have handled `events` more. Returns whether there is more.
    pub fn step(&mut self, events: u64) -> bool {
        let goal = self.events().saturating_add(events);
        self.world.guarded(|world| {
            while world.summary.events < goal && !world.over {
                world.handle_next();
            }
        });
        !self.world.over
    }

    /// A run to be stepped by trace entry and looked at. It keeps none of the entries.
    pub fn inspect(mut setup: Setup<S>) -> Box<dyn Inspect> {
        let nothing = Filter { until: Some(Duration::ZERO), ..Filter::default() };
        setup.stage.recording = Recording { trace: Some(nothing), ..Recording::default() };
        Box::new(World::new(setup))
    }

    /// Runs to the end.
    pub fn run(mut self) -> Outcome<S> {
        self.step(u64::MAX);
        self.world.finish()
    }

    /// How many times a site or a client has run.
    pub fn events(&self) -> u64 {
        self.world.summary.events
    }

    /// A site, unless it is down.
    pub fn site(&self, id: SiteId) -> Option<&S> {
        self.world.nodes.get(id.index())?.site.as_ref()
    }
}

impl<S: Site> Host<S> for Kernel<S> {
    fn advance(&mut self) -> bool {
        self.step(SLICE)
    }

    fn now(&self) -> Time {
        self.world.now
    }

    fn take_trace(&mut self) -> Vec<Entry> {
        self.world.take_trace()
    }

    fn take_openings(&mut self) -> Vec<Opening> {
        self.world.take_openings()
    }

    fn finish(self: Box<Self>) -> Outcome<S> {
        self.world.finish()
    }
}
