//! The decisions on which safety rests. Tests override one at a time, to show that the explorer
//! catches the bug. No scenario can reach them.

use super::log::{Index, View};

/// Two-host's safety rules. The defaults are the sound ones.
pub trait Rules: 'static {
    /// A host refuses every view below the one that it promised.
    const KEEPS_PROMISES: bool = true;
    /// A request that is retried still takes effect once.
    const DEDUPLICATES: bool = true;
    /// A read goes through the pair, like an update.
    const LOGS_READS: bool = true;

    /// The promises that a take-over needs: enough to meet every set of `acks` hosts.
    fn takeover_quorum(hosts: u32, acks: u32) -> u32 {
        hosts - acks + 1
    }

    /// Orders logs for adoption. A longer log from an older view can lack acknowledged entries.
    fn rank(log_view: View, end: Index) -> (View, Index) {
        (log_view, end)
    }
}

/// The rules as they should be.
pub struct Sound;

impl Rules for Sound {}
