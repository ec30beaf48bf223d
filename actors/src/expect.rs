use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Duration;

/// A property that a scenario expects of its run, or that a protocol guarantees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Check {
    /// Every operation seems to take effect at one instant between its call and its answer.
    Linearizable,
    /// Every acknowledged update is in the final state or, if the cluster has stalled, on a disk.
    Durable,
    /// All running replicas end with the same contents.
    Converged,
    /// No two sites give one position in their order of updates to different requests.
    SameOrder,
    /// That order has each acknowledged update once, and replaying it gives every final state.
    SerialReplay,
    /// Once the faults have run out, no client is left waiting.
    Progress,
    /// Whenever no fault is active, every client completes an operation within this time.
    RecoversWithin(Duration),
    /// Clients never wait longer than this without one of them completing an operation.
    OutageAtMost(Duration),
    /// Two more runs from the same seed give the same trace.
    Deterministic,
    /// The protocol's invariant of this name holds throughout.
    Invariant(String),
    /// The inner check fails. This is for scenarios that show a flaw.
    Violates(Box<Check>),
}

impl Check {
    /// The property itself, without any `Violates` around it.
    pub fn property(&self) -> &Self {
        match self {
            Self::Violates(inner) => inner.property(),
            property => property,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invariant(name) => write!(f, "Invariant({name})"),
            Self::Violates(inner) => write!(f, "Violates({inner})"),
            plain => write!(f, "{plain:?}"),
        }
    }
}
