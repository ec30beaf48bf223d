//! When clients make their requests, and which.

use crate::random::{self, Purpose};
use crate::setup::Arrivals;
use crate::site::event::Chore;
use crate::world::World;
use crate::world::panics::Doing;
use crate::world::phases::Phase;
use crate::{Duration, Site, SiteId, Time, Turn, Workload};

impl<S: Site> World<S> {
    pub(in crate::world) fn start_clients(&mut self) {
        let count = self.stage.roster.clients();
        for number in 0..count {
            let actor = self.stage.roster.client(number);
            let wait = match self.stage.pace_of(number as usize).arrivals {
                _ if self.clients.generator.is_none() => Duration::ZERO,
                Arrivals::ClosedLoop(_) => Duration::ZERO,
                Arrivals::Every(gap) => gap / count * number,
                Arrivals::Poisson(mean) => self.poisson_gap(actor, mean),
            };
            self.plan(self.now + wait, actor, Chore::Issue);
        }
    }

    fn poisson_gap(&self, actor: SiteId, mean: Duration) -> Duration {
        random::exponential(
            &mut self.seed.keyed(Purpose::Workload, (actor.0, 1), self.now, 0),
            mean,
        )
    }

    pub(in crate::world) fn issue_due(&mut self, actor: SiteId) {
        let number = self.client_number(actor);
        self.clients.all[number].is_waking = false;
        if matches!(self.phase, Phase::Settling { .. }) {
            return;
        }
        let clients = self.clients.all.len() as i64;
        let Some((workload, keys)) = &mut self.clients.generator else {
            return self.follow_script(actor);
        };
        let client = &mut self.clients.all[number];
        // Keyed by count and not by time, so a client asks the same whatever the faults do.
        let random =
            self.seed.keyed(Purpose::Workload, (number as u32, 0), Time::ZERO, client.issued);
        let unique = i64::from(client.issued) * clients + number as i64 + 1;
        client.issued += 1;
        self.doing = Doing::Workload(actor);
        let (now, clients) = (self.now, clients as u32);
        let mut turn = Turn { client: number as u32, clients, now, unique, random, keys: *keys };
        let rests = self.phase <= Phase::Faulting && workload.rests(&mut turn);
        if !rests {
            let request = workload.next(&mut client.memory, &mut turn);
            *keys = turn.keys;
            self.invoke(actor, request);
        }

        let gap = match self.stage.pace_of(number).arrivals {
            Arrivals::ClosedLoop(think) if rests => think + self.stage.pace.retry,
            Arrivals::ClosedLoop(_) => return,
            Arrivals::Every(gap) => gap,
            Arrivals::Poisson(mean) => self.poisson_gap(actor, mean).max(Duration::from_nanos(1)),
        };
        self.cause = 0;
        self.plan(self.now + gap, actor, Chore::Issue);
    }

    fn follow_script(&mut self, actor: SiteId) {
        let number = self.client_number(actor);
        loop {
            let client = &mut self.clients.all[number];
            let Some(due) = client.script.front().map(|step| Time::ZERO + step.at) else {
                if client.open() == 0 {
                    self.clients.prove(number);
                    self.review_progress();
                }
                return;
            };
            if client.open() >= self.stage.pace.in_flight as usize {
                return;
            }
            if due > self.now {
                if !std::mem::replace(&mut client.is_waking, true) {
                    self.cause = 0;
                    self.plan(due, actor, Chore::Issue);
                }
                return;
            }
            let Some(step) = client.script.pop_front() else { return };
            client.target = step.via.unwrap_or(client.target);
            self.invoke(actor, step.request);
        }
    }
}
