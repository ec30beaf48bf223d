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
mod envelope;
mod group;
mod ledger;
pub mod primary_host;
pub mod reservation_centre;
mod timer;
mod update;

mod storage;
pub mod timestamp;

use backstay_actors::Duration;

pub use primary_host::PrimaryHost;
pub use reservation_centre::ReservationCentre;

pub use timestamp::Timestamp;

use storage::Record;
use timer::Timer;
use update::Update;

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
