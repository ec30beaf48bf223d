use crate::trace::{Entry, Opening};
use crate::{Outcome, Site, Time};

/// Something that runs a world: the kernel in virtual time, or actix in real time.
pub trait Host<S: Site> {
    /// Runs for a moment. Returns whether there is more to do.
    fn advance(&mut self) -> bool;

    /// The time that the run has reached.
    fn now(&self) -> Time;

    /// The trace entries recorded since the last call.
    fn take_trace(&mut self) -> Vec<Entry>;

    /// The openings recorded since the last call.
    fn take_openings(&mut self) -> Vec<Opening>;

    /// Ends the run where it is.
    fn finish(self: Box<Self>) -> Outcome<S>;
}
