//! Turns a scenario into a world that can run, refusing whatever cannot work.

mod expectations;
mod faults;
mod network;
mod outages;
mod refusal;
mod regions;
mod running;
#[cfg(feature = "serve")]
mod serving;
mod sites;
mod validate;
mod workload;

use std::path::Path;
use std::sync::Arc;

use backstay_actors::fault::FaultKind;
use backstay_actors::setup::Stage;
use backstay_actors::trace::{Filter, Recording};
use backstay_actors::{Check, Duration, Problem, Roster, Setting};
use smol_str::SmolStr;

pub use refusal::Refusal;

use crate::protocol::{Configured, Protocol};
use crate::schema::{Latency, Scenario};

/// The shortest beat, so that a fast network still gives protocols' own timers time to act.
const SHORTEST_BEAT: Duration = Duration::from_millis(50);

/// A scenario that has been checked against its protocol, and needs no other file.
#[derive(Clone)]
pub struct Plan {
    name: SmolStr,
    scenario: Scenario,
    protocol: Protocol,
    configured: Configured,
    pub(crate) stage: Stage,
    expect: Vec<Check>,
    beat: Duration,
    has_read_files: bool,
}

impl Plan {
    /// Checks a scenario. The files that it names are relative to `folder`.
    pub(crate) fn new(
        name: &str,
        mut scenario: Scenario,
        protocol: &Protocol,
        folder: &Path,
    ) -> Result<Self, Refusal> {
        let roster = sites::roster(&scenario.sites)?;
        sites::validate_addresses(&scenario.sites)?;
        let has_ycsb = workload::inline_ycsb(&mut scenario.workload, protocol, folder)?;
        let homes = workload::homes(&scenario.workload, &roster)?;
        let roster = roster.with_clients(homes);
        let has_read_files = has_ycsb
            || scenario.outages.is_some()
            || matches!(scenario.network.latency, Some(Latency::File(_) | Latency::OneWayFile(_)));
        outages::resolve(&mut scenario, &roster, folder)?;
        let regions = regions::resolve(&mut scenario, &roster, folder)?;
        let network = network::resolve(&scenario.network, regions, &roster)?;
        let (hardware, special_hardware) = sites::hardware(&scenario)?;

        let machines = || special_hardware.values().chain([&hardware]);
        let slowest_end = machines().map(|machine| machine.sync + machine.service).max();
        // Timeouts shorter than the clients' own queue would make them flood a busy site.
        let is_closed_loop =
            scenario.workload.rate.is_none() && scenario.workload.script.is_empty();
        let service = machines().map(|machine| machine.service).max().filter(|_| is_closed_loop);
        let queue = service.unwrap_or_default() * roster.clients();
        let round_trip = (network.slowest() + slowest_end.unwrap_or_default()).max(queue) * 2;
        let mut setting = Setting::new(roster.sites(), round_trip);
        setting.keys = scenario.workload.key_count().max(1);
        let configured = protocol.configure(&scenario, &setting)?;
        let beat = setting.round_trip.max(SHORTEST_BEAT).max(configured.patience / 4);
        let pace = workload::pace(&scenario, &roster, &setting, configured.answer_time)?;
        faults::validate(&scenario, &roster, protocol)?;
        let expect = expectations::resolve(&scenario, &configured)?;
        if let Some(focus) = &scenario.focus {
            validate::filter(focus, &roster, protocol)
                .map_err(|problem| problem.within("focus"))?;
        }

        let promised = expect.iter().filter_map(|check| match check.property() {
            Check::RecoversWithin(limit) | Check::OutageAtMost(limit) => Some(*limit),
            _ => None,
        });
        let usual_recovery = (beat * 200).max(pace.retry * 20);
        let stage = Stage {
            seed: scenario.seed,
            hardware,
            special_hardware: Arc::new(special_hardware),
            pace,
            flood: workload::flood(&scenario.workload, pace),
            faults: scenario.faults.clone(),
            invariants: expectations::invariants(&expect),
            records_order: expectations::need_order(&expect),
            recovery: scenario.recovery.unwrap_or(promised.fold(usual_recovery, Duration::max)),
            settle: scenario.settle.unwrap_or((beat * 100).max(pace.retry * 10)),
            recording: Recording::default(),
            ..Stage::new(roster, network, scenario.duration)
        };
        let protocol = protocol.clone();
        Ok(Self {
            name: name.into(),
            scenario,
            protocol,
            configured,
            stage,
            expect,
            beat,
            has_read_files,
        })
    }

    /// The plan for a changed copy of the scenario.
    pub fn with(&self, change: impl FnOnce(&mut Scenario)) -> Result<Self, Refusal> {
        let mut scenario = self.scenario.clone();
        change(&mut scenario);
        Self::new(&self.name, scenario, &self.protocol, Path::new(""))
    }

    /// The scenario's bundled name, or its file's name without the ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The scenario, with the figures that it uses from other files written into it.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Whether the scenario as written depends on other files.
    pub fn has_read_files(&self) -> bool {
        self.has_read_files
    }

    /// The scenario's protocol.
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// The sites and clients.
    pub fn roster(&self) -> &Roster {
        &self.stage.roster
    }

    /// Each site's host and port, where the scenario gives one.
    pub fn addresses(&self) -> Vec<Option<(SmolStr, u16)>> {
        sites::addresses(&self.scenario.sites).map(|(_, address)| address).collect()
    }

    /// What must hold.
    pub fn expect(&self) -> &[Check] {
        &self.expect
    }

    /// The world's natural unit of time: its slowest round trip, and at least 50 ms and a quarter
    /// of the protocol's longest timeout.
    pub fn beat(&self) -> Duration {
        self.beat
    }

    /// The faults that the protocol claims to survive as it is configured.
    pub fn survives(&self) -> &[FaultKind] {
        &self.configured.survives
    }

    /// The part of the trace that tells the story: the scenario's `focus`, or else its faults,
    /// roles, notes and scripted operations.
    pub fn focus(&self) -> Filter {
        let is_scripted = !self.scenario.workload.script.is_empty();
        let usual = ["role", "note"].into_iter().chain(is_scripted.then_some("operation"));
        self.scenario.focus.clone().unwrap_or_else(|| Filter::kinds(usual))
    }

    /// Refuses a filter that names a site or a kind that this world does not have.
    pub fn validate_filter(&self, filter: &Filter) -> Result<(), Problem> {
        validate::filter(filter, self.roster(), &self.protocol)
    }

    /// The region of each client, or else the name of its home site.
    pub fn client_regions(&self) -> Vec<SmolStr> {
        regions::of_actors(&self.scenario, self.roster()).split_off(self.roster().sites() as usize)
    }
}
