use backstay_actors::{Duration, Problem, Setting};
use serde::{Deserialize, Serialize};

use super::hosts::Hosts;
use crate::refusals::{long_enough, nonzero, site_limit};

const SHORTEST_DEFAULT_HEARTBEAT: Duration = Duration::from_millis(50);
const DEFAULT_PATIENCE: u32 = 4;

/// The scenario's `config:` for two-host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How many hosts have a request before it is answered.
    pub acks: u32,
    /// How a silent primary is replaced.
    pub takeover: Takeover,
    /// Whether a host that hears from no other serves alone. This is unsafe: it cannot tell
    /// crashes from a partition.
    pub degraded: bool,
    /// The time between heartbeats. The default is the slowest round trip, and at least 50 ms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<Duration>,
    /// How long the first backup waits for a silent primary. The default is four heartbeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// The fewest entries between two compactions of the log.
    pub compact_after: u32,
}

/// A rule for replacing the primary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Takeover {
    /// With promises from enough hosts to meet every acknowledging set. This is safe.
    Quorum,
    /// The 1976 rule: the first live backup promotes itself, and asks nobody. This is unsafe.
    FirstLive,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            acks: 2,
            takeover: Takeover::Quorum,
            degraded: false,
            heartbeat: None,
            timeout: None,
            compact_after: 64,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        let sites = setting.sites;
        site_limit("two-host", sites, Hosts::CAPACITY)?;
        if !(1..=sites).contains(&self.acks) {
            let message = format!("{} hosts cannot acknowledge among {sites}", self.acks);
            let hint = format!("add sites, or set `config: (acks: N)` with N from 1 to {sites}");
            let path = if sites == 1 && self.acks == 2 { "sites" } else { "config.acks" };
            return Err(Problem::new(path, message, hint));
        }
        let usual = setting.round_trip.max(SHORTEST_DEFAULT_HEARTBEAT);
        let fitted = self.timeout.map_or(usual, |timeout| usual.min(timeout / DEFAULT_PATIENCE));
        let heartbeat = self.heartbeat.unwrap_or(fitted);
        let path = if self.heartbeat.is_some() { "config.heartbeat" } else { "config.timeout" };
        nonzero(path, Some(heartbeat), "heartbeats would follow without a pause")?;
        let timeout = self.timeout.unwrap_or(heartbeat.max(setting.round_trip) * DEFAULT_PATIENCE);
        long_enough(
            "config.timeout",
            timeout,
            heartbeat * 2,
            "it would pass between two heartbeats",
        )?;
        (self.heartbeat, self.timeout) = (Some(heartbeat), Some(timeout));
        Ok(())
    }

    pub(super) fn heartbeat(&self) -> Duration {
        self.heartbeat.unwrap_or(SHORTEST_DEFAULT_HEARTBEAT)
    }

    /// The timeout, in heartbeats.
    pub(super) fn patience(&self) -> u32 {
        let in_heartbeats = |timeout: Duration| {
            timeout.as_nanos().div_ceil(self.heartbeat().as_nanos()).min(1 << 30) as u32
        };
        self.timeout.map_or(DEFAULT_PATIENCE, in_heartbeats)
    }
}
