//! One measure for each row of the table. Each gives one seed's figure, and lower is better.

use std::collections::BTreeMap;

use backstay_actors::history::Timing;
use backstay_actors::{Duration, Time};
use backstay_protocols::sequencing::{APPLIES, KEPT, UNDONE};
use backstay_scenarios::Report;
use backstay_scenarios::check::Verdict;

use super::world::{SITES, Scheme, Trial, WARM_UP};
use crate::cli::study::runs::mean;

pub(super) const MIXES: [&str; 5] = [
    "put: 3, delete: 1",
    "add: 1",
    "add: 1, add_percent: 1",
    "get: 1, put: 1, cas: 1",
    "put: 2, add: 2, predicate: 1",
];

fn measured(report: &Report) -> impl Iterator<Item = &Timing> {
    let start = Time::ZERO + Duration::from_secs(WARM_UP);
    report.history.timings().filter(move |timing| timing.invoked.time >= start)
}

fn mean_latency(report: &Report) -> Option<f64> {
    mean(measured(report).filter_map(Timing::latency).map(Duration::as_millis_f64))
}

/// Pairs of updates from different origins that settled against their true order, per update.
pub(super) fn inversions(scheme: Scheme, seed: u64) -> Option<f64> {
    let report = Trial::new(seed).run(scheme)?;
    let made: BTreeMap<_, _> = measured(&report).map(|it| (it.id, it.invoked.time)).collect();
    let order: Vec<_> = (report.summary.order.places.iter().flatten())
        .filter_map(|placing| Some((placing.request.session.client, *made.get(&placing.request)?)))
        .collect();
    mean(order.iter().enumerate().map(|(position, &(origin, time))| {
        order[..position].iter().filter(|&&(other, later)| other != origin && later > time).count()
            as f64
    }))
}

/// The origin answers as it applies, and its clients are a microsecond away.
pub(super) fn local_delay(scheme: Scheme, seed: u64) -> Option<f64> {
    mean_latency(&Trial::new(seed).run(scheme)?)
}

/// From a client's call until the last copy first applies the update.
pub(super) fn remote_delay(scheme: Scheme, seed: u64) -> Option<f64> {
    let report = Trial { has_notes: true, ..Trial::new(seed) }.run(scheme)?;
    let mut applications: BTreeMap<&str, BTreeMap<_, Time>> = BTreeMap::new();
    for entry in &report.trace.0 {
        if let Some(request) = entry.text.strip_prefix(APPLIES).and_then(|it| it.split(' ').nth(1))
        {
            applications.entry(request).or_default().entry(&entry.site).or_insert(entry.time);
        }
    }
    mean(measured(&report).filter_map(|timing| {
        let last = applications.get(timing.id.to_string().as_str())?.values().max()?;
        Some((*last - timing.invoked.time).as_millis_f64())
    }))
}

pub(super) fn storage(scheme: Scheme, seed: u64) -> Option<f64> {
    Some(*Trial::new(seed).run(scheme)?.summary.peaks.get(KEPT).unwrap_or(&0) as f64)
}

/// How many of the mixes the scheme refuses, or fails its own guarantees on.
pub(super) fn unsupported_mixes(scheme: Scheme, seed: u64) -> Option<f64> {
    let is_supported = |mix| {
        let report = Trial { mix, keys: 5, ..Trial::new(seed) }.run(scheme);
        report.is_some_and(|report| report.verdict() != Verdict::Fail)
    };
    Some(MIXES.into_iter().filter(|mix| !is_supported(mix)).count() as f64)
}

/// Undoings at each copy, for every hundred updates of a mix with predicates.
pub(super) fn redone(scheme: Scheme, seed: u64) -> Option<f64> {
    let report = Trial { mix: MIXES[4], keys: 5, ..Trial::new(seed) }.run(scheme)?;
    let undone = *report.summary.marks.get(UNDONE).unwrap_or(&0) as f64;
    Some(100.0 * undone / (SITES.len() * report.history.timings().count()) as f64)
}

/// The percentage of updates that take over 3 s while a host is down, over each host in turn.
pub(super) fn late_in_outage(scheme: Scheme, seed: u64) -> Option<f64> {
    let outage = Time::ZERO + Duration::from_secs(20)..Time::ZERO + Duration::from_secs(40);
    mean(SITES.into_iter().filter_map(|site| {
        let faults = &format!(r#"(at: "20s", fault: Crash({site:?}), lasting: "20s")"#);
        let report = Trial { faults, retry: "1s", ..Trial::new(seed) }.run(scheme)?;
        let is_late = |it: &Timing| it.latency().is_none_or(|time| time > Duration::from_secs(3));
        let during = report.history.timings().filter(|it| outage.contains(&it.invoked.time));
        mean(during.map(|timing| if is_late(timing) { 100.0 } else { 0.0 }))
    }))
}

/// The answer's extra delay when traffic holds up each message into `a` by 100 ms.
pub(super) fn traffic_cost(scheme: Scheme, seed: u64) -> Option<f64> {
    let links = SITES[1..]
        .iter()
        .map(|from| format!(r#"(fault: Slow(from: {from:?}, to: "a", by: "100ms"))"#));
    extra_latency(scheme, seed, &links.collect::<Vec<_>>().join(", "))
}

/// The answer's extra delay when `a` takes 15 ms over each message, and the others queue.
pub(super) fn load_cost(scheme: Scheme, seed: u64) -> Option<f64> {
    extra_latency(scheme, seed, r#"(fault: Slow(site: "a", by: "15ms"))"#)
}

fn extra_latency(scheme: Scheme, seed: u64, faults: &str) -> Option<f64> {
    let burdened = mean_latency(&Trial { faults, ..Trial::new(seed) }.run(scheme)?)?;
    Some(burdened - local_delay(scheme, seed)?)
}
