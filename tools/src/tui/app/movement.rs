//! Moving the cursor, over a trace that may be narrowed and may still be growing.

use std::time::Instant;

use backstay_actors::Time;
use backstay_actors::trace::Category;

use super::{App, Panel};
use crate::tui::command::{Direction, Motion};
use crate::tui::log::Lane;
use crate::tui::query::Query;

/// The rows that show, when not all do.
pub(in crate::tui) struct Narrowing {
    pub(in crate::tui) label: String,
    rows: Vec<u32>,
    /// For a filter: its query, and how many rows it has seen.
    filter: Option<(Query, usize)>,
}

/// Where the cursor is going.
pub(in crate::tui) enum Goal {
    Row(usize),
    Time(Time),
    /// The first row from this one on that is wanted.
    Next(Wanted, usize),
    /// The entry with this text, from this time on, at which a what-if shows.
    Branching(Time, String),
    Violation,
    End,
}

#[derive(Clone, Copy)]
pub(in crate::tui) enum Wanted {
    Site(Lane),
    Fault,
    Match,
    Breakpoint,
}

impl App {
    /// How many rows show.
    pub(in crate::tui) fn shown_count(&self) -> usize {
        self.narrowing.as_ref().map_or(self.session.log.rows.len(), |some| some.rows.len())
    }

    /// The row at a position among those that show.
    pub(in crate::tui) fn shown_row(&self, position: usize) -> usize {
        self.narrowing.as_ref().map_or(position, |some| some.rows[position] as usize)
    }

    /// How many of the rows that show come before this one.
    pub(in crate::tui) fn shown_before(&self, row: usize) -> usize {
        let before = |some: &Narrowing| some.rows.partition_point(|&shown| (shown as usize) < row);
        self.narrowing.as_ref().map_or(row.min(self.shown_count()), before)
    }

    pub(super) fn narrow(&mut self, query: Option<Query>) {
        self.narrowing = query.map(|query| Narrowing {
            label: format!("only {}", query.source),
            rows: Vec::new(),
            filter: Some((query, 0)),
        });
    }

    pub(super) fn narrow_to_past(&mut self) {
        if let Some(row) = self.session.log.rows.get(self.cursor) {
            let (label, rows) = (
                format!("only the past of {}", row.time),
                self.session.log.causal_past(self.cursor),
            );
            self.narrowing = Some(Narrowing { label, rows, filter: None });
        }
    }

    /// Starts a filter again for a new trace. A causal past belongs to the old one.
    pub(super) fn reset_narrowing(&mut self) {
        let query = self.narrowing.take().and_then(|some| some.filter).map(|(query, _)| query);
        self.narrow(query);
    }

    pub(super) fn extend_narrowing(&mut self) {
        let log = &self.session.log;
        if let Some(Narrowing { rows, filter: Some((query, seen)), .. }) = &mut self.narrowing {
            let fresh = std::mem::replace(seen, log.rows.len())..log.rows.len();
            rows.extend(fresh.filter(|&row| query.matches(log, row)).map(|row| row as u32));
        }
    }

    fn arrive(&mut self, row: usize) {
        (self.cursor, self.picked, self.goal) = (row, None, None);
    }

    fn step(&mut self, rows: isize) {
        let position = match rows {
            ..0 => self
                .shown_before(self.cursor)
                .checked_sub(1)
                .map(|last| last.saturating_add_signed(rows + 1)),
            _ => Some(self.shown_before(self.cursor + 1))
                .filter(|&next| next < self.shown_count())
                .map(|next| next.saturating_add_signed(rows - 1).min(self.shown_count() - 1)),
        };
        self.arrive(position.map_or(self.cursor, |position| self.shown_row(position)));
    }

    pub(super) fn go(&mut self, motion: Motion) {
        let log = &self.session.log;
        let now = log.rows.get(self.cursor).map_or(Time::ZERO, |row| row.time);
        self.goal = Some(match motion {
            Motion::Rows(rows) => return self.step(rows),
            Motion::To(row) => Goal::Row(row),
            Motion::Time(time) => Goal::Time(Time::ZERO + time),
            Motion::Beat(Direction::Forward) => Goal::Time(now + self.beat()),
            Motion::Beat(Direction::Backward) => {
                let earlier = log.rows.partition_point(|row| row.time <= now - self.beat());
                Goal::Row(
                    self.shown_before(earlier)
                        .checked_sub(1)
                        .map_or(0, |last| self.shown_row(last)),
                )
            }
            Motion::Violation => Goal::Violation,
            Motion::End => Goal::End,
            Motion::Cause => match log.rows.get(self.cursor).and_then(|_| log.cause(self.cursor)) {
                Some(cause) => Goal::Row(cause),
                None => return self.warn("this event has no cause in the trace"),
            },
            Motion::Match(_) if self.search.is_none() => return self.warn("search with / first"),
            Motion::Breakpoint(_) if self.breakpoints.is_empty() => {
                return self.warn("set a breakpoint with b first");
            }
            Motion::Site(way) => {
                return self
                    .shown_site()
                    .into_iter()
                    .for_each(|site| self.seek(Wanted::Site(site), way));
            }
            Motion::Fault(way) => return self.seek(Wanted::Fault, way),
            Motion::Match(way) => return self.seek(Wanted::Match, way),
            Motion::Breakpoint(way) => return self.seek(Wanted::Breakpoint, way),
        });
    }

    fn seek(&mut self, wanted: Wanted, direction: Direction) {
        if direction == Direction::Forward {
            return self.goal = Some(Goal::Next(wanted, self.cursor + 1));
        }
        match (0..self.cursor).rev().find(|&row| self.is_wanted(wanted, row)) {
            Some(row) => self.arrive(row),
            None => self.warn(format!("there is no earlier {}", wanted.noun())),
        }
    }

    fn is_wanted(&self, wanted: Wanted, row: usize) -> bool {
        let log = &self.session.log;
        let shows = || self.shown_before(row + 1) > self.shown_before(row);
        match wanted {
            Wanted::Site(site) => log.rows[row].site() == Some(site) && shows(),
            Wanted::Fault => log.rows[row].category == Category::Fault,
            Wanted::Match => {
                self.search.as_ref().is_some_and(|query| query.matches(log, row)) && shows()
            }
            Wanted::Breakpoint => self.breakpoints.iter().any(|query| query.matches(log, row)),
        }
    }

    pub(super) fn pursue_goal(&mut self) {
        let (log, is_complete) = (&self.session.log, self.session.is_complete());
        let last = || {
            self.shown_count()
                .checked_sub(1)
                .filter(|_| is_complete)
                .map(|last| self.shown_row(last))
        };
        let from_time = |time| log.rows.partition_point(|row| row.time < time);
        let Some(goal) = &self.goal else { return };
        let found = match goal {
            Goal::Row(row) => Some(*row).filter(|&row| row < log.rows.len()).or_else(last),
            Goal::Time(time) => {
                let next = Some(self.shown_before(from_time(*time)))
                    .filter(|&next| next < self.shown_count());
                next.map(|position| self.shown_row(position)).or_else(last)
            }
            Goal::Next(wanted, from) => {
                (*from..log.rows.len()).find(|&row| self.is_wanted(*wanted, row))
            }
            Goal::Branching(time, text) => {
                (from_time(*time)..log.rows.len()).find(|&row| log.text(row) == text)
            }
            Goal::Violation if is_complete => self.session.violation(),
            Goal::Violation => None,
            Goal::End => last(),
        };
        let (recorded, is_violation) = (log.rows.len(), matches!(goal, Goal::Violation));
        match (found, &mut self.goal) {
            (Some(row), _) => {
                self.arrive(row);
                if is_violation {
                    self.show(Panel::Checks);
                }
            }
            (None, Some(Goal::Next(_, from))) if !is_complete => *from = recorded.max(*from),
            (None, _) if !is_complete => {}
            (None, goal) => match goal.take() {
                Some(Goal::Next(wanted, _)) => {
                    self.warn(format!("there is no later {}", wanted.noun()))
                }
                Some(Goal::Violation) => self.warn("there is no violation"),
                _ => {}
            },
        }
    }

    /// Takes the steps that have fallen due, up to a breakpoint.
    pub(super) fn play(&mut self) {
        let Some(since) = self.playing else { return };
        let steps = (since.elapsed().as_secs_f64() * self.speed) as isize;
        if steps == 0 {
            return;
        }
        let from = self.cursor;
        self.step(steps);
        self.playing = Some(
            Instant::now()
                .min(since + std::time::Duration::from_secs_f64(steps as f64 / self.speed)),
        );
        if let Some(row) =
            (from + 1..=self.cursor).find(|&row| self.is_wanted(Wanted::Breakpoint, row))
        {
            (self.cursor, self.playing) = (row, None);
            self.tell("stopped at a breakpoint");
        } else if self.cursor == from && self.session.is_complete() {
            self.playing = None;
        }
    }
}

impl Wanted {
    fn noun(self) -> &'static str {
        match self {
            Self::Site(_) => "event at this site",
            Self::Fault => "fault",
            Self::Match => "match",
            Self::Breakpoint => "event at a breakpoint",
        }
    }
}
