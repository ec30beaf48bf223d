//! The debugger's state, and how each command changes it.

mod branch;
mod input;
mod movement;
mod panel;
mod save;

use std::sync::Arc;
use std::time::Instant;

use backstay_actors::Duration;
use backstay_actors::trace::Category;
use backstay_scenarios::inputs::{InputError, Source};
use crossbeam_channel::Select;
use ratatui::layout::Rect;

use super::command::{Command, Direction, Motion, Output};
use super::log::Lane;
use super::query::Query;
use super::session::Session;
use crate::Plan;
use branch::Ancestor;
use movement::{Goal, Narrowing};

pub(super) use input::HELP;
pub(super) use panel::Panel;

const SPEEDS: [f64; 10] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 200.0, 1e3, 1e4, 1e5];
const READ_ONLY: &str = "a trace is read-only; open its scenario to change the run";
/// The length of a what-if by default, in beats.
const USUAL_LENGTH: u32 = 20;

/// The debugger, apart from any terminal: [`handle`](Self::handle) input, and then
/// [`draw`](Self::draw).
pub struct App {
    pub(super) title: String,
    pub(super) session: Session,
    /// The branches that this one came from.
    pub(super) ancestors: Vec<Ancestor>,
    /// The row whose event has just happened.
    pub(super) cursor: usize,
    /// A move that waits for more of the trace.
    pub(super) goal: Option<Goal>,
    pub(super) narrowing: Option<Narrowing>,
    pub(super) search: Option<Query>,
    pub(super) breakpoints: Vec<Query>,
    /// While playing, when the last step was due.
    pub(super) playing: Option<Instant>,
    pub(super) speed: f64,
    pub(super) pinned: Option<Lane>,
    /// The message in flight that a what-if acts on, in place of the cursor's.
    pub(super) picked: Option<usize>,
    pub(super) panel: usize,
    pub(super) panel_scroll: usize,
    pub(super) mode: Mode,
    pub(super) notice: Option<Notice>,
    pub(super) has_colour: bool,
    pub(super) has_quit: bool,
    /// What the last drawing put where.
    pub(super) rows_on_screen: Vec<usize>,
    pub(super) panels_area: Rect,
    pub(super) targets: Vec<(Rect, Command)>,
}

#[derive(Default)]
pub(super) enum Mode {
    #[default]
    Browsing,
    Prompt(String),
    /// The file exists.
    Confirming(Output),
    Help,
}

pub(super) struct Notice {
    pub(super) text: String,
    pub(super) is_warning: bool,
}

impl App {
    /// Begins to run a plan, with the cursor at its start.
    pub fn new(plan: Plan) -> Self {
        Self::of_session(plan.name().to_owned(), Session::start(Arc::new(plan)))
    }

    /// Opens a trace in JSON Lines, read-only.
    pub fn of_trace(source: &Source) -> Result<Self, InputError> {
        Ok(Self::of_session(source.name.clone(), Session::of_log(super::trace_file::read(source)?)))
    }

    fn of_session(title: String, session: Session) -> Self {
        Self {
            title,
            session,
            ancestors: Vec::new(),
            cursor: 0,
            goal: None,
            narrowing: None,
            search: None,
            breakpoints: Vec::new(),
            playing: None,
            speed: 10.0,
            pinned: None,
            picked: None,
            panel: 0,
            panel_scroll: 0,
            mode: Mode::Browsing,
            notice: None,
            has_colour: true,
            has_quit: false,
            rows_on_screen: Vec::new(),
            panels_area: Rect::ZERO,
            targets: Vec::new(),
        }
    }

    /// Moves to the violation as soon as the run has been judged.
    #[must_use]
    pub fn at_violation(mut self) -> Self {
        self.update(Command::Move(Motion::Violation));
        self
    }

    /// Draws without colour. Nothing is shown by colour alone.
    #[must_use]
    pub fn without_colour(self) -> Self {
        Self { has_colour: false, ..self }
    }

    /// Whether the user has asked to leave.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Whether the screen is final: the cursor has arrived, and the sites' state there is known.
    pub fn is_ready(&self) -> bool {
        let Session { log, states, .. } = &self.session;
        let has_state = states.as_ref().is_none_or(|states| states.has(self.cursor));
        self.goal.is_none() && (has_state || (log.rows.is_empty() && self.session.is_complete()))
    }

    /// Whether the whole run has been recorded and judged.
    pub fn is_complete(&self) -> bool {
        self.session.is_complete()
    }

    /// Waits until the threads behind the app have news or `patience` runs out, and takes it.
    pub fn wait(&mut self, patience: std::time::Duration) {
        let mut select = Select::new();
        self.session.watch(&mut select);
        let _ = select.ready_timeout(patience);
        self.advance();
    }

    /// Takes the threads' news, and moves on if playing.
    pub(super) fn advance(&mut self) {
        self.session.absorb();
        if let Some(mishap) = self.session.mishap.take() {
            self.warn(mishap);
        }
        self.extend_narrowing();
        self.play();
        self.pursue_goal();
        let is_complete = self.session.is_complete();
        if let Some(states) = &mut self.session.states {
            states.prepare(self.cursor, &self.session.log, is_complete);
            if self.goal.is_some() && !is_complete {
                states.follow(self.session.log.rows.len());
            }
        }
    }

    pub(super) fn update(&mut self, command: Command) {
        match command {
            Command::Move(motion) => {
                self.playing = None;
                self.go(motion);
            }
            Command::Search(words) => {
                self.search = self.query(&words).or(self.search.take());
                self.go(Motion::Match(Direction::Forward));
            }
            Command::Filter(words) => self.narrow(self.query(&words)),
            Command::Break(words) => self.toggle_breakpoint(self.query(&words)),
            Command::ToggleFocus | Command::TogglePast if self.narrowing.is_some() => {
                self.narrowing = None
            }
            Command::ToggleFocus => {
                let usual = || crate::Filter::kinds(["role", "note", "operation"]);
                let focus = self.session.plan.as_ref().map_or_else(usual, |plan| plan.focus());
                self.narrow(self.query(&Query::words_of(&focus)));
            }
            Command::TogglePast => self.narrow_to_past(),
            Command::TogglePlay => self.playing = self.playing.xor(Some(Instant::now())),
            Command::Faster(is_faster) => {
                let next = match is_faster {
                    true => SPEEDS.into_iter().find(|&speed| speed > self.speed),
                    false => SPEEDS.into_iter().rfind(|&speed| speed < self.speed),
                };
                self.update(Command::Speed(next.unwrap_or(self.speed)));
            }
            Command::Speed(speed) => {
                self.speed = speed;
                self.tell(format!("plays {speed} events a second"));
            }
            Command::Pin(site) => self.pinned = site.filter(|_| site != self.pinned),
            Command::PinNamed(name) => match self.session.log.find_lane(&name) {
                Some(lane) if !self.session.log.is_client(lane) => self.pinned = Some(lane),
                _ => self.warn(format!("there is no site `{name}`")),
            },
            Command::PinNext(direction) => self.pin_next(direction),
            Command::PickMessage => self.pick_message(),
            Command::Panel(panel) => (self.panel, self.panel_scroll) = (panel, 0),
            Command::NextPanel(direction) => {
                let count = self.panels().len();
                let step = if direction == Direction::Forward { 1 } else { count - 1 };
                self.update(Command::Panel((self.panel + step) % count));
            }
            Command::ScrollPanels(Direction::Forward) => self.panel_scroll += 1,
            Command::ScrollPanels(Direction::Backward) => {
                self.panel_scroll = self.panel_scroll.saturating_sub(1)
            }
            Command::WhatIf(what_if) => {
                self.branch(&what_if).unwrap_or_else(|mistake| self.warn(mistake))
            }
            Command::Undo => self.undo(),
            Command::Write(output) => self.write(output, false),
            Command::Prompt(line) => self.mode = Mode::Prompt(line),
            Command::Help => self.mode = Mode::Help,
            Command::Cancel => {
                (self.narrowing, self.pinned, self.picked, self.goal, self.playing) =
                    Default::default();
            }
            Command::Quit => self.has_quit = true,
        }
        self.advance();
    }

    pub(super) fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_warning: false });
    }

    pub(super) fn warn(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_warning: true });
    }

    fn query(&self, words: &[String]) -> Option<Query> {
        (!words.is_empty()).then(|| Query::new(words, &self.session.log, &self.session.kinds))
    }

    fn toggle_breakpoint(&mut self, query: Option<Query>) {
        match query {
            Some(query) if self.breakpoints.contains(&query) => {
                self.breakpoints.retain(|set| *set != query)
            }
            Some(query) => self.breakpoints.push(query),
            None => self.breakpoints.clear(),
        }
        let sources: Vec<_> = self.breakpoints.iter().map(|query| query.source.as_str()).collect();
        self.tell(match sources.join("; ") {
            none if none.is_empty() => "no breakpoints".to_owned(),
            all => format!("r runs to, and playing stops at: {all}"),
        });
    }

    fn pin_next(&mut self, direction: Direction) {
        let (log, shown) = (&self.session.log, self.shown_site().unwrap_or(0));
        let count = log.lane_count();
        let lane = |step| {
            (shown + if direction == Direction::Forward { step } else { count - step }) % count
        };
        self.pinned = (1..=count).map(lane).find(|&lane| !log.is_client(lane));
    }

    fn pick_message(&mut self) {
        let next = self.session.log.in_flight(self.cursor).find(|&row| Some(row) > self.picked);
        if next.or(self.picked).is_none() {
            self.warn("no message is in flight");
        }
        self.picked = next;
        self.show(Panel::Messages);
    }

    /// The site whose state is shown: the pinned one, or that of the latest event at a site.
    pub(super) fn shown_site(&self) -> Option<Lane> {
        let log = &self.session.log;
        let recent =
            log.rows.iter().take(self.cursor + 1).rev().take(1_000).flat_map(|row| row.lanes());
        self.pinned.or_else(|| recent.chain(0..log.lane_count()).find(|&lane| !log.is_client(lane)))
    }

    /// The row of the message that a what-if would act on.
    pub(super) fn chosen_message(&self) -> Option<usize> {
        let is_message = self.session.log.rows.get(self.cursor)?.category == Category::Message;
        self.picked.or(is_message.then_some(self.cursor))
    }

    pub(super) fn beat(&self) -> Duration {
        self.session.plan.as_ref().map_or(Duration::from_millis(50), |plan| plan.beat())
    }

    pub(super) fn usual_length(&self) -> Duration {
        (self.beat() * USUAL_LENGTH).rounded(1)
    }
}
