//! Clients whose interests differ by place, and shift over time.

use backstay_actors::random::chance;
use backstay_actors::{Duration, Problem, Turn, Workload};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Database, FragmentId, Op};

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
        let [select, join, update] = [self.select, self.join, self.update].map(u64::from);
        match turn.random.random_range(0..select + join + update) {
            ticket if ticket < select => Op::Select(FragmentId(number)),
            ticket if ticket < select + join => {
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
        if [self.select, self.join, self.update] == [0; 3] {
            return Err(Problem::new("", "the mix has no operations", "give `select` a weight"));
        }
        if !(0.0..=1.0).contains(&self.locality) {
            return Err(Problem::new(
                "locality",
                "this is not a share",
                "write a fraction from 0 to 1",
            ));
        }
        match self.shift {
            Shift::FollowTheSun { day } if day.is_zero() => {
                Err(Problem::new("shift.day", "a day cannot be of no length", "make it longer"))
            }
            _ => Ok(()),
        }
    }
}
