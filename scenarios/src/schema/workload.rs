use backstay_actors::{Duration, Popularity};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use smol_str::SmolStr;

use super::part::{Part, Value};

/// What the clients do: make up requests from `mix`, or follow `script`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Workload", deny_unknown_fields)]
#[serde(bound(deserialize = "M: Deserialize<'de>, R: Deserialize<'de>"))]
pub struct WorkloadSpec<M = Part, R = Part> {
    /// How many clients there are.
    pub clients: Option<u32>,
    /// Their home sites, repeated as needed. By default, every site in turn.
    pub homes: Option<Vec<SmolStr>>,
    /// The regions that they sit in, repeated as needed. By default, those of their homes.
    pub regions: Option<Vec<SmolStr>>,
    /// Requests a second, from all clients together. Without it, each waits for its answer.
    pub rate: Option<f64>,
    /// How requests are spaced at that rate.
    pub arrivals: Option<ArrivalSpec>,
    /// Requests a second from the first client alone, whatever the others do.
    pub flood: Option<f64>,
    /// The pause between an answer and the next request.
    pub think: Option<Duration>,
    /// How long a client waits before it asks the next site.
    pub retry: Option<Duration>,
    /// How long it waits in all before it abandons a request. By default it never does.
    pub give_up: Option<Duration>,
    /// How many requests a client may have open.
    pub in_flight: Option<u32>,
    /// How many keys there are.
    pub keys: Option<u32>,
    /// How often each is chosen.
    pub popularity: Option<Popularity>,
    /// The weights of the operations.
    pub mix: Option<M>,
    /// A YCSB workload file, which stands for `mix`, `popularity` and, by default, `keys`.
    pub ycsb: Option<String>,
    /// The exact requests, for a story written by hand.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub script: Vec<StepSpec<R>>,
}

/// How requests are spaced at a fixed rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArrivalSpec {
    /// Evenly.
    Regular,
    /// At random.
    Poisson,
}

/// One request of a script.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename = "Step", deny_unknown_fields)]
pub struct StepSpec<R = Part> {
    /// The earliest time for it. It also waits for its client's previous answer.
    pub at: Option<Duration>,
    /// Its client, from 0.
    #[serde(default)]
    pub client: u32,
    /// The site to ask first.
    pub via: Option<SmolStr>,
    /// The request.
    pub op: R,
}

impl<M, R> Default for WorkloadSpec<M, R> {
    fn default() -> Self {
        Self {
            clients: None,
            homes: None,
            regions: None,
            rate: None,
            arrivals: None,
            flood: None,
            think: None,
            retry: None,
            give_up: None,
            in_flight: None,
            keys: None,
            popularity: None,
            mix: None,
            ycsb: None,
            script: Vec::new(),
        }
    }
}

impl WorkloadSpec {
    /// How many keys there are, whether or not that is given.
    pub fn key_count(&self) -> u32 {
        self.keys.unwrap_or(10)
    }
}

impl<M: Value, R: Value> WorkloadSpec<M, R> {
    pub(super) fn erase(self) -> WorkloadSpec {
        let step =
            |StepSpec { at, client, via, op }| StepSpec { at, client, via, op: Part::new(op) };
        WorkloadSpec {
            clients: self.clients,
            homes: self.homes,
            regions: self.regions,
            rate: self.rate,
            arrivals: self.arrivals,
            flood: self.flood,
            think: self.think,
            retry: self.retry,
            give_up: self.give_up,
            in_flight: self.in_flight,
            keys: self.keys,
            popularity: self.popularity,
            mix: self.mix.map(Part::new),
            ycsb: self.ycsb,
            script: self.script.into_iter().map(step).collect(),
        }
    }
}
