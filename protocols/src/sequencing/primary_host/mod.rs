//! Primary-host sequencing: one host numbers every update, and copies apply them by number.
//!
//! **Guarantee.** Every copy applies a prefix of one order, which has each acknowledged update
//! once and respects real time. An update's answer is final. Reads are local and may be stale.
//!
//! **Assumptions.** Membership is fixed and disks survive. Updates need the primary and one other
//! sequencer, or all sequencers but one.
//!
//! ```text
//! originator --Forward--> primary --Relay--> partner
//!                            |<-------Ack-------'
//! every copy <--Numbered-----'                            broadcaster: Primary
//! every copy <--Numbered-- originator <--Assigned--'      broadcaster: Originator
//! ```
//!
//! **Departures from the paper.** The counter runs on two-host resiliency, which answers the
//! paper's question of how a new primary finds the next number. It keeps each update until all
//! copies have it, in both variants: a broadcaster that dies with a number would otherwise block
//! everybody, and skipping the number after a timeout would let copies differ.

mod config;
mod message;
mod sequencer;

use backstay_actors::kv::{Op, Store};
use backstay_actors::{
    Check, Context, Duration, Problem, RequestId, Service, Setting, Site, SiteId,
};
use serde::{Deserialize, Serialize};

pub use config::{Broadcaster, Config};
use message::{Body, Message};
use sequencer::{Sequencer, Submission};

use super::desk::Desk;
use super::envelope::Envelope::{self, Own};
use super::group::{Group, TAKEN_OVER};
use super::ledger::{Ledger, RETRY_ANSWERED};
use super::storage::{COMPACTED, Journalled, Storage, quietly};
use super::{Record, Timer, Update};
use crate::reliable::{self, Carrier, Packet, Streams};
use crate::two_host;

const LONGEST_REPAIR: usize = 1024;

const EARLY: &str = "an update waits for an earlier number";
const REPAIRED: &str = "the primary repairs a gap";

/// One site: a copy of the store and, on the first few sites, a sequencer.
pub struct PrimaryHost {
    config: Config,
    state: State,
    storage: Storage<Self>,
    desk: Desk,
    group: Group<Self, Sequencer>,
    /// The site that last spoke as the primary.
    primary: SiteId,
    /// The last number that this site's sequencer had when it last ran.
    announced: u64,
    /// The primary's last number, and this copy's, at the primary's last heartbeat.
    at_last_heartbeat: (u64, u64),
    /// How far each copy has said that it has come.
    reports: Vec<u64>,
    /// How far all are known to have come.
    everywhere: u64,
}

/// All that a site keeps through a crash, apart from its sequencer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    streams: Streams<Body>,
    ledger: Ledger<u64>,
}

impl Site for PrimaryHost {
    type Config = Config;
    type Service = Store;
    type Message = Envelope<Message, Body, Sequencer>;
    type Timer = Timer;
    type Record = Record<Body, State, Sequencer>;

    const ROLES: &'static [&'static str] = &["primary", "backup", "copy"];
    const SOMETIMES: &'static [&'static str] =
        &[EARLY, REPAIRED, TAKEN_OVER, RETRY_ANSWERED, COMPACTED];

    fn start(config: &Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let streams = Streams::durable(cx.site_count(), config.round_trip);
        let mut state = State { streams, ledger: Ledger::default() };
        let mut site = Self {
            config: config.clone(),
            storage: Storage::restore(&mut state, disk, cx),
            state,
            desk: Desk::default(),
            group: Group::start(config.group(), disk, cx),
            primary: SiteId(0),
            announced: 0,
            at_last_heartbeat: (0, 0),
            reports: vec![0; cx.site_count() as usize],
            everywhere: 0,
        };
        quietly(cx, |cx| site.apply_in_order(cx));
        if site.group.role().is_some() {
            site.tick(cx);
        }
        site.conclude(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        if let Some(update) = self.state.ledger.serve(id, op, &mut self.desk, cx) {
            self.submit(update, cx);
        }
        self.conclude(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Self::Message, cx: &mut Context<Self>) {
        match message {
            Own(Message::Assigned(number, update)) => self.broadcast(number, update, cx),
            Own(Message::Latest { number, everywhere }) => {
                self.on_latest(from, number, everywhere, cx)
            }
            Own(Message::Applied(count)) => self.on_report(from, count),
            Own(Message::Stuck(count)) => self.repair(from, count, cx),
            Envelope::Group(message) => {
                self.group.run(cx, |host, cx| host.on_message(from, message, cx));
            }
            Envelope::Stream(packet) => _ = self.storage.receive(&mut self.state, from, packet, cx),
        }
        self.conclude(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => return self.storage.gate.synced(cx),
            Timer::Streams => self.state.streams.tick(cx),
            Timer::Tick | Timer::Due => self.tick(cx),
            Timer::Group(timer) => self.group.run(cx, |host, cx| host.on_timer(timer, cx)),
        }
        self.conclude(cx);
    }

    fn role(&self) -> &'static str {
        self.group.role().map_or("copy", |role| if role == "primary" { role } else { "backup" })
    }

    fn replica(&self) -> Option<&Store> {
        Some(&self.state.ledger.store)
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        Some(self.state.ledger.holds(request))
    }

    fn is_idle(&self) -> bool {
        let ledger = &self.state.ledger;
        ledger.unsettled() == 0 && ledger.settled >= self.announced && self.storage.gate.is_clean()
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let mut lines = self.state.ledger.describe();
        if let Some(sequencer) = self.group.agreed() {
            lines.push(("last number", sequencer.last().to_string()));
            lines.push(("kept for repairs", sequencer.size().to_string()));
        }
        lines
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn patience(config: &Config) -> Duration {
        config.group().patience()
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        vec![Check::SameOrder, Check::SerialReplay, Check::Durable, Check::Converged]
    }

    fn kinds() -> Vec<&'static str> {
        Self::Message::kinds()
    }

    fn kind(message: &Self::Message) -> usize {
        message.kind()
    }
}

impl PrimaryHost {
    /// Asks for a number. If the request or the primary is lost, the client's retry asks again.
    fn submit(&mut self, update: Update, cx: &mut Context<Self>) {
        let id = update.id;
        let submission = Submission { origin: cx.id(), update, everywhere: self.everywhere };
        if self.group.role().is_some() {
            self.group.run(cx, |host, cx| host.on_request(id, submission, cx));
        } else {
            cx.send(self.primary, Envelope::Group(two_host::Message::Forward(id, submission)));
        }
    }

    /// Sends out the numbers that the group has newly agreed, if this site is its primary.
    fn announce(&mut self, cx: &mut Context<Self>) {
        let Some(sequencer) = self.group.agreed().filter(|it| it.last() > self.announced) else {
            return;
        };
        let known = std::mem::replace(&mut self.announced, sequencer.last());
        if !self.group.is_primary() {
            return;
        }
        let news = sequencer.after(known.max(self.state.ledger.settled));
        let news: Vec<_> = news.map(|(number, kept)| (number, kept.clone())).collect();
        for (number, (origin, update)) in news {
            if self.config.broadcaster == Broadcaster::Originator && origin != cx.id() {
                cx.send(origin, Own(Message::Assigned(number, update)));
            } else {
                self.broadcast(number, update, cx);
            }
        }
    }

    fn broadcast(&mut self, number: u64, update: Update, cx: &mut Context<Self>) {
        self.storage.publish(&mut self.state, Body::Numbered(number, update), cx);
    }

    fn apply_in_order(&mut self, cx: &mut Context<Self>) {
        self.state.ledger.settle(|number, settled| number == settled + 1, &mut self.desk, cx);
    }

    /// The heartbeat lets a copy see a gap even when no later update follows it.
    fn tick(&mut self, cx: &mut Context<Self>) {
        cx.set_timer(Timer::Tick, self.config.group().heartbeat());
        if self.group.is_primary() {
            self.everywhere = self.everywhere.max(self.reports.iter().copied().min().unwrap_or(0));
            let latest =
                Own(Message::Latest { number: self.announced, everywhere: self.everywhere });
            (0..cx.site_count()).for_each(|site| cx.send(SiteId(site), latest.clone()));
        }
    }

    fn on_latest(&mut self, from: SiteId, number: u64, everywhere: u64, cx: &mut Context<Self>) {
        (self.primary, self.everywhere) = (from, everywhere.max(self.everywhere));
        let settled = self.state.ledger.settled;
        let (due, had) = std::mem::replace(&mut self.at_last_heartbeat, (number, settled));
        if settled < due && settled == had {
            cx.note(format_args!("misses number {}", settled + 1));
            cx.send(from, Own(Message::Stuck(settled)));
        } else if settled > everywhere {
            cx.send(from, Own(Message::Applied(settled)));
        }
    }

    fn on_report(&mut self, from: SiteId, count: u64) {
        self.reports[from.index()] = count.max(self.reports[from.index()]);
    }

    fn repair(&mut self, to: SiteId, count: u64, cx: &mut Context<Self>) {
        self.on_report(to, count);
        let kept = self.group.agreed().into_iter().flat_map(|sequencer| sequencer.after(count));
        let updates: Vec<_> = kept
            .take(LONGEST_REPAIR)
            .map(|(number, (_, update))| (number, update.clone()))
            .collect();
        if !updates.is_empty() {
            cx.sometimes(REPAIRED);
            self.state.streams.send(to, Body::Repair(updates), cx);
        }
    }

    fn conclude(&mut self, cx: &mut Context<Self>) {
        self.announce(cx);
        self.apply_in_order(cx);
        self.storage.conclude(&mut self.state, self.group.agreed().map_or(0, Service::size), cx);
    }
}

impl Journalled<PrimaryHost> for State {
    type Body = Body;

    fn streams(&mut self) -> &mut Streams<Body> {
        &mut self.streams
    }

    fn absorb(&mut self, _: SiteId, body: Body, cx: &mut Context<PrimaryHost>) {
        match body {
            Body::Numbered(number, update) => {
                if number > self.ledger.settled + self.ledger.unsettled() as u64 + 1 {
                    cx.sometimes(EARLY);
                }
                self.ledger.insert(number, update, cx);
            }
            Body::Repair(updates) => {
                updates.into_iter().for_each(|(number, it)| self.ledger.insert(number, it, cx));
            }
        }
    }

    fn kept(&self) -> usize {
        self.ledger.unsettled()
    }

    fn size(&self) -> usize {
        self.ledger.size()
    }
}

impl Carrier<Body> for PrimaryHost {
    const TICK: Timer = Timer::Streams;

    fn packet(packet: Packet<Body>) -> Self::Message {
        Envelope::Stream(packet)
    }

    fn record(record: reliable::Record<Body>) -> Self::Record {
        Record::Stream(record)
    }
}
