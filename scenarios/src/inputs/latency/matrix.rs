//! A table with a row for each sender and a column for each receiver.

use rustc_hash::FxHashSet;

use super::measurements::{Measurements, Samples};
use super::regions::Regions;
use crate::inputs::table::{Cell, MILLISECONDS, Row, Table};
use crate::inputs::{InputError, Source};

const SHAPES: &str = "a latency table is a square matrix, or has the columns `from`, `to` and \
                      `rtt`, or `region`, `latitude` and `longitude`";

/// A row, seen through a choice of columns.
#[derive(Clone, Copy)]
struct Line<'a> {
    row: Row<'a>,
    columns: &'a [usize],
}

impl<'a> Line<'a> {
    fn cell(self, at: usize) -> Cell<'a> {
        self.row.cell(self.columns.get(at).copied().unwrap_or(self.row.width()))
    }

    fn width(self) -> usize {
        self.columns.iter().rposition(|&column| column < self.row.width()).map_or(0, |at| at + 1)
    }

    fn filled_width(self) -> usize {
        (0..self.width()).rfind(|&at| !self.cell(at).text().is_empty()).map_or(0, |at| at + 1)
    }

    fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.width()).map(move |at| self.cell(at))
    }
}

/// The columns that count: any labels first, wherever they were, and none that holds remarks.
fn columns(table: &Table) -> Vec<usize> {
    let top = table.header();
    let width = table.rows().map(Row::width).fold(top.width(), usize::max);
    let cells = |at| table.rows().map(move |row| row.cell(at));
    let heads: FxHashSet<_> = top.cells().filter(|it| it.is_word()).map(Cell::text).collect();
    let has_labels = |&at: &usize| cells(at).all(|cell| heads.contains(cell.text()));
    let labels = (0..width).find(has_labels).unwrap_or(0);
    let is_remarks = |at| {
        top.cell(at).is_word()
            && !cells(at).any(|cell| cell.looks_numeric())
            && cells(at).any(Cell::is_word)
            && !cells(labels).any(|label| label.text() == top.cell(at).text())
    };
    let is_margin = |at| at < labels && top.cell(at).text().is_empty();
    let figures = (0..width).filter(|&at| at != labels && !is_margin(at) && !is_remarks(at));
    std::iter::once(labels).chain(figures).collect()
}

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Measurements, InputError> {
    let table = Table::grid(source)?;
    let columns = &columns(&table);
    let top = Line { row: table.header(), columns };
    let mut rows: Vec<_> = table.rows().map(|row| Line { row, columns }).collect();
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
    let fields = columns.iter().skip(first_figure).map(|&at| table.grid_field(at, MILLISECONDS));
    let fields = fields.collect::<Result<Vec<_>, _>>()?;
    for (index, (row, &from)) in rows.iter().zip(&senders).enumerate() {
        let (cells, expected) = (row.width().saturating_sub(first_figure), receivers.len());
        let lower_triangle = cells == index || cells == index + 1;
        if row.filled_width() > first_figure + expected || cells < expected && !lower_triangle {
            let message = format!("this row has {cells} figures where {expected} are expected");
            return Err(row.cell(first_figure + cells.min(expected)).error(message).hint(SHAPES));
        }
        for (&field, &to) in fields.iter().zip(&receivers).take(cells) {
            let cell = row.row.get(field);
            if !cell.is_missing() {
                samples.add(from, to, cell.amount()?);
            }
        }
    }
    Ok(samples.medians())
}

/// Whether the top row holds labels, which may be numbers.
fn is_header(top: Line, below: &[Line]) -> Result<bool, InputError> {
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
    let mut seen = FxHashSet::default();
    labels
        .map(|cell| match regions.intern(cell.name()?) {
            index if seen.insert(index) => Ok(index),
            _ => Err(cell.error(format!("`{}` appears twice", cell.text())).hint(SHAPES)),
        })
        .collect()
}
