//! The TUI on ratatui's test backend.

use std::time::Duration;

use backstay::tui::App;
use backstay::tui::ratatui::Terminal;
use backstay::tui::ratatui::backend::TestBackend;
use backstay::tui::ratatui::buffer::Cell;
use backstay::tui::ratatui::crossterm::event::{Event, KeyCode};
use backstay::tui::ratatui::text::Span;

/// An app, and the screen that it is drawn on.
pub struct Screen {
    /// The app.
    pub app: App,
    /// The screen.
    pub terminal: Terminal<TestBackend>,
}

impl Screen {
    /// A blank screen of this size.
    pub fn new(app: App, width: u16, height: u16) -> Self {
        let Ok(terminal) = Terminal::new(TestBackend::new(width, height));
        Self { app, terminal }
    }

    /// Draws the app as it is.
    pub fn draw(&mut self) {
        let Ok(_) = self.terminal.draw(|frame| self.app.draw(frame));
    }

    /// Takes the threads' news until `is_done`, and draws.
    pub fn wait_until(&mut self, is_done: fn(&App) -> bool) -> &mut Self {
        while !is_done(&self.app) {
            self.app.wait(Duration::from_millis(50));
        }
        self.draw();
        self
    }

    /// Waits until the screen can change no more by itself.
    pub fn settle(&mut self) -> &mut Self {
        self.wait_until(|app| app.is_complete() && app.is_ready())
    }

    /// Presses a key, and does not wait. `\n` is Enter, `\t` is Tab and `\x1b` is Esc.
    pub fn press(&mut self, key: char) {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\x1b' => KeyCode::Esc,
            other => KeyCode::Char(other),
        };
        self.app.handle(Event::Key(code.into()));
    }

    /// Presses each key, and lets the screen settle after it.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.press(key);
            self.settle();
        }
        self
    }

    /// What is on the screen.
    pub fn text(&self) -> String {
        let buffer = self.terminal.backend().buffer();
        let line = |cells: &[Cell]| {
            // A wide character hides the cell after it.
            let mut text = String::new();
            let mut column = 0;
            while let Some(cell) = cells.get(column) {
                text.push_str(cell.symbol());
                column += Span::raw(cell.symbol()).width().max(1);
            }
            text.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(buffer.area.width.max(1).into()).map(line).collect()
    }
}
