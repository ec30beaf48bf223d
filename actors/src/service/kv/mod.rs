//! A key-value store of integers: the service of most protocols.

mod mix;
mod sweep;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use mix::Mix;
pub use sweep::{Change, Sweep, Test};

use crate::{Key, Service};

/// The store's contents.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Store(pub BTreeMap<Key, i64>);

/// A request. Arithmetic treats a missing key as 0, and wraps on overflow.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// Answers with the value.
    Get(Key),
    /// Sets the value.
    Put(Key, i64),
    /// Removes the key.
    Delete(Key),
    /// Adds to the value, and answers with the sum.
    Add(Key, i64),
    /// Multiplies the value, and answers with the product.
    Multiply(Key, i64),
    /// Sets the second value if the key holds the first; otherwise answers with what it holds.
    Cas(Key, Option<i64>, i64),
    /// Adds this percentage of the value, rounded towards zero, and answers with the sum.
    AddPercent(Key, i64),
    /// Changes the records that pass a test, and answers with their number.
    Where(Box<Sweep>),
}

/// A response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The put, delete or compare-and-set took effect.
    Done,
    /// The key holds this.
    Value(i64),
    /// The key holds nothing.
    Missing,
}

impl Op {
    /// The key that it concerns, unless it is a predicate update, which may concern any.
    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Get(key)
            | Self::Put(key, _)
            | Self::Delete(key)
            | Self::Add(key, _)
            | Self::Multiply(key, _)
            | Self::Cas(key, ..)
            | Self::AddPercent(key, _) => Some(key),
            Self::Where(_) => None,
        }
    }
}

impl From<Option<i64>> for Answer {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::Missing, Self::Value)
    }
}

impl Store {
    /// The value of a key.
    pub fn get(&self, key: &Key) -> Option<i64> {
        self.0.get(key).copied()
    }

    fn update(&mut self, key: &Key, change: impl FnOnce(i64) -> i64) -> Answer {
        let value = self.0.entry(key.clone()).or_default();
        *value = change(*value);
        Answer::Value(*value)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Service for Store {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        match op {
            Op::Get(key) => self.get(key).into(),
            Op::Cas(key, expected, _) if self.get(key) != *expected => self.get(key).into(),
            Op::Put(key, value) | Op::Cas(key, _, value) => {
                self.0.insert(key.clone(), *value);
                Answer::Done
            }
            Op::Delete(key) => {
                self.0.remove(key);
                Answer::Done
            }
            Op::Add(key, amount) => self.update(key, |value| value.wrapping_add(*amount)),
            Op::Multiply(key, factor) => self.update(key, |value| value.wrapping_mul(*factor)),
            Op::AddPercent(key, percent) => {
                self.update(key, |value| Change::AddPercent(*percent).of(value))
            }
            Op::Where(sweep) => {
                let targets = sweep.targets(self);
                targets.iter().for_each(|key| _ = self.update(key, |value| sweep.change.of(value)));
                Answer::Value(targets.len() as i64)
            }
        }
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Get(_))
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}
