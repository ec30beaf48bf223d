//! What people put around RON or JSON: a title above it, and a Markdown fence.

use std::ops::Range;

pub(super) const FENCE: &str = "```";

/// The bytes of the value. If no line opens one, that is all of them, for the parser to refuse.
pub(super) fn body(text: &str) -> Range<usize> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if opens_value(line.trim()) {
            let end = text.trim_end().strip_suffix(FENCE).filter(|_| text[..start].contains(FENCE));
            return start..end.map_or(text.len(), str::len);
        }
        // A field is no part of a title, so the file has some other fault.
        if is_field(line.trim()) {
            break;
        }
        start += line.len();
    }
    0..text.len()
}

/// A title may have brackets too, but it closes them, and has no quoted text in them.
fn opens_value(line: &str) -> bool {
    let rest = line.trim_start_matches(char::is_alphabetic).trim_start();
    let is_open = || {
        let code = rest.split("//").next().unwrap_or_default();
        code.matches(['(', '{']).count() > code.matches([')', '}']).count()
    };
    line.starts_with("#![")
        || line.starts_with("/*")
        || rest.starts_with(['(', '{']) && (rest.contains('"') || is_open())
}

fn is_field(line: &str) -> bool {
    !line.starts_with("//") && line.contains(':') && line.ends_with([',', '['])
}
