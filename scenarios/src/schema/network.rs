use std::path::PathBuf;

use backstay_actors::Duration;
use backstay_actors::network::{Bandwidth, Delay};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use smol_str::SmolStr;

/// The links of a healthy network. [`Link`](backstay_actors::network::Link) explains the fields.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Network", deny_unknown_fields)]
#[allow(missing_docs)]
pub struct NetworkSpec {
    pub latency: Option<Latency>,
    pub jitter: Option<Duration>,
    pub loss: Option<f64>,
    pub duplicate: Option<f64>,
    pub fifo: Option<bool>,
    pub bandwidth: Option<Bandwidth>,
    pub queue: Option<Duration>,
    /// Links that differ from the rest. A later entry overrides the fields that it gives.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkSpec>,
}

/// Links that differ from the rest: those `from` and `to`, or both ways `between` two ends.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Link", deny_unknown_fields)]
#[allow(missing_docs)]
pub struct LinkSpec {
    pub from: Option<SmolStr>,
    pub to: Option<SmolStr>,
    pub between: Option<Vec<SmolStr>>,
    pub latency: Option<Delay>,
    pub jitter: Option<Duration>,
    pub loss: Option<f64>,
    pub duplicate: Option<f64>,
    pub fifo: Option<bool>,
    pub bandwidth: Option<Bandwidth>,
    pub queue: Option<Duration>,
}

/// Where delays come from. The first five are the one-way distributions of [`Delay`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Latency {
    Fixed(Duration),
    Uniform(Duration, Duration),
    Normal(Duration, Duration),
    LogNormal(Duration, f64),
    Exponential(Duration),
    /// Round trips between regions. A missing pair takes its reverse.
    RoundTrips(Vec<(SmolStr, SmolStr, Duration)>),
    /// A table of round trips, or a topology, relative to the scenario file.
    File(PathBuf),
    /// A table of one-way delays.
    OneWayFile(PathBuf),
    /// The distance between the sites' `location`s.
    Coordinates,
}

impl Latency {
    /// The distribution that every link shares, unless delays go by region.
    pub fn distribution(&self) -> Option<Delay> {
        Some(match *self {
            Self::Fixed(delay) => Delay::Fixed(delay),
            Self::Uniform(low, high) => Delay::Uniform(low, high),
            Self::Normal(mean, spread) => Delay::Normal(mean, spread),
            Self::LogNormal(median, sigma) => Delay::LogNormal(median, sigma),
            Self::Exponential(mean) => Delay::Exponential(mean),
            _ => return None,
        })
    }
}

impl NetworkSpec {
    /// The fields that apply to every link.
    pub(crate) fn common(&self) -> LinkSpec {
        let Self { jitter, loss, duplicate, fifo, bandwidth, queue, .. } = *self;
        let latency = self.latency.as_ref().and_then(Latency::distribution);
        LinkSpec { latency, jitter, loss, duplicate, fifo, bandwidth, queue, ..LinkSpec::default() }
    }
}
