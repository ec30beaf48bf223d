//! What a registrar keeps of each fragment.

use backstay_actors::{RequestId, SiteId};
use serde::{Deserialize, Serialize};

use super::{Answer, Holding};
use crate::sessions::Replies;

/// The register's entry for a fragment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// Rises with each change. Orders and notices carry it, so that a late one is ignored.
    pub(super) serial: u64,
    /// The oldest is first. Each has a replica: one is copied before it is listed.
    pub(super) holders: Vec<SiteId>,
    pub(super) latest: Holding,
    pub(super) job: Option<(RequestId, Stage)>,
    /// Each session's last change, and its answer.
    pub(super) sessions: Replies<Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Stage {
    Store(Vec<SiteId>),
    Copy { from: SiteId, to: SiteId },
    Delete(Vec<SiteId>),
}
