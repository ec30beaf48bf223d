//! Finding a column by the names that people give it.

use super::{Cell, Field, Row, Units};
use crate::inputs::InputError;

/// A column that a reader looks for.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    names: &'static [&'static str],
    units: Units,
}

impl Column {
    /// A column with its usual name first, then others. Case, spaces and punctuation do not count.
    pub const fn new(names: &'static [&'static str]) -> Self {
        Self { names, units: &[] }
    }

    /// Lets the header (`delay (s)`) or a cell (`12 ms`) state one of these units.
    #[must_use]
    pub const fn in_units(self, units: Units) -> Self {
        Self { units, ..self }
    }

    pub(super) fn name(self) -> &'static str {
        self.names[0]
    }

    pub(super) fn advice(columns: &[Self]) -> String {
        let describe = |column: &Self| format!("`{}`", column.names.join("` or `"));
        let wanted: Vec<_> = columns.iter().map(describe).collect();
        format!("the header needs {}", wanted.join("; "))
    }

    pub(super) fn is_in(self, header: Row) -> bool {
        header.cells().any(|cell| self.recognise(cell).is_some())
    }

    pub(super) fn locate(self, header: Row) -> Result<Option<Field>, InputError> {
        let mut found: Vec<_> = (header.cells().enumerate())
            .filter_map(|(index, cell)| {
                self.recognise(cell).map(|(name, scale)| (index, name, scale))
            })
            .collect();
        if found.iter().any(|&(_, name, _)| name == self.name()) {
            found.retain(|&(_, name, _)| name == self.name());
        }
        match found[..] {
            [] => Ok(None),
            [(index, _, scale)] => Ok(Some(Field {
                index,
                units: self.units,
                scale: scale.unwrap_or(1.0),
                has_unit: scale.is_some(),
            })),
            [(first, ..), (second, ..), ..] => {
                let (first, second) = (header.cell(first), header.cell(second));
                let (name, one, other) = (self.name(), first.text(), second.text());
                Err(second
                    .error(format!("both `{one}` and `{other}` could be the `{name}` column"))
                    .hint(format!("call the right one `{name}`, and no other")))
            }
        }
    }

    /// Which name a header cell has, and the size of the unit that follows it.
    fn recognise(self, cell: Cell) -> Option<(&'static str, Option<f64>)> {
        const LONGEST_HEADER: usize = 200;

        if cell.text().len() > LONGEST_HEADER || !cell.is_word() {
            return None;
        }
        let header = letters(cell.text());
        self.names.iter().find_map(|&name| match header.strip_prefix(&letters(name))? {
            "" => Some((name, None)),
            suffix => {
                self.units.iter().find(|unit| unit.0 == suffix).map(|unit| (name, Some(unit.1)))
            }
        })
    }
}

/// A name without its letter case, spaces and punctuation.
pub(crate) fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
