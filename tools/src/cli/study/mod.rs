//! `backstay study`: a paper's experiment, rerun beside its published result.

mod placement;
mod sequencing;

use backstay_scenarios::check::Verdict;
use clap::Subcommand;

use super::failure::Failure;

#[derive(Subcommand)]
pub(super) enum Study {
    /// Tables 4.2 to 4.6 of Visinescu's thesis on spring placement
    Placement(placement::Placement),
    /// Table 1 of the 1976 report: three ways to order updates
    Sequencing(sequencing::Sequencing),
}

impl Study {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        match self {
            Self::Placement(study) => study.execute(),
            Self::Sequencing(study) => study.execute(),
        }
    }
}
