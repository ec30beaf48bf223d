//! What stands between an event and its site: crashes, pauses, service queues and syncs.

use super::phases::Phase;
use super::{Action, Chore, Event, Packet, World};
use crate::fault::{Fault, FaultKind};
use crate::random::Purpose;
use crate::setup::Hardware;
use crate::site::node::{Machine, PendingSync};
use crate::trace::{Category, Loss};
use crate::{Site, SiteId};

impl<S: Site> World<S> {
    /// Builds the machines that make a difference before their first use.
    pub(super) fn install_hardware(&mut self) {
        let Hardware { sync, queue, fair, .. } = self.stage.hardware;
        let special = self.stage.special_hardware.clone();
        if self.stage.hardware == (Hardware { sync, queue, fair, ..Hardware::default() }) {
            special.keys().for_each(|&id| self.update_hindrance(id));
        } else {
            (0..self.stage.roster.sites()).for_each(|id| self.update_hindrance(SiteId(id)));
        }
    }

    pub(super) fn machine(&mut self, id: SiteId) -> &mut Machine<S> {
        self.nodes[id.index()].machine.get_or_insert_with(|| {
            let hardware = self.stage.special_hardware.get(&id).unwrap_or(&self.stage.hardware);
            Box::new(Machine::new(*hardware))
        })
    }

    fn update_hindrance(&mut self, id: SiteId) {
        self.nodes[id.index()].hindered = self.machine(id).hinders();
    }

    /// Takes an event for a site that may not be ready for it.
    #[inline(never)]
    pub(super) fn offer(&mut self, id: SiteId, action: Action<S>) {
        let (now, event) = (self.now, Event { actor: id, cause: self.cause, action });
        let machine = self.machine(id);
        if machine.down {
            self.discard(event);
        } else if machine.paused || !machine.held.is_empty() {
            // The disk goes on while the process stands still.
            if let Some(done) = machine.syncs.iter().rfind(|sync| sync.due <= now) {
                machine.disk.sync_to(done.mark);
            }
            let is_message = matches!(event.action, Action::Deliver(..));
            machine.held.push_back(event);
            let waiting = machine.held.len();
            self.limit_pending(waiting);
            self.count_hits(id, |fault| is_message && fault.kind() == FaultKind::Pause);
        } else {
            self.admit(event);
        }
    }

    fn discard(&mut self, event: Event<S>) {
        if let Action::Deliver(from, packet) = event.action {
            self.cause = event.cause;
            self.lose(from, event.actor, &packet, Loss::Down);
            self.count_hits(event.actor, |fault| fault.kind().kills());
        }
    }

    fn count_hits(&mut self, id: SiteId, is_hit: impl Fn(&Fault) -> bool) {
        for &episode in self.nodes[id.index()].machine.iter().flat_map(|m| &m.episodes) {
            let episode = &mut self.summary.episodes[episode];
            episode.hits += u64::from(is_hit(&episode.fault));
        }
    }

    /// Takes an event for a site whose process is running.
    fn admit(&mut self, event: Event<S>) {
        let id = event.actor;
        self.cause = event.cause;
        let machine = self.machine(id);
        let is_free = machine.service.is_zero() && machine.inbox.is_empty();
        match event.action {
            Action::Deliver(from, packet) if is_free => self.hand_over(from, id, packet),
            Action::Deliver(from, ref packet) => {
                let waiting = machine.inbox.len() + machine.turns.len();
                let client = match packet {
                    _ if !machine.hardware.fair || waiting == 0 => None,
                    Packet::Request(request, _) => Some(request.session.client),
                    Packet::Message(message) => S::on_behalf_of(message),
                    _ => None,
                };
                let ahead =
                    client.map_or(machine.inbox.len(), |client| machine.turns.len_of(client) + 1);
                if ahead > machine.hardware.queue as usize
                    && !self.stage.network.link(&self.stage.roster, from, id).fifo
                {
                    return self.lose(from, id, packet, Loss::Overflow);
                }
                self.limit_pending(waiting);
                match client {
                    Some(client) => self.machine(id).turns.push(client, event),
                    None => self.machine(id).inbox.push_back(event),
                }
                if waiting == 0 {
                    self.begin_service(id);
                }
            }
            Action::Timer(timer) => self.fire(id, timer),
            Action::Chore(Chore::Served { life }) if life == machine.life => self.end_service(id),
            Action::Chore(Chore::Synced { life }) if life == machine.life => self.end_sync(id),
            Action::Chore(_) => {}
        }
    }

    fn begin_service(&mut self, id: SiteId) {
        let Machine { service, life, .. } = *self.machine(id);
        self.count_hits(id, |fault| matches!(fault, Fault::Slow(slow) if slow.site.is_some()));
        self.plan(self.now + service, id, Chore::Served { life });
    }

    fn end_service(&mut self, id: SiteId) {
        let machine = self.machine(id);
        let Some(served) = machine.inbox.pop_front() else { return };
        if machine.inbox.is_empty() {
            machine.inbox.extend(machine.turns.pop());
        }
        if !machine.inbox.is_empty() {
            self.begin_service(id);
        }
        self.update_hindrance(id);
        if let Action::Deliver(from, packet) = served.action {
            self.cause = served.cause;
            self.hand_over(from, id, packet);
        }
    }

    pub(super) fn begin_sync(&mut self, id: SiteId, then: S::Timer) {
        let now = self.now;
        let machine = self.machine(id);
        let due = (now + machine.sync).max(machine.syncs.back().map_or(now, |last| last.due));
        machine.syncs.push_back(PendingSync { mark: machine.disk.mark(), due, then });
        let life = machine.life;
        self.count_hits(id, |fault| matches!(fault, Fault::Slow(slow) if slow.disk.is_some()));
        self.plan(due, id, Chore::Synced { life });
    }

    fn end_sync(&mut self, id: SiteId) {
        let machine = self.machine(id);
        let Some(sync) = machine.syncs.pop_front() else { return };
        machine.disk.sync_to(sync.mark);
        self.cause = self.record(Category::Sync, Some(id), "synced");
        self.run_timer(id, sync.then);
    }

    pub(super) fn resume(&mut self, id: SiteId) {
        let machine = self.machine(id);
        if !machine.paused
            && let Some(event) = machine.held.pop_front()
        {
            if !machine.held.is_empty() {
                self.plan(self.now, id, Chore::Resume);
            }
            self.update_hindrance(id);
            self.admit(event);
        }
    }

    /// Begins an episode on one of its sites.
    pub(super) fn afflict(&mut self, id: SiteId, episode: usize) {
        let kind = self.summary.episodes[episode].fault.kind();
        let mut random = self.seed.keyed(Purpose::Disk, (id.0, 0), self.now, 0);
        let machine = self.machine(id);
        machine.episodes.push(episode);
        let records_lost = match kind {
            FaultKind::Wipe => machine.disk.wipe(),
            FaultKind::PowerLoss => machine
                .disk
                .lose_power(|unsynced| rand::RngExt::random_range(&mut random, 0..=unsynced)),
            _ => 0,
        };
        self.summary.episodes[episode].records_lost += records_lost;
        if kind.kills() {
            let cause = self.cause;
            for event in self.nodes[id.index()].kill() {
                self.discard(event);
            }
            self.cause = cause;
            self.observe_change(id);
        }
        self.reconcile(id);
    }

    /// Ends an episode on one of its sites.
    pub(super) fn relieve(&mut self, id: SiteId, episode: usize) {
        self.machine(id).episodes.retain(|&active| active != episode);
        self.reconcile(id);
    }

    /// Brings a site in line with all the faults that act on it now.
    fn reconcile(&mut self, id: SiteId) {
        let node = &mut self.nodes[id.index()];
        let Some(machine) = &mut node.machine else { return };
        let Hardware { mut sync, mut service, mut offset, mut drift, .. } = machine.hardware;
        (machine.down, machine.paused) = (false, false);
        for &episode in &machine.episodes {
            match &self.summary.episodes[episode].fault {
                Fault::Pause(_) => machine.paused = true,
                Fault::Slow(slow) if slow.disk.is_some() => sync += slow.by.unwrap_or_default(),
                Fault::Slow(slow) => service += slow.by.unwrap_or_default(),
                Fault::Skew { offset: jump, drift: gain, .. } => {
                    (offset, drift) = (offset + *jump, drift + gain);
                }
                _ => machine.down = true,
            }
        }
        (machine.sync, machine.service) = (sync, service);
        let may_run = !machine.down && !machine.paused;
        let has_backlog = !machine.held.is_empty();

        let stretch = machine.clock.set(self.now, offset, drift);
        if stretch != 1.0 {
            for (timer, deadline, cause) in node.timers.list() {
                let deadline = self.now + (deadline - self.now).times(stretch);
                if self.nodes[id.index()].timers.set(&timer, deadline, cause) {
                    self.postpone(id, &timer, deadline);
                }
            }
        }
        self.update_hindrance(id);
        if may_run && self.nodes[id.index()].site.is_none() && self.phase != Phase::Booting {
            self.start_site(id);
        }
        if may_run && has_backlog {
            self.plan(self.now, id, Chore::Resume);
        }
    }
}
