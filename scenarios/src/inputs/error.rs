use std::fmt;
use std::ops::Range;

/// Bad input: the cause, where it is, and what to try instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// What is wrong.
    pub message: String,
    /// Where it is wrong, unless the cause is not inside a file.
    pub place: Option<Box<Place>>,
    /// How to mend it.
    pub hint: Option<String>,
}

/// A position in a file, with enough of its line to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The text around the position, from that one line.
    pub excerpt: String,
    /// The bytes of `excerpt` at fault.
    pub highlight: Range<usize>,
}

impl InputError {
    /// An error with no position. [`Source::error`](super::Source::error) makes one with.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, hint: None }
    }

    /// Adds advice on how to mend the input.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// An error that has no position yet takes this one.
    #[must_use]
    pub fn or_at(self, place: Option<Box<Place>>) -> Self {
        Self { place: self.place.or(place), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{}:{}:{}: ", place.file, place.line, place.column)?;
        }
        f.write_str(&self.message)
    }
}

/// A hint for a word that is not among `known`: the closest one, or else the first few.
pub fn suggest(word: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const LISTED: usize = 12;
    const COMPARED: usize = 10_000;
    const CLOSE: f64 = 0.5;

    let known: Vec<_> = known.into_iter().take(COMPARED).collect();
    // The distance takes memory for the product of the two lengths.
    let opening = |text: &str| text.chars().take(100).collect::<String>().to_lowercase();
    let word = opening(word);
    let closest = known
        .iter()
        .rev()
        .map(|name| {
            let name = name.as_ref();
            (strsim::normalized_damerau_levenshtein(&word, &opening(name)), name)
        })
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        None => "there are none to choose from".to_owned(),
        Some((likeness, name)) if likeness >= CLOSE => format!("did you mean `{name}`?"),
        Some(_) => {
            let listed: Vec<_> =
                known.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
            let more = if known.len() > LISTED { ", ..." } else { "" };
            format!("choose from {}{more}", listed.join(", "))
        }
    }
}
