//! Splits a file into events. They are parsed one at a time, so no tree of the whole is built.

use std::ops::Range;

use clojure_reader::edn::{self, Edn};
use clojure_reader::error::Code;
use serde_json::Value as Json;

use crate::inputs::{InputError, Source};

const LARGEST_EVENT_MIB: usize = 4;
/// What precedes an event in Jepsen's log.
const LOGGER: &str = "jepsen.util";

/// The fields of an event that matter here.
#[derive(Default)]
pub(super) struct Event<'a> {
    pub process: Option<&'a Edn<'a>>,
    pub kind: Option<&'a Edn<'a>>,
    pub function: Option<&'a Edn<'a>>,
    pub key: Option<&'a Edn<'a>>,
    pub value: Option<&'a Edn<'a>>,
    pub result: Option<&'a Edn<'a>>,
    pub found: Option<&'a Edn<'a>>,
}

type Visit<'a> = dyn FnMut(Event<'_>, Range<usize>) -> Result<(), InputError> + 'a;
/// Parses the value at an offset, and gives its length in bytes.
type Parse = fn(&Source, usize) -> Result<(Edn<'_>, usize), InputError>;

/// Calls `visit` with each event and its place in the file.
pub(super) fn for_each(source: &Source, visit: &mut Visit<'_>) -> Result<(), InputError> {
    let text = skip_blanks(&source.text);
    let (closer, first) = match text.as_bytes().first() {
        Some(b'[') => (Some(']'), skip_blanks(&text[1..])),
        Some(b'(') => (Some(')'), skip_blanks(&text[1..])),
        _ => (None, text),
    };
    let is_bare_bracket = closer.is_some_and(|it| first.is_empty() || first.starts_with(it));
    match first.strip_prefix('{') {
        Some(map) if map.trim_start().starts_with('"') => maps(source, first, closer, json, visit),
        None if !is_bare_bracket && !first.starts_with("#jepsen") => log_lines(source, visit),
        _ => maps(source, first, closer, edn, visit),
    }
}

/// The name in a keyword, or in the string that JSON has in its place.
pub(super) fn word<'a>(edn: &'a Edn<'_>) -> Option<&'a str> {
    match edn {
        Edn::Key(word) | Edn::Str(word) | Edn::Symbol(word) => Some(word.trim_start_matches(':')),
        _ => None,
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        if !text.starts_with(';') {
            return text;
        }
        text = text.trim_start_matches(|c| c != '\n' && c != '\r');
    }
}

fn maps<'a>(
    source: &'a Source,
    mut rest: &'a str,
    closer: Option<char>,
    parse: Parse,
    visit: &mut Visit<'_>,
) -> Result<(), InputError> {
    let offset = |rest: &str| source.text.len() - rest.len();
    while !rest.is_empty() {
        if let Some(after) = closer.and_then(|closer| rest.strip_prefix(closer)) {
            let at = offset(skip_blanks(after));
            if at < source.text.len() {
                return Err(source.error(at..at + 1, "this comes after the end of the history"));
            }
            return Ok(());
        }
        let at = offset(rest);
        let (form, length) = parse(source, at)?;
        let map = if let Edn::Tagged(_, record) = &form { record } else { &form };
        let Edn::Map(fields) = map else {
            let error = source.error(at..at + length, "this is not an event");
            return Err(error.hint("an event is like {:process 0, :type :ok, :f :read, :value 1}"));
        };
        let mut event = Event::default();
        for (name, value) in fields {
            *match word(name) {
                Some("process") => &mut event.process,
                Some("type") => &mut event.kind,
                Some("f") => &mut event.function,
                Some("key") => &mut event.key,
                Some("value") => &mut event.value,
                Some("result") => &mut event.result,
                Some("found") => &mut event.found,
                _ => continue,
            } = Some(value);
        }
        visit(event, at..at + length)?;
        rest = skip_blanks(&rest[length..]);
    }
    closer.map_or(Ok(()), |closer| {
        let end = source.text.trim_end().len();
        Err(cut_short(source, end, &format!("the file ends before the closing `{closer}`")))
    })
}

/// The most text that the event at an offset may take.
fn reach(source: &Source, at: usize) -> &str {
    &source.text[at..source.text.floor_char_boundary(at + (LARGEST_EVENT_MIB << 20))]
}

fn cut_short(source: &Source, at: usize, message: &str) -> InputError {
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

fn edn(source: &Source, at: usize) -> Result<(Edn<'_>, usize), InputError> {
    edn_within(source, at, reach(source, at))
}

fn edn_within<'a>(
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

fn json(source: &Source, at: usize) -> Result<(Edn<'_>, usize), InputError> {
    let text = reach(source, at);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    match stream.next() {
        Some(Ok(value)) => Ok((from_json(value), stream.byte_offset())),
        Some(Err(error)) if !error.is_eof() => {
            let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let place = at + lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            Err(source.error(place..place + 1, format!("this is not valid JSON: {cause}")))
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

/// Lines of process, type, function and value, bare or among the other lines of a log.
fn log_lines(source: &Source, visit: &mut Visit<'_>) -> Result<(), InputError> {
    let is_log = source.text.contains(LOGGER);
    let mut any_event = false;
    let mut end = 0;
    for line in source.text.split_inclusive(['\n', '\r']) {
        end += line.len();
        let fields = if is_log { line.split_once(LOGGER).map_or("", |it| it.1) } else { line };
        let fields = fields.trim_start_matches([' ', '\t', '-', ':']);
        let start = end - fields.len();
        let first = fields.split_whitespace().next().unwrap_or_default();
        if first.parse::<u64>().is_err() && first != "nemesis" {
            if any_event && !line.ends_with(['\n', '\r']) && !line.trim().is_empty() {
                return Err(cut_short(source, end - line.len(), "the last line is not an event"));
            }
            continue;
        }
        any_event = true;
        if first == "nemesis" {
            continue;
        }

        let end = end.min(start + reach(source, start).len());
        let mut at = start;
        let mut field = |name: &str| {
            let text = skip_blanks(&source.text[at..end]);
            if text.is_empty() {
                return Err(cut_short(source, start, &format!("this line ends before its {name}")));
            }
            let (form, length) = edn_within(source, end - text.len(), text)?;
            at = end - text.len() + length;
            Ok(form)
        };
        let forms = [field("process")?, field("type")?, field("operation")?, field("value")?];
        let [process, kind, function, value] = forms.each_ref().map(Some);
        visit(Event { process, kind, function, value, ..Event::default() }, start..at)?;
    }
    if any_event {
        return Ok(());
    }
    Err(InputError::new(format!("{} holds no events", source.name))
        .hint("a history is EDN, JSON, or log lines like `0 :invoke :read nil`"))
}
