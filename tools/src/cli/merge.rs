//! `backstay merge`, and the files that shards leave for it.

use std::io;
use std::path::{Path, PathBuf};

use backstay_scenarios::Shard;
use backstay_scenarios::merge::{Merged, Piece, merge};

use super::compare::Presentation;
use super::{Failure, explore};
use crate::output::write_beside;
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
            let unreadable =
                |it| InputError::new(format!("cannot read {}: {it}", folder.display()));
            for path in shard_files(folder).map_err(unreadable)? {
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

fn shard_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if folder.is_file() {
        return Ok(vec![folder.to_owned()]);
    }
    let mut paths = folder.read_dir()?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == Piece::ENDING));
    paths.sort();
    Ok(paths)
}

/// A shard that is killed leaves no file, so a file is always a whole shard.
pub(super) fn save(piece: &Piece, shard: Shard, folder: &Path) -> Result<(), Failure> {
    let text = piece.to_ron().map_err(io::Error::other)?;
    std::fs::create_dir_all(folder)?;
    write_beside(folder, &shard.name(), Piece::ENDING, &text)?;
    Ok(())
}
