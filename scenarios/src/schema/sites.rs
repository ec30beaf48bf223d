use std::fmt;

use backstay_actors::{Duration, Offset};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;
use smol_str::SmolStr;

/// One site, or with `count` several that are alike.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Site", deny_unknown_fields)]
pub struct SiteSpec {
    /// Its name. With `count`, the sites are this followed by 0, 1 and so on.
    pub name: SmolStr,
    /// How many such sites there are.
    pub count: Option<u32>,
    /// Its place in the latency table. By default, its name.
    pub region: Option<SmolStr>,
    /// Its latitude and longitude, in degrees.
    pub location: Option<(f64, f64)>,
    /// How long it takes over each message, if that differs from the rest.
    pub service: Option<Duration>,
    /// How long its syncs take, if that differs from the rest.
    pub sync: Option<Duration>,
    /// How far its clock is ahead.
    pub offset: Option<Offset>,
    /// How much faster its clock runs.
    pub drift: Option<f64>,
    /// Where it is served, as `host:port`. With `count`, the ports follow on from this one.
    pub address: Option<SmolStr>,
}

/// Every site's disk.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Disk", deny_unknown_fields)]
pub struct DiskSpec {
    /// How long a sync takes.
    pub sync: Option<Duration>,
}

/// Every site's speed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Service", deny_unknown_fields)]
pub struct ServiceSpec {
    /// How long each message takes.
    pub time: Option<Duration>,
    /// How many messages may wait before more are dropped.
    pub queue: Option<u32>,
    /// Whether other sites' messages are served first, and clients in turn from a queue each.
    pub fair: Option<bool>,
}

/// Bounds on the clocks' errors. Each site draws its own, uniformly and in either direction.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Clocks", deny_unknown_fields)]
pub struct ClockSpec {
    /// The largest offset.
    pub offset: Option<Duration>,
    /// The largest drift.
    pub drift: Option<f64>,
}

impl SiteSpec {
    /// The sites `s0`, `s1` and so on.
    pub fn numbered(count: u32) -> Self {
        Self { name: "s".into(), count: Some(count), ..Self::default() }
    }
}

/// Reads `sites: 5` as `sites: [(name: "s", count: 5)]`.
pub(super) fn list_or_count<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Vec<SiteSpec>, D::Error> {
    struct ListOrCount;

    impl<'de> Visitor<'de> for ListOrCount {
        type Value = Vec<SiteSpec>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of sites, or their number")
        }

        fn visit_u64<E: Error>(self, count: u64) -> Result<Self::Value, E> {
            Ok(vec![SiteSpec::numbered(count.try_into().unwrap_or(u32::MAX))])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, sites: A) -> Result<Self::Value, A::Error> {
            let entries = Vec::<NameOrFields>::deserialize(SeqAccessDeserializer::new(sites))?;
            Ok(entries.into_iter().map(|entry| entry.0).collect())
        }
    }

    input.deserialize_any(ListOrCount)
}

/// Reads `"a"` as `(name: "a")`.
struct NameOrFields(SiteSpec);

impl<'de> Deserialize<'de> for NameOrFields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Entry;

        impl<'de> Visitor<'de> for Entry {
            type Value = SiteSpec;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a site's name in quotes, or its fields")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<SiteSpec, E> {
                Ok(SiteSpec { name: name.into(), ..SiteSpec::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<SiteSpec, A::Error> {
                SiteSpec::deserialize(MapAccessDeserializer::new(fields))
            }
        }

        input.deserialize_any(Entry).map(Self)
    }
}
