//! What every command's output has in common.

mod files;
mod text;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

#[cfg(feature = "serve")]
pub(crate) use files::unwritable;
pub(crate) use files::{check_files, check_folder, write_beside, write_file};
pub(crate) use text::{command_line, printable, shell_word, spreadsheet_text, write_table};

/// Prints a result on stdout. A reader that stops early, such as `head`, is no error, since that
/// would hide a verdict which is already known.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => printed,
    }
}

/// Prints a result as JSON, or else as text.
pub(crate) fn print_result<J: Serialize>(
    is_json: bool,
    json: impl FnOnce() -> J,
    text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    print(|out| if is_json { write_json(out, &json()) } else { text(out) })
}

pub(crate) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
