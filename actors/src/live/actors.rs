//! The actix side, which knows nothing of the protocol and so is compiled once.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use actix::{Actor, Addr, AsyncContext, Context, Handler, SpawnHandle, System, SystemRunner};

use crate::{Duration, Roster, SiteId, Time};

const MOMENT: std::time::Duration = std::time::Duration::from_millis(50);

/// The world of some protocol.
pub(super) trait AnyWorld {
    /// Handles an event, while `pending` others wait.
    fn handle(&self, now: Time, event: Box<dyn Any + Send>, pending: usize);

    /// The next of the events that it has scheduled.
    fn next_parcel(&self) -> Option<Parcel>;
}

/// An event, with its time and its actor.
pub(super) struct Parcel {
    pub(super) due: Time,
    pub(super) actor: SiteId,
    pub(super) event: Box<dyn Any + Send>,
}

/// A parcel in the mail, with its position among all that were posted.
struct Envelope(Parcel, u64);

impl actix::Message for Envelope {
    type Result = ();
}

pub(super) struct Actors {
    system: SystemRunner,
    shared: Rc<RefCell<Shared>>,
}

struct Shared {
    world: Rc<dyn AnyWorld>,
    started: Instant,
    /// Each site, each client, and last the director of faults and phases.
    addresses: Vec<Addr<Member>>,
    posted: u64,
    handled: u64,
}

struct Member {
    shared: Rc<RefCell<Shared>>,
    span: tracing::Span,
    /// actix does not fire equal deadlines in order, so each actor keeps its own agenda.
    agenda: BTreeMap<(Time, u64), Box<dyn Any + Send>>,
    alarm: Option<SpawnHandle>,
}

impl Actors {
    pub(super) fn start(roster: &Roster, world: Rc<dyn AnyWorld>) -> Self {
        let shared =
            Shared { world, started: Instant::now(), addresses: Vec::new(), posted: 0, handled: 0 };
        let (shared, system) = (Rc::new(RefCell::new(shared)), System::new());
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

    pub(super) fn run_for_a_moment(&self) {
        self.system.block_on(async { actix::clock::sleep(MOMENT).await });
    }

    pub(super) fn now(&self) -> Time {
        self.shared.borrow().now()
    }
}

impl Shared {
    fn now(&self) -> Time {
        Time::ZERO + Duration::from(self.started.elapsed())
    }

    /// Mails every event that the world has scheduled.
    fn post(&mut self) {
        while let Some(parcel) = self.world.next_parcel() {
            self.posted += 1;
            let address = &self.addresses[parcel.actor.index().min(self.addresses.len() - 1)];
            address.do_send(Envelope(parcel, self.posted));
        }
    }
}

impl Member {
    fn work(&mut self, cx: &mut Context<Self>) {
        let (span, shared) = (self.span.clone(), self.shared.clone());
        let _entered = span.enter();
        let now = shared.borrow().now();
        while let Some(first) = self.agenda.first_entry().filter(|first| first.key().0 <= now) {
            tracing::trace!(late = %(now - first.key().0), "handling an event");
            let mut shared = shared.borrow_mut();
            shared.handled += 1;
            shared.world.handle(
                shared.now(),
                first.remove(),
                (shared.posted - shared.handled) as usize,
            );
            shared.post();
        }
        self.set_alarm(cx);
    }

    fn set_alarm(&mut self, cx: &mut Context<Self>) {
        let wait =
            self.agenda.first_key_value().map(|((due, _), _)| *due - self.shared.borrow().now());
        let alarm = wait.map(|wait| cx.run_later(wait.into(), Self::work));
        if let Some(old) = std::mem::replace(&mut self.alarm, alarm) {
            cx.cancel_future(old);
        }
    }
}

impl Actor for Member {
    type Context = Context<Self>;
}

impl Handler<Envelope> for Member {
    type Result = ();

    fn handle(&mut self, Envelope(parcel, order): Envelope, cx: &mut Context<Self>) {
        let key = (parcel.due, order);
        self.agenda.insert(key, parcel.event);
        // Working from a timer, even a due one, keeps a busy actor from starving the others.
        if self.agenda.first_key_value().is_some_and(|(first, _)| *first == key) {
            self.set_alarm(cx);
        }
    }
}
