//! A host's log, the state that its applied part has built, and how both travel.

use std::collections::VecDeque;
use std::fmt;

use backstay_actors::{RequestId, Service, SiteId};
use serde::{Deserialize, Serialize};

use crate::sessions::Sessions;

/// One host's term as primary. It prints as its number and that host: `2b`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct View {
    pub(super) number: u32,
    pub(super) primary: SiteId,
}

/// A place in the log, from 1.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Index(pub(super) u64);

/// An entry's index and view. Two logs that share one are the same up to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub(super) index: Index,
    pub(super) view: View,
}

/// A request in the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Entry<V: Service> {
    /// The view whose primary gave it its place.
    pub(super) view: View,
    pub(super) id: RequestId,
    pub(super) op: V::Request,
}

/// The result of applying the log up to `applied`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct State<V: Service> {
    pub(super) applied: Position,
    pub(super) service: V,
    pub(super) sessions: Sessions<V::Response>,
}

/// The end of a log: its entries after a position, with the state there if the receiver lacks it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Transfer<V: Service> {
    pub(super) after: Position,
    pub(super) snapshot: Option<State<V>>,
    pub(super) entries: Vec<Entry<V>>,
}

#[derive(Default)]
pub(super) struct Log<V: Service> {
    /// The position just before the first of `entries`.
    base: Position,
    entries: VecDeque<Entry<V>>,
    pub(super) state: State<V>,
    /// The index of the state that is on disk.
    pub(super) checkpoint: Index,
}

impl View {
    /// Comes before every view.
    pub const NONE: Self = Self { number: 0, primary: SiteId(0) };
}

impl Index {
    pub(super) const MAX: Self = Self(u64::MAX);

    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// How many entries lie between `earlier` and this.
    pub(super) fn since(self, earlier: Self) -> usize {
        self.0.saturating_sub(earlier.0) as usize
    }
}

impl<V: Service> Default for State<V> {
    fn default() -> Self {
        Self { applied: Position::default(), service: V::default(), sessions: Sessions::default() }
    }
}

impl<V: Service> Transfer<V> {
    pub(super) fn end(&self) -> Index {
        Index(self.after.index.0 + self.entries.len() as u64)
    }

    /// Whether the sender's log passes through `position`.
    pub(super) fn contains(&self, position: Position) -> bool {
        match position.index.since(self.after.index).checked_sub(1) {
            Some(offset) => {
                self.entries.get(offset).is_some_and(|entry| entry.view == position.view)
            }
            None => position == self.after,
        }
    }

    pub(super) fn into_entries_after(self, index: Index) -> impl Iterator<Item = Entry<V>> {
        self.entries.into_iter().skip(index.since(self.after.index))
    }
}

impl<V: Service> Log<V> {
    pub(super) fn from_snapshot(state: State<V>, entries: Vec<Entry<V>>) -> Self {
        Self {
            base: state.applied,
            checkpoint: state.applied.index,
            entries: entries.into(),
            state,
        }
    }

    /// The last entry applied. Only entries that are known to be acknowledged are applied.
    pub(super) fn commit(&self) -> Position {
        self.state.applied
    }

    pub(super) fn end(&self) -> Position {
        let index = Index(self.base.index.0 + self.entries.len() as u64);
        Position { index, view: self.entries.back().map_or(self.base.view, |last| last.view) }
    }

    /// The position of an index, unless it is past the end or has been forgotten.
    pub(super) fn at(&self, index: Index) -> Option<Position> {
        match index.since(self.base.index).checked_sub(1) {
            Some(offset) => Some(Position { index, view: self.entries.get(offset)?.view }),
            None => Some(self.base).filter(|base| base.index == index),
        }
    }

    pub(super) fn unapplied(&self) -> impl Iterator<Item = &Entry<V>> {
        self.entries_after(self.commit().index)
    }

    fn entries_after(&self, index: Index) -> impl Iterator<Item = &Entry<V>> {
        self.entries.range(index.since(self.base.index)..)
    }

    pub(super) fn push(&mut self, entry: Entry<V>) {
        self.entries.push_back(entry);
    }

    /// Keeps the log up to `after`, and continues it with `entries`.
    pub(super) fn splice(&mut self, after: Index, entries: &[Entry<V>]) {
        self.entries.truncate(after.since(self.base.index));
        self.entries.extend(entries.iter().cloned());
    }

    pub(super) fn apply_next(&mut self) -> Option<(&Entry<V>, V::Response)> {
        let state = &mut self.state;
        let entry = self.entries.get(state.applied.index.since(self.base.index))?;
        state.applied = Position { index: state.applied.index.next(), view: entry.view };
        let response = state.service.apply(&entry.op);
        state.sessions.record_in_order(entry.id, response.clone());
        Some((entry, response))
    }

    /// What a host whose log is good up to `position` needs, to have this one.
    pub(super) fn transfer_after(&self, position: Position) -> Transfer<V> {
        if self.at(position.index) == Some(position) {
            let entries = self.entries_after(position.index).cloned().collect();
            return Transfer { after: position, snapshot: None, entries };
        }
        let entries = self.unapplied().cloned().collect();
        Transfer { after: self.commit(), snapshot: Some(self.state.clone()), entries }
    }

    /// Notes a new checkpoint. The entries since the last stay, for backups that are a little late.
    pub(super) fn advance_checkpoint(&mut self) {
        if let Some(base) = self.at(self.checkpoint) {
            self.entries.drain(..base.index.since(self.base.index));
            self.base = base;
        }
        self.checkpoint = self.commit().index;
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NONE => f.write_str("0"),
            Self { number, primary } => write!(f, "{number}{primary}"),
        }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.index.fmt(f)
    }
}

impl<V: Service> fmt::Debug for Transfer<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (after, count) = (self.after, self.entries.len());
        let noun = if count == 1 { "entry" } else { "entries" };
        match self.snapshot {
            Some(_) => write!(f, "snapshot at {after:?} and {count} {noun}"),
            None => write!(f, "{count} {noun} after {after:?}"),
        }
    }
}
