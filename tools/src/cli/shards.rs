//! The files that shards leave for `merge`.

use std::io;
use std::path::{Path, PathBuf};

use backstay_scenarios::Shard;
use backstay_scenarios::merge::Piece;

use super::Failure;
use crate::InputError;
use crate::output::write_beside;

/// A shard that is killed leaves no file, so a file is always a whole shard.
pub(super) fn save(piece: &Piece, shard: Shard, folder: &Path) -> Result<(), Failure> {
    let text = piece.to_ron().map_err(io::Error::other)?;
    write_beside(folder, &shard.name(), Piece::ENDING, &text)?;
    Ok(())
}

/// The shards' files in a folder, or the file itself.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    if folder.is_file() {
        return Ok(vec![folder.to_owned()]);
    }
    let listed = folder.read_dir().and_then(|files| files.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| {
        InputError::new(format!("cannot read {}: {error}", folder.display()))
            .hint("give the folder that the shards had as `--out`")
    })?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == Piece::ENDING));
    paths.sort();
    Ok(paths)
}
