//! Designs side by side, over the same seeds.

use std::collections::BTreeMap;

use backstay_actors::Duration;
use backstay_actors::trace::Recording;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics as _;

use crate::check::Verdict;
use crate::run::Timebase;
use crate::shard::Shard;
use crate::statistics::{Latencies, Statistics};
use crate::{Plan, Report, pool};

/// A figure that each run gives.
pub struct Metric {
    /// Its name in JSON and CSV.
    pub name: &'static str,
    /// Its heading in a table.
    pub heading: &'static str,
    measure: fn(&Report, &Statistics) -> Option<f64>,
}

/// What is compared.
pub const METRICS: [Metric; 7] = [
    Metric { name: "p50_ms", heading: "p50 ms", measure: |_, run| percentile(run, 50.0) },
    Metric { name: "p99_ms", heading: "p99 ms", measure: |_, run| percentile(run, 99.0) },
    Metric {
        name: "operations_per_s",
        heading: "ops/s",
        measure: |report, run| ratio(run.ok as f64, report.summary.stopped.elapsed().as_secs_f64()),
    },
    Metric {
        name: "availability_percent",
        heading: "available %",
        measure: |_, run| Some(run.availability * 100.0),
    },
    Metric {
        name: "longest_outage_ms",
        heading: "outage ms",
        measure: |_, run| Some(run.longest_outage?.length.as_millis_f64()),
    },
    Metric {
        name: "messages_per_operation",
        heading: "messages/op",
        measure: |report, run| {
            ratio(report.summary.traffic.values().map(|kind| kind.sent as f64).sum(), run.ok as f64)
        },
    },
    Metric {
        name: "bytes_per_operation",
        heading: "bytes/op",
        measure: |report, run| {
            ratio(
                report.summary.traffic.values().map(|kind| kind.bytes as f64).sum(),
                run.ok as f64,
            )
        },
    },
];

fn percentile(run: &Statistics, percent: f64) -> Option<f64> {
    run.latency.percentile(percent).map(Duration::as_millis_f64)
}

fn ratio(amount: f64, per: f64) -> Option<f64> {
    (per > 0.0).then(|| amount / per)
}

/// A mean over independent runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Half the width of its 95% confidence interval, by Student's t. One run gives none.
    pub ci95: Option<f64>,
    /// How many runs gave a figure.
    pub runs: usize,
}

impl Estimate {
    /// The estimate from these figures, if there are any.
    pub fn new(samples: &[f64]) -> Option<Self> {
        let runs = samples.len();
        let spread = StudentsT::new(0.0, 1.0, runs as f64 - 1.0).ok();
        let ci95 = spread.map(|t| t.inverse_cdf(0.975) * samples.std_dev() / (runs as f64).sqrt());
        (runs > 0).then(|| Self { mean: samples.mean(), ci95, runs })
    }
}

/// One of the designs that are compared.
pub struct Design {
    /// Its row's label.
    pub name: String,
    /// Its scenario.
    pub plan: Plan,
    /// How it did.
    pub standing: Standing,
}

/// How one design did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// How many runs had each verdict.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// For each check that did not always pass, the first seed at which it did not.
    pub unmet: BTreeMap<String, u64>,
    /// The latencies of all its runs together.
    pub latency: Latencies,
    /// Each metric's figure in each run that gave one.
    pub samples: [Vec<f64>; METRICS.len()],
}

impl Standing {
    fn of(plan: &Plan) -> Self {
        let recording = Recording { bytes: true, ..Default::default() };
        let report = plan.start(recording, Timebase::Virtual).finish();
        let statistics = Statistics::new(plan, &report);
        let unmet = report.judgements.iter().filter(|judgement| judgement.verdict != Verdict::Pass);
        Self {
            verdicts: [(report.verdict(), 1)].into(),
            unmet: unmet.map(|it| (it.check.to_string(), plan.scenario().seed)).collect(),
            samples: METRICS
                .each_ref()
                .map(|it| Vec::from_iter((it.measure)(&report, &statistics))),
            latency: statistics.latency,
        }
    }

    /// Adds the runs that came after these.
    pub(crate) fn append(&mut self, later: Self) {
        later
            .verdicts
            .into_iter()
            .for_each(|(it, runs)| *self.verdicts.entry(it).or_default() += runs);
        later
            .unmet
            .into_iter()
            .for_each(|(check, seed)| _ = self.unmet.entry(check).or_insert(seed));
        self.latency.add(&later.latency);
        self.samples.iter_mut().zip(later.samples).for_each(|(own, later)| own.extend(later));
    }

    /// How many runs there were.
    pub fn runs(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// The worst verdict of any run.
    pub fn verdict(&self) -> Verdict {
        self.verdicts.last_key_value().map_or(Verdict::Inconclusive, |(verdict, _)| *verdict)
    }

    /// Each metric with its estimate.
    pub fn estimates(&self) -> impl Iterator<Item = (&'static Metric, Option<Estimate>)> {
        METRICS.iter().zip(&self.samples).map(|(metric, samples)| (metric, Estimate::new(samples)))
    }
}

/// Runs every plan with `seeds` consecutive seeds, from the first plan's. A seed fixes each
/// client's requests and each random fault, so every design meets the same ones.
///
/// A shard has its share of the seeds. `watch` is told the share of the runs that is done.
pub fn compare(
    plans: &[Plan],
    seeds: u64,
    shard: Shard,
    threads: usize,
    watch: &mut dyn FnMut(f64),
) -> Vec<Standing> {
    let mut standings = vec![Standing::default(); plans.len()];
    let share = shard.share(seeds);
    let seeds = share.end - share.start;
    let jobs = seeds.saturating_mul(plans.len() as u64);
    let run = |job: u64| {
        let seed = plans[0].scenario().seed.wrapping_add(share.start + job % seeds);
        let plan = plans[(job / seeds) as usize].with(|scenario| scenario.seed = seed);
        (job, Standing::of(&plan.expect("a seed is never refused")))
    };
    pool::in_order(threads, jobs, &|| false, run, |(job, standing)| {
        standings[(job / seeds) as usize].append(standing);
        watch((job + 1) as f64 / jobs as f64);
        true
    });
    standings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_uses_students_t() {
        // The standard error is sqrt(2.5 / 5), and t is 2.776 for four degrees of freedom.
        let estimate = Estimate::new(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert!(estimate.mean == 3.0 && (estimate.ci95.unwrap() - 1.963).abs() < 1e-3);
        assert_eq!(Estimate::new(&[7.0]), Some(Estimate { mean: 7.0, ci95: None, runs: 1 }));
        assert_eq!(Estimate::new(&[]), None);
    }
}
