//! Clients: actors that make requests, retry them, and record the history.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::panics::Doing;
use super::phases::Phase;
use super::{Chore, Packet, World, limits};
use crate::history::{Moment, Operation, Status, Timing};
use crate::node::Draws;
use crate::random::{self, Purpose};
use crate::setup::{Arrivals, Requests, Step};
use crate::trace::Category;
use crate::{
    Duration, Episode, Keys, Request, RequestId, Response, Roster, Service, Session, Site, SiteId,
    Time, Turn, Workload,
};

/// How many retry times a client that prefers its home stays away from it.
const RETRIES_AWAY: u32 = 4;

type WorkloadOf<S> = <<S as Site>::Service as Service>::Workload;

pub(super) struct Clients<S: Site> {
    all: Vec<Client<S>>,
    /// Absent when the clients follow a script.
    generator: Option<(WorkloadOf<S>, Keys)>,
    ticks: u64,
    /// Where the history has each request that takes a stamp.
    stamped: FxHashMap<RequestId, usize>,
    /// Requests that wait for an answer.
    pub(super) open: usize,
    /// Clients that have yet to show progress in the healed phase, or to finish their script.
    pub(super) unproven: usize,
}

struct Client<S: Site> {
    /// The site that it asks next.
    target: SiteId,
    /// When its home last failed to answer in time.
    last_timeout: Time,
    lanes: Vec<Lane>,
    free_lanes: Vec<u32>,
    script: VecDeque<Step<Request<S>>>,
    memory: <WorkloadOf<S> as Workload<S::Service>>::Memory,
    issued: u32,
    draws: Draws,
    /// Whether a `Chore::Issue` for its script is on its way.
    is_waking: bool,
    is_proven: bool,
    /// Its last operation, if that ended without an answer.
    let_down: Option<Timing>,
}

#[derive(Default)]
struct Lane {
    sequence: u32,
    open: Option<Attempt>,
    /// Whether a `Chore::Retry` is on its way. One serves several requests in turn.
    is_armed: bool,
}

#[derive(Clone, Copy)]
struct Attempt {
    operation: usize,
    site: SiteId,
    is_first: bool,
    deadline: Time,
}

impl<S: Site> Client<S> {
    fn open(&self) -> usize {
        self.lanes.len() - self.free_lanes.len()
    }
}

impl<S: Site> Clients<S> {
    pub(super) fn new(requests: Requests<S::Service>, roster: &Roster) -> Self {
        let new_client = |number| Client {
            target: roster.home(roster.client(number)),
            last_timeout: Time::ZERO,
            lanes: Vec::new(),
            free_lanes: Vec::new(),
            script: VecDeque::new(),
            memory: Default::default(),
            issued: 0,
            draws: Draws::default(),
            is_waking: false,
            is_proven: false,
            let_down: None,
        };
        let mut all: Vec<Client<S>> = (0..roster.clients()).map(new_client).collect();
        let generator = match requests {
            Requests::Generated(workload, keys) => Some((workload, keys)),
            Requests::Script(steps) => {
                steps.into_iter().for_each(|step| all[step.client as usize].script.push_back(step));
                None
            }
        };
        let stamped = FxHashMap::default();
        Self { unproven: all.len(), all, generator, ticks: 0, stamped, open: 0 }
    }

    /// The clients that still wait, or that were let down after the faults and got no further.
    pub(super) fn stalled(&self, faults: &[Episode]) -> Vec<u32> {
        let last_change = faults.iter().map(|fault| fault.end.unwrap_or(fault.start)).max();
        let has_healed = !faults.is_empty() && faults.iter().all(|fault| fault.end.is_some());
        let is_telling = |client: &Client<S>, last: Timing| match self.generator {
            _ if Some(last.invoked.time) < last_change => false,
            Some(_) => !client.is_proven,
            // A script does not try again, so its last request may simply have come too soon.
            None => last.status == Status::Unknown && !has_healed,
        };
        let is_stalled = |client: &Client<S>| {
            client.open() > 0 || client.let_down.is_some_and(|last| is_telling(client, last))
        };
        (0..).zip(&self.all).filter(|(_, client)| is_stalled(client)).map(|(n, _)| n).collect()
    }

    fn prove(&mut self, number: usize) {
        let was_proven = std::mem::replace(&mut self.all[number].is_proven, true);
        self.unproven -= usize::from(!was_proven);
    }
}

impl<S: Site> World<S> {
    fn client_number(&self, actor: SiteId) -> usize {
        actor.index() - self.nodes.len()
    }

    fn moment(&mut self) -> Moment {
        self.clients.ticks += 1;
        Moment { time: self.now, tick: self.clients.ticks }
    }

    pub(super) fn start_clients(&mut self) {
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

    pub(super) fn issue_due(&mut self, actor: SiteId) {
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

    /// A run that is clearly on course for the limit is stopped long before it gets there.
    fn limit_operations(&mut self) {
        const SAMPLE: usize = limits::OPERATIONS / 50;

        let count = self.history.len();
        self.limit(count, limits::OPERATIONS, "operations");
        if count == SAMPLE && self.now.elapsed() * 60 < self.stage.duration {
            self.limit(usize::MAX, limits::OPERATIONS, "operations");
        }
    }

    fn invoke(&mut self, actor: SiteId, request: Request<S>) {
        self.summary.events += 1;
        self.limit_operations();
        let (number, invoked) = (self.client_number(actor), self.moment());
        let client = &mut self.clients.all[number];
        let is_full = client.open() >= self.stage.pace_of(number).in_flight as usize;
        let lane = client.free_lanes.pop().unwrap_or_else(|| {
            client.lanes.push(Lane::default());
            client.lanes.len() as u32 - 1
        });
        if S::PREFERS_HOME
            && self.now - client.last_timeout > self.stage.pace.retry * RETRIES_AWAY
            && self.clients.generator.is_some()
        {
            client.target = self.stage.roster.home(actor);
        }
        let (site, operation) = (client.target, self.history.len());
        let state = &mut client.lanes[lane as usize];
        state.sequence += 1;
        state.open = Some(Attempt { operation, site, is_first: true, deadline: self.now });
        let session = Session { client: number as u32, lane };
        let id = RequestId { session, sequence: state.sequence };

        self.clients.open += 1;
        if S::Service::stamp_of(&request).is_some() {
            self.clients.stamped.insert(id, operation);
        }
        let timing = Timing { id, invoked, ended: None, status: Status::Unknown };
        self.history.push(Operation { timing, request, response: None });
        self.record_operation(actor, operation);
        if is_full {
            // A fixed-rate client sheds what it has no room for.
            self.complete(actor, lane, Status::Failed, None);
        } else {
            self.attempt(actor, lane);
        }
    }

    fn attempt(&mut self, actor: SiteId, lane: u32) {
        let (number, pace) = (self.client_number(actor), self.stage.pace);
        let client = &mut self.clients.all[number];
        let Some(attempt) = &mut client.lanes[lane as usize].open else { return };
        let operation = &self.history[attempt.operation];
        let last_moment =
            pace.give_up.map_or(Time::NEVER, |wait| operation.timing.invoked.time + wait);
        attempt.deadline = last_moment.min(self.now + pace.retry);
        attempt.site = client.target;
        let packet = Packet::Request(operation.timing.id, operation.request.clone());
        let (site, index) = (client.target, client.draws.next(self.now));
        self.send(actor, site, index, packet);
        self.arm_retry(actor, lane);
    }

    fn arm_retry(&mut self, actor: SiteId, lane: u32) {
        let number = self.client_number(actor);
        let state = &mut self.clients.all[number].lanes[lane as usize];
        if let Some(attempt) = state.open
            && !std::mem::replace(&mut state.is_armed, true)
        {
            self.plan(attempt.deadline, actor, Chore::Retry { lane });
        }
    }

    pub(super) fn retry_due(&mut self, actor: SiteId, lane: u32) {
        let number = self.client_number(actor);
        let client = &mut self.clients.all[number];
        let state = &mut client.lanes[lane as usize];
        state.is_armed = false;
        let Some(attempt) = state.open.as_mut().filter(|open| open.deadline <= self.now) else {
            return self.arm_retry(actor, lane);
        };
        self.summary.events += 1;
        attempt.is_first = false;
        if attempt.site == self.stage.roster.home(actor) {
            client.last_timeout = self.now;
        }
        client.target = SiteId((attempt.site.0 + 1) % self.nodes.len() as u32);
        let Timing { id, invoked, .. } = self.history[attempt.operation].timing;
        self.cause = 0;
        if self.stage.pace.give_up.is_some_and(|wait| self.now >= invoked.time + wait) {
            self.complete(actor, lane, Status::Unknown, None);
        } else {
            self.cause = self.record(Category::Timer, Some(actor), format_args!("retries {id}"));
            self.attempt(actor, lane);
        }
    }

    #[inline(never)]
    pub(super) fn client_receives(&mut self, from: SiteId, actor: SiteId, packet: Packet<S>) {
        self.summary.events += 1;
        self.observe_arrival(from, actor, packet.kind(self.kinds.len()), &packet);
        let number = self.client_number(actor);
        let client = &mut self.clients.all[number];
        let (id, response) = match packet {
            Packet::Reply(id, response) => (id, Some(response)),
            Packet::Refusal(id) => (id, None),
            Packet::Referral(site) => return client.target = site,
            Packet::Message(_) | Packet::Request(..) => return,
        };
        let lane = client.lanes.get(id.session.lane as usize);
        let Some(attempt) = lane.filter(|lane| lane.sequence == id.sequence).and_then(|l| l.open)
        else {
            return;
        };
        let status = match response {
            Some(_) => Status::Ok,
            None if attempt.is_first => Status::Failed,
            // The refusal speaks for one attempt, and another may yet take effect.
            None => Status::Unknown,
        };
        if status != Status::Ok {
            client.target = SiteId((attempt.site.0 + 1) % self.nodes.len() as u32);
        } else if !attempt.is_first && client.target == attempt.site {
            // The answer may be to an earlier attempt, so only its sender is known to be up.
            client.target = from;
        }
        self.complete(actor, id.session.lane, status, response);
    }

    fn complete(
        &mut self,
        actor: SiteId,
        lane: u32,
        status: Status,
        response: Option<Response<S>>,
    ) {
        let (number, ended) = (self.client_number(actor), self.moment());
        let client = &mut self.clients.all[number];
        let Some(attempt) = client.lanes[lane as usize].open.take() else { return };
        client.free_lanes.push(lane);
        self.clients.open -= 1;
        let operation = &mut self.history[attempt.operation];
        (operation.timing.ended, operation.timing.status) = (Some(ended), status);
        operation.response = response;
        client.let_down = (status != Status::Ok).then_some(operation.timing);
        let invoked = operation.timing.invoked.time;
        if let (Some((workload, _)), Some(response)) =
            (&self.clients.generator, &operation.response)
        {
            self.doing = Doing::Workload(actor);
            workload.observe(&mut client.memory, &operation.request, response);
        }
        self.record_operation(actor, attempt.operation);

        if self.clients.generator.is_none() {
            return self.plan(self.now, actor, Chore::Issue);
        }
        if status == Status::Ok
            && matches!(self.phase, Phase::Recovering { since } if invoked >= since)
        {
            self.clients.prove(number);
            self.review_progress();
        }
        if let Arrivals::ClosedLoop(think) = self.stage.pace_of(number).arrivals {
            self.plan(self.now + think, actor, Chore::Issue);
        }
    }

    pub(super) fn record_stamp(&mut self, request: RequestId, stamp: Time) {
        if let Some(&operation) = self.clients.stamped.get(&request) {
            S::Service::stamp(&mut self.history[operation].request, stamp);
        }
    }

    /// Records that an operation began or ended, whichever it has just done.
    fn record_operation(&mut self, actor: SiteId, index: usize) {
        let Some(recorder) = &mut self.recorder else { return };
        let Operation { timing, request, response } = &self.history[index];
        let text = std::fmt::from_fn(|f| match (timing.ended, response, timing.status) {
            (None, ..) => write!(f, "calls {request:?}"),
            (_, Some(response), _) => write!(f, "gets {response:?} for {request:?}"),
            (_, None, Status::Failed) => write!(f, "is refused {request:?}"),
            (_, None, _) => write!(f, "gives up on {request:?}"),
        });
        let content = (timing.ended.is_some(), timing.status as u8, request, response);
        let stamp = (self.now, self.cause);
        self.cause =
            recorder.record(stamp, Category::Operation, Some(actor), None, &content, &text);
    }
}
