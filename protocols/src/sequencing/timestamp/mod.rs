//! Timestamp sequencing: each site stamps its own updates, and copies order them by stamp.
//!
//! **Guarantee.** Under [`Apply::Strict`] and [`Apply::Optimistic`], all copies settle on one order,
//! which has each acknowledged update once. Strict answers are final, and the order respects real
//! time however wrong the clocks are. Optimistic answers are tentative.
//! [`Apply::LastWriterWins`] only converges. Reads are local and may be stale.
//!
//! **Assumptions.** Membership is fixed and disks survive. While a site is silent, nothing settles
//! and no tombstone is collected.
//!
//! ```text
//! origin --Stamped--> every site      on an ordered stream
//! origin <---Beat---- every site      "I will stamp nothing so early": at once if strict,
//!                                     and to all sites each heartbeat
//! ```
//!
//! **Departures from the paper.** A stamp is later than every stamp that its site has seen, so a
//! slow clock's update does not lose to one that it has read. The paper finds rearranging three
//! updates all but intractable; restoring old values and running the updates again takes any
//! number. A record has one stamp, not two, so a put after a delete simply makes it anew.

mod clock;
mod config;
mod message;
mod records;
mod state;

use backstay_actors::fault::FaultKind;
use backstay_actors::kv::{Answer, Op, Store};
use backstay_actors::{Check, Context, Duration, Problem, RequestId, Setting, Site, SiteId, Time};

pub use config::{Apply, Config};

use super::desk::Desk;
use super::ledger::{Ledger, ORDERED_TWICE, RETRY_ANSWERED};
use super::storage::{COMPACTED, Storage, quietly};
use super::{Record, Timer, Update};
use crate::reliable::{self, Carrier, Packet, Streams};
use clock::Clock;
use message::{Beat, Body, Message, NO_STAMP, Stamp};
use records::Records;
use state::{Replica, State};

/// The least that a stamp exceeds one before it by. Traces show no finer time.
const STAMP_STEP: Duration = Duration::from_micros(1);
/// A drifting clock rounds a shorter wait to none at all.
const SHORTEST_WAIT: Duration = Duration::from_micros(1);

const CORRECTED: &str = "a clock is corrected";
const AHEAD: &str = "a stamp runs ahead of its site's clock";
const EARLY_BEAT: &str = "a beat overtakes an update";

/// One site, with its copy of the store.
pub struct Timestamp {
    config: Config,
    state: State,
    storage: Storage<Self>,
    desk: Desk,
    clock: Clock,
    /// From each site, a beat that overtook the update before it.
    early_beats: Vec<Option<Beat>>,
}

impl Site for Timestamp {
    type Config = Config;
    type Service = Store;
    type Message = Message;
    type Timer = Timer;
    type Record = Record<Body, State>;

    const SOMETIMES: &'static [&'static str] =
        &[CORRECTED, AHEAD, EARLY_BEAT, RETRY_ANSWERED, ORDERED_TWICE, COMPACTED];

    fn start(config: &Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let sites = cx.site_count();
        let mut state = State {
            streams: Streams::durable(sites, config.round_trip),
            replica: match config.apply {
                Apply::LastWriterWins => Replica::LastWriterWins(Records::default()),
                _ => Replica::Ordered(Ledger::default()),
            },
            passed: vec![NO_STAMP; sites as usize],
            last_issued: NO_STAMP,
        };
        let mut site = Self {
            config: config.clone(),
            storage: Storage::restore(&mut state, disk, cx),
            state,
            desk: Desk::default(),
            clock: Clock::new(sites),
            early_beats: vec![None; sites as usize],
        };
        quietly(cx, |cx| site.apply(cx));
        site.tick(cx);
        site.conclude(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        match &self.state.replica {
            Replica::Ordered(ledger) => {
                if let Some(update) = ledger.serve(id, op, &mut self.desk, cx) {
                    self.stamp(update, cx);
                }
            }
            Replica::LastWriterWins(_) if Self::admits(&self.config, &op).is_err() => cx.refuse(id),
            Replica::LastWriterWins(records) => {
                if let Some(update) = self.desk.serve(id, op, &records.store, cx) {
                    if !records.seen.is_done(id) {
                        self.stamp(update, cx);
                    }
                    self.desk.answer(id, Answer::Done, cx);
                }
            }
        }
        self.conclude(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        match message {
            Message::Beat(beat) => {
                self.clock.observe(from, beat.clock, cx.now());
                if !self.believe(from, beat) {
                    cx.sometimes(EARLY_BEAT);
                    self.early_beats[from.index()].get_or_insert(beat);
                }
            }
            Message::Stream(packet) => {
                if self.storage.receive(&mut self.state, from, packet, cx) {
                    let early = self.early_beats[from.index()];
                    self.early_beats[from.index()] = early.filter(|&it| !self.believe(from, it));
                    if self.config.apply == Apply::Strict {
                        cx.send(from, self.beat(cx));
                    }
                }
            }
        }
        self.conclude(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => return self.storage.gate.synced(cx),
            Timer::Streams => self.state.streams.tick(cx),
            Timer::Tick => self.tick(cx),
            Timer::Due | Timer::Group(_) => {}
        }
        self.conclude(cx);
    }

    fn replica(&self) -> Option<&Store> {
        Some(match &self.state.replica {
            Replica::Ordered(ledger) => &ledger.store,
            Replica::LastWriterWins(records) => &records.store,
        })
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        Some(match &self.state.replica {
            Replica::Ordered(ledger) => ledger.holds(request),
            Replica::LastWriterWins(records) => records.seen.is_done(request),
        })
    }

    fn is_idle(&self) -> bool {
        let is_settled = match &self.state.replica {
            Replica::Ordered(ledger) => ledger.unsettled() == 0,
            Replica::LastWriterWins(records) => records.tombstones() == 0,
        };
        is_settled && self.state.streams.backlog() == 0 && self.storage.gate.is_clean()
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let mut lines = match &self.state.replica {
            Replica::Ordered(ledger) => ledger.describe(),
            Replica::LastWriterWins(records) => {
                vec![("tombstones", records.tombstones().to_string())]
            }
        };
        let passed = self.state.passed.iter().min().filter(|&&time| time > NO_STAMP);
        lines.extend(passed.map(|time| ("all have passed", time.to_string())));
        lines.push(("clock correction", self.clock.correction.to_string()));
        lines
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn admits(config: &Config, op: &Op) -> Result<(), Problem> {
        let is_assignment = matches!(op, Op::Get(_) | Op::Put(..) | Op::Delete(_));
        if config.apply == Apply::LastWriterWins && !is_assignment {
            let message = "last-writer-wins cannot order an update that depends on the old value";
            let hint = "give the workload only gets, puts and deletes, or set `apply: Optimistic`";
            return Err(Problem::new("", message, hint));
        }
        Ok(())
    }

    fn patience(config: &Config) -> Duration {
        (config.heartbeat().max(config.round_trip) * 4).max(config.delay())
    }

    fn guarantees(config: &Config) -> Vec<Check> {
        use Check::{Converged, Durable, SameOrder, SerialReplay};
        match config.apply {
            Apply::Strict => vec![SameOrder, SerialReplay, Durable, Converged],
            Apply::Optimistic | Apply::Pipeline => vec![SameOrder, SerialReplay, Converged],
            Apply::LastWriterWins => vec![Converged],
        }
    }

    /// The unsafe settings hold only while no message is late, and any fault can make one so.
    fn survives(config: &Config) -> Vec<FaultKind> {
        let is_unsafe = config.apply == Apply::Pipeline || config.tombstone_life.is_some();
        let survives = |&kind: &FaultKind| match is_unsafe {
            true => kind == FaultKind::Duplicate,
            false => kind != FaultKind::Wipe,
        };
        FaultKind::ALL.into_iter().filter(survives).collect()
    }

    fn kinds() -> Vec<&'static str> {
        [vec!["Beat"], Packet::<Body>::kinds()].concat()
    }

    fn kind(message: &Message) -> usize {
        match message {
            Message::Beat(_) => 0,
            Message::Stream(packet) => 1 + packet.kind(),
        }
    }
}

impl Timestamp {
    fn stamp(&mut self, update: Update, cx: &mut Context<Self>) {
        let earliest = self.state.passed[cx.id().index()] + STAMP_STEP;
        let now = self.clock.read(cx.now());
        if earliest > now + STAMP_STEP {
            cx.sometimes(AHEAD);
        }
        self.storage.publish(&mut self.state, Body::Stamped(now.max(earliest), update), cx);
    }

    /// What it promises follows from the updates on disk, so a beat needs no write of its own.
    fn beat(&self, cx: &Context<Self>) -> Message {
        let State { passed, last_issued, .. } = &self.state;
        let (clock, passed) = (self.clock.read(cx.now()), passed[cx.id().index()]);
        Message::Beat(Beat { clock, last_issued: *last_issued, passed })
    }

    /// Takes a beat's promise, unless an update that was sent before it has yet to arrive.
    fn believe(&mut self, from: SiteId, beat: Beat) -> bool {
        let passed = &mut self.state.passed[from.index()];
        let is_current = *passed >= beat.last_issued;
        if is_current {
            *passed = beat.passed.max(*passed);
        }
        is_current
    }

    fn tick(&mut self, cx: &mut Context<Self>) {
        let Config { round_trip, tolerance, correct_clocks, .. } = self.config;
        if correct_clocks
            && let Some(change) = self.clock.review(round_trip / 2, tolerance.unwrap_or(round_trip))
        {
            cx.sometimes(CORRECTED);
            cx.note(format_args!("corrects its clock by {change}"));
        }
        cx.set_timer(Timer::Tick, self.config.heartbeat());
        cx.broadcast(self.beat(cx));
    }

    fn apply(&mut self, cx: &mut Context<Self>) {
        let State { replica, passed, .. } = &mut self.state;
        let (now, delay) = (self.clock.read(cx.now()), self.config.delay());
        let is_final = |stamp: Stamp| passed.iter().all(|&time| stamp.time <= time);
        let is_due = |stamp: Stamp| delay.is_zero() || stamp.time + delay <= now;
        let ledger = match replica {
            Replica::Ordered(ledger) => ledger,
            Replica::LastWriterWins(records) => {
                let life = self.config.tombstone_life;
                let is_old = |time: Time| life.is_some_and(|life| time + life <= now);
                return records.collect(|stamp| is_final(stamp) || is_old(stamp.time), cx);
            }
        };
        let (mode, desk) = (self.config.apply, &mut self.desk);
        ledger.settle(
            |stamp, _| is_final(stamp) || (mode == Apply::Pipeline && is_due(stamp)),
            desk,
            cx,
        );
        if mode == Apply::Optimistic {
            ledger.release(is_due, desk, cx);
        }
        if let Some(first) = ledger.first_waiting().filter(|_| mode != Apply::Strict) {
            cx.set_timer(Timer::Due, (first.time + delay - now).max(SHORTEST_WAIT));
        }
    }

    fn conclude(&mut self, cx: &mut Context<Self>) {
        self.apply(cx);
        self.storage.conclude(&mut self.state, 0, cx);
    }
}

impl Carrier<Body> for Timestamp {
    const TICK: Timer = Timer::Streams;

    fn packet(packet: Packet<Body>) -> Message {
        Message::Stream(packet)
    }

    fn record(record: reliable::Record<Body>) -> Self::Record {
        Record::Stream(record)
    }
}
