//! The real-time host: every site and client is an actix actor with a mailbox and timers.
//!
//! Sites need not be `Send`, so the actors share one thread and one world. That world decides each
//! message's fate and runs the faults, exactly as under the kernel; only the scheduling differs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use actix::{Actor, Addr, AsyncContext, Handler, SpawnHandle, System, SystemRunner};

use crate::setup::Setup;
use crate::trace::{Entry, Opening};
use crate::world::{Event, World};
use crate::{Duration, Host, Outcome, Site, Time};

/// How long one [`Host::advance`] runs.
const SLICE: std::time::Duration = std::time::Duration::from_millis(50);

/// A world in real time. Two runs differ in their traces, and should agree in their verdicts.
pub struct Live<S: Site> {
    system: SystemRunner,
    shared: Rc<RefCell<Shared<S>>>,
}

struct Shared<S: Site> {
    /// Taken when the run finishes.
    world: Option<World<S>>,
    started: Instant,
    /// Each site, each client, and last the director of faults and phases.
    addresses: Vec<Addr<Member<S>>>,
    posted: u64,
    handled: u64,
}

/// An event on its way to the actor that will handle it when it is due.
struct Envelope<S: Site> {
    due: Time,
    order: u64,
    event: Event<S>,
}

impl<S: Site> actix::Message for Envelope<S> {
    type Result = ();
}

struct Member<S: Site> {
    shared: Rc<RefCell<Shared<S>>>,
    span: tracing::Span,
    /// actix does not fire equal deadlines in order, so each actor keeps its own agenda.
    agenda: BTreeMap<(Time, u64), Event<S>>,
    alarm: Option<SpawnHandle>,
}

impl<S: Site> Live<S> {
    /// Starts the actors. Time runs from this call.
    pub fn new(setup: Setup<S>) -> Self {
        let roster = setup.stage.roster.clone();
        let world = Some(World::new(setup));
        let shared =
            Shared { world, started: Instant::now(), addresses: Vec::new(), posted: 0, handled: 0 };
        let shared = Rc::new(RefCell::new(shared));
        let system = System::new();
        system.block_on(async {
            let names = roster.actors().map(|actor| roster.name(actor)).chain(["faults".into()]);
            let start = |name| {
                let span = tracing::debug_span!("actor", %name);
                Member { shared: shared.clone(), span, agenda: BTreeMap::new(), alarm: None }
                    .start()
            };
            let addresses = names.map(start).collect();
            let mut shared = shared.borrow_mut();
            (shared.addresses, shared.started) = (addresses, Instant::now());
            shared.post();
        });
        Self { system, shared }
    }

    fn with_world<T: Default>(&self, look: impl FnOnce(&mut World<S>) -> T) -> T {
        self.shared.borrow_mut().world.as_mut().map(look).unwrap_or_default()
    }
}

impl<S: Site> Shared<S> {
    fn now(&self) -> Time {
        Time::ZERO + Duration::from(self.started.elapsed())
    }

    /// Mails every event that the world has scheduled.
    fn post(&mut self) {
        while let Some((due, event)) = self.world.as_mut().and_then(|world| world.queue.pop()) {
            self.posted += 1;
            let address = &self.addresses[event.actor.index().min(self.addresses.len() - 1)];
            let due = Time::from_nanos(due as i64);
            address.do_send(Envelope { due, order: self.posted, event });
        }
    }

    fn handle(&mut self, event: Event<S>) {
        let now = self.now();
        if let Some(world) = self.world.as_mut().filter(|world| !world.over) {
            self.handled += 1;
            world.guarded(|world| world.handle(now, event));
            world.limit_pending((self.posted - self.handled) as usize);
            self.post();
        }
    }
}

impl<S: Site> Member<S> {
    fn work(&mut self, cx: &mut actix::Context<Self>) {
        let _entered = self.span.enter();
        let mut shared = self.shared.borrow_mut();
        let now = shared.now();
        while let Some(first) = self.agenda.first_entry().filter(|first| first.key().0 <= now) {
            tracing::trace!(late = %(now - first.key().0), "handling an event");
            shared.handle(first.remove());
        }
        if let Some(alarm) = self.alarm.take() {
            cx.cancel_future(alarm);
        }
        if let Some((&(due, _), _)) = self.agenda.first_key_value() {
            self.alarm = Some(cx.run_later((due - now).into(), Self::work));
        }
    }
}

impl<S: Site> Unpin for Member<S> {}

impl<S: Site> Actor for Member<S> {
    type Context = actix::Context<Self>;
}

impl<S: Site> Handler<Envelope<S>> for Member<S> {
    type Result = ();

    fn handle(&mut self, envelope: Envelope<S>, cx: &mut Self::Context) {
        let key = (envelope.due, envelope.order);
        self.agenda.insert(key, envelope.event);
        // Working from a timer, even a due one, keeps a busy actor from starving the others.
        if self.agenda.first_key_value().is_some_and(|(first, _)| *first == key) {
            let wait = envelope.due - self.shared.borrow().now();
            if let Some(old) = self.alarm.replace(cx.run_later(wait.into(), Self::work)) {
                cx.cancel_future(old);
            }
        }
    }
}

impl<S: Site> Host<S> for Live<S> {
    fn advance(&mut self) -> bool {
        self.system.block_on(async { actix::clock::sleep(SLICE).await });
        self.with_world(|world| !world.over)
    }

    fn now(&self) -> Time {
        self.shared.borrow().now()
    }

    fn take_trace(&mut self) -> Vec<Entry> {
        self.with_world(World::take_trace)
    }

    fn take_openings(&mut self) -> Vec<Opening> {
        self.with_world(World::take_openings)
    }

    fn finish(self: Box<Self>) -> Outcome<S> {
        let mut shared = self.shared.borrow_mut();
        shared.addresses.clear();
        shared.world.take().expect("only this takes the world").finish()
    }
}
