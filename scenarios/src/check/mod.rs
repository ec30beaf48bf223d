//! Checks that judge a finished run or a recorded history.

mod converged;
mod deterministic;
mod durable;
mod judge;
pub mod linearizability;
mod liveness;
mod ordering;
pub(crate) mod registers;
mod sequence;
mod verdict;

pub use judge::{Judgement, Subject};
pub(crate) use judge::{judge, judge_linearizable};
pub use verdict::Verdict;
