//! Lines of process, type, function and value, bare or among the other lines of a log.

use super::forms::{cut_short, edn_within, reach};
use super::{Event, TYPES, Visit};
use crate::inputs::{InputError, Source};

/// What precedes an event in Jepsen's log.
pub(super) const LOGGER: &str = "jepsen.util";

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';')
}

fn first_words(line: &str) -> [&str; 2] {
    let mut words = line.split(is_separator).filter(|word| !word.is_empty());
    [(); 2].map(|()| words.next().unwrap_or_default())
}

/// Whether the line's second word is a type of event, and its first could be a process.
pub(super) fn has_type(line: &str) -> bool {
    let [process, kind] = first_words(line);
    let is_type = TYPES.iter().any(|it| it.0.eq_ignore_ascii_case(kind.trim_matches([':', '"'])));
    is_type
        && (kind.starts_with(':') || process.ends_with(|it: char| it.is_ascii_digit() || it == '"'))
}

pub(super) fn for_each(
    source: &Source,
    is_log: bool,
    visit: &mut Visit<'_>,
) -> Result<(), InputError> {
    let mut any_event = false;
    let mut end = 0;
    for line in source.text.split_inclusive(['\n', '\r']) {
        end += line.len();
        let fields = if is_log { line.split_once(LOGGER).map_or("", |it| it.1) } else { line };
        let fields = fields.trim_start_matches([' ', '\t', '-', ':']);
        let start = end - fields.len();
        let [process, kind] = first_words(fields);
        if process.eq_ignore_ascii_case("nemesis") {
            any_event = true;
            continue;
        }
        // A title may begin with a number too, but an event with a misspelt type must be refused.
        let is_numbered = process.parse::<u64>().is_ok() && (any_event || kind.starts_with(':'));
        if fields.starts_with(';') || !(is_numbered || has_type(fields)) {
            if any_event && !line.ends_with(['\n', '\r']) && !line.chars().all(is_separator) {
                return Err(cut_short(source, end - line.len(), "the last line is not an event"));
            }
            continue;
        }
        any_event = true;

        let end = end.min(start + reach(source, start).len());
        let mut at = start;
        let mut field = |name: &str| {
            let text = source.text[at..end].trim_start_matches(is_separator);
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
