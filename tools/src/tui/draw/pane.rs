//! A protocol's own table.

use backstay_actors::Pane;
use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{fit, padded, remark, wrapped};

/// A column is wrapped to no less than this.
const NARROWEST: usize = 8;

pub(super) fn lines(pane: &Pane, width: usize) -> Vec<Line<'static>> {
    if pane.rows.is_empty() {
        return remark("There is nothing here at this moment.", width);
    }
    let columns = columns(pane, width);
    let lines = |mark: char, cells: &[String]| {
        let cell = |&(at, width): &(usize, usize)| match cells.get(at) {
            Some(text) if text.width() > width => wrapped("", text, width),
            text => Vec::from_iter(text.cloned()),
        };
        let cells: Vec<_> = columns.iter().map(cell).collect();
        let line = |number: usize| {
            let part = |(cell, column): (&Vec<String>, &(usize, usize))| {
                padded(cell.get(number).map_or("", String::as_str), column.1)
            };
            let parts: Vec<_> = cells.iter().zip(&columns).map(part).collect();
            Line::raw(fit(format!("{mark}{}", parts.join(" ")).trim_end(), width))
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect::<Vec<_>>()
    };
    let body = pane.rows.iter().flat_map(|row| {
        let lines = lines(if row.is_marked { '!' } else { ' ' }, &row.cells).into_iter();
        lines.map(|line| if row.is_marked { line.red().bold() } else { line })
    });
    lines(' ', &pane.columns).into_iter().map(Stylize::dim).chain(body).collect()
}

/// The position and width of each column that holds anything. The widest give way until all fit.
fn columns(pane: &Pane, room: usize) -> Vec<(usize, usize)> {
    let widest = |at: usize| {
        let cells = pane.rows.iter().filter_map(|row| row.cells.get(at));
        let heading = pane.columns.get(at).map_or(0, |text| text.width());
        Some((at, cells.map(|cell| cell.width()).max().filter(|&it| it > 0)?.max(heading)))
    };
    let count = pane.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let columns: Vec<_> = (0..count).filter_map(widest).collect();
    let fits = |&most: &usize| columns.iter().map(|it| it.1.min(most) + 1).sum::<usize>() <= room;
    let most = (NARROWEST..=room).rev().find(fits).unwrap_or(NARROWEST);
    columns.into_iter().map(|(at, width)| (at, width.min(most))).collect()
}
