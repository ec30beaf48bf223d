//! How a site acts on the world.

use std::fmt::Display;
use std::rc::Rc;

use crate::clock::Clock;
use crate::random::{Draws, Purpose, Random, Seed};
use crate::{Compaction, Duration, Effect, RequestId, Response, Site, SiteId, Time};

/// What a handler may know and do. Its effects take place in order when it returns.
pub struct Context<'a, S: Site> {
    pub(crate) frame: &'a mut Frame,
    pub(crate) clock: &'a Clock,
    pub(crate) draws: &'a mut Draws,
    pub(crate) effects: &'a mut Vec<Effect<S>>,
}

/// The part of a context that a parent shares with its children.
pub(crate) struct Frame {
    seed: Seed,
    sites: u32,
    id: SiteId,
    now: Time,
    /// Started when the handler first asks for it.
    random: Option<Random>,
    pub(crate) wants_notes: bool,
    pub(crate) wants_order: bool,
}

impl Frame {
    pub(crate) fn new(seed: Seed, sites: u32, wants_order: bool) -> Self {
        Self {
            seed,
            sites,
            id: SiteId(0),
            now: Time::ZERO,
            random: None,
            wants_notes: false,
            wants_order,
        }
    }

    /// Readies the frame for a new handler.
    #[inline(always)]
    pub(crate) fn enter(&mut self, id: SiteId, now: Time) -> &mut Self {
        (self.id, self.now, self.random) = (id, now, None);
        self
    }
}

impl<S: Site> Context<'_, S> {
    /// This site.
    #[inline]
    pub fn id(&self) -> SiteId {
        self.frame.id
    }

    /// The number of sites, up or down.
    #[inline]
    pub fn site_count(&self) -> u32 {
        self.frame.sites
    }

    /// Every other site, in order.
    pub fn peers(&self) -> impl Iterator<Item = SiteId> + Clone + use<S> {
        let own = self.id();
        (0..self.site_count()).map(SiteId).filter(move |&site| site != own)
    }

    /// This site's wall clock, which can be wrong and can jump.
    pub fn now(&self) -> Time {
        self.clock.wall(self.frame.now)
    }

    /// This site's monotonic clock, on which its timers run. It can drift, but never jumps.
    pub fn monotonic(&self) -> Time {
        self.clock.monotonic(self.frame.now)
    }

    /// A generator whose draws follow from the scenario's seed.
    #[inline]
    pub fn random(&mut self) -> &mut Random {
        let Frame { seed, id, now, .. } = *self.frame;
        let start = || seed.keyed(Purpose::Site, (id.0, 0), now, self.draws.next(now));
        self.frame.random.get_or_insert_with(start)
    }

    /// Sends a message. One to this site itself arrives at once, whatever the network does.
    #[inline]
    pub fn send(&mut self, to: SiteId, message: S::Message) {
        // `push` would build the effect on the stack first, and copying it from there stalls.
        self.effects.extend(std::iter::once_with(|| Effect::Send(to, message)));
    }

    /// Sends a message to every other site.
    pub fn broadcast(&mut self, message: S::Message) {
        for peer in self.peers() {
            self.send(peer, message.clone());
        }
    }

    /// Answers a request. Any site may, and the client ignores all answers but the first.
    pub fn reply(&mut self, request: RequestId, response: Response<S>) {
        self.perform(Effect::Reply(request, response));
    }

    /// Tells the client that this attempt at its request will never take effect.
    pub fn refuse(&mut self, request: RequestId) {
        self.perform(Effect::Refuse(request));
    }

    /// Tells the request's client to send its later requests to `site`.
    pub fn refer(&mut self, request: RequestId, site: SiteId) {
        self.perform(Effect::Refer(request, site));
    }

    /// Sets a timer, in place of any equal one.
    #[inline]
    pub fn set_timer(&mut self, timer: S::Timer, after: Duration) {
        self.effects.extend(std::iter::once_with(|| Effect::SetTimer(timer, after)));
    }

    /// Cancels a timer, if it is set.
    pub fn cancel_timer(&mut self, timer: S::Timer) {
        self.perform(Effect::CancelTimer(timer));
    }

    /// Appends a record to the disk. A power loss can lose it until a later sync completes.
    pub fn write(&mut self, record: S::Record) {
        self.perform(Effect::Write(record));
    }

    /// Makes all that was written so far durable, and then calls `on_timer` with `then`.
    /// Syncs complete in order, each with a call of its own.
    pub fn sync(&mut self, then: S::Timer) {
        self.perform(Effect::Sync(then));
    }

    /// Replaces all that was written so far, atomically. Like a write, it needs a sync.
    pub fn compact(&mut self, records: Vec<S::Record>) {
        self.compact_only(records, |_| true);
    }

    /// As [`compact`](Self::compact), but replaces only some records, such as all but a child's.
    pub fn compact_only(&mut self, records: Vec<S::Record>, replaces: fn(&S::Record) -> bool) {
        let compaction = Compaction { records, replaces: Rc::new(replaces) };
        self.perform(Effect::Compact(Box::new(compaction)));
    }

    /// Adds a line to the trace, which faults can wait for. It is formatted only if needed.
    pub fn note(&mut self, text: impl Display) {
        if self.frame.wants_notes {
            self.perform(Effect::Note(text.to_string()));
        }
    }

    /// Marks a situation that testing ought to reach. List it in [`Site::SOMETIMES`].
    pub fn sometimes(&mut self, mark: &'static str) {
        self.perform(Effect::Sometimes(mark));
    }

    /// Says that a request has this position, from 1, in the site's order, and always will.
    /// `SameOrder` and `SerialReplay` judge these reports, and `Linearizable` tries this order
    /// before it searches for one. Repeating a report does no harm.
    #[inline]
    pub fn applied(&mut self, position: u64, request: RequestId) {
        if self.frame.wants_order {
            self.perform(Effect::Applied(position, request));
        }
    }

    /// Says with what [stamp](crate::Service::stamp) a request took effect. The history keeps it,
    /// so that checks can replay the request.
    pub fn stamped(&mut self, request: RequestId, stamp: Time) {
        self.perform(Effect::Stamped(request, stamp));
    }

    /// Reports a level, such as the length of a queue. The run keeps the highest of each name.
    pub fn gauge(&mut self, name: &'static str, level: u64) {
        self.perform(Effect::Gauge(name, level));
    }

    /// Runs a handler as if there were only the first `sites` sites, for a child that they run.
    pub fn among<T>(&mut self, sites: u32, handler: impl FnOnce(&mut Self) -> T) -> T {
        let all = std::mem::replace(&mut self.frame.sites, sites);
        let value = handler(self);
        self.frame.sites = all;
        value
    }

    /// Carries out an effect, such as one that was held back or intercepted.
    #[inline]
    pub fn perform(&mut self, effect: Effect<S>) {
        self.effects.push(effect);
    }

    /// Runs a handler of another site type, and returns its effects without carrying them out.
    pub fn intercept<C: Site, T>(
        &mut self,
        handler: impl FnOnce(&mut Context<C>) -> T,
    ) -> (T, Vec<Effect<C>>) {
        let mut effects = Vec::new();
        let value = handler(&mut Context {
            frame: self.frame,
            clock: self.clock,
            draws: self.draws,
            effects: &mut effects,
        });
        (value, effects)
    }
}
