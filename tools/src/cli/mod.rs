//! The command line.

mod check;
mod failure;
pub mod output;

use std::process::ExitCode;

use backstay_scenarios::check::Verdict;
use clap::{Parser, Subcommand};

use failure::Failure;

/// Simulate, test and explore replication protocols.
#[derive(Parser)]
#[command(name = "backstay", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a Jepsen history for linearizability
    Check(check::Check),
}

impl Command {
    fn execute(self) -> Result<Verdict, Failure> {
        match self {
            Self::Check(command) => command.execute(),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::parse().command.execute() {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Ok(Verdict::Inconclusive) => ExitCode::from(3),
        Err(failure) => failure.report(),
    }
}
