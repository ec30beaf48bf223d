//! What clients asked and what they were told.

use crate::{Duration, RequestId, Service, Time};

/// A point in the history. Ticks order the events of one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// The true time.
    pub time: Time,
    /// The position among all calls and answers.
    pub tick: u64,
}

/// How an operation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It was answered.
    Ok,
    /// It was refused, and has no effect.
    Failed,
    /// It was never answered, and may take effect at any later time.
    Unknown,
}

/// When an operation ran and how it ended: all that does not depend on the service.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The request.
    pub id: RequestId,
    /// When the client first sent it.
    pub invoked: Moment,
    /// When the client had its answer or gave up, unless it still waits.
    pub ended: Option<Moment>,
    /// How it ended.
    pub status: Status,
}

impl Timing {
    /// When it was answered, if it was.
    pub fn completed(&self) -> Option<Time> {
        self.ended.filter(|_| self.status == Status::Ok).map(|moment| moment.time)
    }

    /// How long the answer took, if there was one.
    pub fn latency(&self) -> Option<Duration> {
        self.completed().map(|time| time - self.invoked.time)
    }
}

/// One client operation, with all its retries.
#[derive(Clone, Debug)]
pub struct Operation<V: Service> {
    /// When it ran and how it ended.
    pub timing: Timing,
    /// What the client asked.
    pub request: V::Request,
    /// The answer, if its status is [`Status::Ok`].
    pub response: Option<V::Response>,
}

impl<V: Service> std::fmt::Display for Operation<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", self.timing.id, self.request)?;
        match (&self.response, self.timing.status) {
            (Some(response), _) => write!(f, " = {response:?}"),
            (None, Status::Failed) => f.write_str(" refused"),
            (None, _) => f.write_str(" unanswered"),
        }
    }
}
