//! The three uses that Alsberg and others (1976) propose for two-host resiliency.
//!
//! Each is a plain [`Service`](backstay_actors::Service) that knows nothing of replication.
//! [`TwoHost`](crate::two_host::TwoHost) makes it linearizable, durable and at-most-once.

pub mod directory;
pub mod dispatcher;
pub mod locks;

use backstay_actors::Problem;

fn require_share(field: &str, share: f64) -> Result<(), Problem> {
    if (0.0..=1.0).contains(&share) {
        return Ok(());
    }
    Err(Problem::new(field, format!("{share} is not a share"), "write a number from 0 to 1"))
}
