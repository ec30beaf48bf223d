use std::ops::Range;

pub(super) const CURLY_QUOTES: [char; 3] = ['“', '”', '„'];

/// The whole text, as strings, comments, words and single characters.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end += token_length(&text[start..])?;
        Some(start..end)
    })
}

fn token_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    let through =
        |from: usize, closer: &str| text[from..].find(closer).map(|at| from + at + closer.len());
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let raw_opening = text.strip_prefix('r').map(|rest| rest.trim_start_matches('#'));
    let length = if let Some(inside) = raw_opening.and_then(|rest| rest.strip_prefix('"')) {
        let from = text.len() - inside.len();
        through(from, &format!("\"{}", &text[1..from - 1]))
    } else if text.starts_with("//") {
        through(2, "\n")
    } else if text.starts_with("/*") {
        through(2, "*/")
    } else if first == '"' {
        let mut is_escaped = false;
        let closes = |byte| {
            let is_plain = !is_escaped;
            is_escaped = is_plain && byte == b'\\';
            is_plain && byte == b'"'
        };
        text.bytes().skip(1).position(closes).map(|at| at + 2)
    } else if CURLY_QUOTES.contains(&first) {
        let width = first.len_utf8();
        text[width..].find(CURLY_QUOTES).map(|at| at + 2 * width)
    } else if is_in_word(first) {
        text.find(|it| !is_in_word(it))
    } else {
        Some(first.len_utf8())
    };
    Some(length.unwrap_or(text.len()))
}
