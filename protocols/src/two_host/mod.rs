//! Two-host resiliency (Alsberg and others, 1976): a request is answered once two hosts have it.
//!
//! **Guarantee.** Operations are linearizable and take effect at most once, under any partition
//! or timing. An acknowledged update is on `acks` disks, two by default.
//!
//! **Assumptions.** Membership is fixed, and hosts fail by stopping. Progress needs the sitting
//! primary and one other host, or all hosts but one. A host that lost its disk rejoins only after
//! hearing from every other, so with two such hosts at once neither does.
//!
//! ```text
//! client --Request--> primary --Relay--> partner --Relay--> next backup ...
//!    ^                   ^-------Ack--------|
//!    '-----------------Reply----------------'
//! ```
//!
//! **Departures from the paper.** There, the first live backup replaces a silent primary, so each
//! side of a partition can form a pair. Here views are numbered, and a take-over needs promises
//! from all hosts but one. Such a quorum meets every pair, so it finds every acknowledged update
//! and silences the old pair. Reads go through the pair too, since the partner's reply can outrun
//! its acknowledgement and leave even the primary stale.
//!
//! Handlers treat writes as durable at once: [`WriteAhead`] lets nothing out until they are.

mod backup;
mod config;
mod hosts;
mod log;
mod message;
mod primary;
mod rejoin;
mod rules;
mod storage;
mod takeover;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use backstay_actors::fault::FaultKind;
use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Problem, RequestId, Service, Session, Setting,
    Site, SiteId, WriteAhead, invariant,
};

pub use config::{Config, Takeover};
#[cfg(feature = "test-rules")]
pub use log::{Index, View};
#[cfg(not(feature = "test-rules"))]
use log::{Index, View};
pub(crate) use message::{Message, Timer};
#[cfg(feature = "test-rules")]
pub use rules::Rules;
#[cfg(not(feature = "test-rules"))]
use rules::Rules;
use rules::Sound;
pub(crate) use storage::Record;

use backup::Backup;
use log::Log;
use primary::Primary;
use takeover::{Campaign, Poll};

/// One host of a resilient service `V`.
pub struct TwoHost<V: Service, R: Rules = Sound> {
    config: Config,
    /// The host takes part in no view below this.
    promised: View,
    /// The view whose primary's log this one is a prefix of, including all that it started with.
    log_view: View,
    log: Log<V>,
    role: Role<V>,
    /// The question that this host has put to the others, if any.
    poll: Option<Poll>,
    /// Ticks since a working primary was last heard, or a promise last given.
    silence: u32,
    /// Requests that wait for a primary: the latest of each session.
    waiting: BTreeMap<Session, (u32, V::Request)>,
    gate: WriteAhead<Self>,
    rules: PhantomData<R>,
}

enum Role<V: Service> {
    /// Its disk was empty. It takes no part until it has the log up to this view and index.
    Blank(Option<(View, Index)>),
    Backup(Backup<V>),
    Candidate(Campaign<V>),
    Primary(Primary),
}

impl<V: Service, R: Rules> Site for TwoHost<V, R> {
    type Config = Config;
    type Service = V;
    type Message = Message<V>;
    type Timer = Timer;
    type Record = Record<V>;

    const ROLES: &'static [&'static str] = &["primary", "backup", "candidate", "blank"];
    const SOMETIMES: &'static [&'static str] = &[
        "a request is forwarded",
        "a retry is answered from the session table",
        "a relay arrives early",
        "the partner changes",
        "a backup catches up from the log",
        "a backup catches up from a snapshot",
        "an old view is refused",
        "a backup takes over",
        "a candidate adopts another host's log",
        "a candidate loses to another",
        "unacknowledged entries are discarded",
        "a primary resumes after a restart",
        "a host rejoins after a wipe",
        "the log is compacted",
    ];

    fn start(config: &Config, disk: &[Record<V>], cx: &mut Context<Self>) -> Self {
        let mut host = Self {
            config: config.clone(),
            promised: View::NONE,
            log_view: View::NONE,
            log: Log::default(),
            role: Role::Blank(None),
            poll: None,
            silence: 0,
            waiting: BTreeMap::new(),
            gate: WriteAhead::new(disk, Timer::Synced),
            rules: PhantomData,
        };
        if !disk.is_empty() {
            host.restore(disk, cx);
        }
        host.tick(cx);
        host.gate.guard(cx);
        host
    }

    fn on_request(&mut self, id: RequestId, request: V::Request, cx: &mut Context<Self>) {
        if let Some(primary) = self.route(id, request, cx) {
            cx.refer(id, primary);
        }
        self.gate.guard(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Message<V>, cx: &mut Context<Self>) {
        match message {
            Message::Forward(id, request) => _ = self.route(id, request, cx),
            Message::Relay(relay) => self.on_relay(relay, cx),
            Message::Ack { view, end, commit } => self.on_ack(from, view, end, commit, cx),
            Message::Heartbeat { view, end, commit, supported } => {
                self.on_heartbeat(view, end, commit, supported, cx);
            }
            Message::Missing { view, after } => self.on_missing(from, view, after, cx),
            Message::CatchUp { view, commit, log } => self.on_catch_up(view, commit, *log, cx),
            Message::Stale { promised } => self.on_stale(promised, cx),
            Message::Poll(nonce) => self.on_poll(from, nonce, cx),
            Message::Standing(nonce, standing) => self.on_standing(from, nonce, standing, cx),
            Message::Prepare(bid) => self.on_prepare(bid, cx),
            Message::Promise { view, commit, better } => {
                self.on_promise(from, view, commit, better, cx);
            }
        }
        self.gate.guard(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => return self.gate.synced(cx),
            Timer::Tick => self.tick(cx),
            Timer::Gap => self.on_gap(cx),
        }
        self.gate.guard(cx);
    }

    fn role(&self) -> &'static str {
        match &self.role {
            Role::Primary(primary) if primary.is_confirmed => "primary",
            Role::Backup(_) => "backup",
            Role::Primary(_) | Role::Candidate(_) => "candidate",
            Role::Blank(_) => "blank",
        }
    }

    fn replica(&self) -> Option<&V> {
        Some(&self.log.state.service)
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let pending: Vec<_> = self.log.unapplied().map(|entry| &entry.op).take(8).collect();
        vec![
            ("promised", format!("{:?}", self.promised)),
            ("log view", format!("{:?}", self.log_view)),
            ("log end", format!("{:?}", self.log.end())),
            ("applied", format!("{:?}", self.log.commit())),
            ("pending", format!("{pending:?}")),
        ]
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        let is_logged = || self.log.unapplied().any(|entry| entry.id == request);
        Some(self.log.state.sessions.is_done(request) || is_logged())
    }

    fn is_idle(&self) -> bool {
        self.log_view == self.promised
            && self.log.commit().index == self.log.end().index
            && self.poll.is_none()
            && self.gate.is_clean()
            && matches!(self.role, Role::Primary(_) | Role::Backup(_))
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn patience(config: &Config) -> Duration {
        config.heartbeat() * config.patience()
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        vec![Check::Linearizable, Check::Durable, Check::Converged]
    }

    fn invariants(_: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        vec![invariant("agreement", Self::check_agreement)]
    }

    fn survives(config: &Config) -> Vec<FaultKind> {
        let survives = |&kind: &FaultKind| kind != FaultKind::Wipe || config.acks > 1;
        FaultKind::ALL.into_iter().filter(survives).collect()
    }

    fn on_behalf_of(message: &Message<V>) -> Option<u32> {
        match message {
            Message::Forward(id, _) => Some(id.session.client),
            _ => None,
        }
    }
}

impl<V: Service, R: Rules> TwoHost<V, R> {
    fn tick(&mut self, cx: &mut Context<Self>) {
        cx.set_timer(Timer::Tick, self.config.heartbeat());
        self.silence = self.silence.saturating_add(1);
        match self.role {
            Role::Blank(_) => self.open_poll(cx),
            Role::Backup(_) => self.watch_primary(cx),
            Role::Candidate(_) => self.ask_for_promises(cx),
            Role::Primary(_) => self.tick_primary(cx),
        }
        self.repeat_poll(cx);
    }

    /// Takes a request a step towards the log. Returns the primary, if it was sent there.
    fn route(&mut self, id: RequestId, op: V::Request, cx: &mut Context<Self>) -> Option<SiteId> {
        if R::DEDUPLICATES && self.log.state.sessions.has_passed(id) {
            if let Some(response) = self.log.state.sessions.response(id) {
                cx.sometimes("a retry is answered from the session table");
                cx.reply(id, response.clone());
            }
            return None;
        }
        let primary = match &self.role {
            Role::Primary(_) => {
                self.sequence(id, op, cx);
                return None;
            }
            Role::Backup(backup) if backup.has_primary => Some(self.promised.primary),
            _ => None,
        };
        let is_doubtful = primary.is_none() || self.silence >= primary::MISSED_HEARTBEATS;
        if is_doubtful && self.waiting.get(&id.session).is_none_or(|held| held.0 < id.sequence) {
            self.waiting.insert(id.session, (id.sequence, op.clone()));
        }
        let primary = primary?;
        cx.sometimes("a request is forwarded");
        cx.send(primary, Message::Forward(id, op));
        Some(primary).filter(|_| !is_doubtful)
    }

    /// Notes that a working primary is there, which may be this host.
    fn break_silence(&mut self, cx: &mut Context<Self>) {
        (self.silence, self.poll) = (0, None);
        for (session, (sequence, op)) in std::mem::take(&mut self.waiting) {
            self.route(RequestId { session, sequence }, op, cx);
        }
    }

    /// Applies the log up to `index`, and answers the clients of the entries after `answered`.
    fn commit(&mut self, index: Index, answered: Index, cx: &mut Context<Self>) {
        while self.log.commit().index < index
            && let Some((entry, response)) = self.log.apply_next()
        {
            let id = entry.id;
            V::stamp_of(&entry.op).inspect(|&stamp| cx.stamped(id, stamp));
            cx.applied(self.log.commit().index.0, id);
            if self.log.commit().index > answered {
                cx.reply(id, response);
            }
        }
        self.compact_if_due(cx);
    }

    /// No two hosts have applied different entries at one index.
    fn check_agreement(cluster: &Cluster<Self>) -> Result<(), String> {
        let Some(changed) = cluster.site(cluster.changed()) else { return Ok(()) };
        for (id, other) in cluster.sites() {
            let index = changed.log.commit().index.min(other.log.commit().index);
            if let (Some(own), Some(theirs)) = (changed.log.at(index), other.log.at(index))
                && own != theirs
            {
                return Err(format!(
                    "entry {index:?} is from view {:?} on {} and from view {:?} on {id}, and both \
                     have applied it",
                    own.view,
                    cluster.changed(),
                    theirs.view,
                ));
            }
        }
        Ok(())
    }
}
