//! Scenario files, the checks that judge a run, and the explorer that hunts for failing ones.
//!
//! A [`Registry`] loads a file into a [`Plan`], and running that gives a [`Report`].

mod builder;
pub mod check;
pub mod compare;
mod document;
pub mod explore;
pub mod inputs;
pub mod jepsen;
pub mod library;
pub mod merge;
mod outage;
mod plan;
pub mod pool;
mod protocol;
mod registry;
pub mod run;
pub mod schema;
mod shard;
pub mod statistics;

pub use plan::{Plan, Refusal};
pub use protocol::Protocol;
pub use registry::Registry;
pub use run::Report;
pub use shard::Shard;
