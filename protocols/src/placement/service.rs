//! What clients see: fragments of numbered rows, with selections, joins and updates.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::random::chance;
use backstay_actors::{Duration, Problem, Service, Turn, Workload};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::refusals::{long_enough, share};
use crate::weights;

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

const ROWS: u32 = 4;
/// The share of its turns that a client takes at night.
const NIGHT_ACTIVITY: f64 = 0.02;
/// The share of all requests that a flash crowd draws.
const CROWD_SHARE: f64 = 0.8;

/// The scenario's `mix:` for placement. The workload's `keys` are the fragments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The weight of selections.
    pub select: u32,
    /// The weight of joins, each of a fragment and the next of the same client's.
    pub join: u32,
    /// The weight of updates.
    pub update: u32,
    /// The share of a client's requests that go to its own fragments, which are dealt out in turn.
    pub locality: f64,
    /// How the load changes.
    pub shift: Shift,
}

/// How a load changes over time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Shift {
    /// It does not.
    Steady,
    /// Each client in turn has its share of a day, in which it works on all fragments while the
    /// rest are nearly idle.
    FollowTheSun {
        /// The length of a day.
        day: Duration,
    },
    /// For a while, most requests from everywhere select fragment 0.
    FlashCrowd {
        /// When it gathers.
        at: Duration,
        /// How long it stays.
        lasting: Duration,
    },
}

impl Default for Mix {
    fn default() -> Self {
        Self { select: 80, join: 5, update: 15, locality: 0.8, shift: Shift::Steady }
    }
}

impl Workload<Database> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        if let Shift::FlashCrowd { at, lasting } = self.shift
            && (at..at + lasting).contains(&turn.now.elapsed())
            && chance(&mut turn.random, CROWD_SHARE)
        {
            return Op::Select(FragmentId(0));
        }
        let (count, mut number) = (turn.key_count(), turn.key_number());
        // Dealt from the end, so that no fragment starts out where it is wanted.
        let clients = turn.clients.min(count);
        if !matches!(self.shift, Shift::FollowTheSun { .. })
            && chance(&mut turn.random, self.locality)
        {
            let own = number - number % clients + (clients - 1 - turn.client % clients);
            number = if own < count { own } else { own - clients };
        }
        match turn.choose(&[self.select, self.join, self.update]) {
            0 => Op::Select(FragmentId(number)),
            1 => {
                let next =
                    if number + clients < count { number + clients } else { number % clients };
                Op::Join(vec![FragmentId(number), FragmentId(next)])
            }
            _ => Op::Update(
                FragmentId(number),
                turn.random.random_range(0..ROWS),
                turn.random.random_range(1..=9),
            ),
        }
    }

    fn rests(&self, turn: &mut Turn) -> bool {
        let Shift::FollowTheSun { day } = self.shift else { return false };
        let hour = (turn.now.elapsed().as_nanos() % day.as_nanos()) as f64 / day.as_nanos() as f64;
        (hour * f64::from(turn.clients)) as u32 != turn.client
            && !chance(&mut turn.random, NIGHT_ACTIVITY)
    }

    fn validate(&self) -> Result<(), Problem> {
        weights::validate(&[self.select, self.join, self.update], "select")?;
        share("locality", self.locality)?;
        let Shift::FollowTheSun { day } = self.shift else { return Ok(()) };
        long_enough("shift.day", day, Duration::from_millis(1), "no client would have its turn")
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
