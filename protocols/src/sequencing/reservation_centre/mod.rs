//! Reservation-centre sequencing: hosts number their own updates, from blocks that a centre issues.
//!
//! **Guarantee.** All copies settle on one order, which has each acknowledged update once. Under
//! [`Apply::Strict`] answers are final and the order respects real time. Under
//! [`Apply::Optimistic`] they are tentative, and order within an interval goes by host. Reads are
//! local and may be stale.
//!
//! **Assumptions.** Membership is fixed and disks survive. Nothing settles while a host is silent.
//! Clocks only pace the intervals, so a wrong one does no harm.
//!
//! ```text
//! host --Reserve--> centre --Grant--> every host      on starting its second set
//! host --Numbered--> every host                       at once, from its block
//! host --Seal--> every host                           when the interval or the block ends
//! ```
//!
//! **Departures from the paper.** The paper leaves open how to tell unused numbers from lost
//! updates. Here a seal follows a block's updates on the same ordered stream, with their count.
//! The first seal of an interval ends it for all, which keeps hosts in step without shared time.
//! The centre runs on two-host resiliency, so its replacement knows the next interval for certain.

mod centre;
mod config;
mod message;
mod state;

use std::collections::VecDeque;

use backstay_actors::kv::{Op, Store};
use backstay_actors::{Check, Context, Duration, Problem, RequestId, Setting, Site, SiteId};

use centre::{Centre, Issue};
pub use config::{Apply, Config};
use message::{Body, Message, Number};
use state::State;

use super::desk::Desk;
use super::envelope::Envelope::{self, Own};
use super::group::{Group, TAKEN_OVER};
use super::ledger::{ORDERED_TWICE, RETRY_ANSWERED};
use super::storage::{COMPACTED, Storage, quietly};
use super::{Record, Timer, Update};
use crate::reliable::{self, Carrier, Packet, Streams};

const QUEUED: &str = "an update waits for a block";
const SKIPPED: &str = "a host seals several intervals at once";

/// One host: a copy of the store and, on the first few sites, a share of the centre.
pub struct ReservationCentre {
    config: Config,
    id: SiteId,
    state: State,
    storage: Storage<Self>,
    desk: Desk,
    group: Group<Self, Centre>,
    /// The site that last granted blocks.
    centre: SiteId,
    /// The last interval for which this host has a block, and the last for which it has asked.
    granted: u32,
    asked: u32,
    /// The interval whose timer runs.
    timed: u32,
    /// The last interval that this site's share of the centre had issued when it last ran.
    announced: u32,
    /// Updates that came when both sets were spent.
    queue: VecDeque<Update>,
}

impl Site for ReservationCentre {
    type Config = Config;
    type Service = Store;
    type Message = Envelope<Message, Body, Centre>;
    type Timer = Timer;
    type Record = Record<Body, State, Centre>;

    const ROLES: &'static [&'static str] = &["centre", "standby", "host"];
    const SOMETIMES: &'static [&'static str] =
        &[QUEUED, SKIPPED, TAKEN_OVER, RETRY_ANSWERED, ORDERED_TWICE, COMPACTED];

    fn start(config: &Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let streams = Streams::durable(cx.site_count(), config.round_trip);
        let mut state = State::new(streams, cx.site_count());
        let mut host = Self {
            config: config.clone(),
            id: cx.id(),
            storage: Storage::restore(&mut state, disk, cx),
            state,
            desk: Desk::default(),
            group: Group::start(config.group(), disk, cx),
            centre: SiteId(0),
            granted: 0,
            asked: 0,
            timed: 0,
            announced: 0,
            queue: VecDeque::new(),
        };
        quietly(cx, |cx| host.apply(cx));
        host.conclude(cx);
        host
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        if let Some(update) = self.state.ledger.serve(id, op, &mut self.desk, cx)
            && self.queue.iter().all(|queued| queued.id != id)
        {
            if self.cursor().interval > self.granted {
                cx.sometimes(QUEUED);
                cx.note(format_args!("has no number for {update:?}"));
            }
            // A client that has moved on has no more use for its earlier requests.
            self.queue.retain(|it| it.id.session != id.session || it.id.sequence > id.sequence);
            self.queue.push_back(update);
        }
        self.conclude(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Self::Message, cx: &mut Context<Self>) {
        match message {
            Own(Message::Reserve(interval))
                if interval <= self.announced && self.group.is_primary() =>
            {
                cx.send(from, Own(Message::Grant(self.announced)));
            }
            Own(Message::Reserve(interval)) => {
                let issue = Issue(interval);
                self.group.run(cx, |host, cx| host.on_request(issue.id(), issue, cx));
            }
            Own(Message::Grant(interval)) if interval > self.granted => {
                (self.centre, self.granted) = (from, interval);
            }
            Own(Message::Grant(_)) => {}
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
            Timer::Due if self.timed == self.cursor().interval => self.seal(self.timed, cx),
            Timer::Tick if self.granted < self.asked => self.ask(self.group.members(), cx),
            Timer::Due | Timer::Tick => {}
            Timer::Group(timer) => self.group.run(cx, |host, cx| host.on_timer(timer, cx)),
        }
        self.conclude(cx);
    }

    fn role(&self) -> &'static str {
        self.group
            .role()
            .map_or("host", |role| if role == "primary" { "centre" } else { "standby" })
    }

    fn replica(&self) -> Option<&Store> {
        Some(&self.state.ledger.store)
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        Some(self.state.ledger.holds(request))
    }

    fn is_idle(&self) -> bool {
        self.state.ledger.unsettled() == 0 && self.queue.is_empty() && self.storage.gate.is_clean()
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let mut lines = self.state.ledger.describe();
        lines.push(("next number", format!("{:?}", self.cursor())));
        lines.push(("granted up to", format!("interval {}", self.granted)));
        lines.push(("queued", self.queue.len().to_string()));
        lines
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn patience(config: &Config) -> Duration {
        config.group().patience().max(config.interval())
    }

    fn guarantees(config: &Config) -> Vec<Check> {
        let durable = (config.apply == Apply::Strict).then_some(Check::Durable);
        [Check::SameOrder, Check::SerialReplay]
            .into_iter()
            .chain(durable)
            .chain([Check::Converged])
            .collect()
    }

    fn kinds() -> Vec<&'static str> {
        Self::Message::kinds()
    }

    fn kind(message: &Self::Message) -> usize {
        message.kind()
    }
}

impl ReservationCentre {
    /// This host's next number.
    fn cursor(&self) -> Number {
        self.state.cursors[self.id.index()]
    }

    /// Sends out the blocks that the group has newly agreed, if this site is the centre.
    fn announce(&mut self, cx: &mut Context<Self>) {
        if let Some(&Centre(issued)) = self.group.agreed().filter(|it| it.0 > self.announced) {
            self.announced = issued;
            if self.group.is_primary() {
                (0..cx.site_count())
                    .for_each(|host| cx.send(SiteId(host), Own(Message::Grant(issued))));
            }
        }
    }

    /// Numbers queued updates, and seals blocks that are spent or that another host has ended.
    fn use_blocks(&mut self, cx: &mut Context<Self>) {
        loop {
            let cursor = self.cursor();
            if cursor.interval <= self.state.ended || cursor.offset >= self.config.block {
                self.seal(cursor.interval.max(self.state.ended), cx);
            } else if cursor.interval <= self.granted
                && let Some(update) = self.queue.pop_front()
            {
                if !self.state.ledger.holds(update.id) {
                    self.storage.publish(&mut self.state, Body::Numbered(cursor, update), cx);
                }
            } else {
                return;
            }
        }
    }

    fn seal(&mut self, through: u32, cx: &mut Context<Self>) {
        let Number { interval, offset: used, .. } = self.cursor();
        if through > interval {
            cx.sometimes(SKIPPED);
        }
        self.storage.publish(&mut self.state, Body::Seal { through, used }, cx);
    }

    /// Times the set in use, and asks for the one after it.
    fn keep_two_sets(&mut self, cx: &mut Context<Self>) {
        let interval = self.cursor().interval;
        if self.timed < interval && interval <= self.granted {
            self.timed = interval;
            cx.set_timer(Timer::Due, self.config.interval());
        }
        if self.asked.max(self.granted) <= interval {
            self.asked = interval + 1;
            self.ask([self.centre].into_iter(), cx);
        }
    }

    fn ask(&self, centres: impl Iterator<Item = SiteId>, cx: &mut Context<Self>) {
        centres.for_each(|centre| cx.send(centre, Own(Message::Reserve(self.asked))));
        cx.set_timer(Timer::Tick, self.config.round_trip * 2);
    }

    fn apply(&mut self, cx: &mut Context<Self>) {
        let State { ledger, cursors, .. } = &mut self.state;
        ledger.settle(|number, _| cursors.iter().all(|&next| number < next), &mut self.desk, cx);
        if self.config.apply == Apply::Optimistic {
            ledger.release(|_| true, &mut self.desk, cx);
        }
    }

    fn conclude(&mut self, cx: &mut Context<Self>) {
        self.announce(cx);
        self.use_blocks(cx);
        self.keep_two_sets(cx);
        self.apply(cx);
        self.storage.conclude(&mut self.state, self.queue.len(), cx);
    }
}

impl Carrier<Body> for ReservationCentre {
    const TICK: Timer = Timer::Streams;

    fn packet(packet: Packet<Body>) -> Self::Message {
        Envelope::Stream(packet)
    }

    fn record(record: reliable::Record<Body>) -> Self::Record {
        Record::Stream(record)
    }
}
