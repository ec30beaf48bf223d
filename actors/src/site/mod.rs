//! The trait that a protocol implements, and all that is defined in terms of one site.

pub(crate) mod context;
mod effect;
pub(crate) mod event;
mod invariant;
mod nesting;
pub(crate) mod node;
mod write_ahead;

use std::fmt::Debug;
use std::hash::Hash;

pub use context::Context;
pub use effect::{Compaction, Effect};
pub use invariant::{Cluster, Invariant, invariant, invariants_of};
pub use nesting::Nesting;
pub use write_ahead::WriteAhead;

use crate::fault::FaultKind;
use crate::{
    Check, Data, Duration, Pane, Problem, RequestId, Service, SiteId, variant_index, variant_names,
};

/// What clients ask of the sites `S`.
pub type Request<S> = <<S as Site>::Service as Service>::Request;
/// What the sites `S` answer.
pub type Response<S> = <<S as Site>::Service as Service>::Response;

/// The kinds of the messages between clients and sites, which follow a protocol's own.
const CLIENT_KINDS: [&str; 4] = ["Request", "Reply", "Refusal", "Referral"];

/// One site of a protocol: a state machine that does no I/O.
///
/// Only the four handlers are required. The rest tells checks, faults and the explorer more.
pub trait Site: Sized + 'static {
    /// The scenario's `config:`. Use `()` for none.
    type Config: Data + Default + Sync;
    /// What clients see, such as [`kv::Store`](crate::kv::Store).
    type Service: Service;
    /// What sites send each other: one enum a protocol.
    type Message: Data;
    /// Timers are keyed by value, so setting an equal timer replaces it.
    type Timer: Clone + Debug + Eq + Hash + Send + 'static;
    /// What goes to disk.
    type Record: Data;

    /// Every role that [`role`](Self::role) can report. Faults aim at them as `"@primary"`.
    const ROLES: &'static [&'static str] = &[];
    /// Every mark passed to [`Context::sometimes`]. The explorer reports those never reached.
    const SOMETIMES: &'static [&'static str] = &[];

    /// Whether a client that has had to ask another site goes back to its home after a while.
    const PREFERS_HOME: bool = false;

    /// Builds the site from its disk, at the first start and after every crash.
    fn start(config: &Self::Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self;

    /// Handles a client's request, which may be a retry.
    fn on_request(&mut self, id: RequestId, request: Request<Self>, cx: &mut Context<Self>);

    /// Handles another site's message.
    fn on_message(&mut self, from: SiteId, message: Self::Message, cx: &mut Context<Self>);

    /// Handles a timer that fell due, or the end of a sync.
    fn on_timer(&mut self, timer: Self::Timer, cx: &mut Context<Self>);

    /// The site's present role, one of [`ROLES`](Self::ROLES).
    fn role(&self) -> &'static str {
        ""
    }

    /// The site's copy of the service, for `Converged` and `Durable`.
    fn replica(&self) -> Option<&Self::Service> {
        None
    }

    /// The site's state for people to read, as a few named values.
    fn state(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// A view of all sites together that the TUI shows beside its own, such as a wait-for graph.
    fn pane(_cluster: &Cluster<Self>) -> Option<Pane> {
        None
    }

    /// Whether the site has this request, applied or logged, if it keeps track. With an answer,
    /// `Durable` also finds lost updates that were overwritten later, and can search disks.
    fn holds(&self, _request: RequestId) -> Option<bool> {
        None
    }

    /// Whether the site has no work left. A run stops settling once all say so and agree.
    fn is_idle(&self) -> bool {
        false
    }

    /// Refuses a configuration that cannot work, and fits its defaults to the world.
    fn configure(_config: &mut Self::Config, _setting: &Setting) -> Result<(), Problem> {
        Ok(())
    }

    /// Refuses a sort of request that this configuration cannot serve, before the run begins.
    /// The loader fills in the problem's path.
    fn admits(_config: &Self::Config, request: &Request<Self>) -> Result<(), Problem> {
        Self::Service::admits(request)
    }

    /// The protocol's longest timeout. Runs get time for many of these to recover and settle.
    fn patience(_config: &Self::Config) -> Duration {
        Duration::ZERO
    }

    /// How long a healthy answer can take, if that is many round trips. By default a client waits
    /// at least this long before it asks another site.
    fn answer_time(_config: &Self::Config) -> Duration {
        Duration::ZERO
    }

    /// What a scenario without `expect:` checks, besides the invariants.
    fn guarantees(_config: &Self::Config) -> Vec<Check> {
        vec![Check::Linearizable]
    }

    /// The protocol's invariants, fresh for each run.
    fn invariants(_config: &Self::Config) -> Vec<Box<dyn Invariant<Self>>> {
        Vec::new()
    }

    /// The faults that the protocol claims to survive. The explorer uses these by default.
    fn survives(_config: &Self::Config) -> Vec<FaultKind> {
        FaultKind::ALL.into_iter().filter(|&kind| kind != FaultKind::Wipe).collect()
    }

    /// The names of the kinds of message: by default, the variants of the enum.
    fn kinds() -> Vec<&'static str> {
        variant_names::<Self::Message>().to_vec()
    }

    /// The position of this message's kind in [`kinds`](Self::kinds).
    #[inline]
    fn kind(message: &Self::Message) -> usize {
        variant_index(message)
    }

    /// The client whose request this message merely passes on. A site with a fair queue makes it
    /// wait for that client's turn.
    fn on_behalf_of(_message: &Self::Message) -> Option<u32> {
        None
    }

    /// Bytes that the message stands for besides its own encoding, such as a file's contents.
    fn cargo_bytes(_message: &Self::Message) -> u64 {
        0
    }
}

/// Every kind of message in a world of `S`: the protocol's, then those of its clients.
pub fn message_kinds<S: Site>() -> Vec<&'static str> {
    let mut kinds = S::kinds();
    kinds.extend(CLIENT_KINDS);
    kinds
}

/// What an operator knows when configuring a protocol.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setting {
    /// The number of sites.
    pub sites: u32,
    /// A generous time for one healthy exchange: the slowest round trip, with a sync and the
    /// service time at each end, and at least 20 ms. Default timeouts are multiples of it.
    pub round_trip: Duration,
    /// The workload's `keys`.
    pub keys: u32,
}

impl Setting {
    /// The setting of a world whose slowest exchange takes `round_trip`.
    pub fn new(sites: u32, round_trip: Duration) -> Self {
        Self { sites, keys: 1, round_trip: round_trip.rounded(2).max(Duration::from_millis(20)) }
    }
}
