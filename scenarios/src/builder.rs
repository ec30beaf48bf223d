//! Writing a scenario in Rust.

use std::path::Path;

use backstay_actors::fault::Scripted;
use backstay_actors::{Check, Duration, Site};

use crate::schema::{
    Part, Scenario, SiteSpec, StepSpec, Value, WorkloadSpec, default_duration, default_seed,
};
use crate::{Plan, Protocol, Refusal};

/// Each method sets the field of its name. All fields are public, so the rest can be set directly.
impl Scenario {
    /// The sites `s0`, `s1` and so on, with every default.
    pub fn new(protocol: &str, sites: u32) -> Self {
        Self {
            protocol: protocol.into(),
            config: None,
            seed: default_seed(),
            duration: default_duration(),
            recovery: None,
            settle: None,
            sites: vec![SiteSpec::numbered(sites)],
            network: Default::default(),
            disk: Default::default(),
            service: Default::default(),
            clocks: Default::default(),
            workload: WorkloadSpec::default(),
            faults: Vec::new(),
            outages: None,
            expect: None,
            focus: None,
            explore: Default::default(),
        }
    }

    /// Sets the protocol's settings.
    #[must_use]
    pub fn config(self, config: impl Value) -> Self {
        Self { config: Some(Part::new(config)), ..self }
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the time in which faults can start.
    #[must_use]
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration, ..self }
    }

    /// Sets the service's workload.
    #[must_use]
    pub fn mix(mut self, mix: impl Value) -> Self {
        self.workload.mix = Some(Part::new(mix));
        self
    }

    /// Adds a request to a client's script, to be made no earlier than `at`.
    #[must_use]
    pub fn step(mut self, at: Duration, client: u32, request: impl Value) -> Self {
        let op = Part::new(request);
        self.workload.script.push(StepSpec { at: Some(at), client, via: None, op });
        self
    }

    /// Adds a fault.
    #[must_use]
    pub fn fault(mut self, fault: Scripted) -> Self {
        self.faults.push(fault);
        self
    }

    /// Sets what must hold, in place of the protocol's guarantees.
    #[must_use]
    pub fn expect(self, checks: impl IntoIterator<Item = Check>) -> Self {
        Self { expect: Some(checks.into_iter().collect()), ..self }
    }

    /// Checks the scenario against the sites `S`. The plan, and so its snapshot, has this name.
    pub fn plan<S: Site>(self, name: &str) -> Result<Plan, Refusal> {
        let protocol = Protocol::new::<S>(&self.protocol);
        Plan::new(name, self, &protocol, Path::new(""))
    }
}
