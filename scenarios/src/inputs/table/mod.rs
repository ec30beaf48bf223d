//! The one reader of tables, as people and spreadsheets save them.
//!
//! It finds the separator and the header, skips titles, totals and blank rows, and reads numbers with
//! units and either decimal mark. What could mean two things is an error at its line and column.
//!
//! ```
//! use backstay_scenarios::inputs::Source;
//! use backstay_scenarios::inputs::table::{Column, MILLISECONDS, Table};
//!
//! const SITE: Column = Column::new(&["site", "host"]);
//! const DELAY: Column = Column::new(&["delay"]).in_units(MILLISECONDS);
//!
//! let source = Source::new("delays.csv", "March\r\n\r\nHost;Delay (s)\r\nOslo;0,5\r\n");
//! let table = Table::with_columns(&source, &[SITE, DELAY])?;
//! let (site, delay) = (table.require(SITE)?, table.require(DELAY)?);
//! for row in table.rows() {
//!     assert_eq!((row.get(site).name()?, row.get(delay).amount()?), ("Oslo", 500.0));
//! }
//! # Ok::<(), backstay_scenarios::inputs::InputError>(())
//! ```

mod cell;
mod column;
mod margins;
mod number;
mod split;
mod time;

use std::cell::OnceCell;

pub(crate) use cell::is_no_figure;
pub use cell::{Cell, Field, Row};
pub use column::Column;
pub(crate) use column::letters;
pub use number::{KILOBYTES, MILLISECONDS, SECONDS, Units, parse_quantity};
pub use time::DateStyle;

use super::{InputError, Source};
use number::DecimalMark;
use split::{Records, SEPARATORS};

/// How many rows are searched for the header.
const SAMPLED_ROWS: usize = 50;

/// The non-blank rows of a file of separated values.
#[derive(Debug)]
pub struct Table<'a> {
    source: &'a Source,
    records: Records,
    header: usize,
    /// The row under the header, if it gives units.
    units: Option<usize>,
    has_total: bool,
    is_grid: bool,
    decimal_mark: OnceCell<Option<DecimalMark>>,
}

impl<'a> Table<'a> {
    /// Reads a table whose header has all of the `required` columns. Rows above it are a title.
    pub fn with_columns(source: &'a Source, required: &[Column]) -> Result<Self, InputError> {
        let (sample, _) = Self::closest_header(source, required);
        if sample.records.is_empty() {
            sample.records.check(source)?;
            return Err(source.error(0..0, "the file is empty").hint(Column::advice(required)));
        }
        for &column in required {
            sample.require(column)?;
        }
        Self { header: sample.header, ..Self::whole(&sample)? }
            .without_margins()?
            .without_long_rows()
    }

    /// Reads a table whose columns are not known beforehand. Every row must have a cell for each.
    pub fn with_any_columns(source: &'a Source) -> Result<Self, InputError> {
        let usual_width = |sample: &Self| {
            let mut widths: Vec<_> = sample.all_rows().map(Row::width).collect();
            widths.sort_unstable();
            let runs = widths.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0]));
            runs.max().unwrap_or_default()
        };
        let fit = |sample: &Self| match (sample.records.separator, usual_width(sample)) {
            (_, (_, 0 | 1)) => 1,
            // Spaces are mostly inside cells, so they part columns only if nothing else does.
            (b' ', (rows, _)) => 2 * usize::from(rows == sample.records.len()),
            (_, (rows, _)) => 2 + rows,
        };
        let sample = Self::samples(source).max_by_key(fit).expect("there are separators");
        let filled = |row: Row| row.cells().filter(|cell| !cell.text().is_empty()).count();
        let fullest = sample.all_rows().map(filled).max().unwrap_or(0);
        let header = sample.all_rows().position(|row| 2 * filled(row) > fullest);
        let whole = Self::whole(&sample)?;
        let header = header.ok_or_else(|| source.error(0..0, "the file has no header"))?;
        let table = Self { header, ..whole }.without_margins()?.without_long_rows()?;
        let width = table.header().filled_width();
        if let Some(row) = table.rows().find(|row| row.width() < width) {
            let message = format!("this row has fewer cells than the header's {width}");
            return Err(row
                .cell(width)
                .error(message)
                .hint("give every row a cell for each column"));
        }
        Ok(table)
    }

    fn without_margins(mut self) -> Result<Self, InputError> {
        self.has_total = self.ends_with_total()?;
        // In a grid without labels, a row that has no figures is still a region's.
        let is_labelled = self.rows().nth(1).is_some_and(|row| row.cell(0).is_word());
        let has_units = (is_labelled || !self.is_grid) && self.starts_with_units();
        let units = self.rows().next().filter(|_| has_units).map(Row::index);
        Ok(Self { units, ..self })
    }

    fn without_long_rows(self) -> Result<Self, InputError> {
        let width = self.header().filled_width();
        if let Some(row) = self.rows().find(|row| row.filled_width() > width) {
            let message = format!("this row has more cells than the header's {width}");
            return Err(row.cell(width).error(message).hint(
                "name every column, and put quotes around a cell that contains the separator",
            ));
        }
        Ok(self)
    }

    /// Whether a row near the top of the file names all of these columns.
    pub fn has_columns(source: &Source, columns: &[Column]) -> bool {
        Table::closest_header(source, columns).1 == columns.len()
    }

    /// Reads a grid of numbers, with or without labels. [`Table::header`] is its first row below
    /// any title, which may hold numbers too.
    pub(crate) fn grid(source: &'a Source) -> Result<Self, InputError> {
        let numbers = |row: Row| row.cells().filter(Cell::looks_numeric).count();
        let sample = Self::samples(source)
            .max_by_key(|sample| sample.all_rows().map(numbers).sum::<usize>())
            .expect("there are separators");
        let mut table = Self::whole(&sample)?;
        let Some(last) = table.all_rows().next_back() else {
            return Err(source.error(0..0, "the file is empty"));
        };
        let width = last.filled_width();
        let filled = |row: Row| row.cells().filter(|cell| !cell.is_missing()).count();
        let is_title = |row: Row, next: Row| {
            let short = filled(row) == 1 || filled(row) + 1 < width;
            let is_units = next.cells().skip(2).all(|cell| cell.text() == next.cell(1).text());
            let above_labels = numbers(next) == 0 && filled(next) > 1 && !is_units;
            row.cell(0).is_word() && (short || above_labels)
        };
        let pairs = table.all_rows().zip(table.all_rows().skip(1));
        table.header = pairs.take_while(|&(row, next)| is_title(row, next)).count();
        Self { is_grid: true, ..table }.without_margins()
    }

    /// The row that names the columns.
    pub fn header(&self) -> Row<'_> {
        Row::new(self, self.header)
    }

    /// The records: the rows below the header, but for units, a total, and the repeats of the
    /// header that joining files leaves.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        let header = self.header();
        let has_names = header.cell(1).is_word();
        let repeats = move |row: &Row| {
            has_names && row.cells().map(Cell::text).eq(header.cells().map(Cell::text))
        };
        let end = self.records.len() - usize::from(self.has_total);
        let records = self.units.unwrap_or(self.header) + 1..end;
        records.map(|index| Row::new(self, index)).filter(move |row| !repeats(row))
    }

    /// Where a column is, if the table has it. Two that could be it are an error.
    pub fn optional(&self, column: Column) -> Result<Option<Field>, InputError> {
        column.locate(self.header())?.map(|field| self.with_stated_unit(field)).transpose()
    }

    /// Where a column is.
    pub fn require(&self, column: Column) -> Result<Field, InputError> {
        self.optional(column)?.ok_or_else(|| {
            let message = format!("the header has no `{}` column", column.name());
            self.header().cell(0).error(message).hint(Column::advice(&[column]))
        })
    }

    fn all_rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        (0..self.records.len()).map(|index| Row::new(self, index))
    }

    fn new(source: &'a Source, records: Records) -> Self {
        let (header, units, has_total, is_grid, decimal_mark) = Default::default();
        Self { source, records, header, units, has_total, is_grid, decimal_mark }
    }

    /// The top of the file under each separator, the likeliest last so that it wins a tie.
    fn samples(source: &'a Source) -> impl Iterator<Item = Self> {
        let sample = |&separator| Records::split(&source.text, separator, SAMPLED_ROWS);
        SEPARATORS.iter().rev().map(sample).map(|records| Self::new(source, records))
    }

    fn whole(sample: &Self) -> Result<Self, InputError> {
        let source = sample.source;
        let records = Records::split(&source.text, sample.records.separator, usize::MAX);
        records.check(source)?;
        Ok(Self::new(source, records))
    }

    /// The sample whose header names the most of these columns, and how many that is.
    fn closest_header(source: &'a Source, columns: &[Column]) -> (Self, usize) {
        let with_header = |sample: Self| {
            let named = |row: Row| columns.iter().filter(|column| column.is_in(row)).count();
            let scores = sample.all_rows().rev().map(|row| (row.index(), named(row)));
            let (header, count) = scores.max_by_key(|&(_, count)| count).unwrap_or_default();
            (Self { header, ..sample }, count)
        };
        let candidates = Self::samples(source).map(with_header);
        candidates.max_by_key(|&(_, count)| count).expect("there are separators")
    }

    /// The decimal mark that the file's unambiguous numbers use, if they agree.
    fn decimal_mark(&self) -> Option<DecimalMark> {
        *self.decimal_mark.get_or_init(|| {
            let cells = self.all_rows().skip(self.header).flat_map(Row::cells);
            DecimalMark::agreed(cells.map(Cell::text))
        })
    }
}
