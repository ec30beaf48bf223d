//! What a log of real outages says about failure and repair, and about their independence.

use backstay_actors::{Problem, require};
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::gamma::gamma_ur;

/// A test finds clustering if chance would give so much less often than this.
const SIGNIFICANCE: f64 = 0.01;
/// The chi-squared test needs about this many failures in each period.
const FAILURES_IN_PERIOD: usize = 5;

/// When one host was down, in seconds from the start of the log. Its outages do not overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outage {
    /// The host, from 0.
    pub host: usize,
    /// When it failed.
    pub down: f64,
    /// When it was repaired, if the log shows that.
    pub up: Option<f64>,
}

/// The outages of a fleet.
#[derive(Clone, Debug)]
pub struct Log {
    /// In order of failure.
    outages: Vec<Outage>,
    hosts: usize,
    span: f64,
}

/// A mean time, with its 95% confidence interval if the times are exponential.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct MeanTime {
    pub mean_s: f64,
    pub low_s: f64,
    pub high_s: f64,
}

/// The times of a typical host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fit {
    /// All time up, over the number of failures.
    pub mtbf: MeanTime,
    /// All time down, over the number of repairs.
    pub mttr: MeanTime,
    /// The median repair.
    pub median_repair_s: f64,
    /// The 90th percentile of repairs.
    pub p90_repair_s: f64,
    /// Their standard deviation over their mean: 0 if they are fixed, and 1 if exponential.
    pub repair_variation: f64,
}

/// A chi-squared test of whether counts vary more than random events would make them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Dispersion {
    /// The counts' variance over their mean, which chance puts near 1.
    pub index: f64,
    /// How often chance would give as much.
    pub p_value: f64,
    /// Whether that is below 1%.
    pub is_clustered: bool,
}

/// A figure from the log, beside what independent hosts would give.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Comparison {
    pub observed: f64,
    pub independent: f64,
}

impl Log {
    /// A log that watched `hosts`, some of which may never have failed, for `span` seconds.
    pub fn new(mut outages: Vec<Outage>, hosts: usize, span: f64) -> Result<Self, Problem> {
        let named = outages.iter().map(|outage| outage.host + 1).max().unwrap_or(0);
        let message = format!("the log names {named} hosts, which is more than {hosts}");
        require(named <= hosts, "fleet", &message, "give the number of all hosts that it watched")?;
        let is_sound =
            |it: &Outage| 0.0 <= it.down && (it.down..=span).contains(&it.up.unwrap_or(span));
        let message = "an outage ends before it starts, or lies outside the log";
        require(
            span.is_finite() && outages.iter().all(is_sound),
            "outages",
            message,
            "check its times",
        )?;
        let hint = "a fit needs an outage that ends, and some time in which hosts are up";
        outages.sort_by(|a, b| a.down.total_cmp(&b.down));
        let log = Self { outages, hosts, span };
        let is_enough = log.repairs().any(|time| time > 0.0) && log.time_up() > 0.0;
        require(is_enough, "outages", "the log is too short to fit", hint).map(|()| log)
    }

    fn repairs(&self) -> impl Iterator<Item = f64> {
        self.outages.iter().filter_map(|outage| Some(outage.up? - outage.down))
    }

    fn time_down(&self) -> f64 {
        self.outages.iter().map(|outage| outage.up.unwrap_or(self.span) - outage.down).sum()
    }

    fn time_up(&self) -> f64 {
        self.hosts as f64 * self.span - self.time_down()
    }

    /// The maximum-likelihood means, which count the spells that the log's ends cut short.
    pub fn fit(&self) -> Fit {
        let mean_time = |total: f64, events: usize| {
            let spread = ChiSquared::new(2.0 * events as f64).expect("there is an event");
            let at = |share| 2.0 * total / spread.inverse_cdf(share);
            MeanTime { mean_s: total / events as f64, low_s: at(0.975), high_s: at(0.025) }
        };
        let mut repairs: Vec<_> = self.repairs().collect();
        repairs.sort_by(f64::total_cmp);
        let count = repairs.len() as f64;
        let mean = repairs.iter().sum::<f64>() / count;
        let variance = repairs.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / count;
        let percentile = |share: f64| repairs[(share * count).ceil() as usize - 1];
        Fit {
            mtbf: mean_time(self.time_up(), self.outages.len()),
            mttr: mean_time(self.time_down(), repairs.len()),
            median_repair_s: percentile(0.5),
            p90_repair_s: percentile(0.9),
            repair_variation: variance.sqrt() / mean,
        }
    }

    /// Whether failures bunch in time, across the fleet. A short log gives no answer.
    pub fn clustering_in_time(&self) -> Option<Dispersion> {
        let periods = (self.outages.len() / FAILURES_IN_PERIOD).max(1);
        self.dispersion(periods, |it| {
            ((it.down / self.span * periods as f64) as usize).min(periods - 1)
        })
    }

    /// Whether some hosts fail more often than others.
    pub fn clustering_by_host(&self) -> Option<Dispersion> {
        self.dispersion(self.hosts, |outage| outage.host)
    }

    fn dispersion(&self, cells: usize, cell: impl Fn(&Outage) -> usize) -> Option<Dispersion> {
        let total = self.outages.len() as f64;
        // The test holds for sparse counts too, while some pairs of failures should share a cell.
        if cells < 2
            || self.outages.len() < 4 * FAILURES_IN_PERIOD
            || total * total < 10.0 * cells as f64
        {
            return None;
        }
        let mut members: Vec<_> = self.outages.iter().map(cell).collect();
        members.sort_unstable();
        let squares: f64 =
            members.chunk_by(|a, b| a == b).map(|run| (run.len() as f64).powi(2)).sum();
        let (statistic, freedom) = (squares * cells as f64 / total - total, cells as f64 - 1.0);
        let p_value = if statistic > 0.0 { gamma_ur(freedom / 2.0, statistic / 2.0) } else { 1.0 };
        Some(Dispersion {
            index: statistic / freedom,
            p_value,
            is_clustered: p_value < SIGNIFICANCE,
        })
    }

    /// The share of time in which `copies` hosts, picked at random, are all down.
    pub fn all_down(&self, copies: usize) -> Option<Comparison> {
        let ends = |it: &Outage| [(it.down, 1.0), (it.up.unwrap_or(self.span), -1.0)];
        let mut changes: Vec<(f64, f64)> = self.outages.iter().flat_map(ends).collect();
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut down, mut since, mut time) = (0.0_f64, 0.0, 0.0);
        for (now, change) in changes {
            let draw =
                |drawn: usize| (down - drawn as f64).max(0.0) / (self.hosts as f64 - drawn as f64);
            time += (now - since) * (0..copies).map(draw).product::<f64>();
            (down, since) = (down + change, now);
        }
        let one = self.time_down() / (self.hosts as f64 * self.span);
        (copies <= self.hosts).then(|| Comparison {
            observed: time / self.span,
            independent: one.powf(copies as f64),
        })
    }

    /// How many pairs of failures, on different hosts, come within `window` of each other.
    pub fn close_pairs(&self, window: f64) -> Comparison {
        let pairs = |outages: &[Outage]| -> usize {
            let earlier = |(at, outage): (usize, &Outage)| {
                at - outages.partition_point(|it| it.down < outage.down - window)
            };
            outages.iter().enumerate().map(earlier).sum()
        };
        let mut by_host = self.outages.clone();
        by_host.sort_by_key(|outage| outage.host);
        let hosts = || by_host.chunk_by(|a, b| a.host == b.host);
        let all_pairs = |count: usize| (count * count.saturating_sub(1) / 2) as f64;
        let possible =
            all_pairs(by_host.len()) - hosts().map(|own| all_pairs(own.len())).sum::<f64>();
        let reach = (window / self.span).min(1.0);
        Comparison {
            observed: (pairs(&self.outages) - hosts().map(pairs).sum::<usize>()) as f64,
            independent: possible * reach * (2.0 - reach),
        }
    }

    /// How many repairs are followed within `window` by another failure of the same host.
    pub fn relapses(&self, window: f64) -> Comparison {
        let mut by_host = self.outages.clone();
        by_host.sort_by_key(|outage| outage.host);
        let is_relapse = |[first, next]: &&[Outage; 2]| {
            first.host == next.host && first.up.is_some_and(|up| next.down - up <= window)
        };
        let rate = self.outages.len() as f64 / self.time_up();
        let chance = |up: f64| -(-rate * window.min(self.span - up)).exp_m1();
        Comparison {
            observed: by_host.array_windows().filter(is_relapse).count() as f64,
            independent: self.outages.iter().filter_map(|outage| outage.up).map(chance).sum(),
        }
    }
}
