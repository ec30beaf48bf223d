//! A table with a row for each sender and a column for each receiver.

use super::measurements::{Measurements, Samples};
use super::regions::Regions;
use crate::inputs::table::{Cell, MILLISECONDS, Row, Table};
use crate::inputs::{InputError, Source};

const SHAPES: &str = "a latency table is a square matrix, or has the columns `from`, `to` and \
                      `rtt`, or `region`, `latitude` and `longitude`";

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Measurements, InputError> {
    let table = Table::grid(source)?;
    let top = table.header();
    let mut rows: Vec<Row> = table.rows().collect();
    let has_header = is_header(top, &rows)?;
    if !has_header {
        rows.insert(0, top);
    }
    if !rows.iter().any(|row| row.cells().any(|cell| cell.looks_numeric())) {
        return Err(top.cell(0).error("the file holds no latency").hint(SHAPES));
    }
    let labelled = rows[0].cell(0).is_word() || has_header && top.filled_width() == rows.len() + 1;
    let labelled = labelled || has_header && top.cell(0).text().is_empty();
    let first_figure = usize::from(labelled);

    let senders: Vec<usize>;
    let receivers: Vec<usize>;
    if has_header {
        // Some tools write no cell above the row labels.
        let cornerless =
            top.filled_width() == rows.len() && top.cell(0).text() == rows[0].cell(0).text();
        let labels =
            (usize::from(labelled && !cornerless)..top.filled_width()).map(|at| top.cell(at));
        receivers = intern_distinct(labels, regions)?;
        senders = match labelled {
            true => intern_distinct(rows.iter().map(|row| row.cell(0)), regions)?,
            false => receivers.clone(),
        };
    } else {
        senders = match labelled {
            true => intern_distinct(rows.iter().map(|row| row.cell(0)), regions)?,
            false => (0..rows.len()).map(|index| regions.intern(&index.to_string())).collect(),
        };
        receivers = senders.clone();
    }
    if senders.len() != rows.len() {
        let (rows, columns) = (rows.len(), receivers.len());
        let message = format!("the matrix has {columns} columns but {rows} rows without labels");
        return Err(top.cell(0).error(message).hint(SHAPES));
    }
    if receivers.len() + senders.len() == regions.names().len() {
        let message = "no name heads both a row and a column";
        return Err(top.cell(0).error(message).hint(SHAPES));
    }

    let mut samples = Samples::default();
    for (index, (row, &from)) in rows.iter().zip(&senders).enumerate() {
        let (cells, expected) = (row.width() - first_figure, receivers.len());
        let lower_triangle = cells == index || cells == index + 1;
        if row.filled_width() > first_figure + expected || cells < expected && !lower_triangle {
            let message = format!("this row has {cells} figures where {expected} are expected");
            return Err(row.cell(first_figure + cells.min(expected)).error(message).hint(SHAPES));
        }
        for (cell, &to) in row.cells().skip(first_figure).zip(&receivers) {
            if !cell.is_missing() {
                samples.add(from, to, cell.in_units(MILLISECONDS).amount()?);
            }
        }
    }
    Ok(samples.medians())
}

/// Whether the top row holds labels, which may be numbers.
fn is_header(top: Row, below: &[Row]) -> Result<bool, InputError> {
    let labels = || top.cells().take(top.filled_width()).skip(1);
    let repeated_down = labels().map(Cell::text).eq(below.iter().map(|row| row.cell(0).text()));
    let counts_from =
        |first: usize| labels().zip(first..).all(|(cell, n)| cell.text() == n.to_string());
    let blank_corner = top.cell(0).text().is_empty();
    if blank_corner && repeated_down && below.len() > 1 && counts_from(1) {
        return Err(top.cell(0).error("the first row could be labels or latencies").hint(
            "write `from` in this corner if they are labels, and `0` if they are latencies",
        ));
    }
    let words = labels().filter(|cell| cell.is_word()).count();
    // One mistyped figure does not turn a row of figures into labels.
    let named = words > 0 && (top.cell(0).is_word() || blank_corner);
    Ok(named || repeated_down && (top.cell(0).is_word() || blank_corner && counts_from(0)))
}

fn intern_distinct<'a>(
    labels: impl Iterator<Item = Cell<'a>>,
    regions: &mut Regions,
) -> Result<Vec<usize>, InputError> {
    let mut seen = rustc_hash::FxHashSet::default();
    labels
        .map(|cell| match regions.intern(cell.name()?) {
            index if seen.insert(index) => Ok(index),
            _ => Err(cell.error(format!("`{}` appears twice", cell.text())).hint(SHAPES)),
        })
        .collect()
}
