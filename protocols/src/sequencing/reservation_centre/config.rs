use backstay_actors::{Duration, Problem, Setting};
use serde::{Deserialize, Serialize};

use crate::refusals::{at_least, nonzero};
use crate::sequencing::SHORTEST_ROUND_TRIP;
use crate::sequencing::group::Shape;

/// A new set takes up to two round trips to fetch, and has one interval in which to arrive.
const ROUND_TRIPS_PER_INTERVAL: u32 = 3;

/// The scenario's `config:` for reservation-centre.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// When a copy applies an update and answers it.
    pub apply: Apply,
    /// How many numbers each host gets for each interval.
    pub block: u32,
    /// How long a block is valid. The default is three of the slowest round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Duration>,
    /// How many of the first sites can be the centre: three by default. With one, none replaces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub centres: Option<u32>,
    /// The time between the centre's heartbeats, as in two-host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<Duration>,
    /// How long the first standby waits for a silent centre. The default is four heartbeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    #[serde(skip)]
    pub(super) round_trip: Duration,
}

/// When a copy applies an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Apply {
    /// Once every lower number is received or known to be unused. A silent host stalls all.
    Strict,
    /// At once. A late update makes it undo and redo, so answers are tentative.
    Optimistic,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            apply: Apply::Strict,
            block: 1000,
            interval: None,
            centres: None,
            heartbeat: None,
            timeout: None,
            round_trip: SHORTEST_ROUND_TRIP,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        at_least("config.block", self.block, 1)?;
        nonzero("config.interval", self.interval, "every block would expire before it was used")?;
        let Shape { size, heartbeat, timeout } = self.group().fit("config.centres", setting)?;
        (self.centres, self.heartbeat, self.timeout) = (size, heartbeat, timeout);
        self.round_trip = setting.round_trip;
        Ok(())
    }

    pub(super) fn interval(&self) -> Duration {
        self.interval.unwrap_or(self.round_trip * ROUND_TRIPS_PER_INTERVAL)
    }

    pub(super) fn group(&self) -> Shape {
        Shape { size: self.centres, heartbeat: self.heartbeat, timeout: self.timeout }
    }
}
