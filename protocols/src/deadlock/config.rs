use backstay_actors::{Duration, Problem, Setting};
use serde::{Deserialize, Serialize};

use crate::refusals::{nonzero, site_limit};

/// In time, each site keeps a stream to every other.
const MOST_SITES: u32 = 1000;
const USUAL_ROUND_TRIP: Duration = Duration::from_millis(20);

/// The scenario's `config:` for `deadlock`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// What is done about deadlock.
    pub strategy: Strategy,
    /// The time between a waiting transaction's probes. The default is two round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe_every: Option<Duration>,
    /// Whether a second pass checks a cycle. Without it, a victim may have been in none.
    pub confirm: bool,
    /// How long [`Strategy::Timeout`] waits for a lock. The default is eight round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// The longest pause before a restart. The default is a round trip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Duration>,
    /// The fewest inputs between two compactions of the log.
    pub compact_after: u32,
    #[serde(skip)]
    round_trip: Duration,
}

/// A way to deal with deadlock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    /// Probes find cycles, and the youngest member of each aborts.
    Probes,
    /// Each transaction first takes all its locks in the order of their keys, so no cycle forms.
    Ordered,
    /// A transaction that would wait for an older one aborts.
    WaitDie,
    /// A transaction aborts the younger ones that it waits for.
    WoundWait,
    /// A transaction that has waited too long aborts. It may starve.
    Timeout,
    /// Nothing is done, so a cycle lasts for ever.
    Ignore,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            strategy: Strategy::Probes,
            probe_every: None,
            confirm: true,
            timeout: None,
            backoff: None,
            compact_after: 128,
            round_trip: USUAL_ROUND_TRIP,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        site_limit("deadlock", setting.sites, MOST_SITES)?;
        nonzero("config.probe_every", self.probe_every, "probes would be sent without a pause")?;
        nonzero("config.timeout", self.timeout, "every transaction would abort before a grant")?;
        nonzero("config.backoff", self.backoff, "a victim would restart without a pause")?;
        self.round_trip = setting.round_trip;
        Ok(())
    }

    pub(super) fn tick(&self) -> Duration {
        self.round_trip
    }

    pub(super) fn probe_every(&self) -> Duration {
        self.probe_every.unwrap_or(self.round_trip * 2)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(self.round_trip * 8)
    }

    /// The longest pause before this restart. Under timeouts age protects nobody, so only a pause
    /// that grows can thin out the contenders.
    pub(super) fn backoff(&self, restarts: u32) -> Duration {
        let doublings = if self.strategy == Strategy::Timeout { restarts.min(6) } else { 0 };
        self.backoff.unwrap_or(self.round_trip) * (1 << doublings)
    }

    pub(super) fn patience(&self) -> Duration {
        let own = match self.strategy {
            Strategy::Probes => self.probe_every(),
            Strategy::Timeout => self.timeout(),
            _ => Duration::ZERO,
        };
        own.max(self.backoff(u32::MAX)).max(self.tick() * 4)
    }
}
