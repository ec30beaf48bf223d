//! Adaptively parallel range queries over a PNUTS table, after Vigfusson and others (VLDB 2009).
//!
//! **Guarantee.** Each record has one timeline of versions, and every read returns a point on it:
//! the latest at the master, and elsewhere none older than all replicas had when it began. A scan
//! returns each matching record once, in order within a partition. It is not a snapshot.
//!
//! **Assumptions.** Sites fail by stopping, and keep their disks. A write waits for its master, and
//! a scan's next partition for the scheduler.
//!
//! ```text
//! router --Demand--> scheduler --Grants--> router     a server, for one partition
//! router --Pull--> server --Batch--> router           only while the client's buffer has room
//! master --Replicate--> replica --Applied--> master   after the write is acknowledged
//! ```
//!
//! Every site is a router and a server, and one is the scheduler too. A scan's client consumes at
//! the router, which is where the slides' client library measures it.
//!
//! **Departures from the slides.** Comparing rates literally lets noise raise K without end, so
//! there is a tolerance. Masters replicate directly, with no message broker.

mod allocation;
mod checks;
mod config;
mod consumer;
mod message;
mod pane;
mod router;
mod scheduler;
mod server;
mod service;
mod storage;

use std::collections::{BTreeMap, VecDeque};

use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Pane, Problem, RequestId, Setting, Site, SiteId,
    WriteAhead,
};

pub use allocation::Sample;
pub use config::Config;
pub use consumer::Profile;

pub use router::BUFFERED;

pub use service::{Answer, Mix, Op, Row, Scan, Table};

use crate::compaction::Compaction;
use crate::sessions::Replies;
use checks::Tap;
use message::{Message, Pull, Timer};
use router::Cursor;
use scheduler::Scheduler;
use storage::Record;

/// A site that stores partitions and runs its clients' scans.
pub struct RangeScan {
    id: SiteId,
    config: Config,
    table: Table,
    sessions: Replies<Row>,
    /// The replicas that have yet to confirm a record's last version, with the tick that made it.
    unapplied: BTreeMap<(SiteId, u32), u64>,
    /// The first is being examined.
    pulls: VecDeque<(SiteId, Pull)>,
    cursors: BTreeMap<RequestId, Cursor>,
    /// Servers that have let a scan down, with the ticks since.
    silent: BTreeMap<SiteId, u32>,
    profiles: VecDeque<Profile>,
    scheduler: Option<Scheduler>,
    starts: u32,
    ticks: u64,
    is_ticking: bool,
    compaction: Compaction,
    tap: Tap,
    gate: WriteAhead<Self>,
}

impl Site for RangeScan {
    type Config = Config;
    type Service = Table;
    type Message = Message;
    type Timer = Timer;
    type Record = Record;

    const ROLES: &'static [&'static str] = &["scheduler", "server"];
    const PREFERS_HOME: bool = true;
    const SOMETIMES: &'static [&'static str] = &[
        "a scan leaves a silent server",
        "a scan gives a server back",
        "a batch is asked for again",
        "a retry finds its scan still running",
        "the scheduler adopts a running scan",
        "a silent scan loses its servers",
        "a repeated write gets its first answer",
        "a late version is ignored",
        "the disk is compacted",
    ];

    fn start(config: &Config, disk: &[Record], cx: &mut Context<Self>) -> Self {
        let mut site = Self {
            id: cx.id(),
            config: config.clone(),
            table: Table::default(),
            sessions: Replies::default(),
            unapplied: BTreeMap::new(),
            pulls: VecDeque::new(),
            cursors: BTreeMap::new(),
            silent: BTreeMap::new(),
            profiles: VecDeque::new(),
            scheduler: None,
            starts: 0,
            ticks: 0,
            is_ticking: false,
            compaction: Compaction::new(disk.len()),
            tap: Tap::default(),
            gate: WriteAhead::new(disk, Timer::Synced),
        };
        disk.iter().for_each(|record| site.replay(record));
        if site.id.0 == config.scheduler {
            site.write(Record::Started(site.starts + 1), cx);
            site.scheduler = Some(Scheduler::new(site.starts, config.sites));
        }
        site.conclude(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        self.tap = Tap::default();
        self.serve(id, op, cx);
        self.conclude(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        self.tap = Tap::default();
        self.silent.remove(&from);
        match (message, &mut self.scheduler) {
            (Message::Forward(id, op), _) => self.serve(id, op, cx),
            (Message::Replicate(rows), _) => self.on_replicate(from, &rows, cx),
            (Message::Applied(versions), _) => self.on_applied(from, &versions),
            (Message::Demand(demand), Some(it)) => it.on_demand(from, *demand, &self.config, cx),
            (Message::Release(scan), Some(scheduler)) => {
                scheduler.remove(scan);
                scheduler.grant(&self.config, cx);
            }
            (Message::Demand(_) | Message::Release(_), None) => {}
            (Message::Grants(scan, grants), _) => self.on_grants(scan, &grants, cx),
            (Message::Duplicate(scan), _) => self.on_duplicate(scan, cx),
            (Message::Pull(pull), _) => self.on_pull(from, pull, cx),
            (Message::Batch { scan, from, rows }, _) => self.on_batch(scan, from, rows, cx),
        }
        self.conclude(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        self.tap = Tap::default();
        match timer {
            Timer::Synced => return self.gate.synced(cx),
            Timer::Examined => self.on_examined(cx),
            Timer::Consumed(request) => self.on_consumed(request, cx),
            Timer::Window(request) => self.on_window(request, cx),
            Timer::Tick => {
                (self.ticks, self.is_ticking) = (self.ticks + 1, false);
                self.repair_replicas(cx);
                self.repair_scans(cx);
                self.scheduler.iter_mut().for_each(|scheduler| scheduler.tick(&self.config, cx));
            }
        }
        self.conclude(cx);
    }

    fn role(&self) -> &'static str {
        if self.scheduler.is_some() { "scheduler" } else { "server" }
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        vec![
            ("scans", format!("{:?}", Vec::from_iter(self.cursors.keys()))),
            ("batches to examine", self.pulls.len().to_string()),
            ("changed records", self.table.0.len().to_string()),
            ("versions to replicate", self.unapplied.len().to_string()),
        ]
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        Some(pane::scans(cluster))
    }

    fn is_idle(&self) -> bool {
        self.gate.is_clean() && !self.has_work()
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn admits(config: &Config, op: &Op) -> Result<(), Problem> {
        config.admits(op)
    }

    fn patience(config: &Config) -> Duration {
        config.tick() * 4
    }

    fn answer_time(config: &Config) -> Duration {
        (config.tick() * 4).max(config.time_to_examine(config.records) / 4)
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        checks::all(config)
    }
}

impl RangeScan {
    /// How the last 64 scans that this site has finished went, the latest first.
    pub fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.iter()
    }

    fn has_work(&self) -> bool {
        self.cursors.len() + self.unapplied.len() > 0
            || self.scheduler.as_ref().is_some_and(|scheduler| !scheduler.is_idle())
    }

    fn conclude(&mut self, cx: &mut Context<Self>) {
        if !self.is_ticking && self.has_work() {
            self.is_ticking = true;
            cx.set_timer(Timer::Tick, self.config.tick());
        }
        self.gate.guard(cx);
    }
}
