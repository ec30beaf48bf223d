//! The end-to-end tests, in one binary because linking costs more than running them.

mod allocation;
mod checks;
mod chord;
mod deadlock;
mod directory;
mod explorer;
mod faults;
mod histories;
mod incidents;
mod latency_files;
mod library;
mod links;
mod manual;
mod migration;
mod models;
mod outage_logs;
mod primary_backup;
mod puppet;
mod range_scan;
mod registry;
mod scenario_files;
mod sequencing;
mod services;
mod shared_scenarios;
mod sites;
mod streams;
mod toys;
mod tui;
mod two_host;
mod wire;
mod workloads;
mod ycsb;

use backstay::{Plan, Registry};

/// The built-in protocols, and the small ones that these tests define.
fn registry() -> Registry {
    backstay::registry()
        .with::<puppet::Puppet>("puppet")
        .with::<toys::Lone<backstay::actors::kv::Store>>("lone")
        .with::<toys::Lone<toys::Ticket>>("tickets")
        .with::<toys::Leaky>("leaky")
        .with::<toys::Twins>("twins")
}

/// The plan for a scenario with these fields.
#[track_caller]
fn plan(protocol: &str, fields: &str) -> Plan {
    let text = format!("Scenario(protocol: {protocol:?}, {fields})");
    registry().parse("test", &text).unwrap_or_else(|error| panic!("{error}: {:?}", error.hint))
}
