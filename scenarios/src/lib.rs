//! Scenario files, the checks that judge a run, and the explorer that hunts for failing ones.
//!
//! A [`Registry`] loads a file into a [`Plan`], and running that gives a [`Report`].

pub mod check;
pub mod compare;
mod document;
pub mod explore;
pub mod inputs;
pub mod jepsen;
pub mod library;
mod plan;
pub mod pool;
mod protocol;
mod registry;
pub mod run;
pub mod schema;
pub mod shard;

pub use plan::{Plan, Refusal};
pub use protocol::Protocol;
pub use registry::Registry;
pub use run::Report;
