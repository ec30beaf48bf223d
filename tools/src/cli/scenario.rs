//! The arguments by which every command names and changes a scenario.

use std::path::{Path, PathBuf};

use crate::{InputError, Plan, Registry};

#[derive(clap::Args)]
pub(super) struct ScenarioArgs {
    /// A .ron file, or a bundled name such as two-host/failover
    scenario: PathBuf,
    /// Use this seed instead of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Change a field, as in network.loss=0.1 or faults[0].lasting=2s
    #[arg(long = "set", value_name = "PATH=VALUE")]
    settings: Vec<String>,
}

impl ScenarioArgs {
    pub(super) fn path(&self) -> &Path {
        &self.scenario
    }

    pub(super) fn load(&self, registry: &Registry) -> Result<Plan, InputError> {
        let seed = self.seed.map(|seed| format!("seed={seed}"));
        let settings: Vec<_> = self.settings.iter().cloned().chain(seed).collect();
        registry.load_with(&self.scenario, &settings)
    }
}
