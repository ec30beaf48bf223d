//! Nested JSON: `{from: {to: ms}}`, alone or as the `data` of an object.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::measurements::{Measurements, Samples};
use super::regions::Regions;
use crate::inputs::table::{MILLISECONDS, parse_quantity};
use crate::inputs::{InputError, Source};

const SHAPE: &str = r#"a latency file in JSON looks like {"oslo": {"tokyo": 230.5}}"#;

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Measurements, InputError> {
    let mut senders = entries(source, &source.text)?;
    if let Some((_, data)) = senders.iter().find(|(key, _)| key == "data") {
        senders = entries(source, data.get())?;
    }
    let indexes: Vec<_> = senders.iter().map(|(name, _)| regions.intern(name)).collect();
    let mut samples = Samples::default();
    for ((_, receivers), from) in senders.iter().zip(indexes) {
        for (to, figure) in entries(source, receivers.get())? {
            let to = regions.intern(&to);
            let at_figure = |message: String| {
                let start = offset(source, figure.get());
                source.error(start..start + figure.get().len(), message).hint(SHAPE)
            };
            let round_trip_ms = match serde_json::from_str(figure.get()) {
                Ok(None) => continue,
                Ok(Some(number)) => number,
                Err(_) => parse_quantity(figure.get().trim_matches('"'), MILLISECONDS)
                    .map_err(|error| at_figure(error.message))?,
            };
            if round_trip_ms < 0.0 {
                return Err(at_figure(format!("`{round_trip_ms}` is negative")));
            }
            samples.add(from, to, round_trip_ms);
        }
    }
    Ok(samples.medians())
}

/// The members of the object in `part`, which is a slice of the source.
fn entries<'a>(source: &Source, part: &'a str) -> Result<Vec<(String, &'a RawValue)>, InputError> {
    let parsed = serde_json::from_str(part).map(|Entries(entries)| entries);
    parsed.map_err(|error| source.json_error(offset(source, part), &error).hint(SHAPE))
}

fn offset(source: &Source, part: &str) -> usize {
    part.as_ptr().addr() - source.text.as_ptr().addr()
}

/// An object's members in order and with repeats, which a map would drop.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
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
