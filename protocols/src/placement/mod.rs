//! Replicas that follow their users, after Visinescu's thesis (Waterloo, 2003).
//!
//! [`spring`] decides where replicas should go. [`PlacementSite`] is the protocol that holds the
//! fragments, serves them, and moves them there while traffic continues.
//!
//! **Guarantee.** Each fragment is linearizable: an update takes effect once, and a read sees every
//! update to the fragment that was acknowledged or read before it began. A join reads each of its
//! fragments so, but not all at one instant. An acknowledged update is on every holder's disk, and
//! a fragment never has two owners or fewer than `copies` holders.
//!
//! **Assumptions.** Sites fail by stopping, and keep their disks. Updates to a fragment wait while
//! any of its holders is out of reach, since nobody takes over from a holder that is silent.
//!
//! ```text
//! every site --Report--> actor --Migrate--> owner
//!
//! copy      owner --Copy--> target      while updates commit without the target
//! catch up  owner --Append--> target    then Admit: from here on they need it, and it serves reads
//! switch    HandOver, in the log        the old owner stops as it writes that; the new one starts
//! drop      Evict, in the log           once every holder has it
//! forward   a site that is asked for what it has given up passes the request on
//! ```
//!
//! A fragment has one log, with the changes to its layout among its updates. An owner syncs an
//! entry before sending it and is never replaced unasked, so the log never forks. The actor keeps
//! nothing on disk: an order names the layout that it is for, and a stale one is ignored.
//!
//! **Departure from the thesis.** It computes placements and leaves moving the data out.

mod actor;
mod checks;
mod config;
mod layout;
mod log;
mod message;
mod pane;
mod replica;
mod replication;
mod routing;
mod service;
pub mod spring;
mod storage;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Pane, Problem, RequestId, Setting, Site, SiteId,
    WriteAhead,
};

pub(crate) use checks::fresh_reads;
pub use config::Config;
pub(crate) use message::{Message, Timer};
pub use service::{Answer, Database, FragmentId, Mix, Op, Shift};
pub(crate) use storage::Record;

use crate::compaction::Compaction;
use actor::Actor;
use layout::Layout;
use message::{Access, Report};
use replica::Replica;
use routing::Peer;

/// A site that holds fragments. One of them also runs the placement actor.
pub struct PlacementSite {
    id: SiteId,
    config: Config,
    replicas: BTreeMap<FragmentId, Replica>,
    /// For each fragment that it has given up, the index of the entry that evicted it.
    evictions: BTreeMap<FragmentId, u64>,
    /// The latest layout that it has heard of, by fragment.
    layouts: Vec<Layout>,
    peers: Vec<Peer>,
    /// What its clients have asked for since its last report.
    accesses: BTreeMap<Access, u32>,
    actor: Option<Actor>,
    ticks: u64,
    compaction: Compaction,
    /// Roughly how many items the last compaction wrote.
    items: usize,
    /// The replicas that are on the move.
    migrating: BTreeSet<FragmentId>,
    /// Where the last handler changed what it holds and owns. The invariants need look no further.
    changed: Vec<RangeInclusive<FragmentId>>,
    gate: WriteAhead<Self>,
}

impl Site for PlacementSite {
    type Config = Config;
    type Service = Database;
    type Message = Message;
    type Timer = Timer;
    type Record = Record;

    const ROLES: &'static [&'static str] = &["source", "target", "actor", "holder"];
    const PREFERS_HOME: bool = true;
    const SOMETIMES: &'static [&'static str] = &[
        "a copy is admitted",
        "a copy catches up on later updates",
        "a copy is sent again",
        "ownership is handed over",
        "a copy is dropped",
        "a request is forwarded from where its fragment was",
        "a request waits for a hand-over",
        "a read waits for an update to commit",
        "a read avoids a silent holder",
        "a retry is answered from the session table",
        "a stale order is ignored",
        "a site restarts in the middle of a migration",
        "the disk is compacted",
    ];

    fn start(config: &Config, disk: &[Record], cx: &mut Context<Self>) -> Self {
        let layouts: Vec<_> =
            config.fragment_ids().map(|id| config.first_layout(id, cx.site_count())).collect();
        let held = config
            .fragment_ids()
            .zip(&layouts)
            .filter(|(_, layout)| layout.holders.contains(&cx.id()));
        let mut site = Self {
            id: cx.id(),
            config: config.clone(),
            replicas: held.map(|(id, layout)| (id, Replica::empty(layout.clone()))).collect(),
            evictions: BTreeMap::new(),
            layouts,
            peers: vec![Peer::default(); cx.site_count() as usize],
            accesses: BTreeMap::new(),
            actor: (cx.id().0 == config.actor).then(|| Actor::new(cx.site_count())),
            ticks: 0,
            compaction: Compaction::new(disk.len()),
            items: 0,
            migrating: BTreeSet::new(),
            changed: Vec::new(),
            gate: WriteAhead::new(disk, Timer::Synced),
        };
        site.restore(disk, cx);
        site.tick(cx);
        site.gate.guard(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        self.changed.clear();
        self.accept(id, op, cx);
        self.gate.guard(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        self.changed.clear();
        self.peers[from.index()].asked_at = None;
        match message {
            Message::Query(query) => self.route_query(*query, cx),
            Message::Rows { id, answer, .. } => cx.reply(id, answer),
            Message::Update(update) => self.route_update(update, cx),
            Message::Append(append) => self.on_append(from, append, cx),
            Message::Ack { fragment, end, commit, probe } => {
                self.on_ack(from, fragment, (end, commit), probe, cx);
            }
            Message::Commit { fragment, index } => self.commit(fragment, index, cx),
            Message::Probe { fragment, number } => {
                self.acknowledge(from, fragment, Some(number), cx)
            }
            Message::Copy { fragment, contents, .. } => self.on_copy(from, fragment, *contents, cx),
            Message::Migrate { fragment, layout, step } => {
                self.on_order(fragment, layout, step, cx)
            }
            Message::Moved(fragment, layout) => {
                self.learn(fragment, layout);
                self.direct(fragment, cx);
            }
            Message::Ping(sent) => cx.send(from, Message::Pong(sent)),
            Message::Pong(sent) => self.peers[from.index()].measure(cx.monotonic() - sent),
            Message::Report(report) => self.on_report(from, *report),
        }
        self.gate.guard(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        self.changed.clear();
        match timer {
            Timer::Synced => return self.gate.synced(cx),
            Timer::Tick => self.tick(cx),
        }
        self.gate.guard(cx);
    }

    fn role(&self) -> &'static str {
        let mut migrating = self.migrating.iter().map(|fragment| &self.replicas[fragment]);
        match migrating.clone().any(|replica| replica.layout().owner == self.id) {
            true => "source",
            false if migrating.any(|replica| replica.is_moving_to(self.id)) => "target",
            false if self.actor.is_some() => "actor",
            false => "holder",
        }
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let list = |owned: bool| {
            let replicas = self.replicas.iter().filter(|entry| entry.1.leads(self.id) == owned);
            let describe = |(id, replica): (_, &Replica)| {
                format!("{id:?} v{}", replica.contents.table.version)
            };
            replicas.take(40).map(describe).collect::<Vec<_>>().join(", ")
        };
        let pending: usize = self.replicas.values().map(|replica| replica.pending().count()).sum();
        vec![("owns", list(true)), ("also has", list(false)), ("pending", pending.to_string())]
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        pane::replica_map(cluster)
    }

    fn is_idle(&self) -> bool {
        let is_settled =
            |replica: &Replica| replica.pending().next().is_none() && !replica.is_migrating();
        self.gate.is_clean()
            && self.replicas.values().all(is_settled)
            && self.actor.as_ref().is_none_or(Actor::is_idle)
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

    fn guarantees(_: &Config) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        checks::all(config)
    }

    fn cargo_bytes(message: &Message) -> u64 {
        (message.kb() * 1e3) as u64
    }
}

impl PlacementSite {
    /// For each fragment, its holders as far as this site knows, with the owner first.
    pub fn holders(&self) -> Vec<Vec<SiteId>> {
        self.layouts.iter().map(Layout::owner_first).collect()
    }

    /// The fragments that it has a copy of, each with its version.
    pub(crate) fn versions(&self) -> impl Iterator<Item = (FragmentId, u64)> {
        self.replicas.iter().map(|(&id, replica)| (id, replica.contents.table.version))
    }

    fn tick(&mut self, cx: &mut Context<Self>) {
        cx.set_timer(Timer::Tick, self.config.tick());
        self.repair(cx);
        // The pings, then the reports, then the plan: each has a tick or two to arrive.
        let period = self.config.ticks_in_period();
        match self.ticks % period {
            0 => cx.broadcast(Message::Ping(cx.monotonic())),
            phase if phase == period - 2 => self.report(cx),
            phase if phase == period - 1 => self.plan(cx),
            _ => {}
        }
        self.ticks += 1;
    }

    /// Sends the actor a trace snapshot of this period's accesses.
    fn report(&mut self, cx: &mut Context<Self>) {
        let owned = self.replicas.iter().filter(|(_, replica)| replica.leads(self.id));
        let report = Report {
            accesses: std::mem::take(&mut self.accesses).into_iter().collect(),
            round_trips: self.peers.iter().map(|peer| peer.round_trip).collect(),
            layouts: owned.map(|(&id, replica)| (id, replica.layout().clone())).collect(),
        };
        cx.send(SiteId(self.config.actor), Message::Report(Box::new(report)));
    }

    fn note_change(&mut self, fragment: FragmentId) {
        self.changed.push(fragment..=fragment);
        match self.replicas.get(&fragment).is_some_and(Replica::is_migrating) {
            true => self.migrating.insert(fragment),
            false => self.migrating.remove(&fragment),
        };
    }

    fn learn(&mut self, fragment: FragmentId, layout: Layout) {
        let known = &mut self.layouts[fragment.index()];
        if layout.index > known.index {
            *known = layout;
        }
    }
}
