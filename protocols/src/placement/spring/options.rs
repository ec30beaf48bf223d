//! The settings of a solve.

use serde::{Deserialize, Serialize};

use super::Error;

/// How to look for a placement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    /// Iterated search with exact reconnection, drops, group moves and priced capacity.
    #[default]
    Spring,
    /// The thesis's Algorithms 2 to 6.
    Thesis,
    /// Branch and bound, which proves the optimum of small cases.
    Exact,
}

/// The settings of a solve.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The algorithm.
    pub algorithm: Algorithm,
    /// How much work to do, as a multiple of the default. At zero `Spring` only lets the springs
    /// settle, which is the cheapest solve.
    pub effort: f64,
    /// The move and replication thresholds: a change must gain this many times what it ships.
    /// Above one, replicas move less eagerly.
    pub friction: f64,
    /// The seed of the search's random choices.
    pub seed: u64,
    /// Whether to use rayon's threads. The plan is the same either way.
    pub parallel: bool,
    /// If set, the search goes on until this says that time is up, whatever the effort.
    pub time_is_up: Option<&'a (dyn Fn() -> bool + Sync)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Spring,
            effort: 1.0,
            friction: 1.0,
            seed: 0,
            parallel: false,
            time_is_up: None,
        }
    }
}

impl Options<'_> {
    pub(super) fn must_stop(&self) -> bool {
        self.time_is_up.is_some_and(|time_is_up| time_is_up())
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        match [self.effort, self.friction].iter().all(|value| (0.0..=1e9).contains(value)) {
            true => Ok(()),
            false => Err(Error::new("effort and friction must be from 0 to 1e9")),
        }
    }
}
