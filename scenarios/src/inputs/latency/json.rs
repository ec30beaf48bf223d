//! Nested JSON: `{from: {to: ms}}`, alone or as the `data` of an object.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use smol_str::SmolStr;

use super::measurements::{Measurements, Samples};
use super::regions::Regions;
use crate::inputs::table::{MILLISECONDS, is_no_figure, parse_quantity};
use crate::inputs::{InputError, Source, data};

const SHAPE: &str = r#"a latency file in JSON looks like {"oslo": {"tokyo": 230.5}}"#;

#[derive(Deserialize)]
struct Wrapped<T> {
    data: Entries<Entries<T>>,
}

/// An object's members in order and with repeats, which a map would drop.
struct Entries<T>(Vec<(SmolStr, T)>);

/// Milliseconds, or zero for no figure.
struct RoundTrip(f64);

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Measurements, InputError> {
    // A region may be called `data` too, but its members are not objects.
    let senders = match data::read::<Wrapped<IgnoredAny>>(source) {
        Ok(_) => data::read(source).map(|Wrapped { data }| data),
        // A slip in the syntax is the true cause, whichever shape was meant.
        Err(_) => {
            data::read(source).or_else(|error| data::read::<IgnoredAny>(source).and(Err(error)))
        }
    };
    let Entries(senders) = senders.map_err(|error| error.hint(SHAPE))?;
    let indexes: Vec<_> = senders.iter().map(|(name, _)| regions.intern(name)).collect();
    let mut samples = Samples::default();
    for ((_, Entries(receivers)), from) in senders.into_iter().zip(indexes) {
        for (to, RoundTrip(round_trip_ms)) in receivers {
            samples.add(from, regions.intern(&to), round_trip_ms);
        }
    }
    Ok(samples.medians())
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a member for each region")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for RoundTrip {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0.0))
    }
}

impl Visitor<'_> for RoundTrip {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E: Error>(self, ms: u64) -> Result<Self, E> {
        self.visit_f64(ms as f64)
    }

    fn visit_i64<E: Error>(self, ms: i64) -> Result<Self, E> {
        self.visit_f64(ms as f64)
    }

    fn visit_f64<E: Error>(self, ms: f64) -> Result<Self, E> {
        if ms < 0.0 { Err(E::custom(format_args!("`{ms}` is negative"))) } else { Ok(Self(ms)) }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        if is_no_figure(text.trim()) {
            return Ok(self);
        }
        self.visit_f64(parse_quantity(text, MILLISECONDS).map_err(|it| E::custom(it.message))?)
    }
}
