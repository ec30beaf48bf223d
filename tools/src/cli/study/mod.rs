//! `backstay study`: a paper's experiment, rerun beside its published result.

mod allocation;
mod availability;
mod chord;
mod deadlock;
mod directory;
mod placement;
mod range_scan;
mod sequencing;

use std::io;
use std::path::PathBuf;

use super::failure::Failure;
use crate::Verdict;
use crate::output::print_json;
use crate::page::Page;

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
    Allocation(allocation::Allocation),
    /// The availability, resiliency and sampling figures of the 1976 report
    Availability,
    /// The load, hops and durability of a Chord ring, after Balke and Lofi's slides
    Chord(chord::Chord),
    /// Deadlock against the size of the database, and five strategies side by side
    Deadlock(deadlock::Deadlock),
    /// Blakey's partially informed directory against broadcast, a central one and full replication
    Directory(directory::Directory),
    /// Adaptive server allocation and priorities for range scans
    RangeScan(range_scan::RangeScan),
    /// Tables 4.2 to 4.6 of Visinescu's thesis on spring placement
    Placement(placement::Placement),
    /// Table 1 of the 1976 report: three ways to order updates
    Sequencing(sequencing::Sequencing),
}

/// What a study found, for people and for programs.
struct Results {
    page: Page,
    json: serde_json::Value,
}

impl Study {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let Results { page, json } = match self.experiment {
            Experiment::Allocation(study) => study.run(),
            Experiment::Availability => availability::run(),
            Experiment::Chord(study) => study.run(),
            Experiment::Deadlock(study) => study.run(),
            Experiment::Directory(study) => study.run(),
            Experiment::RangeScan(study) => study.run(),
            Experiment::Placement(study) => study.run(),
            Experiment::Sequencing(study) => study.run(),
        };
        self.html.iter().try_for_each(|path| page.save(path))?;
        if self.json { print_json(&json) } else { page.write_text(&mut io::stdout().lock()) }?;
        Ok(page.verdict.unwrap_or(Verdict::Pass))
    }
}
