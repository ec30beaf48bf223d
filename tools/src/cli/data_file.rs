//! Inputs that may be JSON or RON, and where in them a value is.

use std::fmt;

use backstay_actors::Problem;
use backstay_scenarios::inputs::{InputError, Place, Source};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess,
    Visitor,
};

pub(super) fn read<T: DeserializeOwned>(source: &Source) -> Result<T, InputError> {
    parse(source, std::marker::PhantomData)
}

/// The place of the value at the end of a path of fields and list positions.
pub(super) fn locate(source: &Source, path: &[String]) -> Option<Box<Place>> {
    // The parser knows positions only when it fails, so it is made to fail at the value.
    let stop = parse(source, Seek(path)).err()?;
    stop.place.filter(|_| !path.is_empty() && stop.message.contains(FOUND))
}

/// The error for a problem that was found after parsing.
pub(super) fn blame(source: &Source, problem: Problem) -> InputError {
    let steps = problem.path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let place = locate(source, &steps.map(str::to_owned).collect::<Vec<_>>());
    let message = format!("{}: {}", problem.path.trim_end_matches('.'), problem.message);
    InputError { message, place, hint: Some(problem.hint) }
}

fn parse<T>(
    source: &Source,
    seed: impl for<'a> DeserializeSeed<'a, Value = T>,
) -> Result<T, InputError> {
    let source = source.clone().without_title();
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
struct Seek<'a>(&'a [String]);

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
        if let [wanted, rest @ ..] = self.0 {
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
        if let [wanted, rest @ ..] = self.0
            && let Ok(wanted) = wanted.parse::<usize>()
        {
            for _ in 0..wanted {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom(FOUND))
    }
}
