use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::{InputError, Place, title};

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
        let unreadable = |error| {
            InputError::new(format!("cannot read {name}: {error}"))
                .hint("check the path; one that is written in a file is relative to that file")
        };
        let too_large = || {
            InputError::new(format!("{name} is past the limit of {limit_mib} MiB"))
                .hint("use a part of it")
        };
        let limit = limit_mib << 20;

        let file = File::open(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        if length > limit {
            return Err(too_large());
        }
        // A pipe or a device has no length, so the read is bounded too.
        let mut bytes = Vec::with_capacity(length as usize + 1);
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

    /// The bytes of a RON or JSON value, without a title above it or a Markdown fence around it.
    pub(super) fn body(&self) -> Range<usize> {
        title::body(&self.text)
    }

    /// RON with its title and fence blanked, so that all else keeps its line and column.
    #[must_use]
    pub(crate) fn without_title(mut self) -> Self {
        let body = self.body();
        for outside in [0..body.start, body.end..self.text.len()] {
            let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
            let blanked: String = self.text[outside.clone()].bytes().map(blank).collect();
            self.text.replace_range(outside, &blanked);
        }
        self
    }

    /// An error about these bytes of the text.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> InputError {
        const CONTEXT: usize = 80;

        let text = &self.text;
        let start = text.floor_char_boundary(span.start);
        let line_break = if text.contains('\n') { '\n' } else { '\r' };
        let line_start = text[..start].rfind(line_break).map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT)).max(line_start);
        let to = text.floor_char_boundary(start + CONTEXT).min(line_end);
        let end = text.floor_char_boundary(span.end).clamp(start, to);
        let place = Place {
            file: self.name.clone(),
            line: text[..start].matches(line_break).count() + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: text[from..to].to_owned(),
            highlight: start - from..end - from,
        };
        InputError { place: Some(Box::new(place)), ..InputError::new(message) }
    }

    /// Places an error of a JSON parser, which counts lines from byte `start` of this text, and
    /// columns in bytes.
    pub fn json_error(
        &self,
        start: usize,
        (line, column): (usize, usize),
        error: &dyn std::error::Error,
    ) -> InputError {
        let at = self.line_start(start, line) + column.saturating_sub(1);
        let message = error.to_string();
        self.error(at..at, message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
    }

    /// The byte offset of a line and a character column, both from 1.
    pub(crate) fn offset(&self, line: usize, column: usize) -> usize {
        self.offset_from(0, line, column)
    }

    /// As [`offset`](Self::offset), with lines counted from byte `start`.
    pub(super) fn offset_from(&self, start: usize, line: usize, column: usize) -> usize {
        let start = self.line_start(start, line);
        let within = self.text[start..].char_indices().nth(column.saturating_sub(1));
        within.map_or(self.text.len(), |(at, _)| start + at)
    }

    fn line_start(&self, start: usize, line: usize) -> usize {
        let above = self.text[start..].split_inclusive('\n').take(line.saturating_sub(1));
        start + above.map(str::len).sum::<usize>()
    }
}
