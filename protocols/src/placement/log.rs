//! The entries of a fragment's log, and what they build.

use backstay_actors::RequestId;
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Step};
use super::service::{Answer, Table};
use crate::sessions::Replies;

/// An entry of a fragment's log.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Entry {
    /// A request to add an amount to a row.
    Update(RequestId, u32, i64),
    /// A change to the layout.
    Step(Step),
}

/// The result of a fragment's log up to `commit`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub(super) commit: u64,
    pub(super) layout: Layout,
    pub(super) table: Table,
    /// Each session's last update here, and its answer.
    pub(super) sessions: Replies<Answer>,
}
