//! The world at the cursor: one site in full, and beside it as many of the other panels as fit.

use backstay_actors::fault::FaultKind;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::{fit, padded, pane, remark, verdict_style, wrapped};
use crate::output::printable;
use crate::tui::app::{App, Panel};
use crate::tui::command::Command;
use crate::tui::log::{FaultSpan, Lane};

const NARROWEST: u16 = 40;
const MOST_LISTED: usize = 1_000;

impl App {
    pub(super) fn draw_panels(&mut self, frame: &mut Frame, area: Rect) {
        if area.is_empty() {
            return;
        }
        let panels = self.panels();
        let slots = usize::from(area.width / NARROWEST).clamp(2, panels.len() + 1);
        let places = Layout::horizontal(vec![Constraint::Fill(1); slots]).split(area);
        let width = usize::from(places[0].width.saturating_sub(2));
        let current = self.panel.min(panels.len() - 1);

        let site = self.shown_site();
        let title = site.map_or(String::new(), |site| {
            format!("{} {}", self.session.log.name(site), self.status(site, &self.active_faults()))
        });
        let mut contents = vec![(
            Line::raw(format!(" {} ", fit(title.trim(), width.saturating_sub(2)))).bold(),
            self.site_lines(site, width),
        )];
        let first = current.min(panels.len() + 1 - slots);
        for &panel in panels.iter().skip(first).take(slots - 1) {
            let lines = match panel {
                Panel::Own(_) => self.pane().map(|it| pane::lines(it, width)).unwrap_or_default(),
                Panel::Sites => self.sites_lines(width),
                Panel::Messages => self.message_lines(width),
                Panel::Clients => self.client_lines(width),
                Panel::Checks => self.check_lines(width),
            };
            contents.push((Line::raw(format!(" {} ", printable(panel.title()))).bold(), lines));
        }

        let height = usize::from(area.height.saturating_sub(2));
        let longest = contents.iter().map(|(_, lines)| lines.len()).max().unwrap_or(0);
        self.panel_scroll = self.panel_scroll.min(longest.saturating_sub(height));
        for ((title, mut lines), &place) in contents.into_iter().zip(&*places) {
            let mut block =
                Block::bordered().border_style(Style::new().dim()).title(title.not_dim());
            // A list keeps its highlighted line in sight, until the user scrolls.
            let chosen = lines.iter().position(|line| line.style == Style::new().reversed());
            let following = chosen.map_or(0, |line| (line + 1).saturating_sub(height));
            let skipped = (following + self.panel_scroll).min(lines.len().saturating_sub(height));
            if let hidden @ 1.. = lines.len().saturating_sub(skipped + height) {
                block = block.title(Line::raw(format!(" {hidden} more: . ")).right_aligned());
            }
            frame.render_widget(Paragraph::new(lines.split_off(skipped)).block(block), place);
        }
        self.draw_tabs(frame, area, &panels, first..first + slots - 1);
    }

    /// The names of all panels, along the bottom edge.
    fn draw_tabs(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        panels: &[Panel],
        shown: std::ops::Range<usize>,
    ) {
        let mut right = area.right().saturating_sub(1);
        for (position, panel) in panels.iter().enumerate().rev() {
            let label = Span::raw(format!(" {} ", printable(panel.title())));
            let width = label.width() as u16;
            let Some(left) = right.checked_sub(width) else { return };
            let place = Rect::new(left, area.bottom() - 1, width, 1);
            frame.render_widget(
                if shown.contains(&position) { label.reversed().not_dim() } else { label },
                place,
            );
            self.targets.push((place, Command::Panel(position)));
            right = left;
        }
    }

    fn active_faults(&self) -> Vec<&FaultSpan> {
        self.session.log.faults.iter().filter(|span| span.is_active_at(self.cursor)).collect()
    }

    /// A site's role, and what ails it.
    fn status(&self, site: Lane, faults: &[&FaultSpan]) -> String {
        let log = &self.session.log;
        let kinds = || faults.iter().filter(|span| span.side(site).is_some()).map(|span| span.kind);
        if kinds().any(FaultKind::kills) {
            return "is down".to_owned();
        }
        let role = log.milestone(site, self.cursor).map_or("is up", |row| log.text(row));
        let ailments = [
            (FaultKind::Pause, ", paused"),
            (FaultKind::Isolate, ", isolated"),
            (FaultKind::Skew, ", skewed"),
        ];
        let present = ailments.into_iter().filter(|ailment| kinds().any(|kind| kind == ailment.0));
        present.fold(role.to_owned(), |text, ailment| text + ailment.1)
    }

    fn site_lines(&self, site: Option<Lane>, width: usize) -> Vec<Line<'static>> {
        let Some(states) = &self.session.states else {
            return remark("A trace does not hold the sites' state.", width);
        };
        let Some((fields, before)) = site.and_then(|site| states.site(site, self.cursor)) else {
            return remark(
                if states.has(self.cursor) { "It has not acted lately." } else { "Replaying…" },
                width,
            );
        };
        // A long label stands out of line, so that it neither is cut nor pushes the others aside.
        let widths = fields.iter().map(|field| field.0.width());
        let label_width = widths.filter(|&own| own <= width / 3).max().unwrap_or(0);
        let mut lines: Vec<Line> = Vec::new();
        let mut has_room = false;
        for field in fields {
            let has_changed = before.is_some_and(|before| !before.contains(field));
            let style = if has_changed { Style::new().bold().blue() } else { Style::new() };
            let name = padded(field.0, field.0.width().min(width * 2 / 3).max(label_width));
            let label = format!("{}{name} ", if has_changed { '*' } else { ' ' });
            // Short values go two to a line, so that a small screen still has room for the timers.
            let is_short = label.width() + printable(&field.1).width() <= width / 2;
            if is_short {
                let half = Span::styled(padded(&(label + &field.1), width / 2), style);
                match lines.last_mut().filter(|_| has_room) {
                    Some(line) => line.push_span(half),
                    None => lines.push(half.into()),
                }
            } else {
                let mut value = wrapped(&label, &field.1, width);
                // One long value must not push the rest out of sight, unless the user scrolls.
                if self.panel_scroll == 0 && value.len() > 2 {
                    value.truncate(2);
                    value[1] = fit(&format!("{}…", value[1]), width);
                }
                lines.extend(value.into_iter().map(|line| Line::styled(line, style)));
            }
            has_room = is_short && !has_room;
        }
        lines
    }

    fn sites_lines(&self, width: usize) -> Vec<Line<'static>> {
        let (log, faults, shown) = (&self.session.log, self.active_faults(), self.shown_site());
        let first = shown.unwrap_or(0).saturating_sub(MOST_LISTED as Lane / 2);
        let sites: Vec<_> = (first..log.lane_count())
            .filter(|&lane| !log.is_client(lane))
            .take(MOST_LISTED)
            .collect();
        let name_width =
            sites.iter().map(|&site| log.name(site).width()).max().unwrap_or(0).min(width / 2);
        let line = |&site: &Lane| {
            let status = self.status(site, &faults);
            let text = format!(
                "{} {}",
                padded(log.name(site), name_width),
                status.trim_start_matches("is ")
            );
            highlighted(fit(&text, width), Some(site) == shown)
        };
        sites.iter().map(line).collect()
    }

    fn message_lines(&self, width: usize) -> Vec<Line<'static>> {
        let log = &self.session.log;
        let line = |index: usize| {
            let entry = log.entry(index);
            let [from, to] = [entry.from, entry.site].map(Option::unwrap_or_default);
            let wait = (entry.time - log.rows[self.cursor].time).rounded(2);
            let arrow = if entry.lost.is_some() { "-x" } else { "->" };
            highlighted(
                fit(&format!("{wait:>6} {from} {arrow} {to} {}", entry.text), width),
                Some(index) == self.picked,
            )
        };
        let lines: Vec<_> = log.in_flight(self.cursor).take(MOST_LISTED).map(line).collect();
        if lines.is_empty() { remark("Nothing is in flight.", width) } else { lines }
    }

    fn client_lines(&self, width: usize) -> Vec<Line<'static>> {
        let log = &self.session.log;
        let line = |client: Lane| {
            let latest = log.milestone(client, self.cursor);
            let is_marked =
                latest.is_some_and(|row| self.session.marked.binary_search(&row).is_ok());
            let doing = latest.map_or("has not begun", |row| log.text(row));
            let line = Line::raw(fit(
                &format!("{}{} {doing}", if is_marked { '!' } else { ' ' }, log.name(client)),
                width,
            ));
            if is_marked { line.red().bold() } else { line }
        };
        (0..log.lane_count())
            .filter(|&lane| log.is_client(lane))
            .take(MOST_LISTED)
            .map(line)
            .collect()
    }

    fn check_lines(&self, width: usize) -> Vec<Line<'static>> {
        let session = &self.session;
        if session.judgements.is_empty() {
            return remark(
                if session.is_complete() {
                    "There are no verdicts."
                } else {
                    "The run is not over."
                },
                width,
            );
        }
        let mut judgements: Vec<_> = session.judgements.iter().collect();
        judgements.sort_by_key(|judgement| {
            std::cmp::Reverse((judgement.verdict, !judgement.evidence.is_empty()))
        });
        let mut lines = Vec::new();
        for judgement in judgements {
            let verdict =
                Span::styled(format!("{} ", judgement.verdict), verdict_style(judgement.verdict));
            lines.push(Line::from(vec![
                verdict,
                Span::raw(printable(&judgement.check.to_string())).bold(),
            ]));
            lines.extend(wrapped("  ", &judgement.explanation, width).into_iter().map(Line::raw));
        }
        lines
    }
}

fn highlighted(text: String, is_chosen: bool) -> Line<'static> {
    Line::styled(text, if is_chosen { Style::new().reversed() } else { Style::new() })
}
