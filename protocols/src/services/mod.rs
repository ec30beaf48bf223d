//! The three uses that Alsberg and others (1976) propose for two-host resiliency.
//!
//! Each is a plain [`Service`](backstay_actors::Service) that knows nothing of replication.
//! [`TwoHost`](crate::two_host::TwoHost) makes it linearizable, durable and at-most-once.

pub mod directory;
pub mod dispatcher;
pub mod locks;
