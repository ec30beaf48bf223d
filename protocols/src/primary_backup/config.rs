use backstay_actors::{Duration, Problem, Setting, require};
use serde::{Deserialize, Serialize};

use crate::refusals::{long_enough, site_limit};

const MOST_SITES: u32 = 1000;

/// The scenario's `config:` for `primary-backup`. Every default is the safe choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Who must have an update before it is acknowledged.
    pub ack: Ack,
    /// When the log is synced.
    pub sync: Syncing,
    /// Who may be promoted.
    pub promote: Promote,
    /// What a primary does when it restarts.
    pub restart: Restart,
    /// Where reads are answered.
    pub reads: Reads,
    /// Whether a backup first asks if it could win, so that it cannot depose a healthy primary.
    pub trial_vote: bool,
    /// Whether a primary that no longer hears from a majority steps down.
    pub step_down: bool,
    /// The silence after which a primary counts as gone. The default is six round trips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// Adds the invariant `few-promotions`: a run has no more than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_promotions: Option<u32>,
}

/// Who must have an update before it is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ack {
    /// The primary alone. A fail-over loses what it had not shipped.
    Primary,
    /// More than half of the sites.
    Majority,
    /// Every site, so that any one that is down stops all updates.
    All,
}

/// When the log is synced. Votes always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syncing {
    /// Before anything that depends on it is sent.
    BeforeAck,
    /// In the background, this often.
    Every(Duration),
}

/// Who may be promoted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Promote {
    /// A site whose log is at least as new as those of a majority.
    Newest,
    /// The first site in the list that a majority can reach, however far behind it is.
    First,
    /// Nobody. Only the first site is ever the primary.
    Nobody,
}

/// What a primary does when it restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Restart {
    /// It is a backup until it is elected again.
    Rejoin,
    /// It goes on as the primary with whatever its disk has, and the backups follow.
    Resume,
}

/// Where reads are answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reads {
    /// In the log, like updates.
    Logged,
    /// From the memory of a site that believes that it is the primary.
    Primary,
    /// From the memory of whichever site is asked.
    Anywhere,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            ack: Ack::Majority,
            sync: Syncing::BeforeAck,
            promote: Promote::Newest,
            restart: Restart::Rejoin,
            reads: Reads::Logged,
            trial_vote: true,
            step_down: true,
            timeout: None,
            most_promotions: None,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        site_limit("primary-backup", setting.sites, MOST_SITES)?;
        let has_pause = self.sync != Syncing::Every(Duration::ZERO);
        require(has_pause, "config.sync", "syncs would follow without a pause", "use `BeforeAck`")?;
        let timeout = *self.timeout.get_or_insert(setting.round_trip * 6);
        let harm = "an election would be given up before its votes could arrive";
        long_enough("config.timeout", timeout, setting.round_trip, harm)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_millis(120))
    }
}
