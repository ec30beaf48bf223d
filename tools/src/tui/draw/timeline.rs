//! The event list, with the diagram beside it row for row.

use backstay_actors::trace::Category;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::fit;
use super::lanes::Lanes;
use crate::tui::app::App;
use crate::tui::command::{Command, Motion};

impl App {
    pub(super) fn draw_timeline(&mut self, frame: &mut Frame, area: Rect) {
        let detail = if area.height >= 8 { 2 } else { 0 };
        let heights = [
            Constraint::Length(area.height.min(2) / 2),
            Constraint::Fill(1),
            Constraint::Length(detail),
        ];
        let [heading, list, detail] = Layout::vertical(heights).areas(area);
        self.rows_on_screen = self.window(list.height.into());
        let (log, rows) = (&self.session.log, &self.rows_on_screen);
        let Some(&last) = rows.last() else { return };

        let time_width = log.rows[last].time.to_string().len().max(10);
        let margin = 2 + time_width + 1;
        let room = usize::from(area.width).saturating_sub(margin);
        let lanes = Lanes::new(log, rows, self.cursor, room * 9 / 20);
        let text_width = room.saturating_sub(lanes.width() + 1);

        let mut names = vec![Span::raw(" ".repeat(margin))];
        for (position, &lane) in lanes.lanes.iter().enumerate() {
            let name = Span::raw(lanes.heading(lane)).bold();
            names.push(if Some(lane) == self.pinned { name.reversed() } else { name });
            let x = area.x + (margin + position * lanes.lane_width) as u16;
            let place = Rect::new(x, heading.y, lanes.lane_width as u16, heading.height);
            self.targets
                .extend((!log.is_client(lane)).then_some((place, Command::Pin(Some(lane)))));
        }
        let hidden = log.lane_count() as usize - lanes.lanes.len();
        names.extend((hidden > 0).then(|| Span::raw(format!(" and {hidden} more")).dim()));
        frame.render_widget(Line::from(names), heading);

        for (&index, place) in rows.iter().zip(list.rows()) {
            let (row, is_marked) =
                (&log.rows[index], self.session.marked.binary_search(&index).is_ok());
            let pointer = match index {
                _ if index == self.cursor => '>',
                _ if Some(index) == self.picked => '*',
                _ => ' ',
            };
            let opening = format!(
                "{pointer}{}{:>time_width$} ",
                if is_marked { '!' } else { ' ' },
                row.time.to_string()
            );
            let entry = log.entry(index);
            let loss = entry.lost.map(|loss| format!("({loss}) ")).unwrap_or_default();
            let text = fit(&format!("{loss}{}", entry.text), text_width);
            let style = match row.category {
                _ if is_marked => Style::new().red().bold(),
                Category::Fault | Category::Violation => Style::new().red().bold(),
                Category::Role | Category::Note => Style::new().magenta(),
                Category::Operation => Style::new().green(),
                _ => Style::new(),
            };
            let mut spans = vec![Span::raw(opening)];
            spans.extend(lanes.row(index));
            spans.extend([Span::raw(" "), Span::styled(text, style)]);
            if index == self.cursor {
                spans[0].style = Style::new().reversed().bold();
                spans.last_mut().into_iter().for_each(|text| text.style = text.style.reversed());
            }
            let line = Line::from(spans);
            frame.render_widget(if index > self.cursor { line.dim() } else { line }, place);
            self.targets.push((place, Command::Move(Motion::To(index))));
        }
        let entry = log.entry(self.picked.unwrap_or(self.cursor)).to_string();
        frame.render_widget(Paragraph::new(entry).wrap(Wrap { trim: true }).bold(), detail);
    }

    /// The rows to list: those that show around the cursor, and the cursor's whether it does or not.
    fn window(&self, height: usize) -> Vec<usize> {
        if height == 0 || self.cursor >= self.session.log.rows.len() {
            return Vec::new();
        }
        let (before, after) = (self.shown_before(self.cursor), self.shown_before(self.cursor + 1));
        let below =
            (self.shown_count() - after).min((height - 1 - before.min(height - 1)).max(height / 3));
        let above = before.min(height - 1 - below);
        let rows =
            |positions: std::ops::Range<usize>| positions.map(|position| self.shown_row(position));
        rows(before - above..before)
            .chain([self.cursor])
            .chain(rows(after..after + below))
            .collect()
    }
}
