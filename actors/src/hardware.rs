use crate::{Duration, Offset};

/// One site's machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hardware {
    /// How long a sync takes.
    pub sync: Duration,
    /// How long each message takes to serve. Others queue meanwhile.
    pub service: Duration,
    /// How many messages may queue for service before more are dropped.
    pub queue: u32,
    /// Whether other sites' messages are served first, and clients in turn from a queue each.
    pub fair: bool,
    /// How far its wall clock is ahead.
    pub offset: Offset,
    /// How much faster its clock runs.
    pub drift: f64,
}

impl Default for Hardware {
    fn default() -> Self {
        Self {
            sync: Duration::from_millis(1),
            service: Duration::ZERO,
            queue: 10_000,
            fair: false,
            offset: Offset::ZERO,
            drift: 0.0,
        }
    }
}
