//! How much of the time data can be reached, if hosts fail and are repaired independently.
//!
//! Results are given as the share of time *down*, which stays exact where availability would round
//! to 1.

use backstay_actors::{Problem, require};
use serde::Serialize;
use statrs::function::factorial::ln_binomial;

use super::{amount, positive};

/// The most hosts that a formula takes, or that is tried for a target.
pub const MOST_HOSTS: u32 = 1_000;

/// How repair times vary about their mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Repair {
    /// Not at all, as in the report's formulas.
    Fixed,
    /// As a scenario's `mttr` does.
    Exponential,
}

/// A host whose times to failure are exponential.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Host {
    mtbf: f64,
    mttr: f64,
    repair: Repair,
}

/// A backup that must be readied and caught up before it serves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standby {
    /// The time to notice the failure, and to find and load the copy.
    pub ready: f64,
    /// How old the copy is.
    pub age: f64,
    /// Updates that arise each second. They go on arising while it catches up.
    pub update_rate: f64,
    /// Updates that it applies each second.
    pub apply_rate: f64,
}

impl Standby {
    /// The time from the primary's failure until the backup serves.
    pub fn switch_time(&self) -> Result<f64, Problem> {
        let Self { ready, age, update_rate, apply_rate } = *self;
        let fields = [
            ("ready", ready),
            ("age", age),
            ("update_rate", update_rate),
            ("apply_rate", apply_rate),
        ];
        fields.into_iter().try_for_each(|(path, value)| amount(path, value))?;
        if update_rate == 0.0 {
            return Ok(ready);
        }
        let message =
            "the backup never catches up: updates arise at least as fast as it applies them";
        require(apply_rate > update_rate, "apply_rate", message, "raise it above the update rate")?;
        Ok(ready + update_rate * (age + ready) / (apply_rate - update_rate))
    }
}

/// What becomes of one failure of the primary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct DoubleFailure {
    /// The chance that a running backup fails before the primary is repaired.
    pub chance: f64,
    /// The mean time between such events.
    pub every_s: f64,
    /// How much of the primary's repair is then left, on average.
    pub repair_left_s: f64,
    /// The chance that the primary is back before a third copy can take over.
    pub third_copy_too_late: f64,
}

/// A service of some hosts, a number of which must hold each update.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Resilience {
    /// How many hosts there are.
    pub hosts: u32,
    /// The share of time in which too few are up to acknowledge an update.
    pub down: f64,
    /// The share in which too few are up for that, or for a safe take-over.
    pub down_at_worst: f64,
    /// The share in which just one is up, and could serve only in degraded mode.
    pub degraded: f64,
}

impl Host {
    /// A host with this mean time from a repair to the next failure, and this mean time to repair.
    pub fn new(mtbf: f64, mttr: f64, repair: Repair) -> Result<Self, Problem> {
        positive("mtbf", mtbf)?;
        positive("mttr", mttr)?;
        Ok(Self { mtbf, mttr, repair })
    }

    /// The share of time that it is down.
    pub fn down(self) -> f64 {
        self.mttr / (self.mtbf + self.mttr)
    }

    /// The chance that exactly `up` of `hosts` are up.
    fn exactly_up(self, up: u32, hosts: u32) -> f64 {
        let Some(down) = hosts.checked_sub(up) else { return 0.0 };
        let ln_up = (self.mtbf / (self.mtbf + self.mttr)).ln();
        let ways = ln_binomial(hosts.into(), up.into());
        (ways + f64::from(up) * ln_up + f64::from(down) * self.down().ln()).exp()
    }

    /// The chance that fewer than `needed` of `hosts` are up.
    pub fn fewer_up(self, needed: u32, hosts: u32) -> f64 {
        (0..needed).map(|up| self.exactly_up(up, hosts)).sum::<f64>().min(1.0)
    }

    /// The share of time in which none of the copies serves, if backups take `switch` to take over.
    pub fn copies_down(self, copies: u32, switch: f64) -> f64 {
        let switching = self.repair_ends_within(switch);
        let backups_down = self.down().powf(f64::from(copies.saturating_sub(1)));
        self.down() * (switching + (1.0 - switching) * backups_down)
    }

    /// The chance that a repair, seen at a random moment, has less than `time` to go. It is also
    /// the chance that it began less than `time` ago.
    fn repair_ends_within(self, time: f64) -> f64 {
        match self.repair {
            Repair::Fixed => (time / self.mttr).min(1.0),
            Repair::Exponential => -(-time / self.mttr).exp_m1(),
        }
    }

    /// The backup's failing during a repair, where a third copy would take `switch` to take over.
    pub fn double_failure(self, switch: f64) -> DoubleFailure {
        let Self { mtbf, mttr, repair } = self;
        let fails_within = |time: f64| -(-time / mtbf).exp_m1();
        let (chance, repair_left_s, third_copy_too_late) = match repair {
            Repair::Fixed => {
                let chance = fails_within(mttr);
                // The exact form takes one huge number from another when failures are rare.
                let left = if chance < 1e-6 { mttr / 2.0 } else { mttr / chance - mtbf };
                (chance, left, 1.0 - fails_within((mttr - switch).max(0.0)) / chance)
            }
            Repair::Exponential => (self.down(), mttr, self.repair_ends_within(switch)),
        };
        DoubleFailure {
            chance,
            every_s: (mtbf + mttr) / chance,
            repair_left_s,
            third_copy_too_late,
        }
    }

    /// The mean time until the `holders` of an update all fail within `window` of the first.
    pub fn integrity_interval(self, holders: u32, window: f64) -> Result<f64, Problem> {
        positive("window", window)?;
        let others = (-(-window / self.mtbf).exp_m1()).powf(f64::from(holders) - 1.0);
        Ok(self.mtbf / (f64::from(holders) * others))
    }

    /// A service of `hosts`, `holders` of which hold each update. A take-over is safe if it hears
    /// from so many that it cannot miss them all.
    pub fn resilience(self, holders: u32, hosts: u32) -> Resilience {
        let take_over = (hosts + 1).saturating_sub(holders);
        Resilience {
            hosts,
            down: self.fewer_up(holders, hosts),
            down_at_worst: self.fewer_up(holders.max(take_over), hosts),
            degraded: self.exactly_up(1, hosts),
        }
    }

    /// The fewest hosts, from `least`, of which `needed(hosts)` are up for `target` of the time.
    pub fn hosts_for(self, target: f64, least: u32, needed: impl Fn(u32) -> u32) -> Option<u32> {
        // A target that is met exactly must not be lost to rounding.
        let allowed = (1.0 - target) * (1.0 + 1e-9);
        (least..=MOST_HOSTS)
            .find(|&hosts| allowed > 0.0 && self.fewer_up(needed(hosts), hosts) <= allowed)
    }
}

impl Resilience {
    /// The mean time between undetected errors, if a lone host may serve and the errors that a
    /// second host would catch come `error_every` apart.
    pub fn undetected_error_interval(&self, error_every: f64) -> Result<f64, Problem> {
        positive("error_every", error_every)?;
        Ok(error_every / self.degraded)
    }
}
