//! What clients see of a protocol, and how they use it.

mod key;
pub mod kv;

use std::fmt::Debug;
use std::hash::Hash;

use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use key::{Key, Keys, Popularity};

use crate::random::Random;
use crate::{Problem, Time};

/// Plain data: derive `Clone`, `Debug`, `Serialize` and `Deserialize`.
pub trait Data: Clone + Debug + Serialize + DeserializeOwned + Send + 'static {}

impl<T: Clone + Debug + Serialize + DeserializeOwned + Send + 'static> Data for T {}

/// A deterministic state machine that a protocol replicates. One copy of it, run alone, is the
/// specification that `Linearizable` holds the protocol to.
pub trait Service: Data + Default + Eq + Hash {
    /// What a client asks.
    type Request: Data + Sync;
    /// What it is told.
    type Response: Data + PartialEq;
    /// The scenario's `mix:`, which makes up requests.
    type Workload: Workload<Self>;

    /// The name of an invariant on every replica's state, if [`breach`](Self::breach) has one.
    const INVARIANT: Option<&'static str> = None;

    /// How this state breaks that invariant, if it does. It is asked after every event.
    fn breach(&self) -> Option<String> {
        None
    }

    /// Carries out a request.
    fn apply(&mut self, request: &Self::Request) -> Self::Response;

    /// Whether the request never changes the state.
    fn is_read(_request: &Self::Request) -> bool {
        false
    }

    /// Roughly how many items the state has, so that protocols can tell what a copy costs.
    fn size(&self) -> usize {
        1
    }

    /// Refuses a request that makes no sense, before the run begins.
    fn admits(_request: &Self::Request) -> Result<(), Problem> {
        Ok(())
    }

    /// The time in a request that depends on the time, such as one for a lease.
    fn stamp_of(_request: &Self::Request) -> Option<Time> {
        None
    }

    /// Sets that time. The site that orders requests does so, and so all replicas use the same.
    fn stamp(_request: &mut Self::Request, _now: Time) {}
}

/// Makes up the requests of clients that have no script.
pub trait Workload<V: Service>: Data + Default + Sync {
    /// What one client remembers between requests.
    type Memory: Default;

    /// A client's next request.
    fn next(&self, memory: &mut Self::Memory, turn: &mut Turn) -> V::Request;

    /// Whether a client lets this turn pass, as at night. It is not asked after the `duration`.
    fn rests(&self, _turn: &mut Turn) -> bool {
        false
    }

    /// Lets a client learn from an answer.
    fn observe(&self, _memory: &mut Self::Memory, _request: &V::Request, _response: &V::Response) {}

    /// One request of each sort that it makes, with the field that asks for that sort.
    fn samples(&self) -> Vec<(&'static str, V::Request)> {
        Vec::new()
    }

    /// The mix for a YCSB file, if the service has those operations.
    fn of_shares(_shares: Shares) -> Option<Self> {
        None
    }

    /// Refuses settings that cannot work. Paths are relative to `mix`.
    fn validate(&self) -> Result<(), Problem> {
        Ok(())
    }
}

/// The weights of YCSB's operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shares {
    /// Reads a record.
    pub read: u32,
    /// Overwrites a record.
    pub update: u32,
    /// Writes a [new](Turn::new_key) record.
    pub insert: u32,
    /// Reads records in order, from one on.
    pub scan: u32,
    /// Writes a record from what it holds.
    pub read_modify_write: u32,
    /// The most records in a scan.
    pub longest_scan: u32,
    /// The records that there are at first.
    pub records: u32,
}

/// What a workload has to go on when it makes up a request.
pub struct Turn {
    /// The client, from 0.
    pub client: u32,
    /// How many clients there are.
    pub clients: u32,
    /// The true time.
    pub now: crate::Time,
    /// A number from 1 that no other request of the run gets.
    pub unique: i64,
    /// A generator whose draws follow from the scenario's seed.
    pub random: Random,
    pub(crate) keys: Keys,
}

impl Turn {
    /// One of the scenario's keys, by their popularity.
    pub fn key(&mut self) -> Key {
        Key::numbered(self.key_number())
    }

    /// The number of such a key, from 0.
    pub fn key_number(&mut self) -> u32 {
        self.keys.pick(&mut self.random)
    }

    /// A key that no request has had. It is among the scenario's keys from now on.
    pub fn new_key(&mut self) -> Key {
        Key::numbered(self.new_key_number())
    }

    /// The number of such a key.
    pub fn new_key_number(&mut self) -> u32 {
        self.keys.count = self.keys.count.saturating_add(1);
        self.keys.count - 1
    }

    /// The position of one of the weights, each as likely as it is heavy. One must be above zero.
    pub fn choose(&mut self, weights: &[u32]) -> usize {
        let totals = weights.iter().scan(0, |total, &weight| {
            *total += u64::from(weight);
            Some(*total)
        });
        let ticket = self.random.random_range(0..totals.clone().last().unwrap_or(0));
        totals.take_while(|&total| total <= ticket).count()
    }

    /// How many keys there are.
    pub fn key_count(&self) -> u32 {
        self.keys.count
    }
}

/// The service of a protocol that has no clients.
impl Service for () {
    type Request = ();
    type Response = ();
    type Workload = ();

    fn apply(&mut self, (): &()) {}
}

impl Workload<()> for () {
    type Memory = ();

    fn next(&self, (): &mut (), _: &mut Turn) {}
}
