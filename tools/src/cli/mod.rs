//! The command line.

#[cfg(feature = "protocols")]
mod allocate;
#[cfg(feature = "protocols")]
mod answer;
mod check;
mod compare;
mod completions;
#[cfg(test)]
mod conventions;
mod explore;
mod failure;
mod list;
mod merge;
#[cfg(feature = "protocols")]
mod model;
mod new;
#[cfg(feature = "protocols")]
mod place;
mod progress;
mod run;
mod scenario;
#[cfg(feature = "serve")]
mod serve;
mod shards;
#[cfg(feature = "tui")]
mod step;
#[cfg(feature = "protocols")]
mod study;
mod trace;

use std::process::ExitCode;

use backstay_scenarios::Registry;
use backstay_scenarios::check::Verdict;
use clap::{Parser, Subcommand};
use tracing_subscriber::filter::LevelFilter;

use failure::Failure;

/// Simulate, test and explore replication protocols.
#[derive(Parser)]
#[command(name = "backstay", version)]
#[command(after_help = "Examples:
  backstay list
  backstay run two-host/failover --trace - --focus
  backstay new mine
  backstay explore mine.ron")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write diagnostics to stderr, down to this level: debug or trace
    #[arg(long, global = true, value_name = "LEVEL")]
    log: Option<LevelFilter>,
}

// Only the command that is named has its options built, which shortens every start.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// List the bundled scenarios
    List(list::List),
    /// Start a scenario file from another
    New(new::New),
    /// Run a scenario and check its expectations
    Run(run::Run),
    /// Hunt for violations with generated faults, and shrink what is found
    Explore(explore::Explore),
    /// Step through a run in the terminal, forwards and backwards
    #[cfg(feature = "tui")]
    Step(step::Step),
    /// Measure designs side by side, over many seeds
    Compare(compare::Compare),
    /// Join the shards of a sweep into the result that one machine would give
    Merge(merge::Merge),
    /// Check a Jepsen history for linearizability
    Check(check::Check),
    /// Run one site as a process, over TCP and on a real disk
    #[cfg(feature = "serve")]
    Serve(serve::Serve),
    /// Serve all of a scenario's sites on this machine
    #[cfg(feature = "serve")]
    Cluster(serve::LocalCluster),
    /// Get, put or run the workload against served sites
    #[cfg(feature = "serve")]
    Client(serve::Client),
    /// Make the certificates that sites need to leave loopback
    #[cfg(feature = "serve")]
    Certificates(serve::Certificates),
    /// Plan where replicas should go, from a snapshot or an access log
    #[cfg(feature = "protocols")]
    Place(place::Place),
    /// Find the cheapest set of copies of one file
    #[cfg(feature = "protocols")]
    Allocate(allocate::Allocate),
    /// Work out availability, cost, response time or a query's strategy
    #[cfg(feature = "protocols")]
    Model(model::Model),
    /// Rerun a paper's experiment beside its published result
    #[cfg(feature = "protocols")]
    Study(study::Study),
    /// Print a script that lets a shell complete commands and options
    Completions(completions::Completions),
}

impl Command {
    /// Real processes meet troubles that no result shows, so they always report them.
    fn usual_log(&self) -> Option<LevelFilter> {
        match self {
            #[cfg(feature = "serve")]
            Self::Serve(_) | Self::Cluster(_) => Some(LevelFilter::INFO),
            #[cfg(feature = "serve")]
            Self::Client(_) => Some(LevelFilter::WARN),
            _ => None,
        }
    }

    fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        match self {
            Self::List(command) => command.execute(registry),
            Self::New(command) => command.execute(registry),
            Self::Run(command) => command.execute(registry),
            Self::Explore(command) => command.execute(registry),
            #[cfg(feature = "tui")]
            Self::Step(command) => command.execute(registry),
            Self::Compare(command) => command.execute(registry),
            Self::Merge(command) => command.execute(registry),
            Self::Completions(command) => command.execute(),
            Self::Check(command) => command.execute(),
            #[cfg(feature = "serve")]
            Self::Serve(command) => command.execute(registry),
            #[cfg(feature = "serve")]
            Self::Cluster(command) => command.execute(registry),
            #[cfg(feature = "serve")]
            Self::Client(command) => command.execute(registry),
            #[cfg(feature = "serve")]
            Self::Certificates(command) => command.execute(registry),
            #[cfg(feature = "protocols")]
            Self::Place(command) => command.execute(),
            #[cfg(feature = "protocols")]
            Self::Allocate(command) => command.execute(),
            #[cfg(feature = "protocols")]
            Self::Model(command) => command.execute(),
            #[cfg(feature = "protocols")]
            Self::Study(command) => command.execute(),
        }
    }
}

/// Runs the command that the process's arguments name, on the registry's protocols.
pub fn main(registry: Registry) -> ExitCode {
    let Cli { command, log } = Cli::parse();
    if let Some(level) = log.or(command.usual_log()) {
        // A program that embeds the command line may have set a subscriber of its own.
        let _ = tracing_subscriber::fmt()
            .with_target(false)
            .with_max_level(level)
            .with_writer(std::io::stderr)
            .try_init();
    }
    match command.execute(&registry) {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Ok(Verdict::Inconclusive) => ExitCode::from(3),
        Err(failure) => failure.report(),
    }
}
