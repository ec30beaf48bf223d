//! One site with all that it owns: its process, timers, disk and clock.

mod disk;
mod timers;
mod turns;

use std::collections::VecDeque;

pub(crate) use disk::{Change, Disk};
pub(crate) use timers::{Due, Timers};

use super::context::Frame;
use super::event::Event;
use crate::clock::Clock;
use crate::hardware::Hardware;
use crate::random::Draws;
use crate::{Context, Duration, Effect, Site, SiteId, Time};

/// What every event touches. It is small, because large worlds are bound by memory.
pub(crate) struct Node<S: Site> {
    /// The process, unless it is down.
    pub(crate) site: Option<S>,
    pub(crate) timers: Timers<S::Timer>,
    pub(crate) draws: Draws,
    /// Whether events cannot go straight to the site: it is down, paused or has a service time.
    pub(crate) hindered: bool,
    /// Made when first needed.
    pub(crate) machine: Option<Box<Machine<S>>>,
}

pub(crate) struct Machine<S: Site> {
    pub(crate) hardware: Hardware,
    pub(crate) clock: Clock,
    pub(crate) disk: Disk<S::Record>,
    /// Counts crashes, so that a dead process's syncs and service never complete.
    pub(crate) life: u32,
    pub(crate) syncs: VecDeque<PendingSync<S::Timer>>,
    /// Messages that wait for service. The first is being served.
    pub(crate) inbox: VecDeque<Event<S>>,
    /// On a fair machine, clients' requests wait here until `inbox` is empty.
    pub(crate) turns: turns::Turns<Event<S>>,
    /// Events that wait for a pause to end.
    pub(crate) held: VecDeque<Event<S>>,
    /// The episodes that act on this site now. The fields below follow from them.
    pub(crate) episodes: Vec<usize>,
    pub(crate) down: bool,
    pub(crate) paused: bool,
    pub(crate) service: Duration,
    pub(crate) sync: Duration,
}

pub(crate) struct PendingSync<T> {
    pub(crate) mark: u64,
    pub(crate) due: Time,
    pub(crate) then: T,
}

impl<S: Site> Node<S> {
    pub(crate) fn new() -> Self {
        Self {
            site: None,
            timers: Timers::new(),
            draws: Draws::default(),
            hindered: false,
            machine: None,
        }
    }

    #[inline]
    pub(crate) fn clock(machine: &Option<Box<Machine<S>>>) -> &Clock {
        machine.as_ref().map_or(&Clock::PERFECT, |machine| &machine.clock)
    }

    /// Runs a handler of the site, which must be up.
    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        frame: &mut Frame,
        (id, now): (SiteId, Time),
        effects: &mut Vec<Effect<S>>,
        handler: impl FnOnce(&mut S, &mut Context<S>),
    ) {
        let site = self.site.as_mut().expect("only a site that is up gets events");
        let (frame, clock) = (frame.enter(id, now), Self::clock(&self.machine));
        handler(site, &mut Context { frame, clock, draws: &mut self.draws, effects });
    }

    /// Reads a little of each part, to bring the node into the cache.
    #[inline]
    pub(crate) fn touch(&self) -> u32 {
        self.draws.peek() ^ u32::from(self.hindered) ^ u32::from(self.timers.has_first())
    }

    /// Ends the process, and all that dies with it. Returns the messages that it never handled.
    pub(crate) fn kill(&mut self) -> Vec<Event<S>> {
        self.site = None;
        self.timers = Timers::new();
        let Some(machine) = &mut self.machine else { return Vec::new() };
        machine.life += 1;
        machine.syncs.clear();
        let requests = std::iter::from_fn(|| machine.turns.pop());
        machine.inbox.drain(..).chain(requests).chain(machine.held.drain(..)).collect()
    }
}

impl<S: Site> Machine<S> {
    pub(crate) fn new(hardware: Hardware) -> Self {
        let mut clock = Clock::PERFECT;
        clock.set(Time::ZERO, hardware.offset, hardware.drift);
        Self {
            hardware,
            clock,
            disk: Disk::new(),
            life: 0,
            syncs: VecDeque::new(),
            inbox: VecDeque::new(),
            turns: turns::Turns::new(),
            held: VecDeque::new(),
            episodes: Vec::new(),
            down: false,
            paused: false,
            service: hardware.service,
            sync: hardware.sync,
        }
    }

    pub(crate) fn hinders(&self) -> bool {
        let has_backlog = !self.inbox.is_empty() || !self.held.is_empty();
        self.down || self.paused || !self.service.is_zero() || has_backlog
    }
}
