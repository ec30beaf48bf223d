//! Clients: actors that make requests, retry them, and record the history.

mod pacing;
mod requests;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::World;
use crate::history::{Status, Timing};
use crate::random::Draws;
use crate::setup::{Requests, Step};
use crate::{Episode, Keys, Request, RequestId, Roster, Service, Site, SiteId, Time, Workload};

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
}
