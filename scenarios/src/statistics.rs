//! What clients experienced: latency, availability and outages.

use std::collections::BTreeMap;

use backstay_actors::history::{Status, Timing};
use backstay_actors::{Duration, Summary, Time};
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Report;
use crate::Plan;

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

/// A time in which clients waited and none was answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outage {
    /// When it began.
    pub start: Time,
    /// How long it lasted.
    pub length: Duration,
}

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

impl Outage {
    /// Every outage of a run, however short.
    pub fn all<'a>(timings: impl Iterator<Item = &'a Timing>, summary: &Summary) -> Vec<Self> {
        let mut moments = Vec::new();
        for timing in timings {
            moments.push((timing.invoked, None));
            moments.extend(timing.ended.map(|moment| (moment, Some(timing.status))));
        }
        moments.sort_unstable_by_key(|(moment, _)| moment.tick);
        let between = |start: Time, end: Time| Self { start, length: end - start };
        let (mut outages, mut open, mut since) = (Vec::new(), 0u64, None);
        let (mut previous, mut idle) = (Time::ZERO, None);
        for &(moment, ending) in &moments {
            if open == 0 && since.is_some() && previous < moment.time {
                idle = Some((previous, moment.time));
            }
            let mut start = *since.get_or_insert(moment.time);
            open = if ending.is_some() { open - 1 } else { open + 1 };
            if ending == Some(Status::Ok) {
                // Nobody asked between the last failure and this request, so nobody waited.
                if let Some((failed, asked)) = idle.take() {
                    outages.push(between(std::mem::replace(&mut start, asked), failed));
                }
                outages.push(between(start, moment.time));
                since = (open > 0).then_some(moment.time);
            }
            previous = moment.time;
        }
        // While a run settles no client starts a request, so silence then shows nothing.
        let end = if open > 0 { summary.stopped } else { previous.min(summary.stopped) };
        outages.extend(since.filter(|&start| start <= end).map(|start| between(start, end)));
        outages
    }

    /// The longest of them; the first, if several are as long.
    pub fn longest(outages: &[Self]) -> Option<Self> {
        outages.iter().rev().max_by_key(|outage| outage.length).copied()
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
