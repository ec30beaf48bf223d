//! What clients see: one table of numbered records, in order.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::kv::Test;
use backstay_actors::random::chance;
use backstay_actors::{Duration, Problem, Service, Shares, Turn, Workload};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::refusals::{share, within};
use crate::weights;

/// A request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// Reads a record at any replica, which may be behind.
    Get(u32),
    /// Reads it at its master.
    GetLatest(u32),
    /// Sets a record.
    Set(u32, i64),
    /// Deletes one.
    Delete(u32),
    /// Streams a range of records to a consumer, and answers when that has had them all.
    Scan(Box<Scan>),
}

/// A range query, with the client that consumes it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// The first key.
    pub from: u32,
    /// The key after the last: by default the end of the table.
    pub to: Option<u32>,
    /// What a record's value must pass.
    pub test: Option<Test>,
    /// How many records the client can consume in a second: by default any number.
    pub rate: Option<f64>,
    /// Later rates, each with the time into the scan at which it begins.
    pub then: Vec<(Duration, f64)>,
    /// The deviation of that rate from one window to the next, as a share of it.
    pub noise: f64,
    /// The slides' P. The scheduler favours the smaller.
    pub priority: f64,
    /// A fixed number of servers, in place of the adaptive one.
    pub servers: Option<u32>,
}

/// A record, at one point of its timeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    /// How often it has been set or deleted.
    pub version: u64,
    /// Its value, unless it is deleted.
    pub value: Option<i64>,
}

/// A response.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The record that was read or written.
    Row(Row),
    /// A scan's records, in the order that the client had them.
    Rows(Vec<(u32, Row)>),
}

/// The records that have changed. The others are as [`Row::first`] gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Table(pub(super) BTreeMap<u32, Row>);

/// The scenario's `mix:` for range scans. The workload's `keys` are the records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The weight of reads at any replica.
    pub get: u32,
    /// The weight of reads at the master.
    pub get_latest: u32,
    /// The weight of sets.
    pub set: u32,
    /// The weight of deletions.
    pub delete: u32,
    /// The weight of scans. Half have a predicate, and their priorities are from 1 to 4.
    pub scan: u32,
    /// The longest scan, as a share of the table.
    pub span: f64,
    /// How many records a client can consume in a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
}

impl Row {
    /// What a record starts as. Any 100 in a row have the values 0 to 99, so `Below(10)` is 10%.
    pub fn first(key: u32) -> Self {
        Self { version: 0, value: Some(i64::from(key) * 37 % 100) }
    }

    pub(super) fn matches(self, test: Option<Test>) -> bool {
        self.value.is_some_and(|value| test.is_none_or(|test| test.passes(value)))
    }
}

impl Table {
    pub(super) fn get(&self, key: u32) -> Row {
        self.0.get(&key).copied().unwrap_or(Row::first(key))
    }

    /// The version that follows the present one.
    pub(super) fn next(&self, key: u32, value: Option<i64>) -> Row {
        Row { version: self.get(key).version + 1, value }
    }

    pub(super) fn select(&self, from: u32, to: u32, test: Option<Test>) -> Vec<(u32, Row)> {
        (from..to).map(|key| (key, self.get(key))).filter(|it| it.1.matches(test)).collect()
    }
}

impl Service for Table {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        let (key, value) = match *op {
            Op::Get(key) | Op::GetLatest(key) => return Answer::Row(self.get(key)),
            Op::Scan(ref scan) => {
                // Alone, a table does not know its size, so an open range ends at its last change.
                let end = self.0.last_key_value().map_or(0, |last| last.0 + 1);
                return Answer::Rows(self.select(scan.from, scan.to.unwrap_or(end), scan.test));
            }
            Op::Set(key, value) => (key, Some(value)),
            Op::Delete(key) => (key, None),
        };
        self.0.insert(key, self.next(key, value));
        Answer::Row(self.get(key))
    }

    fn is_read(op: &Op) -> bool {
        !matches!(op, Op::Set(..) | Op::Delete(_))
    }
}

impl Default for Scan {
    fn default() -> Self {
        let (to, test, rate, then, servers) = Default::default();
        Self { from: 0, to, test, rate, then, noise: 0.0, priority: 1.0, servers }
    }
}

impl Default for Mix {
    fn default() -> Self {
        Self { get: 20, get_latest: 10, set: 30, delete: 10, scan: 30, span: 1.0, rate: None }
    }
}

impl Mix {
    fn weights(&self) -> [u32; 5] {
        [self.get, self.get_latest, self.set, self.delete, self.scan]
    }
}

/// In records a second.
pub(super) fn check_rate(path: &str, rate: f64) -> Result<(), Problem> {
    within(path, rate, 0.01..=1e8)
}

impl Workload<Table> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        let (key, keys) = (turn.key_number(), turn.key_count());
        match turn.choose(&self.weights()) {
            0 => Op::Get(key),
            1 => Op::GetLatest(key),
            // Within the range of the first values, so that a record goes in and out of a predicate.
            2 => Op::Set(key, turn.unique * 37 % 100),
            3 => Op::Delete(key),
            _ => {
                let longest = ((f64::from(keys) * self.span) as u32).max(1);
                let length = turn.random.random_range(1..=longest);
                let from = key.min(keys - length);
                let bound = turn.random.random_range(1..100);
                Op::Scan(Box::new(Scan {
                    from,
                    to: Some(from + length),
                    test: chance(&mut turn.random, 0.5).then_some(Test::Below(bound)),
                    rate: self.rate,
                    priority: turn.random.random_range(1..=4).into(),
                    ..Scan::default()
                }))
            }
        }
    }

    /// The table has all its keys from the start, so an insert sets one of them.
    fn of_shares(shares: Shares) -> Option<Self> {
        let Shares { read: get, update, insert, scan, longest_scan, records, .. } = shares;
        let span = (f64::from(longest_scan.max(1)) / f64::from(records.max(1))).min(1.0);
        let mix =
            Self { get, get_latest: 0, set: update + insert, delete: 0, scan, span, rate: None };
        (shares.read_modify_write == 0).then_some(mix)
    }

    fn validate(&self) -> Result<(), Problem> {
        weights::validate(&self.weights(), "scan")?;
        share("span", self.span)?;
        self.rate.map_or(Ok(()), |rate| check_rate("rate", rate))
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..", self.from)?;
        self.to.iter().try_for_each(|to| write!(f, "{to}"))?;
        self.test.iter().try_for_each(|test| write!(f, " {test:?}"))?;
        self.rate.iter().try_for_each(|rate| write!(f, " at {rate}/s"))?;
        if self.priority == 1.0 { Ok(()) } else { write!(f, " P={}", self.priority) }
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value {
            Some(value) => write!(f, "v{}={value}", self.version),
            None => write!(f, "v{} deleted", self.version),
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => row.fmt(f),
            Self::Rows(rows) if rows.len() > 6 => write!(f, "{} records", rows.len()),
            Self::Rows(rows) => f.debug_map().entries(rows.iter().map(|it| (it.0, it.1))).finish(),
        }
    }
}
