//! Two-phase locking at many sites, with deadlocks found by probes and no central monitor.
//!
//! **Guarantee.** Conflicting locks are never held together, and transactions are serializable and
//! commit at most once. No cycle of waits outlasts the faults. With [`Strategy::Probes`], every
//! victim was in a real cycle, though another abort may since have broken it. A victim keeps its
//! age, and so in the end is too old to be chosen.
//!
//! **Assumptions.** Each key has one lock site and each client one coordinator. Neither is
//! replicated: whatever needs a site waits while it is down, and no disk may be lost.
//!
//! ```text
//! client --Request--> coordinator --Acquire--> lock site     for each step
//!                                 <--Grant----
//!        <---Reply---             --Release-->               on commit or abort
//! ```
//!
//! **Departures from the paper.** Alsberg and others (1976) mention a detector with no monitor, but
//! do not describe it. This one chases edges as Chandy, Misra and Haas do; see `detector`.
//!
//! A site logs its inputs and replays them after a crash, so whatever handles an input must use no
//! clock or randomness, except for the length of a timer.

mod attempt;
mod config;
mod coordinator;
mod detector;
mod message;
mod oracle;
mod probe;

mod storage;
mod table;
mod transaction;

use std::collections::BTreeMap;

use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Key, Pane, Problem, RequestId, Setting, Site,
    SiteId, Time, WriteAhead,
};
use serde::{Deserialize, Serialize};

pub use config::{Config, Strategy};

pub use transaction::{Committed, Mix, Step, Transaction, Versions};

use crate::compaction::Compaction;
use crate::reliable::{self, Carrier, Packet, Streams};
use crate::sessions::{Recall, Replies};
use attempt::Attempt;
use coordinator::Running;
use message::{Message, Note, Timer};
use storage::{Input, Record};
use table::Table;
use transaction::Mode;

/// The mark of an attempt that is aborted, for any reason.
pub const ABORT: &str = "a transaction is aborted";
/// The gauge of how often one transaction was restarted.
pub const RESTARTS: &str = "restarts";
/// The gauge of a site's items in memory and inputs on disk.
pub const KEPT: &str = "entries kept";

/// One site: the locks of its keys, and the transactions of its clients.
pub struct Deadlock {
    config: Config,
    state: State,
    compaction: Compaction,
    /// The rounds of probes begun since the last start.
    rounds: u64,
    changes: Changes,
    gate: WriteAhead<Self>,
}

/// All that follows from a site's inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    table: Table,
    running: BTreeMap<RequestId, Running>,
    /// Each session's latest request, with its answer once there is one.
    sessions: Replies<Option<Committed>>,
    /// The latest age seen. New transactions are younger, whatever this site's clock says.
    youngest: Time,
    starts: u32,
    streams: Streams<Note>,
}

/// What the last handler touched, so that the oracle need look at no more.
#[derive(Default)]
struct Changes {
    is_restart: bool,
    keys: Vec<Key>,
    transactions: Vec<RequestId>,
    /// A transaction can get its last lock and commit in one handler.
    grants: Vec<(RequestId, Key, Mode)>,
    /// An attempt that gave way to a cycle, and the key that it waited for.
    victim: Option<(Attempt, Key)>,
}

impl Carrier<Note> for Deadlock {
    const TICK: Timer = Timer::Tick;

    fn packet(packet: Packet<Note>) -> Message {
        Message::Stream(packet)
    }

    fn record(record: reliable::Record<Note>) -> Record {
        Record::Stream(record)
    }
}

impl Site for Deadlock {
    type Config = Config;
    type Service = Versions;
    type Message = Message;
    type Timer = Timer;
    type Record = Record;

    const ROLES: &'static [&'static str] = &["contended", "clear"];
    const SOMETIMES: &'static [&'static str] = &[
        "a request waits",
        "an upgrade waits",
        ABORT,
        "a transaction is aborted twice",
        "a grant comes too late",
        "a retry is answered from the session table",
        "a site restarts with locks held",
        "a site restarts with transactions running",
        "the log is compacted",
    ];

    fn start(config: &Config, disk: &[Record], cx: &mut Context<Self>) -> Self {
        let state = State {
            table: Table::default(),
            running: BTreeMap::new(),
            sessions: Replies::default(),
            youngest: Time::ZERO,
            starts: 0,
            streams: Streams::durable(cx.site_count(), config.tick()),
        };
        let mut site = Self {
            config: config.clone(),
            state,
            compaction: Compaction::after(config.compact_after as usize),
            rounds: 0,
            changes: Changes::default(),
            gate: WriteAhead::new(disk, Timer::Synced),
        };
        site.restore(disk, cx);
        site.changes = Changes { is_restart: true, ..Changes::default() };
        site.gate.guard(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, transaction: Transaction, cx: &mut Context<Self>) {
        self.handle(cx, |site, cx| site.route(id, transaction, cx));
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        self.handle(cx, |site, cx| match message {
            Message::Forward(id, transaction) => site.route(id, transaction, cx),
            Message::Probe(probe, key) => site.on_probe(probe, &key, cx),
            Message::Chase(probe) => site.on_chase(probe, cx),
            Message::Confirm(probe) => site.on_confirm(probe, cx),
            Message::Nudge(attempt) => site.on_nudge(attempt, cx),
            Message::Stream(packet) => {
                site.state.streams.receive(from, packet, cx);
                while let Some(note) = site.state.streams.deliver(from, cx) {
                    site.on_note(note, cx);
                }
            }
        });
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => {
                self.changes.clear();
                self.gate.synced(cx);
            }
            Timer::Tick => self.handle(cx, |site, cx| site.state.streams.tick(cx)),
            Timer::Due(id) => self.handle(cx, |site, cx| site.on_due(id, cx)),
        }
    }

    fn role(&self) -> &'static str {
        if self.state.table.waiting > 0 { "contended" } else { "clear" }
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        const SHOWN: usize = 8;
        let State { table, running, streams, .. } = &self.state;
        let locks = table.locks.iter().take(SHOWN).map(|(key, lock)| format!("{key}: {lock}"));
        let running = running.values().take(SHOWN).map(Running::to_string);
        vec![
            ("locks", locks.collect::<Vec<_>>().join("; ")),
            ("waiting", table.waiting.to_string()),
            ("transactions", running.collect::<Vec<_>>().join("; ")),
            ("unacknowledged", streams.backlog().to_string()),
        ]
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        Some(oracle::pane(cluster))
    }

    fn is_idle(&self) -> bool {
        self.state.running.is_empty() && self.state.streams.is_idle() && self.gate.is_clean()
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn patience(config: &Config) -> Duration {
        config.patience()
    }

    /// `Linearizable` holds too, but its cost grows with the number of keys. The invariant
    /// `serializable` takes linear time.
    fn guarantees(_: &Config) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        oracle::invariants(config)
    }

    fn kinds() -> Vec<&'static str> {
        Message::kinds()
    }

    fn kind(message: &Message) -> usize {
        message.kind()
    }

    fn on_behalf_of(message: &Message) -> Option<u32> {
        match message {
            Message::Forward(id, _) => Some(id.session.client),
            _ => None,
        }
    }
}

impl Deadlock {
    fn handle(
        &mut self,
        cx: &mut Context<Self>,
        handler: impl FnOnce(&mut Self, &mut Context<Self>),
    ) {
        self.changes.clear();
        handler(self, cx);
        self.compact_if_due(cx);
        self.gate.guard(cx);
    }

    /// Begins a transaction at its coordinator, unless it is a retry.
    fn route(&mut self, id: RequestId, transaction: Transaction, cx: &mut Context<Self>) {
        let coordinator = coordinator_of(id, cx.site_count());
        if coordinator != cx.id() {
            return cx.send(coordinator, Message::Forward(id, transaction));
        }
        match self.state.sessions.recall(id) {
            Recall::Latest(Some(answer)) => {
                cx.sometimes("a retry is answered from the session table");
                cx.reply(id, answer.clone());
            }
            Recall::Latest(None) | Recall::Outrun => {}
            Recall::New => {
                let age = cx.now().max(self.state.youngest + Duration::from_nanos(1));
                self.log(Input::Begin(Attempt { age, id, restarts: 0 }, transaction), cx);
            }
        }
    }

    fn on_note(&mut self, note: Note, cx: &mut Context<Self>) {
        self.compaction.count_record();
        match note {
            Note::Acquire(claim, key) => self.on_acquire(claim, key, cx),
            Note::Release { attempt, keys, ending } => self.on_release(attempt, keys, ending, cx),
            Note::Grant { attempt, key, version, youngest } => {
                // Otherwise this site could go on making elders of one that waits at that site.
                self.state.youngest = self.state.youngest.max(youngest);
                self.on_grant(attempt, key, version, cx);
            }
            Note::Die(attempt) => self.abort(attempt, "dies rather than wait for an elder", cx),
            Note::Wound(attempt) => self.abort(attempt, "is wounded by an elder", cx),
        }
    }

    fn tell_coordinator(&mut self, attempt: Attempt, note: Note, cx: &mut Context<Self>) {
        self.state.streams.send(coordinator_of(attempt.id, cx.site_count()), note, cx);
    }
}

impl Changes {
    fn clear(&mut self) {
        (self.is_restart, self.victim) = (false, None);
        self.keys.clear();
        self.transactions.clear();
        self.grants.clear();
    }
}

/// One site runs all of a client's transactions, so that a retry cannot start a second copy.
fn coordinator_of(id: RequestId, sites: u32) -> SiteId {
    SiteId(id.session.client % sites)
}

/// Keys that differ only in a rising last character go to sites in rotation.
fn lock_site_of(key: &Key, sites: u32) -> SiteId {
    let mix = |hash: u64, byte| hash.wrapping_mul(1_000_003).wrapping_add(u64::from(byte));
    SiteId((key.as_str().bytes().fold(0, mix) % u64::from(sites)) as u32)
}
