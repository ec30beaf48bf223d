//! Checks that judge a finished run or a recorded history.

mod certificate;
mod converged;
mod deterministic;
mod durable;
mod finding;
mod judge;
mod judgement;
pub mod linearizability;
mod liveness;
mod one_copy;
mod ordering;
pub(crate) mod registers;
mod sequence;
mod verdict;

pub(crate) use judge::{Trial, judge, judge_linearizable};
pub use judgement::{Judgement, Subject};
pub use verdict::Verdict;
