//! `backstay place`: where should the replicas go, and how do they get there?

mod access_log;
mod page;
mod plan;
mod report;
mod snapshot_file;

pub(super) use snapshot_file::write_snapshot;

use std::path::PathBuf;
use std::time::Instant;

use backstay_actors::Duration;
use backstay_protocols::placement::spring::{Algorithm, Options, Problem, Snapshot, Solution};
use backstay_scenarios::check::Verdict;
use backstay_scenarios::inputs::Source;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::Failure;
use super::progress::spinning;
use crate::output::{check_files, print_result, write_file, write_json};
use access_log::LogOptions;
use plan::{EarlierPlan, Plan};

const LARGEST_INPUT_MIB: u64 = 512;

#[derive(Args)]
#[command(after_help = "Examples:
  backstay place snapshot.json --out plan.json
  backstay place accesses.csv --latency regions.csv --min-copies 2")]
pub(super) struct Place {
    /// A snapshot in JSON or RON, or an access log with the columns site, fragment, op and kb
    #[arg(value_name = "SNAPSHOT")]
    input: PathBuf,
    /// Write the plan to this file, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How to search
    #[arg(long, value_name = "NAME", value_enum, default_value_t, ignore_case = true)]
    algorithm: AlgorithmName,
    /// Search for this long, such as 30s, in place of a fixed amount of work
    #[arg(long, value_name = "TIME")]
    time: Option<Duration>,
    /// Mend an earlier plan, starting from the fragments whose accesses have changed
    #[arg(long, value_name = "FILE", conflicts_with_all = ["algorithm", "time"])]
    resume: Option<PathBuf>,
    /// Keep this many copies of each fragment that states no minimum of its own
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    min_copies: Option<u16>,
    /// Make a change only if it gains this many times what it ships
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    friction: f64,
    /// The seed of the search
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also write the result as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the snapshot that was solved, to edit its sizes and constraints
    #[arg(long, value_name = "FILE")]
    save_snapshot: Option<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum AlgorithmName {
    /// Iterated search with group moves
    #[default]
    Spring,
    /// The algorithm of Visinescu's thesis, as published
    Thesis,
    /// A proof of the optimum, for small cases
    Exact,
}

impl Place {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let inputs = [&self.input].into_iter().chain(&self.log.latency);
        check_files([&self.out, &self.save_snapshot, &self.html], inputs)?;
        // A plan may replace the one that it mends.
        check_files([&self.save_snapshot, &self.html], &self.resume)?;
        let source = Source::read(&self.input, LARGEST_INPUT_MIB)?;
        let min_copies = self.min_copies.map(usize::from);
        let (mut snapshot, assumptions) = match &self.log.latency {
            Some(latency) => self.log.read(&source, latency, min_copies.unwrap_or(1))?,
            None => {
                let clarify = |error| access_log::lacks_latency(&source).unwrap_or(error);
                (snapshot_file::read(&source).map_err(clarify)?, Vec::new())
            }
        };
        snapshot.min_copies = min_copies.or(snapshot.min_copies);
        let file = self.log.latency.is_none().then_some(&source);
        let explain = |error| snapshot_file::explain(&error, &snapshot, file);
        let problem = Problem::new(&snapshot).map_err(explain)?;
        let fingerprints = problem.fingerprints();
        let earlier = self
            .resume
            .as_deref()
            .map(|path| EarlierPlan::read(path, &snapshot, &problem, &fingerprints));
        let solution = self.solve(&problem, earlier.transpose()?).map_err(explain)?;

        let plan =
            Plan::new(self.algorithm, &snapshot, &problem, &solution, &fingerprints, assumptions);
        self.save(&snapshot, &plan)?;
        print_result(self.json, || &plan, |out| report::write(out, &plan, self.out.as_deref()))?;
        Ok(plan.verdict)
    }

    fn solve(
        &self,
        problem: &Problem,
        earlier: Option<EarlierPlan>,
    ) -> Result<Solution, backstay_protocols::placement::spring::Error> {
        let started = Instant::now();
        let time_is_up = self.time.map(|time| move || Duration::from(started.elapsed()) >= time);
        let options = Options {
            algorithm: match self.algorithm {
                AlgorithmName::Spring => Algorithm::Spring,
                AlgorithmName::Thesis => Algorithm::Thesis,
                AlgorithmName::Exact => Algorithm::Exact,
            },
            friction: self.friction,
            seed: self.seed,
            parallel: true,
            time_is_up: time_is_up.as_ref().map(|check| check as _),
            ..Options::default()
        };
        spinning("placing replicas", || match earlier {
            Some(earlier) => problem.resolve(&earlier.placement, &earlier.changed, &options),
            None => problem.solve(&options),
        })
    }

    fn save(&self, snapshot: &Snapshot, plan: &Plan) -> Result<(), Failure> {
        if let Some(path) = &self.html {
            page::page(
                &self.input.file_name().unwrap_or_default().to_string_lossy(),
                snapshot,
                plan,
            )?
            .save(path)?;
        }
        if let Some(path) = &self.save_snapshot {
            write_file(path, |out| write_json(out, snapshot))?;
        }
        Ok(self.out.iter().try_for_each(|path| write_file(path, |out| write_json(out, plan)))?)
    }
}
