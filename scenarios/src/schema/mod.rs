//! The contents of a scenario file. `docs/scenarios.md` is the reference for users.

mod network;
mod part;
mod sites;
mod workload;

use std::path::PathBuf;

use backstay_actors::fault::{FaultKind, Scripted};
use backstay_actors::trace::Filter;
use backstay_actors::{Check, Duration};
use ron::extensions::Extensions;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use smol_str::SmolStr;

pub use network::{Latency, LinkSpec, NetworkSpec};
pub use part::{Part, Value};
pub use sites::{ClockSpec, DiskSpec, ServiceSpec, SiteSpec};
pub use workload::{ArrivalSpec, StepSpec, WorkloadSpec};

/// A scenario. Its config `C`, mix `M` and requests `R` are the protocol's own types while it is
/// parsed, and opaque [`Part`]s afterwards, so that the tools compile once for all protocols.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(bound(deserialize = "C: Deserialize<'de>, M: Deserialize<'de>, R: Deserialize<'de>"))]
pub struct Scenario<C = Part, M = Part, R = Part> {
    /// The name under which the protocol is registered.
    pub protocol: String,
    /// The protocol's settings.
    pub config: Option<C>,
    /// The source of all randomness.
    #[serde(default = "default_seed")]
    pub seed: u64,
    /// The time in which faults can start.
    #[serde(default = "default_duration")]
    pub duration: Duration,
    /// How long clients then get to show progress, once the faults have run out.
    pub recovery: Option<Duration>,
    /// How long sites then get to settle.
    pub settle: Option<Duration>,
    /// The sites, in order.
    #[serde(deserialize_with = "sites::list_or_count")]
    pub sites: Vec<SiteSpec>,
    /// The links between them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: NetworkSpec,
    /// Every site's disk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disk: DiskSpec,
    /// Every site's speed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub service: ServiceSpec,
    /// How wrong the sites' clocks are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clocks: ClockSpec,
    /// What the clients do.
    #[serde(default = "WorkloadSpec::default")]
    pub workload: WorkloadSpec<M, R>,
    /// What goes wrong.
    #[serde(default)]
    pub faults: Vec<Scripted>,
    /// A log of real outages, to replay as more faults.
    pub outages: Option<OutageSpec>,
    /// What must hold. By default, all that the protocol guarantees.
    pub expect: Option<Vec<Check>>,
    /// The part of the trace that tells the story.
    pub focus: Option<Filter>,
    /// Bounds on the faults that the explorer makes up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub explore: ExploreSpec,
}

/// A log of real outages, and how to replay it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Outages", deny_unknown_fields)]
pub struct OutageSpec {
    /// The log, relative to the scenario file.
    pub file: PathBuf,
    /// The host of the log that each site stands for, in order. By default the one of its own name
    /// or, if the log names no site, those with the most outages.
    pub hosts: Option<Vec<SmolStr>>,
    /// The time in the log at which the run starts.
    pub since: Option<Duration>,
    /// How many seconds of the log pass in each second of the run.
    pub speedup: Option<f64>,
    /// What an outage does. By default it is a crash.
    pub fault: Option<FaultKind>,
}

/// Bounds on the faults that the explorer makes up.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExploreSpec {
    /// The kinds to use. By default, those that the protocol claims to survive.
    pub faults: Option<Vec<FaultKind>>,
    /// The most faults in one run.
    pub max_faults: Option<u32>,
    /// The most disks wiped in one run.
    pub max_wipes: Option<u32>,
    /// The longest that a fault lasts, and that it delays a message or offsets a clock.
    pub longest: Option<Duration>,
}

pub(crate) fn default_seed() -> u64 {
    1
}

pub(crate) fn default_duration() -> Duration {
    Duration::from_secs(10)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The dialect of scenario files: `5` for `Some(5)`, and `Sent(nth: 2)` for `Sent((nth: 2))`.
pub(crate) fn dialect() -> ron::Options {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    ron::Options::default().with_default_extension(extensions).with_recursion_limit(64)
}

impl<C: part::Value, M: part::Value, R: part::Value> Scenario<C, M, R> {
    /// The same scenario, with the protocol's types hidden.
    pub(crate) fn erase(self) -> Scenario {
        Scenario {
            protocol: self.protocol,
            config: self.config.map(Part::new),
            seed: self.seed,
            duration: self.duration,
            recovery: self.recovery,
            settle: self.settle,
            sites: self.sites,
            network: self.network,
            disk: self.disk,
            service: self.service,
            clocks: self.clocks,
            workload: self.workload.erase(),
            faults: self.faults,
            outages: self.outages,
            expect: self.expect,
            focus: self.focus,
            explore: self.explore,
        }
    }
}

impl Scenario {
    /// The text of a file that reads back as this scenario.
    pub fn to_ron(&self) -> Result<String, ron::Error> {
        /// Long lists get a line for each item, and everything else stays on one.
        fn block(value: &impl Serialize, depth: usize) -> Result<String, ron::Error> {
            let style = ron::ser::PrettyConfig::new().new_line("\n").depth_limit(depth);
            dialect().to_string_pretty(value, style)
        }

        let mut text = block(self, 2)?;
        let script = &self.workload.script;
        if !script.is_empty() {
            let spread = block(script, 1)?.replace('\n', "\n        ");
            text = text.replacen(&block(script, 0)?, &spread, 1);
        }
        Ok(format!("Scenario{text}\n"))
    }
}
