use std::ops::Range;

use backstay_actors::{Duration, Problem, Setting, SiteId, require};
use serde::{Deserialize, Serialize};

use super::Op;
use super::service::check_rate;
use crate::refusals::{key_limit, known_key, known_site, long_enough, share, site_limit, within};

const MOST_SITES: u32 = 1_000;
const MOST_RECORDS: u32 = 10_000_000;
const MOST_PARTITIONS: u32 = 100_000;

/// The scenario's `config:` for range scans. The workload's `keys` are the records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How many equal ranges the table is cut into: by default four for each site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u32>,
    /// The replicas of each: by default two, or one on a single site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<u32>,
    /// The position of the site that runs the scheduler.
    pub scheduler: u32,
    /// How many records a server examines in a second.
    pub server_rate: f64,
    /// How many it examines for one message.
    pub batch: u32,
    /// How many records may wait for a client, besides those that keep its servers busy.
    pub buffer: u32,
    /// The slides' T_c: the time over which consumption is measured.
    pub window: Duration,
    /// Their T_flip, in windows: the time between probes.
    pub flip: u32,
    /// The chance that a flip tries one server more.
    pub up: f64,
    /// The chance that it tries one fewer.
    pub down: f64,
    /// A change in consumption below this share is taken for noise.
    pub tolerance: f64,
    /// The scheduler's C. The higher it is, the stricter priorities are.
    pub constant: f64,
    /// The scheduler's α. At zero it ignores priorities.
    pub alpha: f64,
    #[serde(skip)]
    pub(super) records: u32,
    #[serde(skip)]
    pub(super) sites: u32,
    #[serde(skip)]
    round_trip: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            partitions: None,
            copies: None,
            scheduler: 0,
            server_rate: 1000.0,
            batch: 20,
            buffer: 100,
            window: Duration::from_secs(1),
            flip: 5,
            up: 0.5,
            down: 0.5,
            tolerance: 0.05,
            constant: 1.0,
            alpha: 1.0,
            records: 1,
            sites: 1,
            round_trip: Duration::from_millis(20),
        }
    }
}

impl Config {
    pub(super) fn fit(&mut self, setting: &Setting) -> Result<(), Problem> {
        let Setting { sites, keys, round_trip, .. } = *setting;
        site_limit("range-scan", sites, MOST_SITES)?;
        key_limit("range-scan", "records", keys, MOST_RECORDS)?;
        (self.records, self.sites, self.round_trip) = (keys, sites, round_trip);
        let partitions = self.partitions.get_or_insert(sites * 4);
        within("config.partitions", *partitions, 1..=MOST_PARTITIONS)?;
        *partitions = keys.min(*partitions);
        within("config.copies", *self.copies.get_or_insert(sites.min(2)), 1..=sites)?;
        known_site("config.scheduler", self.scheduler, sites)?;
        within("config.batch", self.batch, 1..=1_000_000)?;
        within("config.buffer", self.buffer, 0..=10_000_000)?;
        within("config.flip", self.flip, 1..=1_000_000)?;
        share("config.up", self.up)?;
        share("config.down", self.down)?;
        share("config.tolerance", self.tolerance)?;
        within("config.constant", self.constant, 0.0..=1e12)?;
        within("config.alpha", self.alpha, 0.0..=10.0)?;
        let message = "`up` and `down` add up to more than 1";
        require(self.up + self.down <= 1.0 + 1e-9, "config", message, "lower one of them")?;
        let harm = "no rate could be measured in it";
        long_enough("config.window", self.window, Duration::from_millis(1), harm)?;
        check_rate("config.server_rate", self.server_rate)
    }

    pub(super) fn admits(&self, op: &Op) -> Result<(), Problem> {
        let scan = match op {
            Op::Get(key) | Op::GetLatest(key) | Op::Set(key, _) | Op::Delete(key) => {
                return known_key("", "record", *key, self.records);
            }
            Op::Scan(scan) => scan,
        };
        let to = scan.to.unwrap_or(self.records);
        let hint = format!("the table has {} records; see `keys`", self.records);
        require(scan.from.max(to) <= self.records, "", "the range passes the table's end", &hint)?;
        require(scan.from <= to, "", "the range ends before it begins", "put `to` after `from`")?;
        let mut rates = scan.rate.iter().chain(scan.then.iter().map(|change| &change.1));
        rates.try_for_each(|&rate| check_rate("rate", rate))?;
        let is_ordered = scan.then.is_sorted_by_key(|change| change.0);
        require(is_ordered, "", "the changes of rate are out of order", "put the earliest first")?;
        within("noise", scan.noise, 0.0..=0.5)?;
        within("priority", scan.priority, 1e-6..=1e6)?;
        within("servers", scan.servers.unwrap_or(1), 1..=self.sites)
    }

    /// Partitions are dealt out in turn, so this many in a row offer every server.
    pub(super) fn choices(&self) -> usize {
        2 * self.sites as usize
    }

    fn partition_count(&self) -> u64 {
        self.partitions.unwrap_or(1).into()
    }

    pub(super) fn partition_of(&self, key: u32) -> u32 {
        (u64::from(key) * self.partition_count() / u64::from(self.records)) as u32
    }

    pub(super) fn keys_of(&self, partition: u32) -> Range<u32> {
        let start =
            |at: u32| (u64::from(at) * u64::from(self.records)).div_ceil(self.partition_count());
        start(partition) as u32..start(partition + 1) as u32
    }

    /// The master is first.
    pub(super) fn replicas(&self, partition: u32) -> impl Iterator<Item = SiteId> + Clone + use<> {
        let sites = self.sites;
        (0..self.copies.unwrap_or(1)).map(move |copy| SiteId((partition + copy) % sites))
    }

    pub(super) fn master(&self, key: u32) -> SiteId {
        SiteId(self.partition_of(key) % self.sites)
    }

    pub(super) fn time_to_examine(&self, records: u32) -> Duration {
        Duration::from_secs(records.into()).times(1.0 / self.server_rate)
    }

    /// How many batches must be asked for at once, for a server never to wait on the network.
    pub(super) fn pipeline(&self) -> u32 {
        let batch = self.time_to_examine(self.batch).as_nanos().max(1);
        1 + self.round_trip.as_nanos().div_ceil(batch).min(1_000) as u32
    }

    /// The time between repairs: enough for a server to answer behind another scan's batches.
    pub(super) fn tick(&self) -> Duration {
        self.round_trip * 2 + self.time_to_examine(self.batch) * 2
    }
}
