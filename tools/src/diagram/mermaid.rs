use std::fmt::Write;

use backstay_actors::trace::Entry;

use super::{caption, participants};
use crate::output::printable;

pub(super) fn mermaid(entries: &[Entry]) -> String {
    let names = participants(entries);
    let mut text = String::from("sequenceDiagram\n");
    for (number, name) in names.iter().enumerate() {
        let _ = writeln!(text, "    participant p{number} as {}", escaped(&printable(name)));
    }
    if names.is_empty() {
        text.push_str("    participant p0 as world\n");
    }
    for entry in entries {
        let [from, site] =
            [&entry.from, &entry.site].map(|name| names.get_index_of(name.as_deref()?));
        let opening = match (from, site) {
            (Some(from), Some(to)) if entry.lost.is_some() => format!("p{from}-xp{to}"),
            (Some(from), Some(to)) => format!("p{from}->>p{to}"),
            (None, Some(site)) => format!("Note over p{site}"),
            (_, None) => format!("Note over p0,p{}", names.len().saturating_sub(1)),
        };
        let _ = writeln!(text, "    {opening}: {} {}", entry.time, escaped(&caption(entry)));
    }
    text
}

/// Writes as entity codes all that Mermaid could take for syntax, markup, a formula or a directive.
fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_alphanumeric() || " .,()[]{}=/'+-".contains(character) {
            safe.push(character);
        } else {
            let _ = write!(safe, "#{};", u32::from(character));
        }
    }
    safe
}
