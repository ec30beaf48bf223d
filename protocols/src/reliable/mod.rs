//! Streams between sites that deliver each message once and in order.
//!
//! ```text
//! sender --Data #1, #3--> receiver     #3 waits, since #2 was lost
//!        <-----Gap-------              a tick or two later
//!        -----Resend---->              also sent when no receipt comes
//!        <---Receipt-----              one a tick at most; the sender then forgets the messages
//! ```
//!
//! A site implements [`Carrier`], passes each [`Packet`] to [`Streams::receive`], takes messages
//! from [`Streams::deliver`] until there are none, and calls [`Streams::tick`] on its timer. The
//! timer runs only while something is unacknowledged.
//!
//! **Durable streams** outlive crashes. They write a [`Record`] for each message sent or delivered,
//! so the site must send through a [`WriteAhead`](backstay_actors::WriteAhead) gate. On a restart
//! it gives the records to [`Streams::replay`], and can rebuild its own state from the messages in
//! them. A power loss can keep a delivery and lose what the site wrote next, so recovery must work
//! out any such consequence again. To compact its disk, a site stores a clone of its streams.
//!
//! **Volatile streams** write nothing. Each joins one life of a site to one life of another, and
//! delivers once within those. What a site had yet to get across dies with it. What it had not
//! acknowledged goes to its next life. Nothing from an earlier life follows a later one's messages.
//!
//! Memory is bounded while all peers answer. Messages for a silent peer are kept until it does.

mod packet;

use std::collections::{BTreeMap, VecDeque};

use backstay_actors::{Context, Duration, Site, SiteId};

use serde::{Deserialize, Serialize};

use packet::Content;
pub use packet::{Packet, Record};

/// A receipt waits up to a tick, and the round trip takes up to another.
const TICKS_BEFORE_RESEND: u32 = 3;
/// How many messages are sent again to a peer that may be down.
const PROBE: u64 = 16;
/// How many are sent again at a time to a peer that answers.
const BATCH: u64 = 1024;
/// Messages further than this beyond a gap are dropped, and sent again later.
const WINDOW: u64 = 1 << 16;
const STRANGER: u32 = u32::MAX;

/// A site that carries streams of `M`.
pub trait Carrier<M>: Site {
    /// The timer on which it calls [`Streams::tick`].
    const TICK: Self::Timer;

    /// Wraps a packet as one of its messages.
    fn packet(packet: Packet<M>) -> Self::Message;

    /// Wraps a record. Only durable streams call this.
    fn record(_record: Record<M>) -> Self::Record {
        panic!("a site with durable streams must say how it stores their records")
    }
}

/// One site's streams to and from every site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Streams<M> {
    /// Only those that it has dealt with, since a site among thousands may deal with few.
    peers: Vec<Peer<M>>,
    /// By site, its place in `peers`, or `STRANGER`.
    places: Vec<u32>,
    /// The peers that the next tick looks at. All others are idle.
    busy: Vec<SiteId>,
    /// How often this site has restarted. Durable streams have none, since they never break.
    life: Option<u32>,
    period: Duration,
    is_ticking: bool,
    backlog: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Peer<M> {
    life: u32,
    /// How many messages it has acknowledged. `outbox` has the rest.
    acknowledged: u64,
    outbox: VecDeque<M>,
    /// Ticks for which the first of `outbox` has waited.
    waited: u32,
    /// Messages up to this one are taken to be lost, so each receipt calls for the next batch.
    lost_to: u64,
    delivered: u64,
    /// The message after `delivered`, kept apart so that the usual case allocates nothing.
    next: Option<M>,
    early: BTreeMap<u64, M>,
    /// The last of `early` a tick ago. What is still missing before it was lost, not overtaken.
    awaited: u64,
    receipt: Owed,
    /// Whether it is in `busy`.
    is_busy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Owed {
    No,
    AtTick,
    Now,
}

impl<M> Peer<M> {
    fn new(life: u32, outbox: VecDeque<M>) -> Self {
        Self {
            life,
            acknowledged: 0,
            outbox,
            waited: 0,
            lost_to: 0,
            delivered: 0,
            next: None,
            early: BTreeMap::new(),
            awaited: 0,
            receipt: Owed::No,
            is_busy: false,
        }
    }

    fn sent(&self) -> u64 {
        self.acknowledged + self.outbox.len() as u64
    }

    fn accept(&mut self, number: u64, body: M) {
        match number.saturating_sub(self.delivered) {
            1 => self.next = Some(body),
            2..WINDOW => _ = self.early.insert(number, body),
            _ => {}
        }
    }

    fn is_idle(&self) -> bool {
        self.outbox.is_empty() && self.early.is_empty() && self.receipt == Owed::No
    }
}

impl<M: Clone> Streams<M> {
    /// Streams that outlive crashes. `period` is the time between ticks: at least a round trip.
    pub fn durable(sites: u32, period: Duration) -> Self {
        let (peers, busy) = Default::default();
        let places = vec![STRANGER; sites as usize];
        Self { peers, places, busy, life: None, period, is_ticking: false, backlog: 0 }
    }

    /// Streams that end with this process. `life` must exceed that of every earlier start that
    /// sent anything, so the site counts its starts on disk, from 0.
    pub fn volatile(sites: u32, period: Duration, life: u32) -> Self {
        Self { life: Some(life), ..Self::durable(sites, period) }
    }

    /// Restores what a record says, after the clone or the records before it.
    pub fn replay(&mut self, record: &Record<M>, own: SiteId) {
        match record {
            Record::Sent(to, body) => _ = self.enqueue(*to, body.clone()),
            Record::Broadcast(body) => {
                for to in (0..self.places.len() as u32).map(SiteId).filter(|&to| to != own) {
                    self.enqueue(to, body.clone());
                }
            }
            Record::Delivered(from, _) => self.peer(*from).delivered += 1,
        }
    }

    /// Takes up durable streams again, once all their records are replayed.
    pub fn resume<S: Carrier<M>>(&mut self, cx: &mut Context<S>) {
        for peer in &mut self.peers {
            let waited = if peer.outbox.is_empty() { 0 } else { TICKS_BEFORE_RESEND };
            (peer.next, peer.awaited, peer.waited) = (None, 0, waited);
            peer.early.clear();
        }
        self.is_ticking = false;
        self.wind(cx);
    }

    /// Sends a message to one site.
    pub fn send<S: Carrier<M>>(&mut self, to: SiteId, body: M, cx: &mut Context<S>) {
        if self.life.is_none() {
            cx.write(S::record(Record::Sent(to, body.clone())));
        }
        self.launch(to, body, cx);
    }

    /// Sends a message to every other site. After a power loss, all get it or none does.
    pub fn broadcast<S: Carrier<M>>(&mut self, body: M, cx: &mut Context<S>) {
        if self.life.is_none() {
            cx.write(S::record(Record::Broadcast(body.clone())));
        }
        cx.peers().for_each(|to| self.launch(to, body.clone(), cx));
    }

    /// Takes a packet. Returns whether it shows that its sender restarted with volatile streams.
    pub fn receive<S: Carrier<M>>(
        &mut self,
        from: SiteId,
        packet: Packet<M>,
        cx: &mut Context<S>,
    ) -> bool {
        let peer = self.peer(from);
        if packet.from_life < peer.life {
            return false;
        }
        let has_restarted = packet.from_life > peer.life;
        if has_restarted {
            let outbox = std::mem::take(&mut peer.outbox);
            *peer = Peer { is_busy: true, ..Peer::new(packet.from_life, outbox) };
            peer.lost_to = peer.sent();
            self.resend(from, BATCH, cx);
        }
        let life = self.life.unwrap_or(0);
        let peer = self.peer(from);
        match packet.content {
            // The receipt tells the sender of this life.
            _ if packet.to_life != life => peer.receipt = Owed::Now,
            Content::Data(number, body) => {
                peer.accept(number, body);
                peer.receipt = peer.receipt.max(Owed::AtTick);
            }
            Content::Resend(first, bodies) => {
                (first..).zip(bodies).for_each(|(number, body)| peer.accept(number, body));
                peer.receipt = Owed::Now;
            }
            Content::Receipt(count) => {
                if self.forget(from, count) && count < self.known(from).lost_to {
                    self.resend(from, BATCH, cx);
                }
            }
            Content::Gap { after, before } => {
                peer.lost_to = peer.lost_to.max(before - 1);
                self.forget(from, after);
                self.resend(from, BATCH, cx);
            }
        }
        self.wind(cx);
        has_restarted
    }

    /// The next message from a site, if it has arrived.
    pub fn deliver<S: Carrier<M>>(&mut self, from: SiteId, cx: &mut Context<S>) -> Option<M> {
        let peer = self.peer(from);
        let Some(body) = peer.next.take() else {
            if peer.receipt == Owed::Now {
                self.acknowledge(from, cx);
            }
            return None;
        };
        peer.delivered += 1;
        peer.next = peer.early.remove(&(peer.delivered + 1));
        if self.life.is_none() {
            cx.write(S::record(Record::Delivered(from, body.clone())));
        }
        Some(body)
    }

    /// Sends receipts, reports gaps, and sends again what has gone unacknowledged.
    pub fn tick<S: Carrier<M>>(&mut self, cx: &mut Context<S>) {
        self.is_ticking = false;
        self.busy.sort_unstable();
        for place in 0..self.busy.len() {
            let site = self.busy[place];
            let peer = self.peer(site);
            let last_early = peer.early.last_key_value().map_or(0, |(&number, _)| number);
            let (after, before) =
                (peer.delivered, std::mem::replace(&mut peer.awaited, last_early));
            if after < before {
                peer.receipt = Owed::No;
                self.transmit(site, Content::Gap { after, before }, cx);
            } else if peer.receipt != Owed::No {
                self.acknowledge(site, cx);
            }
            let peer = self.peer(site);
            peer.waited = if peer.outbox.is_empty() { 0 } else { peer.waited + 1 };
            if peer.waited > TICKS_BEFORE_RESEND {
                peer.lost_to = peer.sent();
                self.resend(site, PROBE, cx);
            }
        }
        self.busy.retain(|site| {
            let peer = &mut self.peers[self.places[site.index()] as usize];
            peer.is_busy = !peer.is_idle();
            peer.is_busy
        });
        if !self.busy.is_empty() {
            self.wind(cx);
        }
    }

    /// How many messages await a receipt, over all peers.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    /// Whether all that was sent or received has been acknowledged.
    pub fn is_idle(&self) -> bool {
        self.busy.iter().all(|&site| self.known(site).is_idle())
    }

    /// Roughly how many items a clone has.
    pub fn size(&self) -> usize {
        self.peers.len() + self.backlog
    }

    fn known(&self, site: SiteId) -> &Peer<M> {
        &self.peers[self.places[site.index()] as usize]
    }

    /// A peer that may be about to change, and so is busy until the next tick at least.
    fn peer(&mut self, site: SiteId) -> &mut Peer<M> {
        let place = &mut self.places[site.index()];
        if *place == STRANGER {
            *place = self.peers.len() as u32;
            self.peers.push(Peer::new(0, VecDeque::new()));
        }
        let peer = &mut self.peers[*place as usize];
        if !std::mem::replace(&mut peer.is_busy, true) {
            self.busy.push(site);
        }
        peer
    }

    fn enqueue(&mut self, to: SiteId, body: M) -> u64 {
        self.backlog += 1;
        let peer = self.peer(to);
        peer.outbox.push_back(body);
        peer.sent()
    }

    fn launch<S: Carrier<M>>(&mut self, to: SiteId, body: M, cx: &mut Context<S>) {
        let number = self.enqueue(to, body.clone());
        self.transmit(to, Content::Data(number, body), cx);
        self.wind(cx);
    }

    /// Drops the first `count` messages of a stream. Returns whether any was still there.
    fn forget(&mut self, to: SiteId, count: u64) -> bool {
        let peer = self.peer(to);
        let news = (count.saturating_sub(peer.acknowledged) as usize).min(peer.outbox.len());
        if news > 0 {
            peer.outbox.drain(..news);
            (peer.acknowledged, peer.waited) = (peer.acknowledged + news as u64, 0);
            self.backlog -= news;
        }
        news > 0
    }

    fn resend<S: Carrier<M>>(&mut self, to: SiteId, most: u64, cx: &mut Context<S>) {
        let peer = self.peer(to);
        let count = peer.lost_to.saturating_sub(peer.acknowledged).min(most);
        let bodies: Vec<M> = peer.outbox.iter().take(count as usize).cloned().collect();
        if !bodies.is_empty() {
            peer.waited = 0;
            let first = peer.acknowledged + 1;
            self.transmit(to, Content::Resend(first, bodies), cx);
        }
    }

    fn acknowledge<S: Carrier<M>>(&mut self, to: SiteId, cx: &mut Context<S>) {
        self.peer(to).receipt = Owed::No;
        self.transmit(to, Content::Receipt(self.known(to).delivered), cx);
    }

    fn transmit<S: Carrier<M>>(&self, to: SiteId, content: Content<M>, cx: &mut Context<S>) {
        let (from_life, to_life) = (self.life.unwrap_or(0), self.known(to).life);
        cx.send(to, S::packet(Packet { from_life, to_life, content }));
    }

    fn wind<S: Carrier<M>>(&mut self, cx: &mut Context<S>) {
        if !std::mem::replace(&mut self.is_ticking, true) {
            cx.set_timer(S::TICK, self.period);
        }
    }
}
