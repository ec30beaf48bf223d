//! The service that the group runs: the record of which intervals have been issued.

use std::fmt;

use backstay_actors::{RequestId, Service, Session, Turn, Workload};
use serde::{Deserialize, Serialize};

/// The last interval whose blocks were issued.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Centre(pub(super) u32);

/// Issues every host's blocks up to this interval.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Issue(pub(super) u32);

impl Issue {
    /// All hosts share one session, so the group logs each interval once however many ask.
    pub(super) fn id(self) -> RequestId {
        RequestId { session: Session { client: 0, lane: 0 }, sequence: self.0 }
    }
}

impl Service for Centre {
    type Request = Issue;
    type Response = ();
    type Workload = ();

    fn apply(&mut self, issue: &Issue) {
        self.0 = self.0.max(issue.0);
    }
}

impl Workload<Centre> for () {
    type Memory = ();

    fn next(&self, (): &mut (), _: &mut Turn) -> Issue {
        unreachable!("hosts ask the centre, and clients never do")
    }
}

impl fmt::Debug for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Issue({})", self.0)
    }
}
