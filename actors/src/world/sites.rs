//! Runs sites' handlers, and carries out what they ask.

use super::panics::Doing;
use super::triggers::Sighting;
use super::{Action, Packet, World};
use crate::site::node::{Change, Due, Node};
use crate::trace::{Act, Category};
use crate::{Cluster, Context, Duration, Effect, Invariant, Placing, Site, SiteId, Time};

impl<S: Site> World<S> {
    pub(super) fn start_site(&mut self, id: SiteId) {
        self.cause = self.record(Category::Start, Some(id), "starts");
        let mut effects = std::mem::take(&mut self.effects);
        self.nodes[id.index()].site = Some(self.site_from_disk(id, &mut effects));
        self.effects = effects;
        self.conclude(id);
    }

    /// Every site as its disk would restore it. Nothing that they ask for is done.
    pub(super) fn restore_from_disks(&mut self) -> Vec<(SiteId, S)> {
        let sites = (0..self.stage.roster.sites()).map(SiteId);
        sites.map(|id| (id, self.site_from_disk(id, &mut Vec::new()))).collect()
    }

    fn site_from_disk(&mut self, id: SiteId, effects: &mut Vec<Effect<S>>) -> S {
        self.doing = Doing::Start(id);
        let Node { machine, draws, .. } = &mut self.nodes[id.index()];
        let disk = machine.as_ref().map(|machine| machine.disk.read()).unwrap_or_default();
        let (frame, clock) = (self.frame.enter(id, self.now), Node::clock(machine));
        S::start(&self.config, &disk, &mut Context { frame, clock, draws, effects })
    }

    /// Gives a message to a site that is ready for it.
    #[inline]
    pub(super) fn hand_over(&mut self, from: SiteId, site: SiteId, packet: Packet<S>) {
        let kind = packet.kind(self.kinds.len());
        self.observe_arrival(from, site, kind, &packet);
        match packet {
            Packet::Message(message) => {
                self.doing = Doing::Message { site, from, kind: kind as u32 };
                self.run(site, |site, cx| site.on_message(from, message, cx));
            }
            Packet::Request(id, request) => {
                self.doing = Doing::Request(site, id);
                self.run(site, |site, cx| site.on_request(id, request, cx));
            }
            Packet::Reply(..) | Packet::Refusal(_) | Packet::Referral(_) => {}
        }
    }

    pub(super) fn timer_due(&mut self, id: SiteId, timer: S::Timer) {
        if self.nodes[id.index()].hindered {
            self.offer(id, Action::Timer(timer));
        } else {
            self.fire(id, timer);
        }
    }

    #[inline(never)]
    pub(super) fn fire(&mut self, id: SiteId, timer: S::Timer) {
        if let Some(cause) = self.fires(id, &timer) {
            self.cause = cause;
            self.cause = self.record(Category::Timer, Some(id), format_args!("timer {timer:?}"));
            self.run_timer(id, timer);
        }
    }

    /// The cause of a timer whose event fell due, unless it was cancelled or postponed.
    #[inline(always)]
    pub(super) fn fires(&mut self, id: SiteId, timer: &S::Timer) -> Option<u32> {
        match self.nodes[id.index()].timers.fall_due(timer, self.now) {
            Due::Fires { cause } => return Some(cause),
            Due::Postponed(deadline) => self.postpone(id, timer, deadline),
            Due::Stale => {}
        }
        None
    }

    #[inline(never)]
    pub(super) fn postpone(&mut self, id: SiteId, timer: &S::Timer, deadline: Time) {
        self.schedule(deadline, id, || Action::Timer(timer.clone()));
    }

    pub(super) fn run_timer(&mut self, id: SiteId, timer: S::Timer) {
        self.doing = Doing::Timer(id, timer.clone());
        self.run(id, |site, cx| site.on_timer(timer, cx));
    }

    fn run(&mut self, id: SiteId, handler: impl FnOnce(&mut S, &mut Context<S>)) {
        self.nodes[id.index()].run(&mut self.frame, (id, self.now), &mut self.effects, handler);
        self.conclude(id);
    }

    /// `conclude_inline`, for the callers that are not worth a copy of it.
    #[inline(never)]
    fn conclude(&mut self, id: SiteId) {
        self.conclude_inline(id);
    }

    /// Carries out what a handler asked for.
    #[inline(always)]
    pub(super) fn conclude_inline(&mut self, id: SiteId) {
        self.summary.events += 1;
        let mut position = 0;
        while let Some(effect) = self.effects.get(position) {
            let take = |effects: &mut Vec<_>| {
                std::mem::replace(&mut effects[position], Effect::Sometimes(""))
            };
            if let &Effect::Send(to, ref message) = effect {
                assert!(to.index() < self.nodes.len(), "there is no site {} to send to", { to.0 });
                let index = self.nodes[id.index()].draws.next(self.now);
                self.transmit(id, to, index, S::kind(message), |effects| match take(effects) {
                    Effect::Send(_, message) => Packet::Message(message),
                    _ => unreachable!("it was a message a moment ago"),
                });
            } else if let &Effect::SetTimer(ref timer, after) = effect {
                self.set_timer(id, timer.clone(), after);
            } else {
                let other = take(&mut self.effects);
                self.perform(id, other);
            }
            position += 1;
        }
        if std::mem::needs_drop::<S::Timer>() {
            self.effects.clear();
        }
        // Nothing that is left owns anything, and saying so spares a look at each.
        while let Some(spent) = self.effects.pop() {
            std::mem::forget(spent);
        }
        self.observe_change(id);
    }

    #[inline(always)]
    fn set_timer(&mut self, id: SiteId, timer: S::Timer, after: Duration) {
        let node = &mut self.nodes[id.index()];
        let deadline = self.now + Node::clock(&node.machine).true_length(after);
        if node.timers.set(&timer, deadline, self.cause) {
            self.schedule(deadline, id, || Action::Timer(timer));
        }
    }

    /// The effects that are not worth inlining into every handler's loop.
    #[inline(never)]
    fn perform(&mut self, id: SiteId, effect: Effect<S>) {
        let mut answer = |request: crate::RequestId, packet| {
            let client = request.session.client;
            assert!(client < self.stage.roster.clients(), "there is no client{client} to answer");
            let index = self.nodes[id.index()].draws.next(self.now);
            self.send(id, self.stage.roster.client(client), index, packet);
        };
        match effect {
            Effect::Send(..) | Effect::SetTimer(..) => unreachable!("`conclude` does these"),
            Effect::Reply(request, response) => {
                answer(request, Packet::Reply(request, response));
                self.summary.order.answers.extend(self.stage.records_order.then_some(request));
            }
            Effect::Refuse(request) => answer(request, Packet::Refusal(request)),
            Effect::Refer(request, site) => {
                answer(request, Packet::Referral(site));
                assert!(site.index() < self.nodes.len(), "there is no site {} to refer to", site.0);
            }
            Effect::CancelTimer(timer) => self.nodes[id.index()].timers.cancel(&timer),
            Effect::Write(record) => self.machine(id).disk.change(Change::Append(record)),
            Effect::Compact(compaction) => {
                self.machine(id).disk.change(Change::Compact(compaction))
            }
            Effect::Sync(then) => {
                self.begin_sync(id, then);
                self.observe_opening(id, Act::Syncing);
                self.watch(id, Sighting::Syncing);
            }
            Effect::Note(text) => {
                let text = self.stage.roster.spell(&text).into_owned();
                self.record(Category::Note, Some(id), &text);
                self.watch(id, Sighting::Note(&text));
            }
            Effect::Sometimes(mark) => *self.summary.marks.entry(mark).or_default() += 1,
            Effect::Applied(position, request) => {
                self.summary.order.report(position, Placing { site: id, request });
            }
            Effect::Stamped(request, stamp) => self.record_stamp(request, stamp),
            Effect::Gauge(name, level) => {
                let peak = self.summary.peaks.entry(name).or_default();
                *peak = level.max(*peak);
            }
        }
    }

    /// Looks at a site that has just run or died.
    #[inline(always)]
    pub(super) fn observe_change(&mut self, id: SiteId) {
        if !S::ROLES.is_empty() {
            let role = self.nodes[id.index()].site.as_ref().map_or("", S::role);
            let known = self.roles[id.index()].0;
            if !std::ptr::eq(role, known) && role != known {
                self.change_role(id, role);
            }
        }
        if !self.invariants.is_empty() {
            self.check_invariants(id, |invariant, cluster| invariant.check(cluster));
        }
    }

    #[cold]
    fn change_role(&mut self, id: SiteId, role: &'static str) {
        self.roles[id.index()] = (role, self.summary.events);
        if !role.is_empty() {
            self.record(Category::Role, Some(id), format_args!("is {role}"));
            self.watch(id, Sighting::Role(role));
            self.faults.ready.append(&mut self.faults.awaiting_role);
        }
    }

    /// An invariant is dropped at its first violation, and the run goes on for the other checks.
    #[inline(never)]
    pub(super) fn check_invariants(
        &mut self,
        changed: SiteId,
        check: fn(&mut dyn Invariant<S>, &Cluster<S>) -> Result<(), String>,
    ) {
        for index in (0..self.invariants.len()).rev() {
            let invariant = &mut *self.invariants[index];
            let name = invariant.name();
            self.doing = Doing::Invariant(name);
            let cluster =
                Cluster { nodes: &self.nodes, history: &self.history, changed, now: self.now };
            if let Err(reason) = check(invariant, &cluster) {
                let reason = self.stage.roster.spell(&reason).into_owned();
                self.record(
                    Category::Violation,
                    None,
                    format_args!("{name} is violated: {reason}"),
                );
                self.summary.violations.insert(name, (self.now, reason));
                self.invariants.remove(index);
            }
        }
    }
}
