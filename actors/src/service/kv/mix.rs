//! The requests that clients of the store make up.

use rand::RngExt;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Answer, Change, Op, Store, Sweep, Test};
use crate::{Key, Problem, Shares, Turn, Workload};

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

    fn weights(&self) -> [u32; 9] {
        let Self { get, put, delete, add, multiply, cas, add_percent, predicate, insert } = *self;
        [get, put, delete, add, multiply, cas, add_percent, predicate, insert]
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
        let drawn = turn.choose(&self.weights());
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
