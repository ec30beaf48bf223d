//! The simulated world, which both hosts share. It handles one event at a time, and leaves the
//! events that follow in a queue. A host decides only when each is handled.

mod clients;
mod faults;
mod link_faults;
mod machines;
mod panics;
mod phases;
mod sites;
mod transit;
mod triggers;
mod views;
mod who;

use std::fmt::Display;
use std::hint::black_box;

use rustc_hash::FxHashMap;

use panics::Doing;

use crate::history::Operation;
use crate::queue::Queue;
use crate::random::Seed;
use crate::setup::{Setup, Stage};
use crate::site::context::Frame;
use crate::site::event::{Action, Chore, DIRECTOR, Event, Packet};
use crate::site::node::Node;
use crate::trace::{Category, Entry, Opening, Recorder};
use crate::{Effect, Halt, Invariant, Outcome, Site, SiteId, Summary, Time, Traffic, limits};

pub(crate) struct World<S: Site> {
    pub(crate) now: Time,
    pub(crate) queue: Queue<Event<S>>,
    pub(crate) nodes: Vec<Node<S>>,
    pub(crate) stage: Stage,
    /// Set when the run has settled or was halted.
    pub(crate) over: bool,
    pub(crate) summary: Summary,
    config: S::Config,
    seed: Seed,
    frame: Frame,
    /// Whether no fault, trigger or trace needs to see messages arrive.
    is_unwatched: bool,
    /// Whether no fault, trigger or count needs to see messages leave.
    is_transit_plain: bool,
    /// Kept between handlers for its allocation.
    effects: Vec<Effect<S>>,
    clients: clients::Clients<S>,
    history: Vec<Operation<S::Service>>,
    phase: phases::Phase,
    faults: faults::Faults,
    /// Only links with bandwidth or order have any state.
    links: FxHashMap<(SiteId, SiteId), transit::LinkState<S>>,
    stalled_links: Vec<(SiteId, SiteId)>,
    /// Each site's role, and the event at which it took it. Empty if the protocol has none.
    roles: Vec<(&'static str, u64)>,
    invariants: Vec<Box<dyn Invariant<S>>>,
    kinds: Vec<&'static str>,
    traffic: Vec<Traffic>,
    recorder: Option<Box<Recorder>>,
    /// The trace entry being handled, or 0.
    cause: u32,
    doing: Doing<S>,
    /// The last instant that scheduled events for itself, and how many.
    burst: (Time, u64),
}

impl<S: Site> World<S> {
    pub(crate) fn new(Setup { config, requests, stage }: Setup<S>) -> Self {
        let sites = stage.roster.sites() as usize;
        let seed = Seed::new(stage.seed);
        let kinds = crate::message_kinds::<S>();
        let mut invariants = crate::invariants_of::<S>(&config);
        invariants.retain(|invariant| stage.invariants.iter().any(|name| name == invariant.name()));
        let mut world = Self {
            now: Time::ZERO,
            queue: Queue::new(),
            nodes: std::iter::repeat_with(Node::new).take(sites).collect(),
            over: false,
            summary: Summary::default(),
            config,
            seed,
            frame: Frame::new(seed, stage.roster.sites(), stage.records_order),
            is_unwatched: false,
            is_transit_plain: false,
            effects: Vec::with_capacity(16),
            clients: clients::Clients::new(requests, &stage.roster),
            history: Vec::new(),
            phase: phases::Phase::Booting,
            faults: faults::Faults::default(),
            links: FxHashMap::default(),
            stalled_links: Vec::new(),
            roles: vec![("", 0); if S::ROLES.is_empty() { 0 } else { sites }],
            invariants,
            traffic: vec![Traffic::default(); kinds.len()],
            kinds,
            recorder: Recorder::new(&stage.recording, &stage.roster),
            cause: 0,
            doing: Doing::Start(SiteId(0)),
            burst: (Time::ZERO, 0),
            stage,
        };
        world.review_watchers();
        world.install_hardware();
        // Faults at time zero come first, so that they act on the very first messages.
        world.plan_faults();
        world.plan(Time::ZERO, DIRECTOR, Chore::Boot);
        world.plan(Time::ZERO + world.stage.duration, DIRECTOR, Chore::Phase);
        world
    }

    /// Handles the queue's next event. When nothing watches or hinders it, it goes from its slot
    /// straight to its site: each copy on the way would cost as much as all the rest.
    #[inline(always)]
    pub(crate) fn handle_next(&mut self) {
        let nodes = &self.nodes;
        // Touching a batch of nodes together overlaps their cache misses.
        let touch =
            |event: &Event<S>| _ = black_box(nodes.get(event.actor.index()).map(Node::touch));
        let Some((now, place)) = self.queue.advance(touch) else { return self.over = true };
        self.now = Time::from_nanos(now as i64);
        let Some(Event { actor, ref action, .. }) = *place else { return };
        let node = self.nodes.get_mut(actor.index());
        match (node.filter(|node| self.is_unwatched && !node.hindered), action) {
            (Some(node), &Action::Deliver(from, Packet::Message(ref message))) => {
                self.doing = Doing::Message { site: actor, from, kind: S::kind(message) as u32 };
                node.run(&mut self.frame, (actor, self.now), &mut self.effects, |site, cx| {
                    match place.take() {
                        Some(Event {
                            action: Action::Deliver(_, Packet::Message(message)),
                            ..
                        }) => {
                            site.on_message(from, message, cx);
                        }
                        _ => unreachable!("it was a message a moment ago"),
                    }
                });
            }
            (Some(_), Action::Timer(_)) => {
                let Some(Event { action: Action::Timer(timer), .. }) = place.take() else { return };
                if self.fires(actor, &timer).is_none() {
                    return;
                }
                self.doing = Doing::Timer(actor, timer.clone());
                let (node, at) = (&mut self.nodes[actor.index()], (actor, self.now));
                node.run(&mut self.frame, at, &mut self.effects, |site, cx| {
                    site.on_timer(timer, cx)
                });
            }
            _ => {
                let Some(event) = place.take() else { return };
                return self.handle(self.now, event);
            }
        }
        self.conclude_inline(actor);
        self.strike_ready();
    }

    /// Notes a change in what watches messages.
    fn review_watchers(&mut self) {
        let recording = &self.stage.recording;
        let faults = self.faults.concern_messages();
        self.is_unwatched = !faults && self.recorder.is_none();
        self.is_transit_plain = !faults && !recording.bytes && !recording.openings;
        self.frame.wants_notes = self.recorder.is_some() || !self.faults.watching.is_empty();
    }

    #[inline(never)]
    pub(crate) fn handle(&mut self, now: Time, event: Event<S>) {
        self.now = now;
        self.cause = event.cause;
        match event.action {
            Action::Deliver(from, packet) => self.deliver(from, event.actor, packet),
            Action::Timer(timer) => self.timer_due(event.actor, timer),
            Action::Chore(chore) => self.do_chore(event.actor, chore),
        }
        self.strike_ready();
    }

    #[inline(never)]
    fn do_chore(&mut self, actor: SiteId, chore: Chore) {
        match chore {
            Chore::Stream(from) => self.stream_due(from, actor),
            Chore::Synced { .. } | Chore::Served { .. } => self.offer(actor, Action::Chore(chore)),
            Chore::Resume => self.resume(actor),
            Chore::Issue => self.issue_due(actor),
            Chore::Retry { lane } => self.retry_due(actor, lane),
            Chore::Boot => self.boot(),
            Chore::Arm { slot } => self.arm(slot as usize),
            Chore::Strike { slot } => self.faults.ready.push(slot as usize),
            Chore::Repair { episode } => self.repair(episode as usize),
            Chore::Phase => self.review_phase(),
        }
    }

    #[inline(always)]
    fn schedule(&mut self, time: Time, actor: SiteId, action: impl FnOnce() -> Action<S>) {
        self.schedule_with(time, actor, |_| action());
    }

    #[inline(always)]
    fn schedule_with(
        &mut self,
        time: Time,
        actor: SiteId,
        action: impl FnOnce(&mut Vec<Effect<S>>) -> Action<S>,
    ) {
        if time <= self.now || self.queue.len() >= limits::PENDING_EVENTS {
            self.enforce_limits(actor);
        }
        let event = || Event { actor, cause: self.cause, action: action(&mut self.effects) };
        self.queue.push(time.as_nanos() as u64, event);
    }

    #[inline(never)]
    fn plan(&mut self, time: Time, actor: SiteId, chore: Chore) {
        self.schedule(time, actor, || Action::Chore(chore));
    }

    #[inline(never)]
    fn enforce_limits(&mut self, actor: SiteId) {
        self.limit_pending(self.queue.len());
        let events = if self.burst.0 == self.now { self.burst.1 + 1 } else { 1 };
        self.burst = (self.now, events);
        let roster = &self.stage.roster;
        if events > limits::INSTANT_EVENTS + 16 * u64::from(roster.sites() + roster.clients()) {
            let whom = if actor == DIRECTOR { "a fault".into() } else { roster.name(actor) };
            let [doer, event] = self.describe_doing();
            let last = format!("the last for {whom}, after {doer} ran on {event}");
            self.halt(Halt::Livelock { time: self.now, events, last });
        }
    }

    pub(crate) fn limit_pending(&mut self, count: usize) {
        self.limit(count, limits::PENDING_EVENTS, "messages and timers that wait at once");
    }

    fn limit(&mut self, count: usize, limit: usize, what: &'static str) {
        if count >= limit {
            self.halt(Halt::Limit { time: self.now, limit, what });
        }
    }

    #[cold]
    fn halt(&mut self, halt: Halt) {
        tracing::debug!(%halt, "run halted");
        self.summary.halt.get_or_insert(halt);
        self.over = true;
    }

    /// Records an entry that is not a message, and returns its id.
    #[inline(always)]
    fn record(&mut self, category: Category, site: Option<SiteId>, text: impl Display) -> u32 {
        struct Text<'a>(&'a dyn Display);

        impl serde::Serialize for Text<'_> {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self.0)
            }
        }

        let Some(recorder) = &mut self.recorder else { return 0 };
        recorder.record((self.now, self.cause), category, site, None, &Text(&text), &text)
    }

    pub(crate) fn take_trace(&mut self) -> Vec<Entry> {
        self.recorder
            .as_mut()
            .map(|recorder| std::mem::take(&mut recorder.entries))
            .unwrap_or_default()
    }

    pub(crate) fn take_openings(&mut self) -> Vec<Opening> {
        let openings = self.recorder.as_mut().and_then(|recorder| recorder.openings.as_mut());
        openings.map(std::mem::take).unwrap_or_default()
    }

    pub(crate) fn finish(mut self) -> Outcome<S> {
        self.summary.ended = self.now;
        self.summary.stalled = self.clients.stalled(&self.summary.episodes);
        let mut restored = Vec::new();
        let any_down = self.nodes.iter().any(|node| node.site.is_none());
        if self.summary.halt.is_none() && (any_down || !self.summary.stalled.is_empty()) {
            self.guarded(|world| restored = world.restore_from_disks());
        }
        let mut summary = self.summary;
        summary.digest = self.recorder.and_then(|recorder| recorder.digest());
        for (kind, counted) in self.kinds.into_iter().zip(self.traffic).filter(|k| k.1.sent > 0) {
            let total = summary.traffic.entry(kind).or_default();
            total.sent += counted.sent;
            total.lost += counted.lost;
            total.bytes += counted.bytes;
        }
        let nodes = (0..).map(SiteId).zip(self.nodes);
        let running = nodes.filter_map(|(id, node)| Some((id, node.site?))).collect();
        Outcome { summary, history: self.history, running, restored }
    }
}
