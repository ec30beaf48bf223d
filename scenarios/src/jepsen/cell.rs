use std::hash::Hash;

use super::values::{ValueId, Values};
use crate::check::linearizability::Model;

/// A register whose values are only ever compared. A lock is one with two values.
pub(super) struct Cell;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CellOp {
    Read(ValueId),
    Write(ValueId),
    /// Finds the first value and stores the second.
    Swap([ValueId; 2]),
}

impl Model for Cell {
    type State = ValueId;
    type Op = CellOp;

    fn initial(&self) -> ValueId {
        Values::NIL
    }

    fn step(&self, state: &ValueId, op: &CellOp) -> Option<ValueId> {
        self.leaves(op).filter(|_| self.needs(op).is_none_or(|needed| needed == *state))
    }

    fn is_read(&self, op: &CellOp) -> bool {
        self.needs(op) == self.leaves(op)
    }

    fn overwrites(&self, op: &CellOp) -> bool {
        matches!(op, CellOp::Write(_))
    }

    fn needs(&self, op: &CellOp) -> Option<ValueId> {
        match *op {
            CellOp::Read(value) | CellOp::Swap([value, _]) => Some(value),
            CellOp::Write(_) => None,
        }
    }

    fn leaves(&self, op: &CellOp) -> Option<ValueId> {
        let (CellOp::Read(value) | CellOp::Write(value) | CellOp::Swap([_, value])) = *op;
        Some(value)
    }

    fn signature(&self, op: &CellOp) -> Option<impl Eq + Hash> {
        Some(*op)
    }
}
