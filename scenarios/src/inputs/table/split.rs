//! Cutting text into cells, and finding a cell in the text again.

use std::io::Read;
use std::ops::Range;

use crate::inputs::title::FENCE;
use crate::inputs::{InputError, Source};

/// Likeliest first: a file with tabs or semicolons often has commas inside its cells.
pub(super) const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];

const MAX_COLUMNS: usize = 16_384;
/// The parser holds a whole row, at eight bytes a cell, before its cells can be counted.
const LONGEST_ROW_MIB: u64 = 4;
/// The records take 16 bytes a row, however short it is.
const MAX_ROWS: usize = 25_000_000;

/// Trimmed cells, packed so that a long log takes little more memory than its text.
#[derive(Debug)]
pub(super) struct Records {
    pub(super) separator: u8,
    text: String,
    /// Cell `i` is `text[cell_bounds[i]..cell_bounds[i + 1]]`.
    cell_bounds: Vec<u32>,
    /// The same for rows, in cells.
    row_bounds: Vec<u32>,
    /// Where each row is in the source.
    row_spans: Vec<Range<u32>>,
    /// Where the row starts at which reading stopped, if it was too long.
    overlong: Option<usize>,
}

impl Records {
    /// The first `max_rows` rows that are not blank.
    pub(super) fn split(source: &str, separator: u8, max_rows: usize) -> Self {
        let mut records = Self {
            separator,
            text: String::new(),
            cell_bounds: vec![0],
            row_bounds: vec![0],
            row_spans: Vec::new(),
            overlong: None,
        };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(source.as_bytes().take(0));
        let mut record = csv::StringRecord::new();
        while records.len() < max_rows.min(MAX_ROWS + 1) {
            let start = reader.position().byte();
            reader.get_mut().set_limit(LONGEST_ROW_MIB << 20);
            // Only the limit can cut a character in two.
            let has_row = reader.read_record(&mut record).unwrap_or(false);
            records.overlong = (reader.get_ref().limit() == 0).then_some(start as usize);
            if !has_row || records.overlong.is_some() {
                break;
            }
            if is_decoration(&record, separator) {
                continue;
            }
            let cells = record.iter().filter(|cell| separator != b' ' || !cell.is_empty());
            for cell in cells.take(MAX_COLUMNS + 1) {
                records.text.push_str(unquote(cell.trim()));
                records.cell_bounds.push(records.text.len() as u32);
            }
            records.row_bounds.push(records.cell_bounds.len() as u32 - 1);
            records.row_spans.push(start as u32..reader.position().byte() as u32);
        }
        records
    }

    /// Refuses what the parser would let through with rows or cells lost.
    pub(super) fn check(&self, source: &Source) -> Result<(), InputError> {
        if u32::try_from(source.text.len()).is_err() {
            return Err(source.error(0..0, "a table may hold at most 4 GiB"));
        }
        if let Some(start) = self.overlong {
            let message = format!("this row is past the limit of {LONGEST_ROW_MIB} MiB");
            return Err(source.error(start..start, message).hint("is a quote never closed?"));
        }
        if self.len() > MAX_ROWS {
            let message = format!("this row is past the limit of {MAX_ROWS}");
            return Err(source.error(self.span(source, MAX_ROWS, 0), message));
        }
        for row in 0..self.len() {
            let error = |column, message| source.error(self.span(source, row, column), message);
            if self.width(row) > MAX_COLUMNS {
                return Err(error(0, format!("this row is past the limit of {MAX_COLUMNS} cells")));
            }
            let (_, line) = self.line(source, row);
            if line.contains('\n') && line.matches('"').count() % 2 == 1 {
                let column = (0..self.width(row)).position(|at| self.cell(row, at).contains('\n'));
                return Err(error(column.unwrap_or(0), "this quote is never closed".to_owned())
                    .hint("close it, or write a quote inside a cell as two quotes"));
            }
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.row_spans.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.row_spans.is_empty()
    }

    pub(super) fn width(&self, row: usize) -> usize {
        (self.row_bounds[row + 1] - self.row_bounds[row]) as usize
    }

    /// A cell's text, which is empty past the end of its row.
    pub(super) fn cell(&self, row: usize, column: usize) -> &str {
        if column >= self.width(row) {
            return "";
        }
        let at = self.row_bounds[row] as usize + column;
        &self.text[self.cell_bounds[at] as usize..self.cell_bounds[at + 1] as usize]
    }

    /// The bytes of the source that a cell came from. The parser reports only those of rows.
    pub(super) fn span(&self, source: &Source, row: usize, column: usize) -> Range<usize> {
        let (mut start, line) = self.line(source, row);
        let end = start + line.len();
        let mut quoted = false;
        let mut remaining = column;
        for cell in line.split(|character| {
            quoted ^= character == '"';
            !quoted && character == char::from(self.separator)
        }) {
            if self.separator != b' ' || !cell.is_empty() {
                if remaining == 0 {
                    return start + cell.len() - cell.trim_start().len()..start + cell.len();
                }
                remaining -= 1;
            }
            start += cell.len() + 1;
        }
        end..end
    }

    /// Where a row starts in the source, and its text there.
    fn line<'a>(&self, source: &'a Source, row: usize) -> (usize, &'a str) {
        let span = &self.row_spans[row];
        let line =
            source.text[span.start as usize..span.end as usize].trim_start_matches(['\r', '\n']);
        (span.end as usize - line.len(), line.trim_end_matches(['\r', '\n']))
    }
}

/// A blank row, or Markdown's fence or rule.
fn is_decoration(record: &csv::StringRecord, separator: u8) -> bool {
    let is_rule = |cell: &str| {
        separator == b'|'
            && cell.trim_matches(':').starts_with("--")
            && cell.chars().all(|it| it == '-' || it == ':')
    };
    record.iter().map(str::trim).all(|cell| cell.is_empty() || is_rule(cell))
        || record[0].starts_with(FENCE)
}

/// The parser keeps the quotes of `a, "b"`, because of the space before them.
fn unquote(cell: &str) -> &str {
    let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(cell)
}
