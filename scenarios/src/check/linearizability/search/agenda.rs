//! Which node to go back to at a dead end.
//!
//! Plain backtracking would try every arrangement of the latest calls before it doubted an earlier
//! choice. Here tasks are kept by level, which counts how often their path has passed over the
//! best move since it last made progress, and the levels take turns.

use std::collections::BinaryHeap;

const LEVELS: usize = 8;

/// A node with moves that have not been tried. The furthest on, and then the newest, is greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    /// The call that is due at the node.
    pub due: u32,
    pub node: u32,
    /// The range of listed moves that remain.
    pub next: u32,
    pub end: u32,
    pub children: u32,
    pub has_pending_moves: bool,
    pub has_unknown_moves: bool,
}

impl Task {
    pub(super) fn new(node: u32, due: u32) -> Self {
        let (has_pending_moves, has_unknown_moves) = (false, false);
        Self { node, due, next: 0, end: 0, children: 0, has_pending_moves, has_unknown_moves }
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    levels: [BinaryHeap<Task>; LEVELS],
    turns_since_progress: [u64; LEVELS],
    tasks: usize,
}

impl Agenda {
    #[inline]
    pub(super) fn push(&mut self, level: usize, task: Task) {
        self.levels[level.min(LEVELS - 1)].push(task);
        self.tasks += 1;
    }

    /// Favours low levels, levels that have had few turns, and tasks close to `record`.
    #[inline]
    pub(super) fn pop(&mut self, record: u32) -> Option<(usize, Task)> {
        let cost = |level: usize| {
            let behind = u64::from(record - self.levels[level].peek()?.due);
            Some(((self.turns_since_progress[level] + behind + 1) * (level as u64 + 1), level))
        };
        let (_, level) = (0..LEVELS).filter_map(cost).min()?;
        self.turns_since_progress[level] += 1;
        self.tasks -= 1;
        Some((level, self.levels[level].pop()?))
    }

    #[inline]
    pub(super) fn note_progress(&mut self) {
        self.turns_since_progress = [0; LEVELS];
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.tasks * size_of::<Task>()
    }
}
