//! The healthy network: what each link does to a message before any fault acts on it.

mod delay;

use std::fmt;

use bytesize::ByteSize;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use delay::Delay;

use crate::random::{self, Random};
use crate::{Duration, Roster, SiteId};

/// Every link of a world.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// How links behave, unless `special` says otherwise.
    pub link: Link,
    /// Delays by region, for links that have no `latency`.
    pub regions: Regions,
    /// Links that differ, by sender and receiver. A client uses those of its home site.
    pub special: FxHashMap<(SiteId, SiteId), Link>,
}

/// Where each site and client is, and how far apart those places are.
#[derive(Clone, Debug, Default)]
pub struct Regions {
    /// The region of each site, then of each client.
    pub of_actor: Vec<u32>,
    /// One-way delays, by the sender's region and then the receiver's.
    pub delays: Vec<Vec<Duration>>,
}

/// One direction between two actors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The one-way delay, unless it comes from the regions.
    pub latency: Option<Delay>,
    /// The most that is added to each delay, uniformly.
    pub jitter: Duration,
    /// The probability that a message is lost.
    pub loss: f64,
    /// The probability that a message arrives twice.
    pub duplicate: f64,
    /// Whether it is a reliable stream: what would be lost waits instead, with all behind it.
    pub fifo: bool,
    /// How fast it sends, if that is limited.
    pub bandwidth: Option<Bandwidth>,
    /// The longest that a message may wait for bandwidth before it is dropped.
    pub queue: Duration,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            latency: Some(Delay::Uniform(Duration::from_millis(1), Duration::from_millis(10))),
            jitter: Duration::ZERO,
            loss: 0.0,
            duplicate: 0.0,
            fifo: false,
            bandwidth: None,
            queue: Duration::from_secs(10),
        }
    }
}

/// What the healthy network does with one message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Lost,
    Arrives(Duration),
    ArrivesTwice(Duration, Duration),
}

impl Network {
    /// A network whose links are all alike.
    pub fn uniform(link: Link) -> Self {
        Self { link, ..Self::default() }
    }

    /// The default link, then those that differ.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::once(&self.link).chain(self.special.values())
    }

    /// A one-way delay that few messages exceed on any link.
    pub fn slowest(&self) -> Duration {
        let farthest = self.regions.delays.iter().flatten().copied().max().unwrap_or_default();
        let high = |link: &Link| link.latency.map_or(farthest, |delay| delay.high()) + link.jitter;
        self.links().map(high).max().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn link(&self, roster: &Roster, from: SiteId, to: SiteId) -> &Link {
        if self.special.is_empty() {
            return &self.link;
        }
        self.special.get(&(roster.home(from), roster.home(to))).unwrap_or(&self.link)
    }

    /// Decides a message's fate. It depends on nothing but its arguments, in any host.
    #[inline(always)]
    pub(crate) fn fate(&self, link: &Link, from: SiteId, to: SiteId, random: &mut Random) -> Fate {
        let mut delay = self.delay(link, from, to, random);
        while random::chance(random, link.loss) {
            if !link.fifo {
                return Fate::Lost;
            }
            // A stream sends again when a round trip brings no acknowledgement.
            delay += self.delay(link, from, to, random) * 2;
        }
        if random::chance(random, link.duplicate) && !link.fifo {
            return Fate::ArrivesTwice(delay, self.delay(link, from, to, random));
        }
        Fate::Arrives(delay)
    }

    #[inline(always)]
    pub(crate) fn delay(
        &self,
        link: &Link,
        from: SiteId,
        to: SiteId,
        random: &mut Random,
    ) -> Duration {
        let base = match &link.latency {
            Some(delay) => delay.draw(random),
            None => {
                let region = |actor: SiteId| self.regions.of_actor[actor.index()] as usize;
                self.regions.delays[region(from)][region(to)]
            }
        };
        if link.jitter.is_zero() { base } else { random::between(random, base, base + link.jitter) }
    }
}

/// A rate of transfer. Files spell it in bytes or bits: `"10MB/s"`, `"100Mbit/s"`, `"1Gbps"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bandwidth {
    bytes_per_second: u64,
}

impl Bandwidth {
    /// How long that many bytes take to send.
    pub(crate) fn time_for(self, bytes: u64) -> Duration {
        Duration::from_secs(1).times(bytes as f64 / self.bytes_per_second as f64)
    }
}

impl TryFrom<String> for Bandwidth {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let units = [("bit/s", 8), ("bps", 8), ("b/s", 8), ("B/s", 1), ("Bps", 1)];
        let read = |(unit, per_byte): (&str, u64)| {
            let size: ByteSize = format!("{}B", text.trim().strip_suffix(unit)?).parse().ok()?;
            Some(size.as_u64() / per_byte).filter(|&rate| rate > 0)
        };
        let rate = units.into_iter().find_map(read);
        rate.map(|bytes_per_second| Self { bytes_per_second }).ok_or_else(|| {
            format!("`{text}` is not a bandwidth; write one like \"10MB/s\" or \"100Mbit/s\"")
        })
    }
}

impl From<Bandwidth> for String {
    fn from(bandwidth: Bandwidth) -> Self {
        bandwidth.to_string()
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}B/s", self.bytes_per_second)
    }
}
