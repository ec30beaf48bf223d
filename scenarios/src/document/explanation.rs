use ron::error::Error;

use crate::inputs::suggest;

/// A message and a hint for a parse error, which is at the start of `rest`.
pub(super) fn explain(error: Error, rest: &str) -> (String, String) {
    let stray = match (&error, rest.chars().next()) {
        (Error::ExpectedString, Some('\'' | '‘')) => {
            Some(("these are single quotes", "use double ones"))
        }
        (_, Some('#')) => Some(("`#` does not start a comment", "use `//`")),
        (_, Some(';')) => Some(("`;` does not part values", "use a comma")),
        (_, Some('=')) => Some(("`=` does not give a field its value", "use a colon")),
        (_, Some('%')) => {
            Some(("a share is not a percentage", "write a fraction, such as 0.015 for 1.5%"))
        }
        (Error::ExpectedFloat | Error::ExpectedInteger, Some('"')) => {
            Some(("a number belongs here", "write it without quotes or a unit"))
        }
        (Error::SuggestRawIdentifier(_), Some('0'..='9')) => {
            Some(("a comma cuts this number in two", "write 1000 or 0.5, with no comma"))
        }
        (Error::ExpectedArray, _) => {
            Some(("a list belongs here", "put it in square brackets, even if it has one item"))
        }
        (Error::ExpectedDifferentStructName { expected: "Scripted", .. }, _) => {
            Some(("this fault is not inside an entry", "write `(at: \"1s\", fault: Crash(\"a\"))`"))
        }
        _ => None,
    };
    if let Some((message, hint)) = stray {
        return (message.to_owned(), hint.to_owned());
    }
    let hint = match &error {
        Error::NoSuchStructField { expected, found, .. } => {
            return (format!("unknown field `{found}`"), suggest(found, *expected));
        }
        Error::NoSuchEnumVariant { expected, found, .. } => {
            return (format!("unknown choice `{found}`"), suggest(found, *expected));
        }
        Error::MissingStructField { field, .. } => {
            return (format!("the field `{field}` is missing"), format!("add `{field}: ...`"));
        }
        // Our own types put their hint after a semicolon.
        Error::Message(text) if let Some((message, hint)) = text.rsplit_once("; ") => {
            return (message.to_owned(), hint.to_owned());
        }
        Error::DuplicateStructField { .. } => "keep one of them",
        Error::ExpectedIdentifier => {
            "name each field, as in `Cut(from: \"a\", to: \"b\")`, and leave a choice unquoted, as in `Fixed(\"10ms\")`"
        }
        Error::ExpectedInteger | Error::ExpectedComma => {
            "look for a missing comma, or a fraction where a whole number belongs"
        }
        Error::ExpectedString => "a name goes in quotes",
        Error::ExceededRecursionLimit => "no scenario needs this many brackets",
        Error::ExpectedDifferentStructName { .. } | Error::ExpectedNamedStructLike(_) => {
            "fields go in round brackets: `Scenario(sites: [(name: \"a\")], ...)`"
        }
        Error::Eof => "a bracket or a quote is still open",
        _ => "look for a missing comma, bracket or quote, or a value of the wrong sort",
    };
    (error.to_string(), hint.to_owned())
}
