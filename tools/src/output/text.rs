//! Users' text in a terminal, a command or a spreadsheet, where it must stay text.

use std::io::{self, Write};
use std::path::Path;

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

/// A user's text as a CSV cell that no spreadsheet takes for a formula.
pub(crate) fn spreadsheet_text(text: &str) -> String {
    // A spreadsheet that parts cells at semicolons would start a new one there.
    let guarded =
        |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            true => format!("'{part}"),
            false => part.to_owned(),
        };
    printable(text).split_inclusive(';').map(guarded).collect()
}
