//! Served two-host beside etcd, and beside the simulator's prediction. docs/serve.md has the method.
//!
//! With any argument but cargo's, this program is the command line for its own protocol.

#![allow(clippy::print_stdout)]

mod blobs;
mod etcd;
mod prediction;
#[path = "../../tests/cli/serve/sites.rs"]
mod sites;

use std::process::ExitCode;

use backstay::protocols::two_host::TwoHost;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if !arguments.iter().any(|argument| argument == "--bench") {
        let registry = backstay::Registry::default().with::<TwoHost<blobs::Blobs>>("blobs");
        return backstay::cli::main(registry);
    }
    let is_chosen = |name: &str| arguments.len() == 1 || arguments.iter().any(|it| it == name);
    if is_chosen("prediction") {
        prediction::compare();
    }
    if is_chosen("etcd") {
        etcd::compare();
    }
    ExitCode::SUCCESS
}

fn load_average() -> String {
    let text = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    text.split(' ').next().unwrap_or_default().to_owned()
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
