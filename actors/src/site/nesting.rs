//! Protocols side by side: a parent site wraps its children's effects as its own.

use std::rc::Rc;

use crate::{Compaction, Context, Effect, Response, Site};

/// How a parent `P` wraps the messages, timers and records of a child `C`.
pub struct Nesting<P: Site, C: Site> {
    /// Wraps a message.
    pub message: fn(C::Message) -> P::Message,
    /// Wraps a timer.
    pub timer: fn(C::Timer) -> P::Timer,
    /// Wraps a record.
    pub record: fn(C::Record) -> P::Record,
    /// Unwraps a record, if it is this child's.
    pub own_record: fn(&P::Record) -> Option<&C::Record>,
    /// Turns the child's answer into the parent's.
    pub response: fn(Response<C>) -> Response<P>,
}

impl<S: Site> Context<'_, S> {
    /// Runs a handler of a child protocol that lives inside this site.
    pub fn child<C: Site, T>(
        &mut self,
        nesting: &Nesting<S, C>,
        handler: impl FnOnce(&mut Context<C>) -> T,
    ) -> T {
        let (value, effects) = self.intercept(handler);
        self.effects.extend(effects.into_iter().map(|effect| nesting.wrap(effect)));
        value
    }
}

impl<P: Site, C: Site> Nesting<P, C> {
    /// The child's part of the parent's disk, for the child's `start`.
    pub fn disk(&self, disk: &[P::Record]) -> Vec<C::Record> {
        disk.iter().filter_map(self.own_record).cloned().collect()
    }

    /// The child's effect as the parent's.
    pub fn wrap(&self, effect: Effect<C>) -> Effect<P> {
        match effect {
            Effect::Send(to, message) => Effect::Send(to, (self.message)(message)),
            Effect::Reply(request, response) => Effect::Reply(request, (self.response)(response)),
            Effect::Refuse(request) => Effect::Refuse(request),
            Effect::Refer(request, site) => Effect::Refer(request, site),
            Effect::SetTimer(timer, after) => Effect::SetTimer((self.timer)(timer), after),
            Effect::CancelTimer(timer) => Effect::CancelTimer((self.timer)(timer)),
            Effect::Write(record) => Effect::Write((self.record)(record)),
            Effect::Sync(then) => Effect::Sync((self.timer)(then)),
            Effect::Compact(compaction) => {
                let (own_record, inner) = (self.own_record, compaction.replaces);
                Effect::Compact(Box::new(Compaction {
                    records: compaction.records.into_iter().map(self.record).collect(),
                    replaces: Rc::new(move |record| own_record(record).is_some_and(&*inner)),
                }))
            }
            Effect::Note(text) => Effect::Note(text),
            Effect::Sometimes(mark) => Effect::Sometimes(mark),
            Effect::Applied(position, request) => Effect::Applied(position, request),
            Effect::Stamped(request, stamp) => Effect::Stamped(request, stamp),
            Effect::Gauge(name, level) => Effect::Gauge(name, level),
        }
    }
}
