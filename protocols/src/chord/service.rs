//! What clients and operators ask of the ring.

use backstay_actors::kv::{self, Answer, Store};
use backstay_actors::{Key, Problem, Service, Shares, Turn, Workload, require};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::weights;

/// Named documents, each of which is an integer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Documents(Store);

/// A request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    /// Answers with the document.
    Get(Key),
    /// Stores the document.
    Put(Key, i64),
    /// Removes the document.
    Delete(Key),
    /// The site with this number hands over what it holds, and leaves the ring.
    Leave(u32),
    /// The site with this number joins the ring again.
    Join(u32),
}

/// The weights of the requests. Those left out of a scenario's `mix:` are zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    /// The weight of [`Op::Get`].
    #[serde(default)]
    pub get: u32,
    /// The weight of [`Op::Put`].
    #[serde(default)]
    pub put: u32,
    /// The weight of [`Op::Put`] on a new key.
    #[serde(default)]
    pub insert: u32,
    /// The weight of [`Op::Delete`].
    #[serde(default)]
    pub delete: u32,
    /// The weight of [`Op::Leave`] and [`Op::Join`] together.
    #[serde(default)]
    pub churn: u32,
    /// The numbers of the sites that leave and join.
    #[serde(default)]
    pub movers: Vec<u32>,
}

impl Service for Documents {
    type Request = Op;
    type Response = Answer;
    type Workload = Mix;

    fn apply(&mut self, op: &Op) -> Answer {
        self.0.apply(&match op.clone() {
            Op::Get(key) => kv::Op::Get(key),
            Op::Put(key, value) => kv::Op::Put(key, value),
            Op::Delete(key) => kv::Op::Delete(key),
            Op::Leave(_) | Op::Join(_) => return Answer::Done,
        })
    }

    fn is_read(op: &Op) -> bool {
        matches!(op, Op::Get(_))
    }
}

impl Default for Mix {
    fn default() -> Self {
        Self { get: 50, put: 45, insert: 0, delete: 5, churn: 0, movers: Vec::new() }
    }
}

impl Mix {
    fn weights(&self) -> [u32; 5] {
        [self.get, self.put, self.insert, self.delete, self.churn]
    }
}

impl Workload<Documents> for Mix {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        let key = turn.key();
        match turn.choose(&self.weights()) {
            0 => Op::Get(key),
            1 => Op::Put(key, turn.unique),
            2 => Op::Put(turn.new_key(), turn.unique),
            3 => Op::Delete(key),
            _ => {
                let site = self.movers[turn.random.random_range(0..self.movers.len())];
                if turn.random.random() { Op::Leave(site) } else { Op::Join(site) }
            }
        }
    }

    fn samples(&self) -> Vec<(&'static str, Op)> {
        self.movers.iter().map(|&site| ("movers", Op::Leave(site))).collect()
    }

    fn of_shares(shares: Shares) -> Option<Self> {
        let Shares { read: get, update: put, insert, .. } = shares;
        let is_plain = shares.scan == 0 && shares.read_modify_write == 0;
        is_plain.then(|| Self { get, put, insert, delete: 0, ..Self::default() })
    }

    fn validate(&self) -> Result<(), Problem> {
        weights::validate(&self.weights(), "get")?;
        let hint = "list the sites' numbers, as in `movers: [3, 4]`";
        require(self.churn == 0 || !self.movers.is_empty(), "churn", "no site may move", hint)
    }
}
