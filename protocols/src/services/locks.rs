//! A lock service with leases and fencing tokens.
//!
//! A lease frees a lock whose holder has died, but a holder that was only slow still believes in
//! it. So each grant has a token, greater than all before it, and the resource that the lock guards
//! refuses a token below one that it has seen. Safety rests on that alone, and on no clock.
//!
//! The primary stamps each request with its clock, so that all replicas judge a lease alike.

use std::collections::BTreeMap;
use std::fmt;

use backstay_actors::{Duration, Key, Problem, Service, Time, Turn, Workload, random};
use serde::{Deserialize, Serialize};

use crate::refusals::share;

/// No client can keep a lock for longer than this without renewing it.
const LONGEST_LEASE: Duration = Duration::from_secs(3600);

/// The lock table, and a register for each lock to guard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Locks {
    table: BTreeMap<Key, Lock>,
    /// The first write that landed after one with a later token.
    late_write: Option<(Key, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Lock {
    /// The latest token given out.
    token: u64,
    /// When that token's lease began, and its length, unless it was released.
    lease: Option<(Time, Duration)>,
    register: Register,
}

/// It knows nothing of leases, like a store on another machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Register {
    value: i64,
    /// The greatest token that has written.
    fence: u64,
}

/// A request. Leave out `stamp`, which the primary sets.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Op {
    /// Takes a lock that is free or whose lease has lapsed.
    Acquire { lock: Key, lease: Duration, stamp: Option<Time> },
    /// Starts a new lease, unless the lock was released or taken since.
    Renew { lock: Key, token: u64, lease: Duration, stamp: Option<Time> },
    /// Frees the lock.
    Release { lock: Key, token: u64 },
    /// Writes the register that the lock guards.
    Write { lock: Key, token: u64, value: i64 },
    /// Writes it as a resource does that pays no heed to the order of tokens.
    Overwrite { lock: Key, token: u64, value: i64 },
    /// Reads it.
    Read { lock: Key },
}

/// A response.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The lock is the caller's, with this token.
    Granted(u64),
    /// Another's lease still runs.
    Busy,
    /// The renewal, release or write took effect.
    Done,
    /// The token is superseded, or was never given out.
    Fenced,
    /// The register holds this.
    Value(i64),
}

impl Lock {
    /// The distance counts either way, so a clock that jumps back cannot make a lease last.
    fn is_leased(&self, now: Time) -> bool {
        self.lease.is_some_and(|(start, length)| now.offset_from(start).abs() < length)
    }
}

impl Locks {
    fn held(&mut self, key: &Key, token: u64) -> Option<&mut Lock> {
        self.table.get_mut(key).filter(|lock| lock.token == token && lock.lease.is_some())
    }
}

impl Service for Locks {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    const INVARIANT: Option<&'static str> = Some("no-late-write");

    fn breach(&self) -> Option<String> {
        let (lock, token) = self.late_write.as_ref()?;
        Some(format!("token {token} of {lock} wrote after a later token had"))
    }

    fn apply(&mut self, op: &Op) -> Answer {
        let now = Self::stamp_of(op).unwrap_or_default();
        let done = match op {
            Op::Acquire { lock, lease, .. } => {
                let lock = self.table.entry(lock.clone()).or_default();
                if lock.is_leased(now) {
                    return Answer::Busy;
                }
                (lock.token, lock.lease) = (lock.token + 1, Some((now, *lease)));
                return Answer::Granted(lock.token);
            }
            Op::Read { lock } => {
                return Answer::Value(self.table.get(lock).map_or(0, |lock| lock.register.value));
            }
            Op::Renew { lock, token, lease, .. } => {
                self.held(lock, *token).map(|lock| lock.lease = Some((now, *lease)))
            }
            Op::Release { lock, token } => self.held(lock, *token).map(|lock| lock.lease = None),
            &Op::Write { lock: ref key, token, value }
            | &Op::Overwrite { lock: ref key, token, value } => {
                let is_fenced = matches!(op, Op::Write { .. });
                // A token from the future would fence out every rightful holder.
                let least = |it: &Lock| if is_fenced { it.register.fence.max(1) } else { 1 };
                let lock =
                    self.table.get_mut(key).filter(|it| (least(it)..=it.token).contains(&token));
                lock.map(|lock| {
                    if token < lock.register.fence {
                        self.late_write.get_or_insert((key.clone(), token));
                    }
                    lock.register = Register { value, fence: token };
                })
            }
        };
        done.map_or(Answer::Fenced, |()| Answer::Done)
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Read { .. })
    }

    fn size(&self) -> usize {
        self.table.len()
    }

    fn admits(op: &Op) -> Result<(), Problem> {
        match op {
            Op::Acquire { lease, .. } | Op::Renew { lease, .. } => require_lease(*lease),
            _ => Ok(()),
        }
    }

    fn stamp_of(op: &Op) -> Option<Time> {
        match op {
            Op::Acquire { stamp, .. } | Op::Renew { stamp, .. } => Some(stamp.unwrap_or_default()),
            _ => None,
        }
    }

    fn stamp(op: &mut Op, now: Time) {
        if let Op::Acquire { stamp, .. } | Op::Renew { stamp, .. } = op {
            *stamp = Some(now);
        }
    }
}

fn require_lease(lease: Duration) -> Result<(), Problem> {
    let message = match lease {
        Duration::ZERO => "the lease would lapse as it began",
        _ if lease > LONGEST_LEASE => "the lease is too long",
        _ => return Ok(()),
    };
    Err(Problem::new("lease", message, "write a time above zero, and up to an hour"))
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stamp = match self {
            Self::Acquire { lock, lease, stamp } => {
                write!(f, "Acquire({lock} for {lease}").map(|()| *stamp)
            }
            Self::Renew { lock, token, lease, stamp } => {
                write!(f, "Renew({lock} for {lease}, token {token}").map(|()| *stamp)
            }
            Self::Release { lock, token } => return write!(f, "Release({lock}, token {token})"),
            Self::Write { lock, token, value } => {
                return write!(f, "Write({lock} = {value}, token {token})");
            }
            Self::Overwrite { lock, token, value } => {
                return write!(f, "Overwrite({lock} = {value}, token {token})");
            }
            Self::Read { lock } => return write!(f, "Read({lock})"),
        };
        stamp?.iter().try_for_each(|stamp| write!(f, ", stamped {stamp}"))?;
        f.write_str(")")
    }
}

/// Clients that take a lock, write under it a few times, and release it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// The lease that they ask for.
    pub lease: Duration,
    /// The share of locks that they never release, and later write under with the old token.
    pub abandon: f64,
}

/// The tokens that a client has.
#[derive(Default)]
pub struct Tokens {
    held: Option<(Key, u64)>,
    abandoned: Option<(Key, u64)>,
}

impl Default for Mix {
    fn default() -> Self {
        Self { lease: Duration::from_millis(250), abandon: 0.1 }
    }
}

impl Workload<Locks> for Mix {
    type Memory = Tokens;

    fn next(&self, tokens: &mut Tokens, turn: &mut Turn) -> Op {
        let (key, value, lease) = (turn.key(), turn.unique, self.lease);
        let mut chance = |odds| random::chance(&mut turn.random, odds);
        if let Some((lock, token)) = tokens.held.clone() {
            if chance(0.4) {
                return Op::Write { lock, token, value };
            } else if chance(0.2) {
                return Op::Renew { lock, token, lease, stamp: None };
            }
            tokens.held = None;
            if !chance(self.abandon) {
                return Op::Release { lock, token };
            }
            tokens.abandoned = Some((lock, token));
        }
        match tokens.abandoned.take_if(|_| chance(0.1)) {
            Some((lock, token)) => Op::Write { lock, token, value },
            None if chance(0.2) => Op::Read { lock: key },
            None => Op::Acquire { lock: key, lease, stamp: None },
        }
    }

    fn observe(&self, tokens: &mut Tokens, op: &Op, answer: &Answer) {
        if let (Op::Acquire { lock, .. }, Answer::Granted(token)) = (op, answer) {
            tokens.held = Some((lock.clone(), *token));
        }
    }

    fn validate(&self) -> Result<(), Problem> {
        require_lease(self.lease)?;
        share("abandon", self.abandon)
    }
}
