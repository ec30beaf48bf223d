//! `backstay study`: a paper's experiment, rerun beside its published result.

mod placement;

use backstay_scenarios::check::Verdict;
use clap::Subcommand;

use super::failure::Failure;

#[derive(Subcommand)]
pub(super) enum Study {
    /// Tables 4.2 to 4.6 of Visinescu's thesis on spring placement
    Placement(placement::Placement),
}

impl Study {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        match self {
            Self::Placement(study) => study.execute(),
        }
    }
}
