//! Rows that are no records: units under the header, and totals at the foot.

use super::number::unit_size;
use super::{Cell, Field, Row, SAMPLED_ROWS, Table, Units, letters};
use crate::inputs::InputError;

const TOTALS: [&str; 4] = ["total", "totals", "sum", "grandtotal"];
/// How far a total may be from the sum of figures that were rounded for show.
const ROUNDING: f64 = 0.005;

impl Table<'_> {
    /// Whether the first row differs in every column from those below: it has no figure where
    /// they have only figures, and elsewhere it has nothing, or a remark in brackets.
    pub(super) fn starts_with_units(&self) -> bool {
        let below: Vec<_> = self.rows().take(SAMPLED_ROWS).collect();
        let [first, below @ ..] = &below[..] else { return false };
        let cells = |at| below.iter().map(move |row| row.cell(at)).filter(|it| !it.is_missing());
        let has_figures = |at| cells(at).next().is_some() && cells(at).all(is_figure);
        let differs = |(at, cell): (usize, Cell)| {
            let is_remark = cell.is_missing() || bracketed(cell.text()) == Some(bare(cell.text()));
            let has_digit = cell.text().contains(|it: char| it.is_ascii_digit());
            !is_figure(cell) && (is_remark || (!has_digit && cells(at).all(is_figure)))
        };
        let width = self.header().filled_width();
        width > 1 && (0..width).any(has_figures) && first.cells().enumerate().all(differs)
    }

    /// Whether the last row sums up the others. One that only might is an error.
    pub(super) fn ends_with_total(&self) -> Result<bool, InputError> {
        let mut upwards = self.rows().rev();
        let (Some(last), Some(above)) = (upwards.next(), upwards.next()) else { return Ok(false) };
        let Some(label) = last.cells().find(|cell| !cell.text().is_empty()) else {
            return Ok(false);
        };
        let is_name = self.header().cells().any(|cell| cell.text() == label.text());
        if !TOTALS.contains(&letters(label.text()).as_str()) || (is_name && self.is_grid) {
            return Ok(false);
        }
        // A record may leave a remark empty, but not a name ahead of its figures.
        let names = last.cells().position(is_figure).unwrap_or(usize::MAX);
        let lacks_name = above.cells().take(names).enumerate().any(|(at, cell)| {
            cell.is_word() && !is_figure(cell) && last.cell(at).text().is_empty()
        });
        let is_sum = |(at, total): (usize, f64)| {
            let all = self.rows().filter_map(|row: Row| row.cell(at).number().ok());
            (all.sum::<f64>() - 2.0 * total).abs() <= ROUNDING * total.abs()
        };
        let figures = last.cells().enumerate();
        let mut figures =
            figures.filter_map(|(at, cell)| Some((at, cell.number().ok()?))).peekable();
        let adds_up = figures.peek().is_some() && figures.all(is_sum);
        if lacks_name || adds_up || last.filled_width() == 1 {
            return Ok(true);
        }
        let error = label.error("this row could be a record, or a total of those above");
        Err(error.hint("remove it if it is a total, and otherwise move it up"))
    }

    /// The field, with the unit that a row of units gives it.
    pub(super) fn with_stated_unit(&self, field: Field) -> Result<Field, InputError> {
        let has_numbers = || self.rows().take(SAMPLED_ROWS).any(|it| it.get(field).looks_numeric());
        match self.units.map(|row| Row::new(self, row).get(field)) {
            Some(cell) if !cell.is_missing() && !field.units.is_empty() && has_numbers() => {
                let scale =
                    unit_size(bare(cell.text()), field.units).map_err(|it| cell.place(it))?;
                if field.has_unit && field.scale != scale {
                    let error = cell.error("the header gives this column another unit");
                    return Err(error.hint("keep one of them"));
                }
                Ok(Field { scale, has_unit: true, ..field })
            }
            _ => Ok(field),
        }
    }

    /// A column of a grid, whose corner or title may end in a unit, as in `Round trips (s)`.
    pub(crate) fn grid_field(&self, index: usize, units: Units) -> Result<Field, InputError> {
        let opening = self.all_rows().take(self.header + 1).take(SAMPLED_ROWS);
        // Letter case counts here, since `(US)` is no unit.
        let size = |row: Row| units.iter().find(|it| Some(it.0) == bracketed(row.cell(0).text()));
        let stated = opening.filter_map(|row| Some((row.cell(0), size(row)?.1))).last();
        if let Some((cell, _)) = stated
            && cell
                .text()
                .strip_suffix("(s)")
                .is_some_and(|word| word.ends_with(char::is_alphabetic))
        {
            let error = cell.error("`(s)` could be a plural, or seconds");
            return Err(error.hint("remove it, or put a space before it if it is the unit"));
        }
        let scale = stated.map(|(_, scale)| scale);
        let (scale, has_unit) = (scale.unwrap_or(1.0), scale.is_some());
        self.with_stated_unit(Field { index, units, scale, has_unit })
    }
}

/// A number, a quantity or a date.
fn is_figure(cell: Cell) -> bool {
    cell.text().trim_start_matches(['-', '−', '+', '.']).starts_with(char::is_numeric)
}

/// What the brackets at the end hold.
fn bracketed(text: &str) -> Option<&str> {
    Some(text.strip_suffix([')', ']'])?.rsplit_once(['(', '['])?.1.trim())
}

fn bare(text: &str) -> &str {
    text.trim_matches(['(', ')', '[', ']', ' '])
}
