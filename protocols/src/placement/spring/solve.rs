//! The way in to the three algorithms.

use super::feasible::start_near;
use super::{Algorithm, Error, Options, Placement, Problem, Score, exact, search, thesis};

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
