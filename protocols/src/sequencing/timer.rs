use crate::two_host;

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
