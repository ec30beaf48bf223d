//! The keys, over the middle of the screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Paragraph};

use super::padded;
use crate::tui::app::HELP;

pub(super) fn draw(frame: &mut Frame, screen: Rect) {
    let rows = HELP.len().div_ceil(2);
    let area = screen.centered(Constraint::Max(78), Constraint::Max(rows as u16 + 2));
    let block = Block::bordered()
        .title(" Keys; the mouse scrolls and clicks too ")
        .padding(Padding::horizontal(1));
    let columns: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(block.inner(area));
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    let line = |&(keys, meaning): &(&str, &'static str)| match keys {
        "" => Line::raw(meaning).bold().underlined(),
        _ => Line::from(vec![Span::raw(padded(keys, 12)).bold().blue(), Span::raw(meaning)]),
    };
    for (entries, column) in HELP.chunks(rows).zip(columns) {
        frame.render_widget(Paragraph::new(entries.iter().map(line).collect::<Vec<_>>()), column);
    }
}
