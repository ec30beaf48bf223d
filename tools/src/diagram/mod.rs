//! A window of a trace as a sequence diagram.

mod mermaid;
mod svg;

use std::path::Path;

use backstay_actors::trace::Entry;
use indexmap::IndexSet;

pub(crate) use svg::svg;

/// A longer window would be unreadable.
pub(crate) const MOST_ENTRIES: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Mermaid,
    Svg,
}

impl Format {
    /// The format that a file's name asks for, if it is a diagram's.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "mmd" | "mermaid" => Some(Self::Mermaid),
            "svg" => Some(Self::Svg),
            _ => None,
        }
    }

    pub(crate) fn render(self, entries: &[Entry]) -> String {
        match self {
            Self::Mermaid => mermaid::mermaid(entries),
            Self::Svg => svg(entries).into_string() + "\n",
        }
    }
}

/// Everyone in the window: the sites by name, with `s2` before `s10`, and then the clients.
fn participants(entries: &[Entry]) -> IndexSet<&str> {
    let names = entries.iter().flat_map(|entry| entry.from.iter().chain(&entry.site));
    let mut names: IndexSet<_> = names.map(|name| name.as_str()).collect();
    let order = |name: &str| {
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        (stem == "client", stem.to_owned(), name.len(), name.to_owned())
    };
    names.sort_by_cached_key(|name| order(name));
    names
}

/// An entry's words, with the reason if it is a lost message.
fn caption(entry: &Entry) -> String {
    const LONGEST: usize = 110;

    let mut text: String = entry.text.chars().take(LONGEST).collect();
    text.extend((text.len() < entry.text.len()).then_some('…'));
    text.extend(entry.lost.map(|loss| format!(" ({loss})")));
    crate::output::printable(&text)
}
