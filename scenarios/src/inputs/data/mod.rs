//! The one reader of data in JSON or RON, as people type it.
//!
//! A file may have a title, comments and trailing commas. Letter case, spaces and punctuation do
//! not count in the name of a field or a variant. A number may be in quotes, and there state a
//! unit if its field's name does.
//!
//! ```
//! use backstay_scenarios::inputs::{Source, data};
//!
//! #[derive(serde::Deserialize)]
//! struct Link {
//!     delay_ms: f64,
//! }
//!
//! let source = Source::new("link.json", "March\n{\"Delay (ms)\": \"1.5 s\", /* slow */ }");
//! assert_eq!(data::read::<Link>(&source)?.delay_ms, 1500.0);
//! # Ok::<(), backstay_scenarios::inputs::InputError>(())
//! ```

mod lenient;
mod scalars;
mod seek;

use std::marker::PhantomData;

use backstay_actors::Problem;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::{InputError, Place, Source};
use lenient::Lenient;
use seek::{FOUND, Seek};

/// Reads JSON, or else RON. Either may nest 128 deep.
pub fn read<T: DeserializeOwned>(source: &Source) -> Result<T, InputError> {
    parse(source, PhantomData)
}

/// The place of the value at the end of a path such as `sites[2].name`.
pub fn locate(source: &Source, path: &str) -> Option<Box<Place>> {
    let steps: Vec<_> = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    // The parser knows positions only when it fails, so it is made to fail at the value.
    let stop = parse(source, Seek(&steps)).err()?;
    stop.place.filter(|_| !steps.is_empty() && stop.message.contains(FOUND))
}

/// The error for a problem that was found after reading.
pub fn blame(source: &Source, problem: Problem) -> InputError {
    let message = format!("{}: {}", problem.path.trim_end_matches('.'), problem.message);
    InputError { message, place: locate(source, &problem.path), hint: Some(problem.hint) }
}

pub(super) fn is_json(source: &Source) -> bool {
    let mut rest = source.text[source.body()].trim_start();
    loop {
        let end = match rest.get(..2) {
            Some("/*") => "*/",
            Some("//") => "\n",
            _ => return rest.starts_with('{'),
        };
        rest = rest.split_once(end).unwrap_or_default().1.trim_start();
    }
}

fn parse<T>(
    source: &Source,
    seed: impl for<'a> DeserializeSeed<'a, Value = T>,
) -> Result<T, InputError> {
    let (body, seed) = (source.body(), Lenient::new(seed));
    let (start, text) = (body.start, &source.text[body]);
    if text.trim().is_empty() {
        return Err(source.error(0..0, "the file is empty"));
    }
    if is_json(source) {
        let mut parser = serde_json_lenient::Deserializer::from_str(text);
        let value = seed.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
        return value.map_err(|it| source.json_error(start, (it.line(), it.column()), &it));
    }
    let options =
        ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
    options.from_str_seed(text, seed).map_err(|error| {
        let at = source.offset_from(start, error.span.start.line, error.span.start.col);
        let cause = error.code.to_string();
        let (first, rest) = cause.split_at(cause.ceil_char_boundary(1));
        source.error(at..at, first.to_lowercase() + rest)
    })
}
