//! Simulate, test and explore replication protocols.

pub mod cli;

pub use backstay_actors as actors;
pub use backstay_protocols as protocols;
pub use backstay_scenarios as scenarios;
