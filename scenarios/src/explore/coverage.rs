use backstay_actors::Duration;
use backstay_actors::fault::FaultKind;

/// What an exhaustive search covered.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Coverage {
    /// The most deviations that were asked for.
    pub asked: u32,
    /// How many schedules have each number of deviations, from none, as far as all were run.
    pub complete: Vec<u64>,
    /// How many schedules with the next number were run, before the search stopped.
    pub partial: u64,
    /// The kinds of deviation.
    pub kinds: Vec<FaultKind>,
    /// How late a delayed message or a copy is, and how long a site stays down.
    pub length: Duration,
    /// The time in which deviations can happen.
    pub window: Duration,
}

impl Coverage {
    /// Whether every schedule that was asked for was run.
    pub fn is_complete(&self) -> bool {
        self.complete.len() as u64 > u64::from(self.asked)
    }
}
