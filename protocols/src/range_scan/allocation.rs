//! Adaptive server allocation: the fewest servers that keep a scan's client busy.

use backstay_actors::random::Random;
use rand::RngExt;

use super::Config;

/// A probe whose extra server is not granted is given up after this many windows.
const MOST_VOID_WINDOWS: u32 = 3;

/// What a scan measured in one window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// The slides' K: how many servers it asked for.
    pub wanted: u32,
    /// Whether that was a trial.
    pub is_probe: bool,
    /// How many it had, on average.
    pub granted: f64,
    /// The records that the client consumed.
    pub consumed: u32,
    /// The records that arrived.
    pub arrived: u32,
    /// The records that were examined to find those.
    pub examined: u32,
    /// The records that waited for the client at the end.
    pub buffered: u32,
}

pub(super) struct Allocation {
    pub(super) wanted: u32,
    phase: Phase,
}

enum Phase {
    First,
    Up {
        before: Sample,
        void: u32,
    },
    /// Each removal is judged against the start, so that small losses cannot add up.
    Down {
        before: Sample,
    },
    Steady {
        windows: u32,
    },
}

impl Sample {
    /// This window's throughput and another's, in one unit.
    fn against(&self, other: &Self, config: &Config) -> (f64, f64) {
        let rate = |it: &Self| match it.buffered {
            // A client that waits may get too few records to count, so the servers' progress stands in.
            _ if self.buffered + other.buffered == 0 => it.examined,
            // The buffer shrinks with each server given back, which is no shortfall if it is full.
            buffered if buffered > 0 && buffered + config.batch > config.buffer => it.consumed,
            _ => it.consumed.min(it.arrived),
        };
        (rate(self).into(), rate(other).into())
    }
}

impl Allocation {
    pub(super) fn new(wanted: u32) -> Self {
        Self { wanted, phase: Phase::First }
    }

    pub(super) fn is_probing(&self) -> bool {
        !matches!(self.phase, Phase::Steady { .. })
    }

    /// Takes in a window. No more than `usable` servers hold work that remains.
    pub(super) fn adapt(
        &mut self,
        sample: Sample,
        usable: u32,
        config: &Config,
        random: &mut Random,
    ) {
        // With many servers, one of them is worth less than the tolerance.
        let margin = config.tolerance.min(0.5 / f64::from(self.wanted));
        let steady = Phase::Steady { windows: 0 };
        let (up, down) = (Phase::Up { before: sample, void: 0 }, Phase::Down { before: sample });
        let (step, phase) = match self.phase {
            Phase::First => (1, up),
            Phase::Up { before, void } if sample.granted < f64::from(self.wanted) - 0.5 => {
                if void + 1 < MOST_VOID_WINDOWS {
                    (0, Phase::Up { before, void: void + 1 })
                } else {
                    (-1, steady)
                }
            }
            Phase::Up { before, .. } => match sample.against(&before, config) {
                (now, then) if now > then * (1.0 + margin) => (1, up),
                _ => (-1, steady),
            },
            Phase::Down { before } => match sample.against(&before, config) {
                (now, then) if now >= then * (1.0 - margin) => (-1, Phase::Down { before }),
                _ => (1, steady),
            },
            Phase::Steady { windows } if windows + 1 < config.flip => {
                (0, Phase::Steady { windows: windows + 1 })
            }
            Phase::Steady { .. } => match random.random::<f64>() {
                coin if coin < config.up => (1, up),
                coin if coin < config.up + config.down => (-1, down),
                _ => (0, steady),
            },
        };
        let wanted = self.wanted.saturating_add_signed(step);
        self.wanted = wanted.clamp(1, usable.max(1));
        self.phase = if self.wanted == wanted { phase } else { Phase::Steady { windows: 0 } };
    }
}
