//! `backstay study`: a paper's experiment, rerun beside its published result.

mod allocation;
mod availability;
mod chord;
mod deadlock;
mod directory;
mod placement;
mod range_scan;
mod runs;
mod sequencing;

use std::path::PathBuf;

use super::Failure;
use super::answer::Answer;
use crate::Verdict;
use crate::output::check_files;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay study availability
  backstay study chord --html chord.html")]
pub(super) struct Study {
    #[command(subcommand)]
    experiment: Experiment,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Also write the result as one self-contained page
    #[arg(long, value_name = "FILE", global = true)]
    html: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Experiment {
    /// File allocation in the 1976 report: Casey's example, the three rules, and running times
    #[command(after_help = "Examples:\n  backstay study allocation --seeds 10")]
    Allocation(allocation::Allocation),
    /// The availability, resiliency and sampling figures of the 1976 report
    #[command(after_help = "Examples:\n  backstay study availability")]
    Availability,
    /// The load, hops and durability of a Chord ring, after Balke and Lofi's slides
    #[command(after_help = "Examples:\n  backstay study chord --seeds 10 --html chord.html")]
    Chord(chord::Chord),
    /// Deadlock against the size of the database, and five strategies side by side
    #[command(after_help = "Examples:\n  backstay study deadlock --seeds 3")]
    Deadlock(deadlock::Deadlock),
    /// Blakey's partially informed directory against broadcast, a central one and full replication
    #[command(after_help = "Examples:\n  backstay study directory --sites 100,1024")]
    Directory(directory::Directory),
    /// Adaptive server allocation and priorities for range scans
    #[command(after_help = "Examples:\n  backstay study range-scan --seed 2")]
    RangeScan(range_scan::RangeScan),
    /// Tables 4.2 to 4.6 of Visinescu's thesis on spring placement
    #[command(after_help = "Examples:\n  backstay study placement --table 4.2")]
    Placement(placement::Placement),
    /// Table 1 of the 1976 report: three ways to order updates
    #[command(after_help = "Examples:\n  backstay study sequencing --seeds 3")]
    Sequencing(sequencing::Sequencing),
}

impl Study {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        check_files([&self.html], None::<PathBuf>)?;
        let answer = match self.experiment {
            Experiment::Allocation(study) => study.run(),
            Experiment::Availability => availability::run(),
            Experiment::Chord(study) => study.run(),
            Experiment::Deadlock(study) => study.run(),
            Experiment::Directory(study) => study.run(),
            Experiment::RangeScan(study) => study.run(),
            Experiment::Placement(study) => study.run(),
            Experiment::Sequencing(study) => study.run(),
        };
        answer.present(self.json, self.html.as_deref())
    }
}
