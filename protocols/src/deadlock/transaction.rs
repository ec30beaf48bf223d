//! What clients ask: transactions that read and update records under locks.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use backstay_actors::{Duration, Key, Problem, Service, Turn, Workload, random};
use serde::{Deserialize, Serialize};

use crate::refusals::{share, within};

const MOST_LOCKS: u32 = 1000;

/// The steps of a transaction, in order.
pub type Transaction = Arc<[Step]>;

/// One step of a transaction. It keeps each lock until it ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Reads a record under a shared lock.
    Shared(Key),
    /// Updates a record under an exclusive lock. After `Shared`, this is an upgrade.
    Exclusive(Key),
    /// Takes this long over something else.
    Work(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Mode {
    Shared,
    Exclusive,
}

/// The answer to a transaction: the version that it found of each record, in the order of the keys.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed(pub Vec<(Key, u64)>);

/// The database. A record is only its version: how many transactions have updated it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Versions(BTreeMap<Key, u64>);

impl Step {
    pub(super) fn lock(&self) -> Option<(&Key, Mode)> {
        match self {
            Self::Shared(key) => Some((key, Mode::Shared)),
            Self::Exclusive(key) => Some((key, Mode::Exclusive)),
            Self::Work(_) => None,
        }
    }
}

/// The strongest lock that these steps take on each key.
pub(super) fn strongest_locks(steps: &[Step]) -> BTreeMap<&Key, Mode> {
    let mut locks = BTreeMap::new();
    for (key, mode) in steps.iter().filter_map(Step::lock) {
        let strongest = locks.entry(key).or_insert(mode);
        *strongest = mode.max(*strongest);
    }
    locks
}

/// The same transaction with all its locks first, in the order of their keys and with no upgrade.
pub(super) fn ordered(steps: &[Step]) -> Transaction {
    let locks = strongest_locks(steps).into_iter().map(|(key, mode)| match mode {
        Mode::Shared => Step::Shared(key.clone()),
        Mode::Exclusive => Step::Exclusive(key.clone()),
    });
    locks.chain(steps.iter().filter(|step| step.lock().is_none()).cloned()).collect()
}

impl Versions {
    pub(super) fn of(&self, key: &Key) -> u64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub(super) fn update(&mut self, key: &Key) {
        *self.0.entry(key.clone()).or_default() += 1;
    }
}

impl Service for Versions {
    type Request = Transaction;
    type Response = Committed;
    type Workload = Mix;

    fn apply(&mut self, steps: &Transaction) -> Committed {
        let found = strongest_locks(steps).into_iter().map(|(key, mode)| {
            let version = self.of(key);
            if mode == Mode::Exclusive {
                self.update(key);
            }
            (key.clone(), version)
        });
        Committed(found.collect())
    }

    fn is_read(steps: &Transaction) -> bool {
        !steps.iter().any(|step| matches!(step, Step::Exclusive(_)))
    }

    fn size(&self) -> usize {
        self.0.len()
    }

    fn admits(steps: &Transaction) -> Result<(), Problem> {
        if steps.iter().any(|step| step.lock().is_some()) {
            return Ok(());
        }
        let hint = r#"add a step such as `Exclusive("x")`"#;
        Err(Problem::new("", "this transaction takes no lock", hint))
    }
}

impl fmt::Debug for Committed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Committed ")?;
        f.debug_map().entries(self.0.iter().map(|(key, version)| (key, version))).finish()
    }
}

/// The shape of the transactions that clients make up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// How many keys each draws. One may come up twice.
    pub locks: u32,
    /// The share of its locks that are shared.
    pub shared: f64,
    /// The share of those that it upgrades at the end.
    pub upgrade: f64,
    /// How long it works after each lock.
    pub work: Duration,
}

impl Default for Mix {
    fn default() -> Self {
        Self { locks: 3, shared: 0.5, upgrade: 0.2, work: Duration::from_millis(1) }
    }
}

impl Workload<Versions> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Transaction {
        let (mut steps, mut upgrades) = (Vec::new(), Vec::new());
        for _ in 0..self.locks {
            let key = turn.key();
            if random::chance(&mut turn.random, self.shared) {
                if random::chance(&mut turn.random, self.upgrade) {
                    upgrades.push(Step::Exclusive(key.clone()));
                }
                steps.push(Step::Shared(key));
            } else {
                steps.push(Step::Exclusive(key));
            }
            if !self.work.is_zero() {
                steps.push(Step::Work(self.work));
            }
        }
        steps.into_iter().chain(upgrades).collect()
    }

    fn validate(&self) -> Result<(), Problem> {
        within("locks", self.locks, 1..=MOST_LOCKS)?;
        share("shared", self.shared)?;
        share("upgrade", self.upgrade)
    }
}
