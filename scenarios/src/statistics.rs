//! What clients experienced: latency, availability and outages.

use std::collections::BTreeMap;

use backstay_actors::{Duration, Time};
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub use crate::outage::Outage;
use crate::{Plan, Report};

/// The figures of one run.
#[derive(Clone, Debug)]
pub struct Statistics {
    /// Operations that were answered.
    pub ok: u64,
    /// Operations that were refused.
    pub failed: u64,
    /// Operations that were never answered.
    pub unknown: u64,
    /// The latency of all answered operations.
    pub latency: Latencies,
    /// The same, by the client's region.
    pub latency_by_region: BTreeMap<SmolStr, Latencies>,
    /// The share of the run outside outages that outlast a client's retry time.
    pub availability: f64,
    /// The longest outage.
    pub longest_outage: Option<Outage>,
}

/// A distribution of latencies, to three significant digits.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within the library's range"))
    }
}

/// Nanoseconds, and how many latencies are near each.
impl From<Latencies> for Vec<(u64, u64)> {
    fn from(latencies: Latencies) -> Self {
        latencies
            .0
            .iter_recorded()
            .map(|it| (it.value_iterated_to(), it.count_at_value()))
            .collect()
    }
}

impl From<Vec<(u64, u64)>> for Latencies {
    fn from(counts: Vec<(u64, u64)>) -> Self {
        let mut latencies = Self::default();
        counts.into_iter().for_each(|(nanos, count)| _ = latencies.0.record_n(nanos, count));
        latencies
    }
}

impl Latencies {
    fn record(&mut self, latency: Duration) {
        // The histogram grows to fit, so only a value near 2^63 could be refused.
        let _ = self.0.record(latency.as_nanos());
    }

    /// Takes in those of another run.
    pub fn add(&mut self, other: &Self) {
        let _ = self.0.add(&other.0);
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The latency that this percentage of operations did not exceed.
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        let middle = self.0.median_equivalent(self.0.value_at_percentile(percent));
        (!self.0.is_empty()).then(|| Duration::from_nanos(middle).rounded(3))
    }
}

impl Statistics {
    /// The figures of a run of `plan`.
    pub fn new(plan: &Plan, report: &Report) -> Self {
        let regions = plan.client_regions();
        let mut counts = [0; 3];
        let mut latency = Latencies::default();
        let mut latency_by_region: BTreeMap<_, Latencies> = BTreeMap::new();
        // A histogram for each of very many regions would cost more than the run.
        let is_split = regions.iter().collect::<std::collections::BTreeSet<_>>().len() <= 100;
        for timing in report.history.timings() {
            counts[timing.status as usize] += 1;
            timing.latency().inspect(|&time| latency.record(time));
            if is_split {
                let region = &regions[timing.id.session.client as usize];
                let regional = latency_by_region.entry(region.clone()).or_default();
                timing.latency().inspect(|&time| regional.record(time));
            }
        }
        let outages = Outage::all(report.history.timings(), &report.summary);
        let felt = outages.iter().filter(|outage| outage.length > plan.stage.pace.retry);
        let down = felt.fold(Duration::ZERO, |sum, outage| sum + outage.length);
        let last = outages.last().map_or(Time::ZERO, |outage| outage.start + outage.length);
        let span = report.summary.stopped.max(last).elapsed().as_secs_f64();
        let [ok, failed, unknown] = counts;
        Self {
            ok,
            failed,
            unknown,
            latency,
            latency_by_region,
            availability: if ok == 0 { 0.0 } else { 1.0 - down.as_secs_f64() / span },
            longest_outage: Outage::longest(&outages),
        }
    }
}
