//! Keys and the mouse, as commands.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::{App, Mode};
use crate::tui::command::Direction::{Backward, Forward};
use crate::tui::command::{Command, Motion};

/// The keys and what they do, for the help screen. An entry without keys is a heading.
pub(in crate::tui) const HELP: [(&str, &str); 36] = [
    ("", "Move"),
    ("j k ↓ ↑", "next, previous event"),
    ("l h → ←", "the same, at this site"),
    ("] [", "forward, back in time"),
    ("PgDn PgUp", "a page"),
    ("g G t", "start, end, a time"),
    ("f F v", "faults, the violation"),
    ("Enter", "this event's cause"),
    ("Space + -", "play, faster, slower"),
    ("/ n N", "search, next, previous"),
    ("b", "set a breakpoint"),
    ("r R", "run to one, or back"),
    ("", "Look"),
    ("& o", "filter, only the story"),
    ("p", "only the causal past"),
    ("s S", "pick the site to show"),
    ("Tab , .", "next panel, scroll it"),
    ("Esc", "show everything again"),
    ("", "What if"),
    ("m", "pick a message in flight"),
    ("d D y", "drop, delay, duplicate"),
    ("c z", "crash, pause this site"),
    ("i x", "isolate it, cut a link"),
    (":", "powerloss wipe partition"),
    ("u", "undo"),
    ("w", "save as a scenario"),
    ("e", "export SVG or Mermaid"),
    ("", "Searches, filters, breakpoints"),
    ("Relay role", "a kind or a category"),
    ("a client0", "a site"),
    ("primary", "other words are text"),
    ("-timer", "leaves these out"),
    ("", "The diagram"),
    ("●─> ●─x", "a message, a lost one"),
    ("┊ ╏ ░", "down, paused, cut off"),
    ("q", "quit"),
];

impl App {
    /// Takes a key, a click or any other event of the terminal's.
    pub fn handle(&mut self, event: Event) {
        let command = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => None,
        };
        command.into_iter().for_each(|command| self.update(command));
    }

    fn key(&mut self, key: KeyEvent) -> Option<Command> {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        if is_control && key.code == KeyCode::Char('c') {
            return Some(Command::Quit);
        }
        self.notice = None;
        match (std::mem::take(&mut self.mode), key.code) {
            (Mode::Browsing, _) => return self.browsing_key(key.code, is_control),
            (Mode::Confirming(output), KeyCode::Char('y' | 'Y')) => self.write(output, true),
            (Mode::Confirming(_), _) => self.tell("nothing was written"),
            (Mode::Help, _) | (Mode::Prompt(_), KeyCode::Esc) => {}
            (Mode::Prompt(line), KeyCode::Enter) => match Command::parse(&line) {
                Ok(command) => return Some(command),
                Err(mistake) => self.warn(mistake),
            },
            (Mode::Prompt(mut line), code) => {
                match code {
                    KeyCode::Char('u') if is_control => line.clear(),
                    KeyCode::Char('w') if is_control => {
                        line.truncate(line.trim_end().rfind(' ').map_or(0, |at| at + 1))
                    }
                    KeyCode::Char(typed) if !is_control => line.push(typed),
                    KeyCode::Backspace => _ = line.pop(),
                    _ => {}
                }
                self.mode = Mode::Prompt(line);
            }
        }
        None
    }

    fn browsing_key(&self, code: KeyCode, is_control: bool) -> Option<Command> {
        let page = self.rows_on_screen.len().max(1) as isize;
        let motion = match code {
            KeyCode::Char('d' | 'f') if is_control => Motion::Rows(page),
            KeyCode::Char('u' | 'b') if is_control => Motion::Rows(-page),
            _ if is_control => return None,
            KeyCode::Char('j') | KeyCode::Down => Motion::Rows(1),
            KeyCode::Char('k') | KeyCode::Up => Motion::Rows(-1),
            KeyCode::PageDown => Motion::Rows(page),
            KeyCode::PageUp => Motion::Rows(-page),
            KeyCode::Char('l') | KeyCode::Right => Motion::Site(Forward),
            KeyCode::Char('h') | KeyCode::Left => Motion::Site(Backward),
            KeyCode::Char(']') => Motion::Beat(Forward),
            KeyCode::Char('[') => Motion::Beat(Backward),
            KeyCode::Char('g') | KeyCode::Home => Motion::Rows(isize::MIN),
            KeyCode::Char('G') | KeyCode::End => Motion::End,
            KeyCode::Char('f') => Motion::Fault(Forward),
            KeyCode::Char('F') => Motion::Fault(Backward),
            KeyCode::Char('n') => Motion::Match(Forward),
            KeyCode::Char('N') => Motion::Match(Backward),
            KeyCode::Char('r') => Motion::Breakpoint(Forward),
            KeyCode::Char('R') => Motion::Breakpoint(Backward),
            KeyCode::Char('v') => Motion::Violation,
            KeyCode::Enter => Motion::Cause,
            other => return self.command_key(other),
        };
        Some(Command::Move(motion))
    }

    fn command_key(&self, code: KeyCode) -> Option<Command> {
        let log = &self.session.log;
        let name = |lane| shlex::try_quote(log.name(lane)).map(String::from).unwrap_or_default();
        let site = self.shown_site().map(name).unwrap_or_default();
        let length = self.usual_length();
        let prompt = |line: String| Command::Prompt(line);
        Some(match code {
            KeyCode::Char(' ') => Command::TogglePlay,
            KeyCode::Char('+' | '=') => Command::Faster(true),
            KeyCode::Char('-') => Command::Faster(false),
            KeyCode::Char('o') => Command::ToggleFocus,
            KeyCode::Char('p') => Command::TogglePast,
            KeyCode::Char('s') => Command::PinNext(Forward),
            KeyCode::Char('S') => Command::PinNext(Backward),
            KeyCode::Char('m') => Command::PickMessage,
            KeyCode::Tab => Command::NextPanel(Forward),
            KeyCode::BackTab => Command::NextPanel(Backward),
            KeyCode::Char('.') => Command::ScrollPanels(Forward),
            KeyCode::Char(',') => Command::ScrollPanels(Backward),
            KeyCode::Char('u') => Command::Undo,
            KeyCode::Char('?') | KeyCode::F(1) => Command::Help,
            KeyCode::Esc => Command::Cancel,
            KeyCode::Char('q') => Command::Quit,
            KeyCode::Char('d') => Command::parse("drop").ok()?,
            KeyCode::Char(':') => prompt(String::new()),
            KeyCode::Char('/') => prompt("search ".into()),
            KeyCode::Char('&') => prompt("filter ".into()),
            KeyCode::Char('b') => prompt("break ".into()),
            KeyCode::Char('t') => prompt("goto ".into()),
            KeyCode::Char('w') => prompt("save ".into()),
            KeyCode::Char('e') => prompt("export ".into()),
            KeyCode::Char('D') => prompt(format!("delay {length}")),
            KeyCode::Char('y') => prompt(format!("duplicate {length}")),
            KeyCode::Char('c') => prompt(format!("crash {site} {length}")),
            KeyCode::Char('z') => prompt(format!("pause {site} {length}")),
            KeyCode::Char('i') => prompt(format!("isolate {site} {length}")),
            KeyCode::Char('x') => {
                let message = self.chosen_message().map(|index| log.rows[index]);
                let ends = message
                    .and_then(|row| Some(format!("{} {}", name(row.from()?), name(row.site()?))));
                prompt(format!("cut {} {length}", ends.unwrap_or(format!("{site} *"))))
            }
            _ => return None,
        })
    }

    fn mouse(&mut self, mouse: MouseEvent) -> Option<Command> {
        let position = Position::new(mouse.column, mouse.row);
        let is_on_panels = self.panels_area.contains(position);
        match mouse.kind {
            MouseEventKind::ScrollDown if is_on_panels => Some(Command::ScrollPanels(Forward)),
            MouseEventKind::ScrollUp if is_on_panels => Some(Command::ScrollPanels(Backward)),
            MouseEventKind::ScrollDown => Some(Command::Move(Motion::Rows(1))),
            MouseEventKind::ScrollUp => Some(Command::Move(Motion::Rows(-1))),
            MouseEventKind::Down(MouseButton::Left) => {
                self.mode = Mode::Browsing;
                self.targets
                    .iter()
                    .find(|target| target.0.contains(position))
                    .map(|target| target.1.clone())
            }
            _ => None,
        }
    }
}
