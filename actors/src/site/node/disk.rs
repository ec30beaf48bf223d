use std::borrow::Cow;
use std::collections::VecDeque;

use crate::Compaction;

/// A typed log. It always holds the result of a prefix of the changes made to it.
pub(crate) struct Disk<R> {
    durable: Vec<R>,
    unsynced: VecDeque<Change<R>>,
    /// How many changes are no longer in `unsynced`.
    settled: u64,
}

#[derive(Clone)]
pub(crate) enum Change<R> {
    Append(R),
    Compact(Box<Compaction<R>>),
}

impl<R> Change<R> {
    fn apply(self, log: &mut Vec<R>) {
        match self {
            Self::Append(record) => log.push(record),
            Self::Compact(compaction) => compaction.apply(log),
        }
    }
}

impl<R: Clone> Disk<R> {
    pub(crate) fn new() -> Self {
        Self { durable: Vec::new(), unsynced: VecDeque::new(), settled: 0 }
    }

    pub(crate) fn change(&mut self, change: Change<R>) {
        self.unsynced.push_back(change);
    }

    /// A mark for all changes so far, to pass to [`sync_to`](Self::sync_to).
    pub(crate) fn mark(&self) -> u64 {
        self.settled + self.unsynced.len() as u64
    }

    pub(crate) fn sync_to(&mut self, mark: u64) {
        while self.settled < mark
            && let Some(change) = self.unsynced.pop_front()
        {
            change.apply(&mut self.durable);
            self.settled += 1;
        }
    }

    /// What a process that starts now would read.
    pub(crate) fn read(&self) -> Cow<'_, [R]> {
        let mut log = Cow::from(&self.durable[..]);
        for change in &self.unsynced {
            change.clone().apply(log.to_mut());
        }
        log
    }

    /// How many records are durable, how many changes are not, and the last record written.
    pub(crate) fn outline(&self) -> (usize, usize, Option<&R>) {
        let last = match self.unsynced.back() {
            Some(Change::Append(record)) => Some(record),
            Some(Change::Compact(compaction)) => compaction.records.last(),
            None => self.durable.last(),
        };
        (self.durable.len(), self.unsynced.len(), last)
    }

    /// Keeps as many unsynced changes as `choose` picks from their number. Returns the loss.
    pub(crate) fn lose_power(&mut self, choose: impl FnOnce(u64) -> u64) -> u64 {
        self.sync_to(self.settled + choose(self.unsynced.len() as u64));
        self.unsynced.drain(..).len() as u64
    }

    /// Empties the disk, and returns how many records it had.
    pub(crate) fn wipe(&mut self) -> u64 {
        let records = self.read().len() as u64;
        *self = Self::new();
        records
    }
}
