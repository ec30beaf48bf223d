//! Output files, which are written whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use backstay_scenarios::inputs::InputError;

/// Writes a file whole or not at all.
pub(crate) fn write_file<T>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T, InputError> {
    let fill_and_flush = |file: &File| {
        let mut writer = BufWriter::new(file);
        let value = fill(&mut writer)?;
        writer.flush().map(|()| value)
    };
    let write = || {
        if is_stream(path) {
            return fill_and_flush(&File::create(path)?);
        }
        let target = resolve(path)?;
        let folder = target.parent().unwrap_or(&target);
        let draft = tempfile::Builder::new().make_in(folder, |at| File::create_new(at))?;
        // A file that was private stays so.
        if let Ok(old) = target.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        let value = fill_and_flush(draft.as_file())?;
        draft.persist(&target)?;
        Ok(value)
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Writes `stem.ending` in a folder, with a number added if a different file has that name.
pub(crate) fn write_beside(
    folder: &Path,
    stem: &str,
    ending: &str,
    text: &str,
) -> Result<PathBuf, InputError> {
    let is_same = |path: &Path| {
        path.metadata().is_ok_and(|old| old.len() == text.len() as u64)
            && fs::read_to_string(path).is_ok_and(|old| old == text)
    };
    let numbered = (2..).map(|copy| format!("{stem}-{copy}"));
    let stems = std::iter::once(stem.to_owned()).chain(numbered);
    let mut paths = stems.map(|stem| folder.join(format!("{stem}.{ending}")));
    let path = paths.find(|path| !path.exists() || is_same(path)).expect("the numbers never end");
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    write_file(&path, |out| out.write_all(text.as_bytes()))?;
    Ok(path)
}

/// Refuses a folder that could not be made or take files, so that a long job does not end in one.
pub(crate) fn check_folder(folder: &Path) -> Result<(), InputError> {
    let probe = || {
        let absolute = std::path::absolute(folder)?;
        tempfile::tempfile_in(absolute.ancestors().find(|it| it.exists()).unwrap_or(&absolute))
    };
    probe().map(drop).map_err(|error| unwritable(folder, &error))
}

/// Refuses, before any work is done, files that cannot be written, or that would be written over
/// an input or over each other.
pub(crate) fn check_files<'a>(
    outputs: impl IntoIterator<Item = &'a Option<PathBuf>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), InputError> {
    let outputs: Vec<_> = outputs.into_iter().flatten().filter(|it| !is_stream(it)).collect();
    if outputs.is_empty() {
        return Ok(());
    }
    let inputs: Vec<_> = inputs.into_iter().flat_map(|it| it.as_ref().canonicalize()).collect();
    let mut taken = Vec::new();
    for path in outputs {
        let probe = |target: PathBuf| match target.parent() {
            Some(folder) if !target.is_dir() => {
                tempfile::tempfile_in(folder).map(|_| target.clone())
            }
            _ => Err(io::ErrorKind::IsADirectory.into()),
        };
        let target = resolve(path).and_then(probe).map_err(|error| unwritable(path, &error))?;
        if inputs.contains(&target) {
            let message = format!("writing {} would replace an input", path.display());
            return Err(InputError::new(message).hint("choose another name"));
        }
        if taken.contains(&target) {
            let message = format!("two outputs would both be written to {}", path.display());
            return Err(InputError::new(message).hint("give each its own name"));
        }
        taken.push(target);
    }
    Ok(())
}

/// A device or a pipe, which a rename would replace instead of writing to it.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The one spelling of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|missing| {
        let absolute = std::path::absolute(path)?;
        let (folder, name) = absolute.parent().zip(absolute.file_name()).ok_or(missing)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> InputError {
    let hint = "choose a place that exists, and that you may write to";
    let hint = (error.kind() != io::ErrorKind::Other).then(|| hint.to_owned());
    InputError { hint, ..InputError::new(format!("cannot write {}: {error}", path.display())) }
}
