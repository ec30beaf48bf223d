//! One request's course: its attempts, its answer, and its place in the history.

use super::{Attempt, Lane};
use crate::history::{Moment, Operation, Status, Timing};
use crate::setup::Arrivals;
use crate::site::event::{Chore, Packet};
use crate::trace::Category;
use crate::world::World;
use crate::world::panics::Doing;
use crate::world::phases::Phase;
use crate::{Request, RequestId, Response, Service, Session, Site, SiteId, Time, Workload, limits};

/// How many retry times a client that prefers its home stays away from it.
const RETRIES_AWAY: u32 = 4;

impl<S: Site> World<S> {
    fn moment(&mut self) -> Moment {
        self.clients.ticks += 1;
        Moment { time: self.now, tick: self.clients.ticks }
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

    pub(super) fn invoke(&mut self, actor: SiteId, request: Request<S>) {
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

    pub(in crate::world) fn retry_due(&mut self, actor: SiteId, lane: u32) {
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
    pub(in crate::world) fn client_receives(
        &mut self,
        from: SiteId,
        actor: SiteId,
        packet: Packet<S>,
    ) {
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

    pub(in crate::world) fn record_stamp(&mut self, request: RequestId, stamp: Time) {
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
