//! The arguments by which every command names and changes a scenario.

use std::path::PathBuf;

use crate::{InputError, Plan, Registry};

#[derive(clap::Args)]
pub(super) struct ScenarioArgs {
    /// A .ron file, or a bundled name such as two-host/failover
    #[arg(value_name = "SCENARIO")]
    pub(super) path: PathBuf,
    /// Change a field, as in network.loss=0.1 or faults[0].lasting=2s
    #[arg(long = "set", value_name = "PATH=VALUE", global = true)]
    pub(super) settings: Vec<String>,
}

// For the commands whose result depends on a seed.
#[derive(clap::Args)]
pub(super) struct SeedArg {
    /// Use this seed instead of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SeedArg {
    pub(super) fn setting(&self) -> Option<String> {
        self.seed.map(|seed| format!("seed={seed}"))
    }
}

impl ScenarioArgs {
    /// Loads it, with these settings after the user's.
    pub(super) fn load(
        &self,
        registry: &Registry,
        last: impl IntoIterator<Item = String>,
    ) -> Result<Plan, InputError> {
        let settings: Vec<_> = self.settings.iter().cloned().chain(last).collect();
        registry.load_with(&self.path, &settings)
    }
}
