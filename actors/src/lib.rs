//! The site API and the worlds that host it.
//!
//! A protocol is a type that implements [`Site`]. It does no I/O: it asks its [`Context`] to send,
//! write and wait. The [`kernel`] runs sites in virtual time, and with the feature `live` the
//! module of that name runs the same sites as actix actors in real time.

mod clock;
mod expect;
pub mod fault;
mod hardware;
pub mod history;
mod host;
mod id;
mod inspect;
pub mod kernel;
mod kind;
pub mod limits;
#[cfg(feature = "live")]
pub mod live;
pub mod network;
mod order;
mod outcome;
mod pane;
mod problem;
mod queue;
pub mod random;
mod roster;
#[cfg(feature = "serve")]
pub mod serve;
mod service;
pub mod setup;
mod site;
mod time;
pub mod trace;
mod world;

pub use expect::Check;
pub use host::Host;
pub use id::{RequestId, Session, SiteId};
pub use inspect::Inspect;
pub use kind::{variant_index, variant_names};
pub use order::{Order, Placing};
pub use outcome::{Episode, Halt, Outcome, Summary, Traffic};
pub use pane::{Pane, PaneRow};
pub use problem::{Problem, require};
pub use roster::Roster;
pub use service::{Data, Key, Keys, Popularity, Service, Shares, Turn, Workload, kv};
pub use site::{
    Cluster, Compaction, Context, Effect, Invariant, Nesting, Request, Response, Setting, Site,
    WriteAhead, invariant, invariants_of, message_kinds,
};
pub use time::{Duration, Offset, Time};
