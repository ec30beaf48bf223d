//! What every command's output has in common.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use backstay_scenarios::inputs::InputError;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// `text` with its control characters escaped, so that a terminal shows it and does not obey it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Prints a result as JSON.
pub(crate) fn print_json(result: &impl Serialize) -> io::Result<()> {
    let mut out = io::stdout().lock();
    serde_json::to_writer_pretty(&mut out, result)?;
    writeln!(out)
}

/// Writes rows as aligned columns. The first `text_columns` align left, and the rest right.
pub(crate) fn write_table(
    out: &mut dyn Write,
    text_columns: usize,
    rows: &[Vec<String>],
) -> io::Result<()> {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let widest =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|c: &String| c.width()).max();
    let widths: Vec<usize> = (0..).map_while(widest).collect();
    for row in &rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let padding = " ".repeat(widths[column] - cell.width());
            let (left, right) =
                if column < text_columns { (cell, &padding) } else { (&padding, cell) };
            line.extend(["  ", left, right]);
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Writes a file whole or not at all.
pub(crate) fn write_file<T>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T, InputError> {
    let fill_and_flush = |file: &std::fs::File| {
        let mut writer = BufWriter::new(file);
        let value = fill(&mut writer)?;
        writer.flush().map(|()| value)
    };
    let write = || {
        // A rename would replace a device or a pipe instead of writing to it.
        if path.exists() && !path.is_file() {
            return fill_and_flush(&std::fs::File::create(path)?);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let draft = tempfile::Builder::new().make_in(folder, |at| std::fs::File::create_new(at))?;
        let value = fill_and_flush(draft.as_file())?;
        draft.persist(&target)?;
        Ok(value)
    };
    write().map_err(|error: io::Error| {
        InputError::new(format!("cannot write {}: {error}", path.display()))
    })
}

/// Writes `stem.ending` in a folder, with a number added if a different file has that name.
pub(crate) fn write_beside(
    folder: &Path,
    stem: &str,
    ending: &str,
    text: &str,
) -> Result<PathBuf, InputError> {
    let mut path = folder.join(format!("{stem}.{ending}"));
    for copy in 2.. {
        if !path.exists() || std::fs::read_to_string(&path).is_ok_and(|old| old == text) {
            break;
        }
        path = folder.join(format!("{stem}-{copy}.{ending}"));
    }
    write_file(&path, |out| out.write_all(text.as_bytes()))?;
    Ok(path)
}

/// A path as one word of a shell command, which no shell expands and no program takes for a flag.
pub(crate) fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}

/// A command on a file, under whatever name this program was started.
pub(crate) fn command_line(command: &str, file: &Path) -> String {
    let program = std::env::args_os().next().unwrap_or_else(|| "backstay".into());
    format!("{} {command} {}", shell_word(Path::new(&program)), shell_word(file))
}

/// Refuses a folder that cannot take files, so that a long job does not end in one.
pub(crate) fn require_writable(folder: &Path) -> Result<(), InputError> {
    let probe = || {
        let absolute = std::path::absolute(folder)?;
        tempfile::tempfile_in(absolute.ancestors().find(|it| it.exists()).unwrap_or(&absolute))
    };
    let unusable =
        |error| InputError::new(format!("cannot write to {}: {error}", folder.display()));
    probe().map(drop).map_err(unusable)
}

/// Forgives a closed pipe, so that `| head` does not hide a verdict that is already known.
pub(crate) fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

/// A user's text as a CSV cell that no spreadsheet takes for a formula.
pub(crate) fn spreadsheet_text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// Refuses outputs that would be written over an input, or over each other.
pub(crate) fn refuse_to_replace<const N: usize>(
    input: &Path,
    outputs: [&Option<PathBuf>; N],
) -> Result<(), InputError> {
    let mut taken = Vec::new();
    for path in outputs.into_iter().flatten().filter(|path| path.is_file() || !path.exists()) {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if taken.contains(&target) {
            let message = format!("two outputs would both be written to {}", path.display());
            return Err(InputError::new(message).hint("give each its own name"));
        }
        taken.push(target);
    }
    let is_input =
        |path: &&PathBuf| path.is_file() && path.canonicalize().ok() == input.canonicalize().ok();
    outputs.into_iter().flatten().find(is_input).map_or(Ok(()), |path| {
        let message = format!("writing {} would replace an input", path.display());
        Err(InputError::new(message).hint("choose another name"))
    })
}
