//! `backstay completions`

use std::path::Path;

use clap::CommandFactory;

use super::{Cli, Failure};
use crate::Verdict;
use crate::output::print;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(backstay completions bash)
  backstay completions fish > ~/.config/fish/completions/backstay.fish")]
pub(super) struct Completions {
    /// The shell to write for
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let program = std::env::args_os().next().unwrap_or_else(|| "backstay".into());
        let name = Path::new(&program).file_stem().unwrap_or_default().to_string_lossy();
        // The library panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), name, &mut script);
        print(|out| out.write_all(&script))?;
        Ok(Verdict::Pass)
    }
}
