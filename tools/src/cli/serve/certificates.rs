//! `backstay certificates`

use std::path::PathBuf;

use serde_json::json;

use super::{Failure, ScenarioArgs};
use crate::output::{print_result, printable};
use crate::serve::{Cluster, certificates};
use crate::{Registry, Verdict};

#[derive(clap::Args)]
#[command(
    after_help = "Give each machine authority.pem and its own file, and pass their folder as --tls.

Examples:
  backstay certificates two-host/starter
  backstay certificates mine.ron --out secrets"
)]
pub(in crate::cli) struct Certificates {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The folder to write. No file in it is ever replaced
    #[arg(long, value_name = "DIR", default_value = "certificates")]
    out: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Certificates {
    pub(in crate::cli) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let cluster = Cluster::new(&self.scenario.load(registry, None)?, None)?;
        let paths = certificates::write(&cluster, &self.out)?;
        let files: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        print_result(
            self.json,
            || json!({"files": files}),
            |out| files.iter().try_for_each(|file| writeln!(out, "{}", printable(file))),
        )?;
        Ok(Verdict::Pass)
    }
}
