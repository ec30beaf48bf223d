//! A world's clients, in real time, with their sites at the far end of a [`Line`].

use std::collections::BTreeMap;
use std::time::Instant;

use super::{Answer, Line, Token, decode, encode};
use crate::setup::Setup;
use crate::site::event::{Action, Chore, Event, Packet};
use crate::trace::{Entry, Opening};
use crate::world::World;
use crate::{Duration, Host, Outcome, RequestId, Site, SiteId, Time};

/// The longest wait for answers, so that the caller soon has control again.
const MOMENT: Duration = Duration::from_millis(50);

/// The simulator's own clients, so a workload paces, retries and records alike in both places.
pub struct RemoteClients<S: Site> {
    world: World<S>,
    line: Box<dyn Line>,
    agenda: Agenda,
    buffer: Vec<u8>,
}

struct Agenda {
    started: Instant,
    events: BTreeMap<(Time, u64), Token>,
    added: u64,
}

impl Agenda {
    fn now(&self) -> Time {
        Time::ZERO + Duration::from(self.started.elapsed())
    }

    fn add(&mut self, due: Time, event: Token) {
        self.added += 1;
        self.events.insert((due, self.added), event);
    }

    fn take_due(&mut self, now: Time) -> Option<(Time, Token)> {
        let first = self.events.first_entry().filter(|first| first.key().0 <= now)?;
        Some((first.key().0, first.remove()))
    }

    fn wait(&self) -> Duration {
        let next = self.events.first_key_value().map(|((due, _), _)| *due - self.now());
        next.map_or(MOMENT, |wait| wait.min(MOMENT))
    }
}

impl<S: Site> RemoteClients<S> {
    /// Time runs from this call. The setup's network must be perfect, and it must have no faults.
    pub fn new(setup: Setup<S>, line: Box<dyn Line>) -> Self {
        let world = World::new(setup);
        let agenda = Agenda { started: Instant::now(), events: BTreeMap::new(), added: 0 };
        Self { world, line, agenda, buffer: Vec::new() }
    }

    /// Sends the world's requests, and notes its other events. A client that ran `late` makes up
    /// for it, or a fixed rate would fall short.
    fn post(&mut self, late: Duration) {
        while let Some((due, event)) = self.world.queue.pop() {
            let due = Time::from_nanos(due as i64);
            match &event.action {
                Action::Deliver(_, Packet::Request(id, request)) => {
                    match encode(request, &mut self.buffer) {
                        Ok(bytes) => self.line.send(event.actor, *id, bytes),
                        Err(error) => tracing::error!(%error, "cannot send a request"),
                    }
                }
                Action::Chore(Chore::Issue) => self.agenda.add(due - late, Box::new(event)),
                _ => self.agenda.add(due, Box::new(event)),
            }
        }
    }
}

fn hear<S: Site>(world: &mut World<S>, now: Time, from: SiteId, id: RequestId, answer: Answer) {
    let packet = match answer {
        Answer::Reply(bytes) => match decode(bytes) {
            Ok(response) => Packet::Reply(id, response),
            Err(error) => return tracing::warn!(%error, "cannot read an answer"),
        },
        Answer::Refusal => Packet::Refusal(id),
        Answer::Referral(site) => Packet::Referral(site),
    };
    let actor = world.stage.roster.client(id.session.client);
    world.handle(now, Event { actor, cause: 0, action: Action::Deliver(from, packet) });
}

impl<S: Site> Host<S> for RemoteClients<S> {
    fn advance(&mut self) -> bool {
        self.post(Duration::ZERO);
        let now = self.agenda.now();
        while let Some((due, event)) = self.agenda.take_due(now) {
            let event: Event<S> = *event.downcast().expect("the agenda has only these");
            let is_issue = matches!(event.action, Action::Chore(Chore::Issue));
            match event.action {
                Action::Chore(Chore::Boot) => self.world.boot_clients_alone(),
                _ => self.world.handle(self.agenda.now(), event),
            }
            self.post(if is_issue { now - due } else { Duration::ZERO });
        }
        let Self { world, line, agenda, .. } = self;
        !world.over
            && !world.are_clients_done()
            && line.receive(agenda.wait().into(), &mut |from, id, answer| {
                hear(world, agenda.now(), from, id, answer);
            })
    }

    fn now(&self) -> Time {
        self.agenda.now()
    }

    fn take_trace(&mut self) -> Vec<Entry> {
        self.world.take_trace()
    }

    fn take_openings(&mut self) -> Vec<Opening> {
        self.world.take_openings()
    }

    fn finish(mut self: Box<Self>) -> Outcome<S> {
        if self.world.summary.stopped == Time::ZERO {
            self.world.summary.stopped = self.world.now;
        }
        self.world.finish()
    }
}
