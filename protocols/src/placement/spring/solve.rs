//! The way in to the three algorithms.

use serde::{Deserialize, Serialize};

use super::feasible::start_near;
use super::{Error, Placement, Problem, Score, exact, search, thesis};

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

    fn check(&self) -> Result<(), Error> {
        match [self.effort, self.friction].iter().all(|value| (0.0..=1e9).contains(value)) {
            true => Ok(()),
            false => Err(Error::new("effort and friction must be from 0 to 1e9")),
        }
    }
}

/// A placement that meets every constraint.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// Where each fragment goes.
    pub placement: Placement,
    /// What that costs.
    pub score: Score,
    /// Whether no placement is better. Only [`Algorithm::Exact`] can say so.
    pub proven: bool,
}

impl Problem {
    /// Finds a placement, or names the constraint that none can meet.
    pub fn solve(&self, options: &Options) -> Result<Solution, Error> {
        options.check()?;
        let start = start_near(self, &self.initial())?;
        let (placement, proven) = match options.algorithm {
            Algorithm::Spring => (search::solve(self, start, options), false),
            Algorithm::Thesis => (thesis::solve(self, start, options.friction), false),
            Algorithm::Exact => exact::solve(self, start, options)?,
        };
        Ok(Solution { score: self.score(&placement), placement, proven })
    }

    /// Mends an earlier solution after a small change. The springs settle from the `changed`
    /// fragments outwards, and the rest are not looked at. [`Problem::fingerprints`] tells which
    /// have changed. Of the options, only the friction and the seed count.
    pub fn resolve(
        &self,
        earlier: &[Vec<usize>],
        changed: &[usize],
        options: &Options,
    ) -> Result<Solution, Error> {
        options.check()?;
        let fragments = self.fragments.len();
        if earlier.len() != fragments
            || !earlier.iter().all(|sites| self.is_site_set(sites))
            || changed.iter().any(|&fragment| fragment >= fragments)
        {
            return Err(Error::new("the earlier placement has other fragments or sites"));
        }
        let start = start_near(self, earlier)?;
        let repaired = (0..fragments).filter(|&fragment| start[fragment] != earlier[fragment]);
        let changed: Vec<_> = changed.iter().copied().chain(repaired).collect();
        let placement = search::settle_from(self, start, &changed, options);
        Ok(Solution { score: self.score(&placement), placement, proven: false })
    }
}
