//! `backstay merge`

use std::path::PathBuf;

use backstay_scenarios::merge::{Merged, Piece, merge};

use super::compare::Presentation;
use super::{Failure, explore, shards};
use crate::output::check_files;
use crate::{InputError, Registry, Verdict};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay explore mine.ron --runs 1000000 --shard 1/2 --out sweep
  backstay explore mine.ron --runs 1000000 --shard 2/2 --out sweep
  backstay merge sweep")]
pub(super) struct Merge {
    /// The folders that the shards wrote to, or their .shard files
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for an exploration's shrunk scenarios
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    #[command(flatten)]
    presentation: Presentation,
}

impl Merge {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let mut pieces = Vec::new();
        for folder in &self.folders {
            let paths = shards::files_in(folder)?;
            check_files([&self.presentation.html], &paths)?;
            for path in paths {
                pieces.push((path.display().to_string(), Piece::read(&path)?));
            }
        }
        match merge(pieces, registry)? {
            Merged::Comparison(designs) => self.presentation.present(&designs),
            Merged::Exploration(..)
                if self.presentation.csv || self.presentation.html.is_some() =>
            {
                let error = InputError::new("`--csv` and `--html` are for the shards of `compare`");
                Err(error.hint("leave them out, or use `--json`").into())
            }
            Merged::Exploration(plan, exploration) => {
                explore::present(&plan, &exploration, &self.out, self.presentation.json)
            }
        }
    }
}
