use backstay_actors::{Duration, Problem, Setting};
use serde::{Deserialize, Serialize};

use crate::sequencing::SHORTEST_ROUND_TRIP;
use crate::sequencing::group::Shape;

/// The scenario's `config:` for primary-host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Who sends a numbered update to the copies.
    pub broadcaster: Broadcaster,
    /// How many of the first sites can be the primary: three by default. With one, as in the
    /// paper, a number costs two message delays fewer, and nobody takes over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequencers: Option<u32>,
    /// The time between heartbeats. The default is the slowest round trip, and at least 50 ms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<Duration>,
    /// How long the first backup waits for a silent primary. The default is four heartbeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    #[serde(skip)]
    pub(super) round_trip: Duration,
}

/// The paper's two variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Broadcaster {
    /// The number goes back to the site that the client asked, which broadcasts the update.
    Originator,
    /// The primary broadcasts it.
    Primary,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            broadcaster: Broadcaster::Primary,
            sequencers: None,
            heartbeat: None,
            timeout: None,
            round_trip: SHORTEST_ROUND_TRIP,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        let Shape { size, heartbeat, timeout } = self.group().fit("config.sequencers", setting)?;
        (self.sequencers, self.heartbeat, self.timeout) = (size, heartbeat, timeout);
        self.round_trip = setting.round_trip;
        Ok(())
    }

    pub(super) fn group(&self) -> Shape {
        Shape { size: self.sequencers, heartbeat: self.heartbeat, timeout: self.timeout }
    }
}
