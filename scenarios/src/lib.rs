//! Scenario files, the checks that judge a run, and the explorer that hunts for failing ones.

pub mod check;
pub mod inputs;
pub mod jepsen;
