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

fn is_type(word: &str) -> bool {
    TYPES.iter().any(|it| it.0.eq_ignore_ascii_case(word.trim_matches([':', '"'])))
}

/// Whether the line may hold an event, so that skipping it as a title could change the verdict.
pub(super) fn may_hold_event(line: &str) -> bool {
    let [process, kind] = first_words(line);
    let mut words = line.split(|it: char| !it.is_alphabetic());
    (process.parse::<u64>().is_ok() && (kind.starts_with(':') || is_type(kind)))
        || words.any(|word| word.eq_ignore_ascii_case("invoke"))
}

/// A blank line, a comment, a Markdown fence or a header.
fn is_filler(line: &str) -> bool {
    line.chars().all(is_separator)
        || [";", "# ", "//", "```"].iter().any(|mark| line.starts_with(mark))
        || first_words(line)[1].trim_matches('"').eq_ignore_ascii_case("type")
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
        let logged = line.split_once(LOGGER).filter(|_| is_log).map(|(_, rest)| rest);
        let fields = logged.unwrap_or(line).trim_start_matches([' ', '\t', '-', ':']);
        let start = end - fields.len();
        let [process, kind] = first_words(fields);
        if is_filler(fields) {
            continue;
        } else if process.eq_ignore_ascii_case("nemesis") {
            any_event = true;
            continue;
        }
        let is_numbered = process.parse::<u64>().is_ok();
        let is_event = match (is_log, logged) {
            (true, None) => is_numbered && is_type(kind),
            (true, Some(_)) => is_numbered || (is_type(kind) && kind.starts_with(':')),
            (false, _) if !any_event && !may_hold_event(fields) => continue,
            (false, _) => is_numbered || (is_type(kind) && !process.ends_with(':')),
        };
        if !is_event {
            if any_event && !line.ends_with(['\n', '\r']) {
                return Err(cut_short(source, end - line.len(), "the last line is not an event"));
            } else if !is_log {
                let error = source.error(start..end, "this line is not an event");
                return Err(
                    error.hint("an event has a line of its own, like `0 :invoke :read nil`")
                );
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
        let (event, rest) = (&source.text[start..at], &source.text[at..end]);
        let goes_on = rest.strip_prefix(',').is_some_and(|it| it.starts_with(char::is_numeric));
        if goes_on && !event.contains(',') {
            return Err(source
                .error(at..at + 1, "a comma cuts this number in two")
                .hint("remove it"));
        }
        let [next_process, next_kind] = first_words(rest);
        if next_process.parse::<u64>().is_ok() && is_type(next_kind) {
            let error = source.error(at..end, "this line has a second event");
            return Err(error.hint("give each a line of its own"));
        }
        let [process, kind, function, value] = forms.each_ref().map(Some);
        visit(Event { process, kind, function, value, ..Event::default() }, start..at)?;
    }
    if any_event {
        return Ok(());
    }
    Err(InputError::new(format!("{} holds no events", source.name))
        .hint("a history is EDN, JSON, or log lines like `0 :invoke :read nil`"))
}
