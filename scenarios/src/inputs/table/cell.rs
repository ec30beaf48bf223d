//! Rows and cells, which know where in the file they are.

use super::number::{looks_numeric, parse_with};
use super::{Table, Units};
use crate::inputs::InputError;

/// What people write where they have no figure.
const NO_FIGURE: [&str; 10] = ["", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null"];

/// Whether this is empty or says that there is no figure, as `-` and `n/a` do.
pub(crate) fn is_no_figure(text: &str) -> bool {
    NO_FIGURE.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// A column as found in one table.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(super) index: usize,
    pub(super) units: Units,
    /// The size of the unit that the header gives to bare numbers.
    pub(super) scale: f64,
    /// Whether the header names that unit.
    pub(super) has_unit: bool,
}

impl Field {
    pub(super) fn at(index: usize) -> Self {
        Self { index, units: &[], scale: 1.0, has_unit: false }
    }
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    table: &'a Table<'a>,
    index: usize,
}

/// One cell of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    row: Row<'a>,
    pub(super) field: Field,
}

impl<'a> Row<'a> {
    pub(super) fn new(table: &'a Table<'a>, index: usize) -> Self {
        Self { table, index }
    }

    pub(super) fn index(self) -> usize {
        self.index
    }

    /// The cell in a named column.
    pub fn get(self, field: Field) -> Cell<'a> {
        Cell { row: self, field }
    }

    /// The cell in a column that the table may lack, unless it is empty.
    pub fn filled(self, field: Option<Field>) -> Option<Cell<'a>> {
        field.map(|field| self.get(field)).filter(|cell| !cell.text().is_empty())
    }

    /// The cell at a position from 0. Past the end of the row it is empty.
    pub fn cell(self, index: usize) -> Cell<'a> {
        self.get(Field::at(index))
    }

    /// Every cell, from the left.
    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.width()).map(move |index| self.cell(index))
    }

    /// How many cells the row has.
    pub(crate) fn width(self) -> usize {
        self.table.records.width(self.index)
    }

    /// How many cells the row has, without the empty ones at its end.
    pub fn filled_width(self) -> usize {
        (0..self.width()).rfind(|&at| !self.cell(at).text().is_empty()).map_or(0, |at| at + 1)
    }
}

impl<'a> Cell<'a> {
    /// The text, without quotes or the spaces around it.
    pub fn text(self) -> &'a str {
        self.row.table.records.cell(self.row.index, self.field.index)
    }

    /// The text, which must not be empty.
    pub fn name(self) -> Result<&'a str, InputError> {
        match self.text() {
            "" => Err(self.error("a name is missing here")),
            text => Ok(text),
        }
    }

    /// Whether the cell is empty or says that there is no figure, as `-` and `n/a` do.
    pub fn is_missing(self) -> bool {
        is_no_figure(self.text())
    }

    /// Whether the cell holds a number, with or without a unit of time.
    pub(crate) fn looks_numeric(&self) -> bool {
        looks_numeric(self.text())
    }

    /// Whether the cell holds something other than a figure or the lack of one.
    pub(crate) fn is_word(self) -> bool {
        !self.is_missing() && !self.looks_numeric()
    }

    /// A finite number, in the column's base unit.
    pub fn number(self) -> Result<f64, InputError> {
        let Field { units, scale, .. } = self.field;
        parse_with(self.text(), units, scale, || self.row.table.decimal_mark())
            .map_err(|error| self.place(error))
    }

    /// A finite number that is not negative.
    pub fn amount(self) -> Result<f64, InputError> {
        match self.number()? {
            number if number < 0.0 => Err(self.error(format!("`{}` is negative", self.text()))),
            number => Ok(number),
        }
    }

    /// Puts an error at this cell.
    pub fn place(self, error: InputError) -> InputError {
        InputError { hint: error.hint, ..self.error(error.message) }
    }

    /// An error at this cell.
    pub fn error(self, message: impl Into<String>) -> InputError {
        let Table { source, records, .. } = self.row.table;
        source.error(records.span(source, self.row.index, self.field.index), message)
    }
}
