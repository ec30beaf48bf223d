//! Blakey's partially informed distributed database (VLDB 1987): no site has the whole directory.
//!
//! **Guarantee.** Every search ends. A fragment is reported found only on its holder's word, and
//! absent only on the word of its owner's registrar or of every H-Set; silence and a spent cost
//! limit give an incomplete answer. An active replica that is found has every acknowledged update,
//! and a shadow gets it in the end. A site contacts only addresses that it was given or told.
//!
//! **Assumptions.** Sites fail by stopping, and keep their disks. The topology and each fragment's
//! owning H-Set are fixed. A change waits while the registrar or a holder is out of reach.
//!
//! ```text
//! 1, 2  its own holdings, hints and descriptions (P)    every lead is confirmed at the holder
//! 3     --Consult--> local sites with descriptions (L)
//! 4     --Interrogate--> gateway --> known H-Sets (R)
//! 5     --Explore--> the neighbourhood, ring by ring
//! 6     --Exhaust--> gateway --Descend--> the root's children --Descend--> theirs
//!
//! move  registrar --Ship--> source --Replica--> target; register, unregister; --Delete--> source
//! ```
//!
//! **Departures from the paper.** It outlines the search for one fragment, and leaves out messages,
//! failures and stale knowledge. Here a gateway knows all its children, without which step 6 could
//! not descend, and the first site of each gateway orders its H-Set's changes. The nodes R⁻¹ and
//! L⁻¹ serve only to announce changes of topology, so they are left out.

mod atlas;
mod calls;
mod checks;
mod config;
mod constraints;
mod entry;
mod knowledge;
mod message;
mod notices;
mod pane;
pub mod placed;
mod registrar;
mod search;
mod service;
mod shape;
mod steps;
mod storage;
mod structure;
mod topology;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use backstay_actors::{
    Check, Cluster, Context, Duration, Effect, Invariant, Pane, Problem, RequestId, Setting, Site,
    SiteId, WriteAhead,
};
use rand::RngExt;

pub use crate::placement::FragmentId;
pub use config::Config;
pub use knowledge::{Object, knowing, possessing};
pub use shape::{Scheme, Shape};

pub use service::{Answer, Catalogue, Holding, Location, Mix, Objection, Op};

pub use topology::{Allocation, Fact, HSet, Knowledge, Relation, Topology};
pub use view::Node;

use calls::Call;
use checks::Tap;
use knowledge::Hints;
use message::{Message, Timer};
use registrar::Desk;
use search::{Asker, STEPS, Search};
use storage::{Record, Store};
use view::{Description, Kernel, View};

/// A site of a partially informed database.
pub struct DirectorySite {
    id: SiteId,
    /// All that it has of the topology.
    view: Arc<View>,
    rules: Rules,
    store: Store,
    hints: Hints,
    searches: BTreeMap<Asker, Box<Search>>,
    calls: BTreeMap<u64, Call>,
    /// The last that it gave a question.
    ticket: u64,
    desks: BTreeMap<FragmentId, Desk>,
    received: u64,
    tap: Tap,
    gate: WriteAhead<Self>,
}

/// The configuration, without the topology.
struct Rules {
    timeout: Duration,
    tries: usize,
    hints: usize,
    explores: bool,
    silence_denies: bool,
}

impl Site for DirectorySite {
    type Config = Config;
    type Service = Catalogue;
    type Message = Message;
    type Timer = Timer;
    type Record = Record;

    const ROLES: &'static [&'static str] = &["registrar", "gateway", "keeper", "member"];
    const PREFERS_HOME: bool = true;
    const SOMETIMES: &'static [&'static str] = &[
        STEPS[0],
        STEPS[1],
        STEPS[2],
        STEPS[3],
        STEPS[4],
        STEPS[5],
        "a lead fails, and another is followed",
        "every H-Set denies a fragment",
        "an answer is incomplete",
        "another site of a gateway is asked",
        "a fragment moves",
        "a shadow is refreshed",
        "a repeated change gets its first answer",
        "a registrar restarts in the middle of a change",
    ];

    fn start(config: &Config, disk: &[Record], cx: &mut Context<Self>) -> Self {
        let view = config.atlas.views[cx.id().index()].clone();
        let mut hints = Hints::default();
        view.allocations.iter().for_each(|(id, lead)| hints.learn(*id, lead.clone(), usize::MAX));
        let mut site = Self {
            id: cx.id(),
            rules: Rules {
                timeout: config.timeout(),
                tries: config.tries as usize,
                hints: view.allocations.len() + config.hints as usize,
                explores: matches!(config.scheme, Scheme::Partial | Scheme::Broadcast),
                silence_denies: config.silence_denies,
            },
            store: Store::new(&view, disk),
            view,
            hints,
            searches: BTreeMap::new(),
            calls: BTreeMap::new(),
            // So that an answer to a question from before a crash matches none from after it.
            ticket: cx.random().random::<u64>() >> 16,
            desks: BTreeMap::new(),
            received: 0,
            tap: Tap::default(),
            gate: WriteAhead::new(disk, Timer::Synced),
        };
        site.handle(cx, Self::resume);
        site.tap.changed.extend(site.store.holdings.keys());
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        self.handle(cx, |site, cx| site.begin(id, op, cx));
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        self.received += 1;
        self.handle(cx, |site, cx| {
            site.tap.told.push(from);
            message.addresses(&mut site.tap.told);
            site.receive(from, message, cx);
        });
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => {
                self.tap.clear();
                self.gate.synced(cx);
            }
            Timer::Silence(ticket) => self.handle(cx, |site, cx| site.on_silence(ticket, cx)),
            Timer::Resend(fragment) => self.handle(cx, |site, cx| site.resend(fragment, cx)),
        }
    }

    fn role(&self) -> &'static str {
        match &*self.view {
            _ if self.is_registrar() => "registrar",
            View { kernel: Some(_), .. } => "gateway",
            view if view.description.is_some() || !view.summaries.is_empty() => "keeper",
            _ => "member",
        }
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let held = self.store.holdings.iter().filter_map(|(id, held)| Some((id, held.1?)));
        let tree: BTreeMap<_, _> = self.tree().into_iter().take(20).collect();
        vec![
            ("H-Set", self.view.home.name.to_string()),
            ("holds", format!("{:?}", BTreeMap::from_iter(held.take(20)))),
            ("tree", format!("{tree:?}")),
            ("hints", self.hints.len().to_string()),
            ("searches", self.searches.len().to_string()),
        ]
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        Some(pane::fragment_map(&mut cluster.sites().map(|it| it.1)))
    }

    fn is_idle(&self) -> bool {
        self.gate.is_clean() && self.searches.is_empty() && self.desks.is_empty()
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn admits(config: &Config, op: &Op) -> Result<(), Problem> {
        config.admits(op)
    }

    fn patience(config: &Config) -> Duration {
        config.timeout() * config.tries * 2
    }

    fn answer_time(config: &Config) -> Duration {
        config.timeout() * (8 + config.atlas.depth)
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        checks::all(config)
    }
}

impl DirectorySite {
    /// How many messages it has had from sites since it started.
    pub fn received(&self) -> u64 {
        self.received
    }

    /// Runs a handler, and shows the invariants every site that it sends to.
    fn handle(
        &mut self,
        cx: &mut Context<Self>,
        handler: impl FnOnce(&mut Self, &mut Context<Self>),
    ) {
        self.tap.clear();
        for effect in cx.intercept(|cx| handler(self, cx)).1 {
            if let Effect::Send(to, _) = effect {
                self.tap.contacted.push(to);
            }
            cx.perform(effect);
        }
        self.gate.guard(cx);
    }

    fn receive(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        let registrar = self.view.home.gateway[0];
        match message {
            Message::Ask(ask) => self.on_ask(from, *ask, cx),
            Message::Working(ticket) => self.on_working(from, ticket),
            Message::Tell(tell) => self.on_tell(*tell, cx),
            Message::Change(change) => self.route(*change, cx),
            Message::Store { fragment, serial, holding }
            | Message::Replica { fragment, serial, holding } => {
                self.hold(fragment, serial, Some(holding), cx);
                cx.send(registrar, Message::Stored { fragment, serial });
            }
            Message::Delete { fragment, serial } => {
                self.hold(fragment, serial, None, cx);
                cx.send(registrar, Message::Stored { fragment, serial });
            }
            Message::Ship { fragment, serial, to } => {
                if let Some(holding) = self.holding(fragment) {
                    cx.send(to, Message::Replica { fragment, serial, holding });
                }
            }
            Message::Stored { fragment, serial } => self.on_stored(from, fragment, serial, cx),
            Message::Describe(notice) | Message::Refresh(notice) => {
                self.on_notice(from, *notice, cx)
            }
            Message::Noted { sender, .. } if sender != self.id => cx.send(sender, message),
            Message::Noted { fragment, serial, by, .. } => self.on_noted(fragment, serial, &by, cx),
        }
    }

    fn gateway_knowledge(&self) -> (&Kernel, &Description) {
        let both = self.view.kernel.as_deref().zip(self.view.description.as_deref());
        both.expect("by knowledge constraint 1, a gateway has the kernel")
    }
}
