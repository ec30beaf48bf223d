//! Drawing a workload's operations by their weights.

use backstay_actors::{Problem, Turn, require};
use rand::RngExt;

/// The position of one of the weights, each as likely as it is heavy.
pub(crate) fn draw(weights: &[u32], turn: &mut Turn) -> usize {
    let totals = weights.iter().scan(0, |total, &weight| {
        *total += u64::from(weight);
        Some(*total)
    });
    let ticket = turn.random.random_range(0..totals.clone().last().unwrap_or(0));
    totals.take_while(|&total| total <= ticket).count()
}

/// Refuses weights that are all zero. The hint suggests the operation `usual`.
pub(crate) fn validate(weights: &[u32], usual: &str) -> Result<(), Problem> {
    let hint = format!("give an operation a weight, as in `({usual}: 1)`");
    require(weights.iter().any(|&weight| weight > 0), "", "the mix has no operations", &hint)
}
