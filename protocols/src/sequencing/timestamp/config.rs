use backstay_actors::{Duration, Problem, Setting};
use serde::{Deserialize, Serialize};

use crate::refusals::nonzero;
use crate::sequencing::{SHORTEST_ROUND_TRIP, SHORTEST_USUAL_HEARTBEAT};

/// The scenario's `config:` for timestamp.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// When a copy applies an update and answers it.
    pub apply: Apply,
    /// Under `Optimistic` and `Pipeline`, how long after its stamp an update is applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Duration>,
    /// Under `LastWriterWins`, drops tombstones of this age even if a site has not been heard
    /// from. This is unsafe: a late write then brings the record back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tombstone_life: Option<Duration>,
    /// The time between beats. The default is the slowest round trip, and at least 50 ms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<Duration>,
    /// Whether a site corrects a clock that disagrees with most others.
    pub correct_clocks: bool,
    /// The disagreement that it lets pass. The default is the slowest round trip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Duration>,
    #[serde(skip)]
    pub(super) round_trip: Duration,
}

/// When a copy applies an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Apply {
    /// Once every site has passed its stamp. A silent site stalls all.
    Strict,
    /// After `delay`. A late update makes it undo and redo, so answers are tentative.
    Optimistic,
    /// After `delay`, for good. This is unsafe: a later arrival is applied out of order.
    Pipeline,
    /// At once, unless the record has a later stamp. It takes only puts and deletes, and a write
    /// can lose to an earlier one from a fast clock.
    LastWriterWins,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            apply: Apply::Strict,
            delay: None,
            tombstone_life: None,
            heartbeat: None,
            correct_clocks: true,
            tolerance: None,
            round_trip: SHORTEST_ROUND_TRIP,
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        nonzero("config.heartbeat", self.heartbeat, "sites would do nothing but beat")?;
        nonzero("config.tolerance", self.tolerance, "every clock would be corrected all the time")?;
        let has_pipeline = matches!(self.apply, Apply::Optimistic | Apply::Pipeline);
        let has_tombstones = self.apply == Apply::LastWriterWins;
        for (field, is_idle, mode) in [
            ("delay", self.delay.is_some() && !has_pipeline, "Optimistic"),
            ("tombstone_life", self.tombstone_life.is_some() && !has_tombstones, "LastWriterWins"),
        ] {
            if is_idle {
                let message = format!("`{field}` has no effect under `{:?}`", self.apply);
                let hint = format!("remove it, or set `apply: {mode}`");
                return Err(Problem::new(format!("config.{field}"), message, hint));
            }
        }
        self.round_trip = setting.round_trip;
        Ok(())
    }

    pub(super) fn heartbeat(&self) -> Duration {
        self.heartbeat.unwrap_or(self.round_trip.max(SHORTEST_USUAL_HEARTBEAT))
    }

    /// A bare pipeline has only its delay to keep order by, so it has one by default.
    pub(super) fn delay(&self) -> Duration {
        let usual = if self.apply == Apply::Pipeline { self.round_trip } else { Duration::ZERO };
        self.delay.unwrap_or(usual)
    }
}
