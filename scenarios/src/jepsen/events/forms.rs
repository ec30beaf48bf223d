//! Parses one EDN or JSON value from the middle of a file.

use clojure_reader::edn::{self, Edn};
use clojure_reader::error::Code;
use serde_json::Value as Json;

use crate::inputs::{InputError, Source};

const LARGEST_EVENT_MIB: usize = 4;

/// The most text that the event at an offset may take.
pub(super) fn reach(source: &Source, at: usize) -> &str {
    &source.text[at..source.text.floor_char_boundary(at + (LARGEST_EVENT_MIB << 20))]
}

pub(super) fn cut_short(source: &Source, at: usize, message: &str) -> InputError {
    source.error(at..at + 1, message).hint("the file may have been cut short")
}

fn unfinished(source: &Source, at: usize) -> InputError {
    if at + reach(source, at).len() < source.text.len() {
        let message =
            format!("this event does not end within the limit of {LARGEST_EVENT_MIB} MiB");
        return source.error(at..at + 1, message);
    }
    cut_short(source, at, "this event is never closed")
}

pub(super) fn edn(source: &Source, at: usize) -> Result<(Edn<'_>, usize), InputError> {
    edn_within(source, at, reach(source, at))
}

pub(super) fn edn_within<'a>(
    source: &Source,
    at: usize,
    text: &'a str,
) -> Result<(Edn<'a>, usize), InputError> {
    let (form, rest) = edn::read(text).map_err(|error| {
        let place = at + error.ptr.unwrap_or(0);
        let is_in_last_word =
            !source.text[source.text.floor_char_boundary(place)..].trim_end().contains(['}', '\n']);
        let cause = match error.code {
            Code::UnexpectedEOF => return unfinished(source, at),
            _ if is_in_last_word && text.starts_with('{') => return unfinished(source, at),
            Code::UnmatchedDelimiter(bracket) => &format!("`{bracket}` closes nothing"),
            Code::HashMapDuplicateKey => "this map has the same key twice",
            Code::SetDuplicateKey => "this set has the same member twice",
            Code::InvalidNumber | Code::InvalidRadix(_) => "this is not a 64-bit number",
            Code::InvalidEscape => "this escape is not known",
            _ => "this is not valid EDN",
        };
        source.error(place..place + 1, cause)
    })?;
    Ok((form, text.len() - rest.len()))
}

pub(super) fn json(source: &Source, at: usize) -> Result<(Edn<'_>, usize), InputError> {
    let text = reach(source, at);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    match stream.next() {
        Some(Ok(value)) => Ok((from_json(value), stream.byte_offset())),
        Some(Err(error)) if !error.is_eof() => {
            let error = source.json_error(at, (error.line(), error.column()), &error);
            Err(InputError {
                message: format!("this is not valid JSON: {}", error.message),
                ..error
            })
        }
        _ => Err(unfinished(source, at)),
    }
}

/// serde_json bounds the depth.
fn from_json(json: Json) -> Edn<'static> {
    match json {
        Json::Null => Edn::Nil,
        Json::Bool(truth) => Edn::Bool(truth),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Edn::Symbol(number.to_string().into()), Edn::Int)
        }
        Json::String(text) => Edn::Str(text.into()),
        Json::Array(items) => Edn::Vector(items.into_iter().map(from_json).collect()),
        Json::Object(fields) => Edn::Map(
            fields.into_iter().map(|(name, it)| (Edn::Str(name.into()), from_json(it))).collect(),
        ),
    }
}
