//! A site type with its type erased, so that the tools are compiled once for all protocols.

use std::sync::{Arc, LazyLock};

use backstay_actors::fault::FaultKind;
use backstay_actors::{
    Check, Duration, Problem, Request, Service, Setting, Shares, Site, Workload, invariants_of,
    message_kinds,
};

use crate::run::Hosts;
use crate::schema::{Part, Scenario, WorkloadSpec, dialect};

type Mix<S> = <<S as Site>::Service as Service>::Workload;

/// A protocol under the name that scenarios use for it.
#[derive(Clone)]
pub struct Protocol(Arc<Erased>);

struct Erased {
    name: String,
    /// Found on first use, since every start of a program makes all of its protocols.
    kinds: LazyLock<Vec<&'static str>>,
    roles: &'static [&'static str],
    marks: &'static [&'static str],
    parse: fn(&str) -> ron::error::SpannedResult<Scenario>,
    mix_of: fn(Shares) -> Option<Part>,
    configure: fn(&Scenario, &Setting) -> Result<Configured, Problem>,
    hosts: Hosts,
}

/// What a protocol says about itself once it knows its configuration.
#[derive(Clone)]
pub(crate) struct Configured {
    pub(crate) config: Part,
    pub(crate) guarantees: Vec<Check>,
    pub(crate) invariants: Vec<&'static str>,
    pub(crate) survives: Vec<FaultKind>,
    pub(crate) patience: Duration,
    pub(crate) answer_time: Duration,
}

impl Protocol {
    /// The protocol whose sites are `S`.
    pub(crate) fn new<S: Site>(name: impl Into<String>) -> Self {
        Self(Arc::new(Erased {
            name: name.into(),
            kinds: LazyLock::new(message_kinds::<S>),
            roles: S::ROLES,
            marks: S::SOMETIMES,
            parse: |text| {
                dialect().from_str(text).map(Scenario::<S::Config, Mix<S>, Request<S>>::erase)
            },
            mix_of: |shares| Mix::<S>::of_shares(shares).map(Part::new),
            configure: configure::<S>,
            hosts: Hosts::of::<S>(),
        }))
    }

    /// The name that scenarios use for it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its kinds of message, and those of its clients.
    pub fn kinds(&self) -> &[&'static str] {
        &self.0.kinds
    }

    /// The roles that its sites report.
    pub fn roles(&self) -> &'static [&'static str] {
        self.0.roles
    }

    /// Its `sometimes` marks.
    pub fn marks(&self) -> &'static [&'static str] {
        self.0.marks
    }

    pub(crate) fn parse(&self, text: &str) -> ron::error::SpannedResult<Scenario> {
        (self.0.parse)(text)
    }

    pub(crate) fn mix_of(&self, shares: Shares) -> Option<Part> {
        (self.0.mix_of)(shares)
    }

    pub(crate) fn configure(
        &self,
        scenario: &Scenario,
        setting: &Setting,
    ) -> Result<Configured, Problem> {
        (self.0.configure)(scenario, setting)
    }

    pub(crate) fn hosts(&self) -> &Hosts {
        &self.0.hosts
    }
}

/// A part's value, or the default where the scenario has none.
fn typed<T: Clone + Default + 'static>(path: &str, part: Option<&Part>) -> Result<T, Problem> {
    part.map_or_else(
        || Ok(T::default()),
        |part| part.get().cloned().ok_or_else(|| foreign::<T>(path)),
    )
}

fn foreign<T>(path: &str) -> Problem {
    let hint = format!("give it a `{}`", std::any::type_name::<T>());
    Problem::new(path, "this belongs to another protocol", hint)
}

fn configure<S: Site>(scenario: &Scenario, setting: &Setting) -> Result<Configured, Problem> {
    let workload = &scenario.workload;
    let mix: Mix<S> = typed("workload.mix", workload.mix.as_ref())?;
    mix.validate().map_err(|problem| problem.within("workload.mix"))?;
    if workload.script.iter().any(|step| step.op.get::<Request<S>>().is_none()) {
        return Err(foreign::<Request<S>>("workload.script"));
    }
    let mut config: S::Config = typed("config", scenario.config.as_ref())?;
    S::configure(&mut config, setting)?;
    admit::<S>(&config, &mix, workload)?;
    Ok(Configured {
        guarantees: S::guarantees(&config),
        invariants: invariants_of::<S>(&config).iter().map(|invariant| invariant.name()).collect(),
        survives: S::survives(&config),
        patience: S::patience(&config),
        answer_time: S::answer_time(&config),
        config: Part::new(config),
    })
}

/// Refuses a workload that asks for what the configuration cannot serve.
fn admit<S: Site>(
    config: &S::Config,
    mix: &Mix<S>,
    workload: &WorkloadSpec,
) -> Result<(), Problem> {
    let script = &workload.script;
    for (field, request) in mix.samples().iter().filter(|_| script.is_empty()) {
        S::admits(config, request).map_err(|problem| match workload.mix {
            Some(_) => Problem { path: format!("workload.mix.{field}"), ..problem },
            None => {
                let message = format!("{}, and the default mix has `{field}`", problem.message);
                Problem { path: "config".into(), message, ..problem }
            }
        })?;
    }
    for (position, request) in script.iter().filter_map(|step| step.op.get()).enumerate() {
        let at_step =
            |problem| Problem { path: format!("workload.script[{position}].op"), ..problem };
        S::admits(config, request).map_err(at_step)?;
    }
    Ok(())
}
