//! Checks that judge a finished run or a recorded history.

mod verdict;

pub use verdict::Verdict;
