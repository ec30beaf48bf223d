//! Chord, with the durability and load balancing of Balke and Lofi's lecture slides.
//!
//! **Guarantee.** Once faults have settled there is one ordered ring, and every key's newest version
//! is on `copies` sites. A write is acknowledged only when that many have it on disk. Reads are not
//! linearizable: while the ring is split or being mended, one can be stale or miss its key.
//!
//! **Assumes** that sites fail by stopping, and that one copy of each key survives.
//!
//! ```text
//! client -> any site -Route-> finger -Route-> ... -> owner -Copy-> holders
//! client <---------------- Reply ----------------- owner <-Copied-'
//! ```
//!
//! **Departures.** Stabilisation is Zave's corrected one, with timeouts for her perfect failure
//! detector. Her model assumes partitions away, so servers also ask remembered contacts whether
//! another ring exists. The slides' thresholds for groups are illegible; see `groups`.

mod checks;
mod config;
mod groups;
mod id;
mod indirect;
mod message;
mod pane;
mod popular;
mod replication;
mod requests;
mod ring;
mod routing;
mod server;
mod service;
mod storage;
mod store;
mod transfers;

use std::collections::BTreeMap;

use backstay_actors::kv::Answer;
use backstay_actors::random::between;
use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Key, Pane, Problem, RequestId, Setting, Site,
    SiteId, Time, WriteAhead, require,
};
use rand::RngExt;

pub use config::{Config, Durability, Popular, Scheme, Storage, Transfers};

pub use service::{Documents, Mix, Op};

use crate::compaction::Compaction;
use crate::refusals::known_site;
use id::{Id, Peer, Span};
use message::{Message, Route, Ticket, Timer};
use server::Server;
use storage::Record;
use store::{Entry, Slot, Version};

/// The periods in a round of the rarer chores: comparing copies, merging rings and balancing.
pub const CHORES: u16 = 4;

mod marks {
    pub(super) const SUCCESSOR_LOST: &str = "a successor is given up";
    pub(super) const RINGS_MEET: &str = "a member is found outside a ring";
    pub(super) const HANDOVER: &str = "keys are handed to a new predecessor";
    pub(super) const REROUTED: &str = "an errand goes round a missing server";
    pub(super) const TOO_FEW: &str = "a ring is too small to serve";
    pub(super) const REPAIRED: &str = "a holder's copies are repaired";
    pub(super) const RELEASED: &str = "a surplus copy is dropped";
    pub(super) const GROUP_SPLITS: &str = "with groups: one splits";
    pub(super) const BORROWED: &str = "with groups: one borrows a node";
    pub(super) const GROUPS_MERGE: &str = "with groups: two merge";
    pub(super) const LAPSED: &str = "with indirect storage: a link lapses";
    pub(super) const EXTRA_COPY: &str = "with popular keys: an extra copy answers";
    pub(super) const TRANSFERRED: &str = "with transfers: a server moves";
    pub(super) const SERVER_SPLITS: &str = "with transfers: a server splits";
}

type Cx<'a> = Context<'a, Chord>;

/// One physical node, which runs one or more virtual servers.
pub struct Chord {
    /// In the order of their identifiers.
    servers: Vec<Server>,
    config: Config,
    gate: WriteAhead<Self>,
    /// Counts periods.
    round: u16,
    /// The sites last given up on, through which it may find another ring.
    lost: Vec<SiteId>,
    /// Errands that went to a finger that has not been heard from lately.
    unconfirmed: BTreeMap<Ticket, (Peer, Box<Route>)>,
    /// Errands that wait for a new server to get its keys.
    #[allow(clippy::vec_box, reason = "errands travel boxed")]
    deferred: Vec<Box<Route>>,

    store: store::Store,
    compaction: Compaction,
    /// The arcs that it holds for other owners, and the round in which each last said so.
    leases: Vec<(Span, u16)>,
    replications: BTreeMap<Ticket, replication::Replication>,
    /// The ticket of its latest offer of surplus copies.
    offer: Ticket,
    choices: BTreeMap<RequestId, requests::Choice>,
    provided: BTreeMap<Key, (Version, i64)>,
    next_renewal: Time,
    /// When each link that it holds was last renewed.
    renewals: BTreeMap<Slot, Time>,
    grouping: groups::Grouping,
    popularity: popular::Popularity,
    balance: transfers::Balance,

    /// What the last handler stored as an owner, for the checks.
    written: Vec<Entry>,
    traffic: Traffic,
}

/// What one site has done since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// The reads that reached it as their owner.
    pub lookups: u64,
    /// The hops that those took, counting the last one to the owner.
    pub hops: u64,
    /// The reads that it answered, from whichever copy.
    pub answered: u64,
    /// The documents on the servers that it gave away.
    pub shed: u32,
    /// When it last gave one away.
    pub last_shed: Time,
}

impl Chord {
    /// The keys of the documents that it holds, as an owner or as a copy.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.store.all().filter(|(_, item)| item.is_document()).map(|(slot, _)| &slot.1)
    }

    /// What it has done since it started.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    fn begin_period(&mut self, cx: &mut Cx) {
        cx.set_timer(Timer::Period, self.config.fitted.period);
        self.round = self.round.wrapping_add(1);
        let (now, has_chores) = (self.round, self.round.is_multiple_of(CHORES));
        // Their clients have long since tried again.
        self.replications.retain(|_, it| now.wrapping_sub(it.round) <= CHORES);
        self.choices.retain(|_, it| now.wrapping_sub(it.round) <= 2 * CHORES);
        self.popularity.begin_period(cx.monotonic());
        for index in 0..self.servers.len() {
            self.stabilise(index, cx);
            if now.is_multiple_of(2) {
                self.fix_finger(index, cx);
            }
            if has_chores || self.servers[index].has_changed {
                self.compare_copies(index, cx);
            }
        }
        self.serve_deferred(cx);
        self.tend_links(cx);
        if self.config.durability == Durability::Groups {
            self.tend_group(cx);
        }
        if has_chores {
            self.look_for_other_rings(cx);
            self.offer_surplus(cx);
            self.balance_load(cx);
        }
    }
}

impl Site for Chord {
    type Config = Config;
    type Service = Documents;
    type Message = Message;
    type Timer = Timer;
    type Record = Record;

    const SOMETIMES: &'static [&'static str] = &[
        marks::SUCCESSOR_LOST,
        marks::RINGS_MEET,
        marks::HANDOVER,
        marks::REROUTED,
        marks::TOO_FEW,
        marks::REPAIRED,
        marks::RELEASED,
        marks::GROUP_SPLITS,
        marks::BORROWED,
        marks::GROUPS_MERGE,
        marks::LAPSED,
        marks::EXTRA_COPY,
        marks::TRANSFERRED,
        marks::SERVER_SPLITS,
    ];
    const PREFERS_HOME: bool = true;

    fn start(config: &Config, disk: &[Record], cx: &mut Cx) -> Self {
        let mut site = Self {
            servers: Vec::new(),
            config: config.clone(),
            gate: WriteAhead::new(disk, Timer::Synced),
            round: cx.random().random_range(0..CHORES),
            lost: Vec::new(),
            unconfirmed: BTreeMap::new(),
            deferred: Vec::new(),
            store: store::Store::default(),
            compaction: Compaction::new(disk.len()),
            leases: Vec::new(),
            replications: BTreeMap::new(),
            offer: 0,
            choices: BTreeMap::new(),
            provided: BTreeMap::new(),
            next_renewal: Time::ZERO,
            renewals: BTreeMap::new(),
            grouping: groups::Grouping::default(),
            popularity: popular::Popularity::default(),
            balance: transfers::Balance::default(),
            written: Vec::new(),
            traffic: Traffic::default(),
        };
        let (period, own) = (config.fitted.period, cx.id());
        let is_founding = disk.is_empty() && cx.monotonic().elapsed() < config.fitted.round_trip;
        let ids = site.restore(disk).unwrap_or(config.first_ids(own));
        let server = |&id| Server::start(Peer { id, site: own }, config, is_founding);
        site.servers = ids.iter().map(server).collect();
        site.servers.sort_unstable_by_key(|server| server.peer);
        (0..site.servers.len()).for_each(|index| site.stabilise(index, cx));
        let first_period = between(cx.random(), period / 2, period + period / 2);
        cx.set_timer(Timer::Period, first_period);
        site.gate.guard(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Cx) {
        self.written.clear();
        self.accept(id, op, cx);
        self.gate.guard(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Cx) {
        self.written.clear();
        let sender = |id| Peer { id, site: from };
        match message {
            Message::Route(route) => self.on_route(from, route, cx),
            Message::Receipt(ticket) => self.on_receipt(ticket, cx),
            Message::Gone(peer, route) => self.route_around(peer, route, cx),
            Message::Found { asker, owner } => self.on_found(asker, sender(owner), cx),
            Message::Finger { asker, level, owner } => {
                self.on_finger(asker, level, sender(owner), cx);
            }
            Message::Stabilise { from, to, round, is_copying } => {
                self.on_stabilise(sender(from), to, round, is_copying, cx);
            }
            Message::Neighbours(view) => self.on_neighbours(from, *view, cx),
            Message::Leaving(leaving) => self.on_leaving(from, &leaving, cx),
            Message::Membership { request, is_member } => {
                self.set_membership(is_member, cx);
                cx.reply(request, Answer::Done);
            }
            Message::Probed(answer) => self.on_probed(*answer, cx),
            Message::Fetch(request, key) => {
                if let Some(&(_, value)) = self.provided.get(&key) {
                    cx.reply(request, Answer::Value(value));
                }
            }
            Message::Superseded(news) => self.on_superseded(*news, cx),
            Message::Popular(copy) => self.popularity.keep(*copy, cx.monotonic()),
            Message::Copy(ticket, entries) => {
                self.keep_all(&entries, cx);
                ticket.into_iter().for_each(|ticket| cx.send(from, Message::Copied(ticket)));
            }
            Message::Copied(ticket) => self.on_copied(from, ticket, cx),
            Message::Digest(span, digest) => self.on_digest(from, span, digest, cx),
            Message::Differs(held) => self.on_differs(from, held.0, held.1, cx),
            Message::Release(ticket, slots) => self.on_release(ticket, slots, cx),
            Message::Census(members) => self.on_census(members, cx),
            Message::Counted(members) => self.on_counted(members, cx),
            Message::Lead(is_head) => self.lead(is_head, cx),
            Message::Group(group) => self.on_group(from, group),
            Message::Plan(id, to) => self.give(id, to, cx),
            Message::Take(id, load) => self.on_take(from, id, load, cx),
            Message::Taken(id) => self.on_taken(id, cx),
        }
        self.gate.guard(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Cx) {
        self.written.clear();
        match timer {
            Timer::Synced => return self.gate.synced(cx),
            Timer::Period => self.begin_period(cx),
            Timer::Receipt(ticket) => {
                if let Some((peer, route)) = self.unconfirmed.remove(&ticket) {
                    self.route_around(peer, Some(route), cx);
                }
            }
        }
        self.gate.guard(cx);
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let each = |show: fn(&Server) -> String| {
            self.servers.iter().map(show).collect::<Vec<_>>().join(" | ")
        };
        let items = self.store.all().take(50).map(|(slot, item)| Entry(slot.clone(), *item));
        vec![
            ("servers", each(|it| format!("{:?}", it.peer.id))),
            ("predecessor", each(|it| format!("{:?}", it.predecessor))),
            ("successors", each(|it| format!("{:?}", it.successors))),
            ("fingers", each(|it| format!("{:?}", Vec::from_iter(it.fingers.iter().flatten())))),
            ("documents", self.store.documents().to_string()),
            ("items", format!("{:?}", items.collect::<Vec<_>>())),
        ]
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        Some(pane::ring_table(cluster))
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn admits(config: &Config, op: &Op) -> Result<(), Problem> {
        let (&Op::Leave(site) | &Op::Join(site)) = op else { return Ok(()) };
        known_site("", site, config.fitted.sites)?;
        let base = config.fitted.copies;
        let message = format!("the first {base} sites cannot leave, as `copies` is {base}");
        let may_go = matches!(op, Op::Join(_)) || !config.is_base(SiteId(site));
        require(may_go, "", &message, "name a later site")
    }

    fn patience(config: &Config) -> Duration {
        let renewal = match config.storage {
            Storage::Indirect(lifetime) => lifetime / 4,
            _ => Duration::ZERO,
        };
        (config.fitted.period * CHORES.into()).max(renewal)
    }

    /// A lookup takes up to log2 N one-way hops.
    fn answer_time(config: &Config) -> Duration {
        let lookups = if config.storage == Storage::Direct { 1 } else { 2 };
        config.fitted.round_trip * (lookups * config.fitted.sites.ilog2() / 2 + 2)
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        vec![Check::Progress]
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        vec![Box::new(checks::Ring(config.clone())), Box::new(checks::Retrievable::new(config))]
    }
}
