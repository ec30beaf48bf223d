//! What clients see: fragments of numbered rows, with selections, joins and updates.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::Service;
use serde::{Deserialize, Serialize};

use super::Mix;

/// A fragment, by its number. It prints as `f0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FragmentId(pub u32);

/// Rows, by their number.
pub(super) type Rows = BTreeMap<u32, i64>;

/// A request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Answers with a fragment's rows.
    Select(FragmentId),
    /// Answers with the rows that all these fragments have, each with the sum of its values.
    Join(Vec<FragmentId>),
    /// Adds an amount to a row, and answers with that row.
    Update(FragmentId, u32, i64),
}

/// A response.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// For each fragment of the request, how many updates it had taken.
    pub versions: Vec<u64>,
    /// The rows, by their number.
    pub rows: BTreeMap<u32, i64>,
}

/// One fragment's data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Table {
    pub(super) version: u64,
    pub(super) rows: Rows,
}

/// Every fragment in one place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Database(BTreeMap<FragmentId, Table>);

impl FragmentId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Op {
    /// The fragments that it reads or writes.
    pub fn fragments(&self) -> &[FragmentId] {
        match self {
            Self::Select(fragment) | Self::Update(fragment, ..) => std::slice::from_ref(fragment),
            Self::Join(fragments) => fragments,
        }
    }
}

impl Table {
    pub(super) fn update(&mut self, row: u32, amount: i64) -> Answer {
        let value = self.rows.entry(row).or_default();
        *value = value.wrapping_add(amount);
        self.version += 1;
        Answer { versions: vec![self.version], rows: [(row, *value)].into() }
    }

    /// Joins this with what the fragments after it in the request gave.
    pub(super) fn join_into(&self, answer: &mut Answer) {
        if answer.versions.is_empty() {
            answer.rows = self.rows.clone();
        } else {
            answer.rows.retain(|row, sum| {
                self.rows.get(row).inspect(|value| *sum = sum.wrapping_add(**value)).is_some()
            });
        }
        answer.versions.insert(0, self.version);
    }
}

impl Service for Database {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        if let &Op::Update(fragment, row, amount) = op {
            return self.0.entry(fragment).or_default().update(row, amount);
        }
        let mut answer = Answer::default();
        for fragment in op.fragments().iter().rev() {
            self.0.get(fragment).unwrap_or(&Table::default()).join_into(&mut answer);
        }
        answer
    }

    fn is_read(op: &Op) -> bool {
        !matches!(op, Op::Update(..))
    }
}

impl fmt::Debug for FragmentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{}", self.0)
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.versions.iter().try_for_each(|version| write!(f, "v{version} "))?;
        self.rows.fmt(f)
    }
}
