//! The screen: a heading, the timeline, the panels, and a line for hints and the prompt.
//!
//! Only the terminal's named colours are used, and no yellow or white, so any background suits.

mod help;
mod lanes;
mod pane;
mod panels;
mod timeline;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::app::{App, Mode};
use super::command::Output;
use crate::Verdict;
use crate::output::printable;

const HINTS: &str = "j/k step  Space play  f fault  / search  o story  Tab panel  ? help  q quit";
/// A lower screen has no room for panels.
const LOWEST_WITH_PANELS: u16 = 16;

impl App {
    /// Draws the whole screen, at any size.
    pub fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        let panels =
            if area.height < LOWEST_WITH_PANELS { 0 } else { (area.height * 2 / 5).min(18) };
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(panels),
            Constraint::Length(1),
        ];
        let [heading, timeline, panels, footer] = Layout::vertical(heights).areas(area);
        self.targets.clear();
        self.panels_area = panels;
        self.draw_heading(frame, heading);
        self.draw_timeline(frame, timeline);
        self.draw_panels(frame, panels);
        self.draw_footer(frame, footer);
        if matches!(self.mode, Mode::Help) {
            help::draw(frame, area);
        }
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| _ = cell.set_fg(Color::Reset));
        }
    }

    fn draw_heading(&self, frame: &mut Frame, area: Rect) {
        let session = &self.session;
        let (count, more) = (session.log.rows.len(), if session.is_complete() { "" } else { "+" });
        let mut status =
            vec![Span::raw(format!(" event {} of {count}{more} ", (self.cursor + 1).min(count)))];
        status.extend(
            session
                .verdict()
                .map(|verdict| Span::styled(format!(" {verdict} "), verdict_style(verdict))),
        );
        let status = Line::from(status);

        let notes = [
            session.plan.is_none().then(|| "read-only".to_owned()),
            (!self.ancestors.is_empty()).then(|| format!("branch {}", self.ancestors.len())),
            self.playing.map(|_| format!("playing {}/s", self.speed)),
            self.goal.as_ref().map(|_| "seeking".to_owned()),
            self.narrowing.as_ref().map(|some| some.label.clone()),
        ];
        let notes: String = notes.into_iter().flatten().map(|note| format!(" · {note}")).collect();
        let room = usize::from(area.width).saturating_sub(status.width());
        let title = fit(&self.title, room.saturating_sub(notes.width() + 1).max(room / 3));
        frame.render_widget(
            Line::raw(fit(&format!(" {title}{notes}"), room)).bold().reversed(),
            area,
        );
        frame.render_widget(status.right_aligned(), area);
    }

    fn draw_footer(&self, frame: &mut Frame, area: Rect) {
        let line = match (&self.mode, &self.notice) {
            (Mode::Prompt(typed), _) => {
                let mut shown = format!(":{}", printable(typed));
                while shown.width() >= area.width.max(1).into() {
                    shown.remove(0);
                }
                frame.set_cursor_position((area.x + shown.width() as u16, area.y));
                Line::raw(shown)
            }
            (Mode::Confirming(Output::Scenario(path) | Output::Diagram(path)), _) => {
                let question = " exists. Replace it? (y/n)";
                let room = usize::from(area.width).saturating_sub(question.len());
                Line::raw(fit(&path.to_string_lossy(), room) + question).bold().red()
            }
            (_, Some(notice)) if notice.is_warning => {
                Line::raw(printable(&notice.text)).bold().red()
            }
            (_, Some(notice)) => Line::raw(printable(&notice.text)).bold(),
            (_, None) => Line::raw(HINTS).dim(),
        };
        frame.render_widget(line, area);
    }
}

fn verdict_style(verdict: Verdict) -> Style {
    Style::new().bold().fg(match verdict {
        Verdict::Pass => Color::Green,
        Verdict::Inconclusive => Color::Magenta,
        Verdict::Fail => Color::Red,
    })
}

/// The user's text, made printable and cut to this many columns.
fn fit(text: &str, columns: usize) -> String {
    let mut text = printable(text);
    if text.width() > columns {
        let mut used = 0;
        let overflows = |(_, character): &(usize, char)| {
            used += character.width().unwrap_or(0);
            used >= columns
        };
        text.truncate(text.char_indices().find(overflows).map_or(0, |(at, _)| at));
        text.extend((columns > 0).then_some('…'));
    }
    text
}

/// As [`fit`], and then padded to that many columns.
fn padded(text: &str, columns: usize) -> String {
    let text = fit(text, columns);
    let padding = " ".repeat(columns.saturating_sub(text.width()));
    text + &padding
}

fn remark(text: &str, width: usize) -> Vec<Line<'static>> {
    wrapped(" ", text, width).into_iter().map(|line| Line::raw(line).dim()).collect()
}

/// `text` in lines of this width, the first after `opening` and the rest under it.
fn wrapped(opening: &str, text: &str, width: usize) -> Vec<String> {
    let indent = " ".repeat(opening.width());
    let options = textwrap::Options::new(width).initial_indent(opening).subsequent_indent(&indent);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}
