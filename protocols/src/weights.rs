//! The weights of a workload's operations.

use backstay_actors::{Problem, require};

/// Refuses weights that are all zero. The hint suggests the operation `usual`.
pub(crate) fn validate(weights: &[u32], usual: &str) -> Result<(), Problem> {
    let hint = format!("give an operation a weight, as in `({usual}: 1)`");
    require(weights.iter().any(|&weight| weight > 0), "", "the mix has no operations", &hint)
}
