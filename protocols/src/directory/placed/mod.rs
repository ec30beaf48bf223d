//! Placement and the directory side by side in each site.
//!
//! The first H-Set owns every fragment, and its sites run [`placement`], which moves the replicas
//! about. Its registrar is the placement actor, and lists each new layout. A site of any other
//! H-Set locates a request's fragments first, and then sends the request to a holder.

mod message;

use std::collections::BTreeMap;

use backstay_actors::{
    Check, Cluster, Context, Duration, Effect, Invariant, Nesting, Pane, Problem, RequestId,
    Setting, Site, SiteId, invariant, require, variant_names,
};
use serde::{Deserialize, Serialize};

use super::checks::Addresses;
use super::pane::fragment_map;
use super::{Allocation, DirectorySite, FragmentId, Holding, Location, Scheme, Shape};
use crate::invariants::at_end;
use crate::placement::{self, Database, PlacementSite};
use crate::refusals::key_limit;
use message::{Either, Message};

/// Every event compares the two protocols' ideas of all fragments.
const MOST_FRAGMENTS: u32 = 200;

/// The scenario's `config:`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The settings of placement, among the sites of the first H-Set.
    pub placement: placement::Config,
    /// The proportions of the topology. Those that concern fragments have no effect.
    pub shape: Shape,
    #[serde(skip)]
    directory: super::Config,
    #[serde(skip)]
    owners: u32,
}

/// A site that runs the directory and, in the first H-Set, placement too.
pub struct PlacedDirectory {
    placement: Option<PlacementSite>,
    directory: DirectorySite,
    owners: u32,
    locating: BTreeMap<RequestId, placement::Op>,
    /// A fragment that the directory has called absent, which none ever is.
    denied: Option<FragmentId>,
}

const PLACEMENT: Nesting<PlacedDirectory, PlacementSite> = Nesting {
    message: Message::Placement,
    timer: Either::Placement,
    record: Either::Placement,
    own_record: |record| if let Either::Placement(own) = record { Some(own) } else { None },
    response: |answer| answer,
};

const DIRECTORY: Nesting<PlacedDirectory, DirectorySite> = Nesting {
    message: Message::Directory,
    timer: Either::Directory,
    record: Either::Directory,
    own_record: |record| if let Either::Directory(own) = record { Some(own) } else { None },
    response: |_| unreachable!("the directory's answers are intercepted"),
};

impl Site for PlacedDirectory {
    type Config = Config;
    type Service = Database;
    type Message = Message;
    type Timer = Either<placement::Timer, super::Timer>;
    type Record = Either<placement::Record, super::Record>;

    const ROLES: &'static [&'static str] = DirectorySite::ROLES;
    const PREFERS_HOME: bool = true;
    const SOMETIMES: &'static [&'static str] =
        &["a copy is dropped", "a lead fails, and another is followed", "an answer is incomplete"];

    fn start(config: &Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let start = |cx: &mut Context<_>| {
            PlacementSite::start(&config.placement, &PLACEMENT.disk(disk), cx)
        };
        let placement = (cx.id().0 < config.owners)
            .then(|| cx.among(config.owners, |cx| cx.child(&PLACEMENT, start)));
        let directory = cx.child(&DIRECTORY, |cx| {
            DirectorySite::start(&config.directory, &DIRECTORY.disk(disk), cx)
        });
        let (owners, locating) = (config.owners, BTreeMap::new());
        let mut site = Self { placement, directory, owners, locating, denied: None };
        site.in_placement(cx, |_, _| {});
        site
    }

    fn on_request(&mut self, id: RequestId, op: placement::Op, cx: &mut Context<Self>) {
        if self.placement.is_some() {
            return self.in_placement(cx, |site, cx| site.on_request(id, op, cx));
        }
        let query = super::Op::Locate(op.fragments().to_vec());
        self.locating.insert(id, op);
        self.in_directory(cx, |site, cx| site.on_request(id, query, cx));
    }

    fn on_message(&mut self, from: SiteId, message: Message, cx: &mut Context<Self>) {
        match message {
            Message::Placement(it) => {
                self.in_placement(cx, |site, cx| site.on_message(from, it, cx))
            }
            Message::Directory(it) => {
                self.in_directory(cx, |site, cx| site.on_message(from, it, cx))
            }
            Message::Execute(id, op) => self.on_request(id, op, cx),
        }
    }

    fn on_timer(&mut self, timer: Self::Timer, cx: &mut Context<Self>) {
        match timer {
            Either::Placement(timer) => self.in_placement(cx, |site, cx| site.on_timer(timer, cx)),
            Either::Directory(timer) => self.in_directory(cx, |site, cx| site.on_timer(timer, cx)),
        }
    }

    fn role(&self) -> &'static str {
        self.directory.role()
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        self.directory.state()
    }

    fn pane(cluster: &Cluster<Self>) -> Option<Pane> {
        Some(fragment_map(&mut cluster.sites().map(|it| &it.1.directory)))
    }

    fn is_idle(&self) -> bool {
        self.directory.is_idle() && self.placement.as_ref().is_none_or(Site::is_idle)
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        key_limit("placed-directory", "fragments", setting.keys, MOST_FRAGMENTS)?;
        config.shape.validate().map_err(|problem| problem.within("config.shape"))?;
        let (mut topology, mut among) = (config.shape.generate(Scheme::Partial, setting), *setting);
        let owner = &topology.h_sets[1];
        among.sites = owner.n_sets.iter().flatten().max().map_or(1, |last| last + 1);
        PlacementSite::configure(&mut config.placement, &among).map_err(|problem| Problem {
            path: problem.path.replacen("config", "config.placement", 1),
            ..problem
        })?;
        let (path, message) = ("config.placement.actor", "the actor must be at the registrar");
        require(config.placement.actor == 0, path, message, "leave it out")?;
        let allocation = |id| {
            let at =
                config.placement.first_holders(id, among.sites).iter().map(|it| it.0).collect();
            Allocation { owner: owner.name.clone(), at, shadows: Vec::new() }
        };
        topology.fragments = (0..setting.keys).map(FragmentId).map(allocation).collect();
        (config.owners, config.directory.topology) = (among.sites, Some(topology));
        config.directory.fit(setting)
    }

    fn admits(config: &Config, op: &placement::Op) -> Result<(), Problem> {
        PlacementSite::admits(&config.placement, op)
    }

    fn patience(config: &Config) -> Duration {
        PlacementSite::patience(&config.placement).max(DirectorySite::patience(&config.directory))
    }

    fn answer_time(config: &Config) -> Duration {
        DirectorySite::answer_time(&config.directory)
    }

    fn guarantees(_: &Config) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        let never_absent = |sites: &Cluster<Self>| match sites.site(sites.changed()) {
            Some(Self { denied: Some(fragment), .. }) => {
                Err(format!("{fragment:?} is called absent"))
            }
            _ => Ok(()),
        };
        vec![
            Box::new(Addresses::<Self>::new(&config.directory, |site| &site.directory)),
            invariant("never absent", never_absent),
            at_end("fresh reads", |sites| placement::fresh_reads(sites.history())),
        ]
    }

    fn kinds() -> Vec<&'static str> {
        [vec!["Execute"], PlacementSite::kinds(), DirectorySite::kinds()].concat()
    }

    fn kind(message: &Message) -> usize {
        match message {
            Message::Execute(..) => 0,
            Message::Placement(message) => 1 + PlacementSite::kind(message),
            Message::Directory(message) => {
                1 + variant_names::<placement::Message>().len() + DirectorySite::kind(message)
            }
        }
    }

    fn cargo_bytes(message: &Message) -> u64 {
        if let Message::Placement(it) = message { PlacementSite::cargo_bytes(it) } else { 0 }
    }
}

impl PlacedDirectory {
    /// Runs a handler of placement, and then tells the directory what is where.
    fn in_placement(
        &mut self,
        cx: &mut Context<Self>,
        handler: impl FnOnce(&mut PlacementSite, &mut Context<PlacementSite>),
    ) {
        let (Some(placement), directory) = (&mut self.placement, &mut self.directory) else {
            return;
        };
        cx.among(self.owners, |cx| cx.child(&PLACEMENT, |cx| handler(placement, cx)));
        let held = |(id, version)| (id, (0, Some(Holding { version, ..Holding::default() })));
        directory.store.holdings = placement.versions().map(held).collect();
        if directory.is_registrar() {
            let register = |site: &mut DirectorySite, cx: &mut Context<_>| {
                for (id, holders) in (0..).map(FragmentId).zip(placement.holders()) {
                    site.register(id, &holders, cx);
                }
            };
            cx.child(&DIRECTORY, |cx| directory.handle(cx, register));
        }
    }

    /// Runs a handler of the directory, and sends on each request whose search it ends.
    fn in_directory(
        &mut self,
        cx: &mut Context<Self>,
        handler: impl FnOnce(&mut DirectorySite, &mut Context<DirectorySite>),
    ) {
        for effect in cx.intercept(|cx| handler(&mut self.directory, cx)).1 {
            let Effect::Reply(id, super::Answer::Located(locations)) = effect else {
                cx.perform(DIRECTORY.wrap(effect));
                continue;
            };
            let absent = locations.iter().find(|it| *it.1 == Location::Absent);
            self.denied = self.denied.or(absent.map(|it| *it.0));
            // After an incomplete search the client asks again.
            if let Some(op) = self.locating.remove(&id)
                && let Some(&Location::Found(holder, _)) =
                    op.fragments().last().map(|id| &locations[id])
            {
                cx.send(holder, Message::Execute(id, op));
            }
        }
    }
}
