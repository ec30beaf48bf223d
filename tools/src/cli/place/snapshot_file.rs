//! Snapshots in JSON or RON, and where in them the solver's errors are.

use std::fmt;

use backstay_protocols::placement::spring::{Error, Key, Snapshot, Unknown};
use backstay_scenarios::inputs::{InputError, Source, suggest};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

const SHAPE: &str = "a snapshot has `sites`, `cost_ms_per_kb`, `fragments`, `reads` and `updates`; \
                     an access log has the columns site, fragment, op and kb, and needs --latency";

pub(super) fn read(source: &Source) -> Result<Snapshot, InputError> {
    parse(source, std::marker::PhantomData).map_err(|error| error.hint(SHAPE))
}

/// Gives an error of the solver its place in the file, if it has one, and a hint.
pub(super) fn explain(error: &Error, snapshot: &Snapshot, source: &Source) -> InputError {
    // The parser knows positions only when it fails, so it is made to fail at the value.
    let stop = parse(source, Seek(&error.path)).err().filter(|stop| stop.message.contains(FOUND));
    let hint = error.unknown.as_ref().map(|unknown| match unknown {
        Unknown::Site(name) => suggest(name, snapshot.sites.iter().map(|site| &site.name)),
        Unknown::Fragment(name) => suggest(name, snapshot.fragments.iter().map(|it| &it.name)),
    });
    let place = stop.filter(|_| !error.path.is_empty()).and_then(|stop| stop.place);
    InputError { message: error.message.clone(), place, hint }
}

fn parse<'a, S: DeserializeSeed<'a>>(source: &'a Source, seed: S) -> Result<S::Value, InputError> {
    if source.text.trim_start().starts_with('{') {
        let mut parser = serde_json::Deserializer::from_str(&source.text);
        let value = seed.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
        return value.map_err(|error| source.json_error(0, &error));
    }
    let options =
        ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
    options.from_str_seed(&source.text, seed).map_err(|error| {
        let at = source.offset(error.span.start.line, error.span.start.col);
        source.error(at..at, error.code.to_string())
    })
}

const FOUND: &str = "the value at fault";

/// Walks down a path, and fails with [`FOUND`] at its end.
struct Seek<'a>(&'a [Key]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FOUND)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let [Key::Field(wanted), rest @ ..] = self.0 {
            while let Some(field) = map.next_key::<String>()? {
                if field == *wanted {
                    return map.next_value_seed(Seek(rest));
                }
                map.next_value::<IgnoredAny>()?;
            }
        }
        Err(de::Error::custom(FOUND))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let [Key::Item(wanted), rest @ ..] = self.0 {
            for _ in 0..*wanted {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom(FOUND))
    }
}
