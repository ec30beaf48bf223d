//! `backstay step`

use std::io::{self, IsTerminal};
use std::path::Path;

use backstay_scenarios::explore::Finding;
use backstay_scenarios::inputs::Source;

use super::Failure;
use super::scenario::{ScenarioArgs, SeedArg};
use crate::output::shell_word;
use crate::tui::{self, App};
use crate::{InputError, Registry, Verdict};

const LARGEST_TRACE_MIB: u64 = 1_024;

#[derive(clap::Args)]
#[command(
    after_help = "A file that `explore` wrote opens at its violation. A .jsonl trace opens read-only,
and so does a folder of served sites' traces.

Examples:
  backstay step two-host/failover
  backstay step findings/mine-linearizable.ron
  backstay step run.jsonl"
)]
pub(super) struct Step {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    seed: SeedArg,
}

impl Step {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let path = &*self.scenario.path;
        let open: Box<dyn FnOnce() -> App> = if let Some(trace) = read_trace(path)? {
            if !self.scenario.settings.is_empty() || self.seed.setting().is_some() {
                let error = InputError::new("`--seed` and `--set` cannot change a trace");
                return Err(error.hint("leave them out, or open the scenario").into());
            }
            let app = App::of_trace(&trace)?;
            Box::new(|| app)
        } else {
            let plan = self.scenario.load(registry, self.seed.setting())?;
            match path.is_file() && Finding::wrote(&registry.source(path)?.text) {
                true => Box::new(|| App::new(plan).at_violation()),
                false => Box::new(|| App::new(plan)),
            }
        };
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            let hint = format!(
                "for the events as text, use `backstay run --trace - {}`",
                shell_word(path)
            );
            return Err(InputError::new("`step` needs a terminal").hint(hint).into());
        }
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        tui::run(|| if is_plain { open().without_colour() } else { open() })?;
        Ok(Verdict::Pass)
    }
}

fn read_trace(path: &Path) -> Result<Option<Source>, InputError> {
    #[cfg(feature = "serve")]
    if path.is_dir() {
        return crate::serve::trace::merge(path, LARGEST_TRACE_MIB).map(Some);
    }
    super::trace::is_json_lines(path).then(|| Source::read(path, LARGEST_TRACE_MIB)).transpose()
}
