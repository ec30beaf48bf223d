//! Checks that judge a finished run or a recorded history.

pub mod linearizability;
mod verdict;

pub use verdict::Verdict;
