//! Local against remote service under load.
//!
//! The report gives no formula, so each site is a first-come queue with Poisson arrivals. The mean
//! wait is Erlang's for M/M/c, times `(1 + variation²) / 2`. That is exact for one server
//! (Pollaczek and Khinchine) and for exponential service, and otherwise the approximation of Allen
//! and Cunneen.

use backstay_actors::{Problem, require};
use serde::Serialize;

use super::{amount, positive};
use crate::refusals::within;

/// The most servers at one site.
const MOST_SERVERS: u32 = 10_000;

/// A site under load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    /// Requests a second.
    pub rate: f64,
    /// The mean time to serve one.
    pub service: f64,
    /// How many it serves at once.
    pub servers: u32,
    /// The service time's standard deviation over its mean: 0 if fixed, and 1 if exponential.
    pub variation: f64,
}

impl Queue {
    /// The share of time that a server is busy.
    pub fn utilisation(&self) -> f64 {
        self.rate / self.capacity()
    }

    /// The rate at which the queue would grow without end.
    pub fn capacity(&self) -> f64 {
        f64::from(self.servers) / self.service
    }

    /// The mean time from a request's arrival to the end of its service.
    pub fn response(&self) -> Result<f64, Problem> {
        amount("rate", self.rate)?;
        positive("service", self.service)?;
        amount("variation", self.variation)?;
        within("servers", self.servers, 1..=MOST_SERVERS)?;
        let message = format!(
            "the queue is unstable: requests arrive at {:.0}% of the rate at which they can be served",
            100.0 * self.utilisation()
        );
        require(
            self.utilisation() < 1.0 - 1e-12,
            "rate",
            &message,
            "lower the rate or the service time, or add servers",
        )?;
        Ok(self.response_at(self.rate))
    }

    /// Infinite if the queue is unstable at that rate.
    fn response_at(&self, rate: f64) -> f64 {
        let (load, servers) = (rate * self.service, f64::from(self.servers));
        if load >= servers {
            return f64::INFINITY;
        }
        let blocked = (1..=self.servers)
            .fold(1.0, |fewer, count| load * fewer / (f64::from(count) + load * fewer));
        let waits = blocked / (1.0 - load / servers * (1.0 - blocked));
        self.service * (1.0 + waits / (servers - load) * (1.0 + self.variation.powi(2)) / 2.0)
    }
}

/// Where local users get the quicker answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Choice {
    /// The mean response of the local site.
    pub local_s: f64,
    /// That of the remote site for one more request, with the network's delay.
    pub remote_s: f64,
    /// The local rate above which the remote site is quicker. It is 0 if it always is.
    #[serde(rename = "break_even_per_s")]
    pub break_even_rate: f64,
    /// The share of local requests to send away for the least mean response.
    pub best_share: f64,
    /// Local users' mean response then, with the load that they add to the remote site.
    pub best_s: f64,
}

/// Compares two sites, with `network` as the time to send a request and get its answer back.
/// A problem with the remote site has a path that starts with `remote_`.
pub fn choose(local: &Queue, remote: &Queue, network: f64) -> Result<Choice, Problem> {
    const HALVINGS: usize = 100;

    amount("network", network)?;
    let local_s = local.response()?;
    let rename = |problem: Problem| Problem { path: format!("remote_{}", problem.path), ..problem };
    let remote_s = remote.response().map_err(rename)? + network;
    // The greatest figure from 0 to `high` that is low enough, or else 0.
    let greatest = |mut high: f64, is_low: &dyn Fn(f64) -> bool| {
        let mut low = 0.0;
        for _ in 0..HALVINGS {
            let middle = f64::midpoint(low, high);
            *(if is_low(middle) { &mut low } else { &mut high }) = middle;
        }
        low
    };
    let mean = |share: f64| {
        let (kept, sent) = (local.rate * (1.0 - share), local.rate * share);
        (1.0 - share) * local.response_at(kept)
            + share * (network + remote.response_at(remote.rate + sent))
    };
    // The mean is convex in the share, so it falls until its least.
    let least = greatest(1.0, &|share| mean(share + (1.0 - share) * 1e-6) < mean(share));
    let best_share =
        [0.0, 1.0, least].into_iter().min_by(|&a, &b| mean(a).total_cmp(&mean(b))).unwrap_or(least);
    Ok(Choice {
        local_s,
        remote_s,
        break_even_rate: greatest(local.capacity(), &|rate| local.response_at(rate) <= remote_s),
        best_share,
        best_s: mean(best_share),
    })
}
