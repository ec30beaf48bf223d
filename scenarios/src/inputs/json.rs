//! Positions for the errors of the JSON parser.

use super::{InputError, Source};

impl Source {
    /// Places an error from parsing the JSON that starts at byte `start` of this text.
    pub fn json_error(&self, start: usize, error: &serde_json::Error) -> InputError {
        let lines = self.text[start..].split_inclusive('\n');
        let line_start: usize = lines.take(error.line().saturating_sub(1)).map(str::len).sum();
        // The parser counts columns in bytes.
        let at = start + line_start + error.column().saturating_sub(1);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        self.error(at..at, cause)
    }
}
