use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::{InputError, Place};

/// The text of one input file, under the name that errors give it.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file, as the user named it.
    pub name: String,
    /// Its contents, without a byte-order mark.
    pub text: String,
}

impl Source {
    /// Text that is already in memory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads a file of at most `limit_mib` MiB: UTF-8, or UTF-16 with a byte-order mark.
    pub fn read(path: &Path, limit_mib: u64) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let unreadable = |error| InputError::new(format!("cannot read {name}: {error}"));
        let too_large = || InputError::new(format!("{name} is past the limit of {limit_mib} MiB"));
        let limit = limit_mib << 20;

        let file = File::open(path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > limit {
            return Err(too_large());
        }
        // A pipe or a device has no length, so the read is bounded too.
        let mut bytes = Vec::new();
        if file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit {
            return Err(too_large());
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(name, text);
        if malformed {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(source.error(at..at, "this is not UTF-8 text").hint("save it as UTF-8"));
        }
        Ok(source)
    }

    /// RON or JSON with any title above it blanked, so that all else keeps its line and column.
    /// The title ends at the first line that opens a value, such as `Scenario(` or `{`.
    #[must_use]
    pub fn without_title(mut self) -> Self {
        let has_scenario = self.text.lines().any(|line| line.starts_with("Scenario("));
        let opens_value = |line: &str| {
            let line = line.trim_start();
            let opens_any = line.trim_start_matches(char::is_alphabetic).starts_with(['(', '{'])
                || line.starts_with("Scenario (")
                || line.trim_end() == "Scenario";
            ["Scenario(", "#![", "/*"].iter().any(|opening| line.starts_with(opening))
                || (opens_any && !has_scenario)
        };
        let above = self.text.split_inclusive('\n').take_while(|line| !opens_value(line));
        let title: Vec<_> = above.collect();
        let length: usize = title.iter().map(|line| line.len()).sum();
        // A field is no part of a title, so the file has some other fault.
        let is_field = |line: &&str| {
            !line.trim_start().starts_with("//")
                && line.contains(':')
                && line.trim_end().ends_with([',', '['])
        };
        if length < self.text.len() && !title.iter().any(is_field) {
            let blank = |line: &&str| match line.trim_start().starts_with("//") {
                true => line.to_string(),
                false => " ".repeat(line.len() - 1) + "\n",
            };
            let blanked: String = title.iter().map(blank).collect();
            self.text.replace_range(..length, &blanked);
        }
        self
    }

    /// An error about these bytes of the text.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> InputError {
        const CONTEXT: usize = 80;

        let text = &self.text;
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT)).max(line_start);
        let to = text.floor_char_boundary(start + CONTEXT).min(line_end);
        let end = text.floor_char_boundary(span.end).clamp(start, to);
        let place = Place {
            file: self.name.clone(),
            line: text[..start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: text[from..to].to_owned(),
            highlight: start - from..end - from,
        };
        InputError { place: Some(Box::new(place)), ..InputError::new(message) }
    }

    /// The byte offset of a line and a character column, both from 1.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        let lines = self.text.split_inclusive('\n');
        let start: usize = lines.take(line.saturating_sub(1)).map(str::len).sum();
        let within = self.text[start..].char_indices().nth(column.saturating_sub(1));
        within.map_or(self.text.len(), |(at, _)| start + at)
    }
}
