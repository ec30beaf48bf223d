//! What a design costs to run, and the report's questions on remote storage and a local cache.
//!
//! The report names the terms and gives no formulas; `docs/models.md` states those used here.
//! Every cost is for a month, in the currency of the prices.

mod chain;

use backstay_actors::Problem;
pub use chain::{Chains, Design, DesignCost, Link, Medium, Module, ModuleCost, Prices, Storage};
use serde::Serialize;

use super::amount;
use super::units::{GIGABYTE, MONTH};
use crate::refusals::share;

/// A file that could be kept at another site, and fetched when it is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RemoteStorage {
    /// Its size in bytes.
    pub size: f64,
    /// How often it is used, each second.
    pub rate: f64,
    /// The bytes that each use brings over the network.
    pub fetched: f64,
    /// The price of a gigabyte for a month, here.
    pub local_price: f64,
    /// The same, there.
    pub remote_price: f64,
    /// The price of sending a gigabyte.
    pub network_price: f64,
    /// The price of each fetch, whatever its size.
    pub request_price: f64,
}

/// Two ways to do a thing: as it is done without the change, and with it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TradeOff {
    /// The monthly cost without the change.
    pub without: f64,
    /// The monthly cost with it.
    pub with: f64,
    /// The rate of use at which the two are equal, if there is one.
    #[serde(rename = "break_even_per_s")]
    pub break_even_rate: Option<f64>,
}

impl TradeOff {
    /// Whether the change saves.
    pub fn pays(&self) -> bool {
        self.with < self.without
    }
}

fn ratio(above: f64, below: f64) -> Option<f64> {
    Some(above / below).filter(|ratio| ratio.is_finite() && *ratio > 0.0)
}

impl RemoteStorage {
    /// Local storage against remote. Remote storage pays below the break-even rate.
    pub fn weigh(&self) -> Result<TradeOff, Problem> {
        let Self { size, rate, fetched, local_price, remote_price, network_price, request_price } =
            *self;
        let fields = [
            ("size", size),
            ("rate", rate),
            ("fetched", fetched),
            ("local_price", local_price),
            ("remote_price", remote_price),
            ("network_price", network_price),
            ("request_price", request_price),
        ];
        fields.into_iter().try_for_each(|(path, value)| amount(path, value))?;
        let each = request_price + fetched / GIGABYTE * network_price;
        let (local, remote) = (size / GIGABYTE * local_price, size / GIGABYTE * remote_price);
        Ok(TradeOff {
            without: local,
            with: remote + rate * MONTH * each,
            break_even_rate: ratio(local - remote, MONTH * each),
        })
    }
}

/// A local copy of part of a remote file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cache {
    /// Its size in bytes.
    pub size: f64,
    /// Queries a second.
    pub rate: f64,
    /// The share of them that it answers.
    pub hits: f64,
    /// The bytes in an answer.
    pub answer: f64,
    /// Updates a second that must reach it.
    pub update_rate: f64,
    /// The bytes in an update.
    pub update: f64,
    /// The price of a gigabyte for a month, here.
    pub local_price: f64,
    /// The price of sending a gigabyte.
    pub network_price: f64,
    /// The price of each remote query, whatever its size.
    pub request_price: f64,
}

impl Cache {
    /// No cache against this one. It pays above the break-even rate.
    pub fn weigh(&self) -> Result<TradeOff, Problem> {
        let Self {
            size,
            rate,
            hits,
            answer,
            update_rate,
            update,
            local_price,
            network_price,
            request_price,
        } = *self;
        let fields = [
            ("size", size),
            ("rate", rate),
            ("answer", answer),
            ("update_rate", update_rate),
            ("update", update),
            ("local_price", local_price),
            ("network_price", network_price),
            ("request_price", request_price),
        ];
        fields.into_iter().try_for_each(|(path, value)| amount(path, value))?;
        share("hits", hits)?;
        let each = request_price + answer / GIGABYTE * network_price;
        let upkeep = (size * local_price + update_rate * MONTH * update * network_price) / GIGABYTE;
        let without = rate * MONTH * each;
        Ok(TradeOff {
            without,
            with: upkeep + (1.0 - hits) * without,
            break_even_rate: ratio(upkeep, MONTH * hits * each),
        })
    }
}
