//! Splits a file into events. They are parsed one at a time, so no tree of the whole is built.

mod forms;
mod lines;

use std::cell::LazyCell;
use std::ops::Range;

use clojure_reader::edn::Edn;

use crate::inputs::{InputError, Source};
use forms::cut_short;

/// The names of [`Event`]'s fields in a file.
const FIELDS: [&str; 7] = ["process", "type", "f", "key", "value", "result", "found"];

/// What is known of a call's effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Ok,
    Failed,
    Unknown,
}

/// The type of each event, and the ending that it reports.
pub(super) const TYPES: [(&str, Option<Ending>); 4] = [
    ("invoke", None),
    ("ok", Some(Ending::Ok)),
    ("fail", Some(Ending::Failed)),
    ("info", Some(Ending::Unknown)),
];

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
    let is_log = LazyCell::new(|| source.text.contains(lines::LOGGER));
    let mut rest = skip_blanks(&source.text);
    loop {
        if let Some((first, closer, parse)) = opening(rest) {
            return maps(source, first, closer, parse, visit);
        }
        let line = rest.split(['\n', '\r']).next().unwrap_or_default();
        if *is_log || rest.is_empty() || lines::may_hold_event(line) {
            return lines::for_each(source, *is_log, visit);
        }
        // The line is part of a title.
        rest = skip_blanks(&rest[line.len()..]);
    }
}

/// If EDN or JSON events begin here: the first, the bracket that ends them, and their parser.
fn opening(text: &str) -> Option<(&str, Option<char>, Parse)> {
    let (closer, first) = match text.as_bytes().first() {
        Some(b'[') => (Some(']'), skip_blanks(&text[1..])),
        Some(b'(') => (Some(')'), skip_blanks(&text[1..])),
        _ => (None, text),
    };
    let is_bare_bracket = closer.is_some_and(|it| first.is_empty() || first.starts_with(it));
    match first.strip_prefix('{') {
        Some(map) if map.trim_start().starts_with('"') => Some((first, closer, forms::json)),
        None if !is_bare_bracket && !first.starts_with("#jepsen") => None,
        _ => Some((first, closer, forms::edn)),
    }
}

/// The name in a keyword, or in the string that JSON has in its place.
pub(super) fn word<'a>(edn: &'a Edn<'_>) -> Option<&'a str> {
    match edn {
        Edn::Key(word) | Edn::Str(word) | Edn::Symbol(word) => {
            Some(word.trim().trim_start_matches(':'))
        }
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
        let mut found = [None; FIELDS.len()];
        for (name, value) in fields {
            let field = word(name)
                .and_then(|name| FIELDS.iter().position(|it| it.eq_ignore_ascii_case(name)));
            if let Some(field) = field
                && found[field].replace(value).is_some()
            {
                let message = format!("this event has `{}` twice", FIELDS[field]);
                return Err(source.error(at..at + length, message));
            }
        }
        let [process, kind, function, key, value, result, found] = found;
        let event = Event { process, kind, function, key, value, result, found };
        visit(event, at..at + length)?;
        rest = skip_blanks(&rest[length..]);
    }
    closer.map_or(Ok(()), |closer| {
        let end = source.text.trim_end().len();
        Err(cut_short(source, end, &format!("the file ends before the closing `{closer}`")))
    })
}
