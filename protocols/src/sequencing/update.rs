use std::fmt;

use backstay_actors::RequestId;
use backstay_actors::kv::Op;
use serde::{Deserialize, Serialize};

/// A client's update, on its way to every copy.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Update {
    pub(super) id: RequestId,
    pub(super) op: Op,
    /// How many of the session's requests just before it were reads.
    pub(super) reads_before: u32,
}

impl fmt::Debug for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.id, self.op)
    }
}
