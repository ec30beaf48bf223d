//! The complete search for an order.
//!
//! A node is a partial order, summed up by the calls that have begun and are not yet placed, the
//! unknown calls that it has used, and the model's state. The pending call that returns first is
//! *due*: no call that begins after that return can be placed before it.
//!
//! These rules cut the search down, and none loses an order:
//!
//! - A read is placed as soon as the state suits it.
//! - Placing an overwrite *excuses* every pending overwrite, which could have stood just before it
//!   unseen. An excused call may be placed later or dropped when it is due.
//! - An overwrite or an optional call that is placed before it is due must be seen by what comes
//!   next. Otherwise waiting would have done as well.
//! - Of calls that act alike, the one that returns first is placed first.
//! - A node is dropped if an earlier one is the same but has used no unknown call that it has not.

mod agenda;
mod calls;
mod leads;
mod moves;
mod nodes;
mod position;

use super::history::Entry;
use super::{Budget, Model};
use agenda::{Agenda, Task};
use calls::Calls;
use moves::{Move, Ranker};
use nodes::{Draft, Nodes, Pending};
use position::Position;

/// Why a search stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Found,
    Impossible,
    /// Out of steps or patience. It can go on.
    Paused,
    OutOfMemory,
}

pub(super) struct Search<'a, M: Model> {
    model: &'a M,
    calls: Calls<'a, M::Op>,
    nodes: Nodes<M::State>,
    /// The node being built.
    draft: Draft<M::State>,
    agenda: Agenda,
    ranker: Ranker,
    /// The moves of every task, best first.
    moves: Vec<Move>,
    /// The latest call that has been due in any node.
    record: u32,
    steps: u64,
    steps_at_record: u64,
}

impl<'a, M: Model> Search<'a, M> {
    /// `entries` are in order of return.
    pub(super) fn new(model: &'a M, entries: &[Entry<'a, M::Op>], start: M::State) -> Self {
        let mut search = Self {
            model,
            calls: Calls::new(model, entries, &start),
            nodes: Nodes::with_capacity(entries.len()),
            draft: Draft::new(start),
            agenda: Agenda::default(),
            ranker: Ranker::default(),
            moves: Vec::with_capacity(entries.len()),
            record: 0,
            steps: 0,
            steps_at_record: 0,
        };
        search.settle();
        if let Some(due) = search.draft.pending.first() {
            search.record = due.call();
            let root = search.nodes.insert(&search.draft, &mut 0).expect("the first node is new");
            search.agenda.push(0, Task::new(root, search.record));
        }
        search
    }

    /// The entry that no order found so far gets past.
    pub(super) fn stuck_at(&self) -> usize {
        self.record as usize
    }

    pub(super) fn steps(&self) -> u64 {
        self.steps
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.nodes.memory_bytes() + size_of_val(&self.moves[..]) + self.agenda.memory_bytes()
    }

    /// Searches until `budget` is spent, or `patience` steps have brought no progress.
    pub(super) fn run(&mut self, patience: u64, budget: &mut Budget) -> Stop {
        let before = self.steps;
        let stop = self.run_until(before.saturating_add(budget.steps), patience, budget);
        budget.steps = budget.steps.saturating_sub(self.steps - before);
        stop
    }

    fn run_until(&mut self, last_step: u64, patience: u64, budget: &Budget) -> Stop {
        // Offsets into the arenas are 32 bits wide.
        let memory_bytes = budget.memory_bytes.min((u32::MAX as usize).saturating_mul(2));
        let mut next = None;
        while !self.draft.pending.is_empty() {
            let Some((level, mut task)) = next.take().or_else(|| self.agenda.pop(self.record))
            else {
                return Stop::Impossible;
            };
            if self.steps >= last_step || self.steps - self.steps_at_record > patience {
                self.agenda.push(level, task);
                return Stop::Paused;
            }
            if self.memory_bytes() > memory_bytes {
                return Stop::OutOfMemory;
            }
            let Some(chosen) = self.next_move(&mut task) else { continue };
            self.make(task.node, chosen);
            let Some(due) = self.draft.pending.first().map(|due| due.call()) else { break };
            let Some(child) = self.nodes.insert(&self.draft, &mut self.steps) else {
                next = Some((level, task));
                continue;
            };

            task.children += 1;
            if task.next < task.end || !task.has_unknown_moves {
                self.agenda.push(level + usize::from(task.children.is_power_of_two()), task);
            }
            let child = Task::new(child, due);
            if due > self.record {
                (self.record, self.steps_at_record) = (due, self.steps);
                self.agenda.note_progress();
                next = Some((0, child));
            } else if due > task.due || chosen.is_promising() {
                next = Some((level, child));
            } else {
                self.agenda.push(level + 1, child);
            }
        }
        Stop::Found
    }

    /// Moves are listed only when they are needed: first of pending calls, then of unknown ones.
    fn next_move(&mut self, task: &mut Task) -> Option<Move> {
        while task.next == task.end {
            if task.has_unknown_moves {
                return None;
            }
            let at = Position {
                model: self.model,
                calls: &self.calls,
                node: self.nodes.view(task.node),
            };
            task.next = self.moves.len() as u32;
            self.steps += if task.has_pending_moves {
                task.has_unknown_moves = true;
                self.ranker.unknown_moves(&at, &mut self.moves)
            } else {
                task.has_pending_moves = true;
                task.has_unknown_moves = !self.calls.any_unknown_by(task.due);
                self.ranker.pending_moves(&at, &mut self.moves)
            };
            task.end = self.moves.len() as u32;
        }
        task.next += 1;
        Some(self.moves[task.next as usize - 1])
    }

    /// Drafts the node that a move leads to.
    fn make(&mut self, node: u32, chosen: Move) {
        let draft = &mut self.draft;
        let parent = self.nodes.view(node);
        draft.begun = parent.begun;
        draft.pending.clear();
        draft.pending.extend_from_slice(parent.pending);
        draft.used = parent.used_span;
        draft.newly_used = None;
        draft.must_be_seen = false;

        if let Some(id) = chosen.call() {
            let call = self.calls.get(id);
            draft.state = self.model.step(parent.state, call.op).expect("listed moves are legal");
            if let Ok(place) = draft.pending.binary_search_by_key(&id, |pending| pending.call()) {
                let is_optional = draft.pending.remove(place).is_optional();
                draft.must_be_seen = place > 0 && (is_optional || call.overwrites);
            } else {
                draft.newly_used = Some(id - self.calls.first_unknown);
                draft.must_be_seen = true;
            }
            if call.overwrites {
                for pending in &mut draft.pending {
                    if self.calls.get(pending.call()).overwrites {
                        *pending = Pending::new(pending.call(), true);
                    }
                }
            }
        } else {
            draft.state = parent.state.clone();
            draft.pending.remove(0);
        }
        self.settle();
    }

    /// Places the reads that suit the draft's state, and begins every call that now can.
    fn settle(&mut self) {
        let Self { model, calls, draft, steps, .. } = self;
        let is_satisfied = |id: u32| {
            let call = calls.get(id);
            call.is_read && model.step(&draft.state, call.op).is_some()
        };
        let before = draft.pending.len();
        draft.pending.retain(|pending| !is_satisfied(pending.call()));
        draft.must_be_seen &= draft.pending.len() == before;
        *steps += 1 + before as u64;

        for &id in &calls.by_invocation[draft.begun as usize..] {
            let call = calls.get(id);
            if draft
                .pending
                .first()
                .is_some_and(|due| calls.get(due.call()).returned < call.invoked)
            {
                break;
            }
            draft.begun += 1;
            *steps += 1;
            if !is_satisfied(id) {
                let place = draft.pending.partition_point(|pending| pending.call() < id);
                draft.pending.insert(place, Pending::new(id, !call.required));
            }
        }
    }
}
