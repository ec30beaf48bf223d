//! Three ways to put updates in one order on every copy (Alsberg and others, 1976).
//!
//! They differ in who gives an update its place: a [`primary_host`], any host from the block that
//! a [`reservation_centre`] gave it, or any host from its clock as a [`timestamp`]. All else is
//! shared. Updates travel on [`reliable`](crate::reliable) streams, whose records double as each
//! site's log, and a ledger applies them by their places. Reads come from the local copy, so they
//! may be stale.
//!
//! Handlers treat writes as durable at once: a write-ahead gate lets nothing out until they are.

mod desk;
mod group;
mod ledger;
pub mod primary_host;
pub mod reservation_centre;
mod sessions;
mod storage;
pub mod timestamp;

use std::fmt;

use backstay_actors::kv::Op;
use backstay_actors::{Duration, Problem, RequestId};
use serde::{Deserialize, Serialize};

pub use primary_host::PrimaryHost;
pub use reservation_centre::ReservationCentre;
pub use storage::Record;
pub use timestamp::Timestamp;

use crate::two_host;

/// The gauge of what a site keeps in order to sequence: updates that wait, undo records, the
/// stamps of records, tombstones, and the updates that a sequencer keeps for repairs.
pub const KEPT: &str = "entries kept for ordering";
/// The gauge of a site's messages that await a receipt.
pub const UNACKNOWLEDGED: &str = "unacknowledged messages";
/// The mark of an update being undone, to be redone after a late one.
pub const UNDONE: &str = "an update is undone and redone";
/// The note of an update being applied begins with this word, and then names the request.
pub const APPLIES: &str = "applies";

const SHORTEST_ROUND_TRIP: Duration = Duration::from_millis(20);
const SHORTEST_USUAL_HEARTBEAT: Duration = Duration::from_millis(50);

/// A client's update, on its way to every copy.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Update {
    id: RequestId,
    op: Op,
    /// How many of the session's requests just before it were reads.
    reads_before: u32,
}

/// The timers of all three protocols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// Time for a heartbeat, or to repeat a question.
    Tick,
    /// A block's interval, or an update's time in the pipeline, is over.
    Due,
    /// The streams' tick.
    Streams,
    /// A sync completed.
    Synced,
    /// A timer of the two-host group behind the sequencer or the centre.
    Group(two_host::Timer),
}

impl fmt::Debug for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.id, self.op)
    }
}

/// Refuses a time of zero in the config's `field`.
fn positive(field: &str, time: Option<Duration>, reason: &str) -> Result<(), Problem> {
    if time == Some(Duration::ZERO) {
        let message = format!("this time cannot be zero: {reason}");
        return Err(Problem::new(format!("config.{field}"), message, "leave it out"));
    }
    Ok(())
}
