//! The site API and the worlds that host it.
//!
//! A protocol is a type that implements [`Site`]. It does no I/O: it asks its [`Context`] to send,
//! write and wait. The [`kernel`] runs sites in virtual time, and with the feature `live` the
//! module of that name runs the same sites as actix actors in real time.

mod context;
mod expect;
pub mod fault;
pub mod history;
mod id;
mod inspect;
mod invariant;
pub mod kernel;
mod kind;
#[cfg(feature = "live")]
pub mod live;
pub mod network;
mod node;
mod order;
mod outcome;
mod pane;
mod problem;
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
mod write_ahead;

pub use context::{Compaction, Context, Effect, Nesting};
pub use expect::Check;
pub use id::{RequestId, Session, SiteId};
pub use inspect::Inspect;
pub use invariant::{Cluster, Invariant, invariant, invariants_of};
pub use kind::{variant_index, variant_names};
pub use order::{Order, Placing};
pub use outcome::{Episode, Halt, Outcome, Summary, Traffic};
pub use pane::{Pane, PaneRow};
pub use problem::{Problem, require};
pub use roster::Roster;
pub use service::{Data, Key, Keys, Popularity, Service, Shares, Turn, Workload, kv};
pub use site::{Request, Response, Setting, Site, message_kinds};
pub use time::{Duration, Offset, Time};
pub use world::{Host, limits};
pub use write_ahead::WriteAhead;
