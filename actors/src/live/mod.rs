//! The real-time host: every site and client is an actix actor with a mailbox and timers.
//!
//! Sites need not be `Send`, so the actors share one thread and one world. That world decides each
//! message's fate and runs the faults, exactly as under the kernel; only the scheduling differs.

mod actors;

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use actors::{Actors, AnyWorld, Parcel};

use crate::setup::Setup;
use crate::site::event::Event;
use crate::trace::{Entry, Opening};
use crate::world::World;
use crate::{Host, Outcome, Site, Time};

/// A world in real time. Two runs differ in their traces, and should agree in their verdicts.
pub struct Live<S: Site> {
    actors: Actors,
    /// Taken when the run finishes.
    world: Rc<RefCell<Option<World<S>>>>,
}

impl<S: Site> Live<S> {
    /// Starts the actors. Time runs from this call.
    pub fn new(setup: Setup<S>) -> Self {
        let roster = setup.stage.roster.clone();
        let world = Rc::new(RefCell::new(Some(World::new(setup))));
        Self { actors: Actors::start(&roster, world.clone()), world }
    }

    fn with_world<T: Default>(&self, look: impl FnOnce(&mut World<S>) -> T) -> T {
        self.world.borrow_mut().as_mut().map(look).unwrap_or_default()
    }
}

impl<S: Site> AnyWorld for RefCell<Option<World<S>>> {
    fn handle(&self, now: Time, event: Box<dyn Any + Send>, pending: usize) {
        if let Some(world) = self.borrow_mut().as_mut().filter(|world| !world.over)
            && let Ok(event) = event.downcast::<Event<S>>()
        {
            world.guarded(|world| world.handle(now, *event));
            world.limit_pending(pending);
        }
    }

    fn next_parcel(&self) -> Option<Parcel> {
        let (due, event) = self.borrow_mut().as_mut()?.queue.pop()?;
        Some(Parcel {
            due: Time::from_nanos(due as i64),
            actor: event.actor,
            event: Box::new(event),
        })
    }
}

impl<S: Site> Host<S> for Live<S> {
    fn advance(&mut self) -> bool {
        self.actors.run_for_a_moment();
        self.with_world(|world| !world.over)
    }

    fn now(&self) -> Time {
        self.actors.now()
    }

    fn take_trace(&mut self) -> Vec<Entry> {
        self.with_world(World::take_trace)
    }

    fn take_openings(&mut self) -> Vec<Opening> {
        self.with_world(World::take_openings)
    }

    fn finish(self: Box<Self>) -> Outcome<S> {
        self.world.take().expect("only this takes the world").finish()
    }
}
