//! A message's way from its sender to its receiver.

use std::collections::VecDeque;

use super::link_faults::Interference;
use super::triggers::Sighting;
use super::{Action, Chore, Packet, World};
use crate::network::{Fate, Link};
use crate::random::Purpose;
use crate::trace::{Act, Category, Loss, Opening, Passage};
use crate::{Duration, Effect, Site, SiteId, Time};

pub(super) struct LinkState<S: Site> {
    /// When it will have sent all that it was given.
    busy_until: Time,
    /// The messages on a FIFO link. The first has an event, unless the link is stalled.
    backlog: VecDeque<Streamed<S>>,
}

struct Streamed<S: Site> {
    due: Time,
    /// A `Drop` that chose this message holds it back for as long as it lasts.
    held_by: Option<usize>,
    cause: u32,
    packet: Packet<S>,
}

impl<S: Site> World<S> {
    /// `transmit`, for the callers that are not worth a copy of it.
    #[inline(never)]
    pub(super) fn send(&mut self, from: SiteId, to: SiteId, index: u32, packet: Packet<S>) {
        self.transmit(from, to, index, packet.kind(self.kinds.len()), |_| packet);
    }

    /// Puts a message on its link. `index` tells apart the sender's draws in this instant.
    /// `packet` is called at the last moment, and may take the message from the pending effects.
    #[inline(always)]
    pub(super) fn transmit(
        &mut self,
        from: SiteId,
        to: SiteId,
        index: u32,
        kind: usize,
        packet: impl FnOnce(&mut Vec<Effect<S>>) -> Packet<S>,
    ) {
        self.traffic[kind].sent += 1;
        let (link, fate) = self.fate(from, to, index);
        match fate {
            Fate::Arrives(delay)
                if self.is_transit_plain
                    && !link.fifo
                    && link.bandwidth.is_none()
                    && from != to =>
            {
                let action = |effects: &mut _| Action::Deliver(from, packet(effects));
                self.schedule_with(self.now + delay, to, action);
            }
            _ => {
                let packet = packet(&mut self.effects);
                self.transmit_eventfully((from, to), index, packet);
            }
        }
    }

    #[inline(always)]
    fn fate(&self, from: SiteId, to: SiteId, index: u32) -> (&Link, Fate) {
        let link = self.stage.network.link(&self.stage.roster, from, to);
        let mut random = self.seed.keyed(Purpose::Link, (from.0, to.0), self.now, index);
        (link, self.stage.network.fate(link, from, to, &mut random))
    }

    #[inline(never)]
    fn transmit_eventfully(&mut self, (from, to): (SiteId, SiteId), index: u32, packet: Packet<S>) {
        let (&link, fate) = self.fate(from, to, index);
        let kind_index = packet.kind(self.kinds.len());
        let kind = self.kinds[kind_index];
        self.watch(from, Sighting::Sent(to, kind));
        if from == to {
            return self.schedule(self.now, to, || Action::Deliver(from, packet));
        }
        self.observe_opening(from, Act::Sent(to, kind));
        let is_weighed = self.stage.recording.bytes || link.bandwidth.is_some();
        let bytes = if is_weighed { packet.bytes() } else { 0 };
        self.traffic[kind_index].bytes += bytes;

        let Interference { dropped_by, delay, copies } = self.interfere((from, to), index, kind);
        if !link.fifo {
            let dropped = dropped_by.map(|_| Loss::Dropped);
            if let Some(loss) = dropped.or_else(|| self.obstruction(from, to)) {
                return self.lose(from, to, &packet, loss);
            }
        }
        let Some(departure) = self.departure(&link, (from, to), bytes) else {
            return self.lose(from, to, &packet, Loss::Overflow);
        };
        let (flight, second_flight) = match fate {
            Fate::Lost => return self.lose(from, to, &packet, Loss::Loss),
            Fate::Arrives(flight) => (flight, None),
            Fate::ArrivesTwice(first, second) => (first, Some(second)),
        };
        let departure = departure + delay;
        if link.fifo {
            let resending = if dropped_by.is_some() { flight * 2 } else { Duration::ZERO };
            let due = departure + flight + resending;
            let streamed = Streamed { due, held_by: dropped_by, cause: self.cause, packet };
            return self.stream(from, to, streamed);
        }
        let copies = copies.into_iter().map(|later| flight + later.unwrap_or(flight));
        for flight in second_flight.into_iter().chain(copies) {
            self.schedule(departure + flight, to, || Action::Deliver(from, packet.clone()));
        }
        self.schedule(departure + flight, to, || Action::Deliver(from, packet));
    }

    fn link_state(&mut self, ends: (SiteId, SiteId)) -> &mut LinkState<S> {
        let idle = || LinkState { busy_until: Time::ZERO, backlog: VecDeque::new() };
        self.links.entry(ends).or_insert_with(idle)
    }

    /// When the message's last byte leaves, unless the link's queue is full.
    fn departure(&mut self, link: &Link, ends: (SiteId, SiteId), bytes: u64) -> Option<Time> {
        let now = self.now;
        let Some(bandwidth) = link.bandwidth else { return Some(now) };
        let state = self.link_state(ends);
        (link.fifo || state.busy_until - now <= link.queue).then(|| {
            state.busy_until = state.busy_until.max(now) + bandwidth.time_for(bytes);
            state.busy_until
        })
    }

    fn stream(&mut self, from: SiteId, to: SiteId, streamed: Streamed<S>) {
        let due = streamed.due;
        let backlog = &mut self.link_state((from, to)).backlog;
        backlog.push_back(streamed);
        match backlog.len() {
            1 => self.plan(due, to, Chore::Stream(from)),
            waiting => self.limit_pending(waiting),
        }
    }

    pub(super) fn stream_due(&mut self, from: SiteId, to: SiteId) {
        let held_by = self.link_state((from, to)).backlog.front().and_then(|first| first.held_by);
        if held_by.is_some_and(|episode| self.faults.on_links.is_dropping(episode))
            || self.obstruction(from, to).is_some()
        {
            return self.stalled_links.push((from, to));
        }
        let backlog = &mut self.link_state((from, to)).backlog;
        let Some(first) = backlog.pop_front() else { return };
        if let Some(due) = backlog.front().map(|next| next.due) {
            self.plan(due.max(self.now), to, Chore::Stream(from));
        }
        self.cause = first.cause;
        self.arrive(from, to, first.packet);
    }

    /// Lets every stalled FIFO link try again, one flight from now.
    pub(super) fn wake_streams(&mut self) {
        for (from, to) in std::mem::take(&mut self.stalled_links) {
            let network = &*self.stage.network;
            let link = network.link(&self.stage.roster, from, to);
            let mut random = self.seed.keyed(Purpose::Link, (from.0, to.0), self.now, u32::MAX);
            let flight = network.delay(link, from, to, &mut random);
            self.plan(self.now + flight, to, Chore::Stream(from));
        }
    }

    #[inline(always)]
    pub(super) fn deliver(&mut self, from: SiteId, to: SiteId, packet: Packet<S>) {
        if self.faults.concern_messages()
            && let Some(loss) = self.obstruction(from, to)
        {
            return self.lose(from, to, &packet, loss);
        }
        self.arrive(from, to, packet);
    }

    #[inline(always)]
    fn arrive(&mut self, from: SiteId, to: SiteId, packet: Packet<S>) {
        match self.nodes.get(to.index()) {
            Some(node) if !node.hindered => self.hand_over(from, to, packet),
            Some(_) => self.offer(to, Action::Deliver(from, packet)),
            None => self.client_receives(from, to, packet),
        }
    }

    #[inline(never)]
    pub(super) fn lose(&mut self, from: SiteId, to: SiteId, packet: &Packet<S>, loss: Loss) {
        let kind = packet.kind(self.kinds.len());
        self.traffic[kind].lost += 1;
        self.record_message(to, Passage { from, kind: self.kinds[kind], lost: Some(loss) }, packet);
    }

    /// Tells the trace and the triggers of a message that is about to be handled.
    #[inline(always)]
    pub(super) fn observe_arrival(
        &mut self,
        from: SiteId,
        to: SiteId,
        kind: usize,
        packet: &Packet<S>,
    ) {
        if self.recorder.is_some() || !self.faults.watching.is_empty() {
            let kind = self.kinds[kind];
            self.cause = self.record_message(to, Passage { from, kind, lost: None }, packet);
            self.observe_opening(to, Act::Handled(from, kind));
            self.watch(to, Sighting::Delivered(from, kind));
        }
    }

    #[inline(never)]
    fn record_message(&mut self, to: SiteId, passage: Passage, packet: &Packet<S>) -> u32 {
        let Some(recorder) = &mut self.recorder else { return 0 };
        let stamp = (self.now, self.cause);
        recorder.record(stamp, Category::Message, Some(to), Some(passage), packet, packet)
    }

    pub(super) fn observe_opening(&mut self, actor: SiteId, act: Act) {
        if let Some(openings) = self.recorder.as_mut().and_then(|r| r.openings.as_mut()) {
            // A handler is counted when it returns, which is before its effects.
            let handler = self.summary.events + u64::from(matches!(act, Act::Handled(..)));
            openings.push(Opening { time: self.now, actor, handler, act });
        }
    }
}
