//! A key-value store of integers: the service of most protocols.

use std::collections::BTreeMap;
use std::fmt;

use rand::RngExt;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use super::sweep::{Change, Sweep, Test};
use crate::{Key, Problem, Service, Shares, Turn, Workload};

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

/// The weights of the operations. Those left out of a scenario's `mix:` are zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Mix {
    #[serde(default, skip_serializing_if = "is_zero")]
    pub get: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub put: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub delete: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub add: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub multiply: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cas: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub add_percent: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub predicate: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub insert: u32,
}

fn is_zero(weight: &u32) -> bool {
    *weight == 0
}

/// Includes `add`, because only an update that is not idempotent shows a retry applied twice.
impl Default for Mix {
    fn default() -> Self {
        Self {
            get: 50,
            put: 30,
            delete: 0,
            add: 10,
            multiply: 0,
            cas: 10,
            add_percent: 0,
            predicate: 0,
            insert: 0,
        }
    }
}

impl Mix {
    const FIELDS: [&str; 9] =
        ["get", "put", "delete", "add", "multiply", "cas", "add_percent", "predicate", "insert"];

    const INSERT: usize = 8;

    fn weights(&self) -> [u64; 9] {
        let Self { get, put, delete, add, multiply, cas, add_percent, predicate, insert } = *self;
        [get, put, delete, add, multiply, cas, add_percent, predicate, insert].map(u64::from)
    }

    /// An operation of the sort that this one of `FIELDS` weighs.
    fn op(sort: usize, key: Key, fresh: i64, seen: Option<i64>, small: impl FnOnce() -> i64) -> Op {
        match sort {
            0 => Op::Get(key),
            1 | Self::INSERT => Op::Put(key, fresh),
            2 => Op::Delete(key),
            3 => Op::Add(key, small()),
            // An odd factor never wraps a value round to zero.
            4 => Op::Multiply(key, 3),
            5 => Op::Cas(key, seen, fresh),
            6 => Op::AddPercent(key, 10),
            // A bound at a value that was seen lately splits the records.
            _ => {
                let (test, change) = (Test::AtLeast(seen.unwrap_or(0)), Change::Add(small()));
                Op::Where(Box::new(Sweep { field: None, test, update: None, change }))
            }
        }
    }
}

impl Workload<Store> for Mix {
    /// The last value seen of each key, so that a compare-and-set sometimes succeeds.
    type Memory = FxHashMap<Key, i64>;

    fn next(&self, seen: &mut Self::Memory, turn: &mut Turn) -> Op {
        let key = turn.key();
        // Unique values make a stale read evident. Gaps between them keep sums apart too.
        let fresh = turn.unique * if self.add > 0 { 100 } else { 1 };
        let weights = self.weights();
        let mut ticket = turn.random.random_range(0..weights.iter().sum::<u64>());
        let mut drawn = 0;
        while ticket >= weights[drawn] {
            ticket -= weights[drawn];
            drawn += 1;
        }
        let key = if drawn == Self::INSERT { turn.new_key() } else { key };
        let seen = seen.get(&key).copied();
        Self::op(drawn, key, fresh, seen, || turn.random.random_range(1..=9))
    }

    fn observe(&self, seen: &mut Self::Memory, op: &Op, answer: &Answer) {
        let Some(key) = op.key().filter(|_| self.cas > 0 || self.predicate > 0) else { return };
        match (op, answer) {
            (_, Answer::Value(value)) | (Op::Put(_, value) | Op::Cas(.., value), Answer::Done) => {
                seen.insert(key.clone(), *value)
            }
            _ => seen.remove(key),
        };
    }

    fn samples(&self) -> Vec<(&'static str, Op)> {
        let sorts = (0..Self::FIELDS.len()).filter(|&sort| self.weights()[sort] > 0);
        sorts
            .map(|sort| (Self::FIELDS[sort], Self::op(sort, Key::numbered(0), 1, None, || 1)))
            .collect()
    }

    /// `add` is the store's read-modify-write.
    fn of_shares(shares: Shares) -> Option<Self> {
        let Shares { read: get, update: put, insert, read_modify_write: add, scan, .. } = shares;
        (scan == 0).then(|| Self { get, put, insert, add, cas: 0, ..Self::default() })
    }

    fn validate(&self) -> Result<(), Problem> {
        if self.weights() == [0; 9] {
            let hint = "give an operation a weight, as in `(get: 50, put: 50)`";
            return Err(Problem::new("", "the mix has no operations", hint));
        }
        Ok(())
    }
}
