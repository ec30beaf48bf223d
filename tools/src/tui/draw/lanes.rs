//! The space-time diagram: a lane for each site and client, with time running down.

use backstay_actors::fault::FaultKind;
use backstay_actors::trace::Category;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::fit;
use crate::tui::log::{FaultSpan, Lane, Log};

const NARROWEST: usize = 3;
const WIDEST: usize = 10;

/// The lanes on screen.
pub(super) struct Lanes<'a> {
    log: &'a Log,
    pub(super) lanes: Vec<Lane>,
    pub(super) lane_width: usize,
    /// The faults that are active at some row on screen.
    faults: Vec<&'a FaultSpan>,
}

impl<'a> Lanes<'a> {
    /// Every lane if all fit in `columns`, and otherwise those of the rows nearest the cursor.
    pub(super) fn new(log: &'a Log, rows: &[usize], cursor: usize, columns: usize) -> Self {
        let mut lanes: Vec<_> = (0..log.lane_count()).take(columns / NARROWEST + 1).collect();
        if lanes.len() > columns / NARROWEST {
            let mut nearest = rows.to_vec();
            nearest.sort_by_key(|row| row.abs_diff(cursor));
            let wanted: indexmap::IndexSet<_> =
                nearest.iter().flat_map(|&row| log.rows[row].lanes()).collect();
            let widest =
                wanted.iter().map(|&lane| Self::label(log, lane).width() + 1).max().unwrap_or(0);
            lanes = wanted.into_iter().take(columns / widest.clamp(NARROWEST, 6)).collect();
        }
        lanes.sort_by_key(|&lane| (log.is_client(lane), lane));
        let widest =
            lanes.iter().map(|&lane| Self::label(log, lane).width() + 1).max().unwrap_or(0);
        let lane_width = (columns / lanes.len().max(1)).min(widest.clamp(6, WIDEST));
        let (first, last) = (rows.first().copied().unwrap_or(0), rows.last().copied().unwrap_or(0));
        let faults =
            log.faults.iter().filter(|span| span.start <= last && span.end >= first).collect();
        Self { log, lanes, lane_width, faults }
    }

    fn label(log: &Log, lane: Lane) -> String {
        let name = log.name(lane);
        if log.is_client(lane) { name.replacen("client", "c", 1) } else { name.to_string() }
    }

    pub(super) fn width(&self) -> usize {
        self.lanes.len() * self.lane_width
    }

    /// A lane's name, centred over it.
    pub(super) fn heading(&self, lane: Lane) -> String {
        let label = fit(&Self::label(self.log, lane), self.lane_width - 1);
        let before = (self.lane_width / 2).saturating_sub(label.width() / 2);
        let after = self.lane_width.saturating_sub(before + label.width());
        format!("{:before$}{label}{:after$}", "", "")
    }

    /// A lane's column. One that is not on screen is beyond an edge.
    fn column(&self, lane: Lane) -> Result<usize, usize> {
        let order = |lane| (self.log.is_client(lane), lane);
        match self.lanes.binary_search_by_key(&order(lane), |&shown| order(shown)) {
            Ok(position) => Ok(position * self.lane_width + self.lane_width / 2),
            Err(position) => Err((position * self.lane_width).min(self.width() - 1)),
        }
    }

    pub(super) fn row(&self, index: usize) -> Vec<Span<'static>> {
        if self.lanes.is_empty() {
            return Vec::new();
        }
        let row = &self.log.rows[index];
        let (red, faint) = (Style::new().red(), Style::new().dim());
        let background = if row.category == Category::Fault { ('═', red) } else { (' ', faint) };
        let mut cells = vec![background; self.width()];
        self.draw_lanes(index, &mut cells);

        let column = |lane| self.column(lane).unwrap_or_else(|edge| edge);
        match (row.from(), row.site()) {
            (Some(from), Some(to)) if from != to => {
                let style = if row.lost.is_some() { red } else { Style::new().blue() };
                let (start, end) = (column(from), column(to));
                cells[start.min(end)..=start.max(end)].fill(('─', style));
                cells[start] = (if self.column(from).is_ok() { '●' } else { '┄' }, style);
                let head = if start < end { '>' } else { '<' };
                cells[end] = (if row.lost.is_some() { 'x' } else { head }, style.bold());
            }
            (_, Some(site)) if self.column(site).is_ok() => {
                cells[column(site)] = match row.category {
                    Category::Role | Category::Note => ('◆', Style::new().magenta()),
                    Category::Operation => ('■', Style::new().green()),
                    _ => ('○', Style::new()),
                };
            }
            _ => {}
        }
        cells.into_iter().map(|(glyph, style)| Span::styled(glyph.to_string(), style)).collect()
    }

    /// The lanes themselves, as the faults that are active at this row leave them.
    fn draw_lanes(&self, index: usize, cells: &mut [(char, Style)]) {
        let active = || self.faults.iter().filter(|span| span.is_active_at(index));
        let red = Style::new().red();
        for (position, &lane) in self.lanes.iter().enumerate() {
            let is_site = !self.log.is_client(lane);
            let own = || active().filter(|span| is_site && span.side(lane).is_some());
            let left = position * self.lane_width;
            cells[left + self.lane_width / 2] = match own().find(|span| span.kind.kills()) {
                Some(span) if span.start == index => ('X', red.bold()),
                Some(_) => ('┊', red),
                None if own().any(|span| span.kind == FaultKind::Pause) => ('╏', red),
                None => ('│', Style::new().dim()),
            };
            let divides = |span: &&FaultSpan| {
                let sides = [self.lanes[position - 1], lane].map(|lane| span.side(lane));
                match span.kind {
                    FaultKind::Partition | FaultKind::Isolate => sides[0] != sides[1],
                    FaultKind::Cut => sides[0] != sides[1] && !sides.contains(&None),
                    _ => false,
                }
            };
            if position > 0 && is_site && active().any(divides) {
                cells[left] = ('░', red);
            }
        }
    }
}
