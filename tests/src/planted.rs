//! Flawed versions of two-host, for showing that the explorer finds each flaw.
//!
//! None is a copy of the protocol: each is a setting, a rule overridden, or a wrapper site.

use backstay::actors::fault::FaultKind;
use backstay::actors::kv::{Op, Store};
use backstay::actors::{
    Context, Duration, Effect, Nesting, Problem, RequestId, Setting, Site, SiteId,
};
use backstay::protocols::two_host::{Index, Rules, TwoHost, View};
use backstay::{Plan, Registry};

/// A flaw, and a fault-free scenario that has it.
pub struct Flaw {
    /// What is wrong.
    pub name: &'static str,
    protocol: &'static str,
    config: &'static str,
    sites: u32,
}

/// Every flaw.
pub const FLAWS: [Flaw; 8] = [
    flaw("the 1976 take-over rule", "two-host", "takeover: FirstLive", 4),
    flaw("degraded mode", "two-host", "degraded: true", 3),
    flaw("a take-over quorum of three among five", "majority", "", 5),
    flaw("acknowledging before the sync", "hasty", "", 3),
    flaw("a partner that ignores its promise", "faithless", "", 3),
    flaw("adopting the longest log", "longest", "", 3),
    flaw("no deduplication of retries", "repeating", "", 3),
    flaw("reading at the primary alone", "local-reads", "", 3),
];

const fn flaw(
    name: &'static str,
    protocol: &'static str,
    config: &'static str,
    sites: u32,
) -> Flaw {
    Flaw { name, protocol, config, sites }
}

impl Flaw {
    /// The fault-free scenario.
    pub fn plan(&self, seed: u64) -> Plan {
        let Self { protocol, config, sites, .. } = self;
        let text = format!(
            r#"Scenario(protocol: "{protocol}", config: ({config}), seed: {seed}, sites: {sites},
                network: (latency: Uniform("5ms", "15ms")), workload: (clients: {sites}, keys: 2),
                expect: [Linearizable, Durable, Converged])"#
        );
        registry().parse(protocol, &text).expect("the scenario is valid")
    }
}

/// The built-in protocols and the flawed ones.
pub fn registry() -> Registry {
    backstay::registry()
        .with::<TwoHost<Store, Majority>>("majority")
        .with::<Hasty>("hasty")
        .with::<TwoHost<Store, Faithless>>("faithless")
        .with::<TwoHost<Store, Longest>>("longest")
        .with::<TwoHost<Store, Repeating>>("repeating")
        .with::<TwoHost<Store, LocalReads>>("local-reads")
}

struct Majority;

impl Rules for Majority {
    fn takeover_quorum(hosts: u32, _: u32) -> u32 {
        hosts / 2 + 1
    }
}

struct Faithless;

impl Rules for Faithless {
    const KEEPS_PROMISES: bool = false;
}

struct Longest;

impl Rules for Longest {
    fn rank(_: View, end: Index) -> (View, Index) {
        (View::NONE, end)
    }
}

struct Repeating;

impl Rules for Repeating {
    const DEDUPLICATES: bool = false;
}

struct LocalReads;

impl Rules for LocalReads {
    const LOGS_READS: bool = false;
}

type Inner = TwoHost<Store>;

/// Tells the host that each sync is complete as soon as it begins.
struct Hasty(Inner);

const NESTING: Nesting<Hasty, Inner> = Nesting {
    message: |message| message,
    timer: Some,
    record: |record| record,
    own_record: |record| Some(record),
    response: |response| response,
};

impl Hasty {
    fn run(
        &mut self,
        cx: &mut Context<Self>,
        handler: impl FnOnce(&mut Inner, &mut Context<Inner>),
    ) {
        let ((), effects) = cx.intercept(|cx| handler(&mut self.0, cx));
        self.perform(effects, cx);
    }

    fn perform(&mut self, effects: Vec<Effect<Inner>>, cx: &mut Context<Self>) {
        for effect in effects {
            if let Effect::Sync(then) = effect {
                cx.sync(None);
                self.on_timer(Some(then), cx);
            } else {
                cx.perform(NESTING.wrap(effect));
            }
        }
    }
}

impl Site for Hasty {
    type Config = <Inner as Site>::Config;
    type Service = Store;
    type Message = <Inner as Site>::Message;
    type Timer = Option<<Inner as Site>::Timer>;
    type Record = <Inner as Site>::Record;

    const ROLES: &'static [&'static str] = Inner::ROLES;

    fn start(config: &Self::Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let (inner, effects) = cx.intercept(|cx| Inner::start(config, disk, cx));
        let mut site = Self(inner);
        site.perform(effects, cx);
        site
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        self.run(cx, |inner, cx| inner.on_request(id, op, cx));
    }

    fn on_message(&mut self, from: SiteId, message: Self::Message, cx: &mut Context<Self>) {
        self.run(cx, |inner, cx| inner.on_message(from, message, cx));
    }

    fn on_timer(&mut self, timer: Self::Timer, cx: &mut Context<Self>) {
        if let Some(timer) = timer {
            self.run(cx, |inner, cx| inner.on_timer(timer, cx));
        }
    }

    fn role(&self) -> &'static str {
        self.0.role()
    }

    fn replica(&self) -> Option<&Store> {
        self.0.replica()
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        self.0.holds(request)
    }

    fn is_idle(&self) -> bool {
        self.0.is_idle()
    }

    fn configure(config: &mut Self::Config, setting: &Setting) -> Result<(), Problem> {
        Inner::configure(config, setting)
    }

    fn patience(config: &Self::Config) -> Duration {
        Inner::patience(config)
    }

    fn survives(config: &Self::Config) -> Vec<FaultKind> {
        Inner::survives(config)
    }
}
