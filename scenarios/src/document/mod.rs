//! A scenario's text, with the changes that `--set` makes, and the positions of its mistakes.

mod explanation;
mod mending;
mod outline;
mod tokens;

use std::ops::Range;

use backstay_actors::Problem;
use ron::error::{Error, SpannedError, SpannedResult};
use serde::Deserialize;

use crate::inputs::{InputError, Source};
use crate::schema::dialect;
use explanation::explain;
use mending::Respelling;

/// Each costs a parse, and no scenario has so many different words.
const MOST_RESPELLINGS: usize = 100;

pub(crate) struct Document<'a> {
    original: &'a Source,
    edited: Source,
    edits: Vec<Edit>,
    /// The settings whose value is a name that looks like a choice, or the other way round.
    requoted: Vec<String>,
}

struct Edit {
    setting: String,
    /// Where the new text stood just after this edit, and how long the old text was.
    new: Range<usize>,
    old_length: usize,
}

/// The `protocol` field, whatever the other fields hold.
pub(crate) fn protocol_of(text: &str) -> SpannedResult<String> {
    #[derive(Deserialize)]
    #[serde(rename = "Scenario")]
    struct Head {
        #[serde(alias = "Protocol", alias = "PROTOCOL")]
        protocol: String,
    }

    dialect().from_str(text).map(|head: Head| head.protocol)
}

impl<'a> Document<'a> {
    pub(crate) fn new(original: &'a Source) -> Self {
        let straight = Source::new(&*original.name, mending::straighten(original.text.clone()));
        Self { original, edited: straight.without_title(), edits: Vec::new(), requoted: Vec::new() }
    }

    fn text(&self) -> &str {
        &self.edited.text
    }

    /// Reads the text with `parser`, mending the letter case of the words that it refuses.
    pub(crate) fn parse<T>(
        &mut self,
        parser: impl Fn(&str) -> SpannedResult<T>,
    ) -> Result<T, InputError> {
        let mut tried = Vec::new();
        loop {
            let error = match parser(self.text()) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            match Respelling::for_error(&error.code) {
                Some(mend) if !tried.contains(&mend) && tried.len() < MOST_RESPELLINGS => {
                    self.edited.text = mend.apply(self.text());
                    tried.push(mend);
                }
                _ if self.requote(&error)? => tried.clear(),
                _ => return Err(self.misparsed(error)),
            }
        }
    }

    /// Applies the settings anew, if the error is that one has the wrong quoting. Says whether so.
    fn requote(&mut self, error: &SpannedError) -> Result<bool, InputError> {
        let is_quoting = matches!(error.code, Error::ExpectedString | Error::ExpectedIdentifier);
        let setting = self.origin(self.span_of(error)).err().map(str::to_owned);
        let Some(setting) = setting.filter(|it| is_quoting && !self.requoted.contains(it)) else {
            return Ok(false);
        };
        let Self { edits, mut requoted, .. } = std::mem::replace(self, Self::new(self.original));
        requoted.push(setting);
        self.requoted = requoted;
        edits.iter().try_for_each(|edit| self.set(&edit.setting)).map(|()| true)
    }

    /// Applies `PATH=VALUE`. The value is RON, but a time or a name needs no quotes.
    pub(crate) fn set(&mut self, setting: &str) -> Result<(), InputError> {
        let refuse = |message: &str| InputError::new(format!("`{setting}`: {message}"));
        let (path, value) = setting
            .split_once('=')
            .map(|(path, value)| (path.trim(), value.trim()))
            .filter(|(path, value)| path.starts_with(char::is_alphabetic) && !value.is_empty())
            .ok_or_else(|| {
                refuse("this is not PATH=VALUE").hint("write one like `network.loss=0.1`")
            })?;
        let looks_like_name =
            value.starts_with(char::is_lowercase) && !matches!(value, "true" | "false");
        let is_name = looks_like_name != self.requoted.iter().any(|it| it == setting);
        let is_quoted = !value.contains(['(', '[', '"']) && (is_name || !outline::is_value(value));
        let value = if is_quoted { format!("{value:?}") } else { value.to_owned() };
        if !outline::is_value(&value) {
            let hint = "quote the setting for the shell, as in 'network.latency=Fixed(\"5ms\")'";
            return Err(refuse("the value is not valid RON").hint(hint));
        }
        let Some(reach) = outline::follow(self.text(), path, None) else {
            // The file itself is at fault, and parsing it says where.
            return self.parse(protocol_of).and(Err(refuse("the file cannot be changed")));
        };
        let nest = |fields: &[&str]| {
            fields.iter().rfold(value.clone(), |inner, field| format!("({field}: {inner})"))
        };
        let is_all_fields = reach.rest.iter().all(|step| step.parse::<usize>().is_err());
        let (old, new) = match (reach.rest.split_first(), reach.opening) {
            (None, _) => (reach.span, value),
            (Some((first, inner)), Some((at, comma))) if is_all_fields => {
                (at..at, format!("{comma}{first}: {}", nest(inner)))
            }
            _ if is_all_fields && self.text()[reach.span.clone()] == *"None" => {
                (reach.span, nest(&reach.rest))
            }
            (Some((step, _)), _) => {
                let hint = "lists are indexed from 0, as in `faults[0].lasting`";
                return Err(refuse(&format!("there is no `{step}` there")).hint(hint));
            }
        };
        let span = old.start..old.start + new.len();
        self.edits.push(Edit { setting: setting.to_owned(), new: span, old_length: old.len() });
        self.edited.text.replace_range(old, &new);
        Ok(())
    }

    /// The error for a problem that was found after parsing.
    pub(crate) fn blame(&self, problem: Problem) -> InputError {
        let reach = outline::follow(self.text(), &problem.path, problem.text.as_deref());
        self.error(reach.map_or(0..0, |reach| reach.span), problem.message).hint(problem.hint)
    }

    fn misparsed(&self, error: SpannedError) -> InputError {
        if self.text().trim().is_empty() {
            return self.error(0..0, "the file is empty".into()).hint("`new` starts one");
        }
        let Range { start, end } = self.span_of(&error);
        let (before, after) = self.text().split_at(start);
        if let Some(at) = after.lines().next().and_then(|line| line.find('\x1b')) {
            let error =
                self.error(start + at..start + at, "this is a terminal's colour code".into());
            return error.hint("copy the text without colours");
        }
        let figure =
            before.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.').len();
        if figure < start && after.starts_with(char::is_alphabetic) {
            let unit = after.find(|next: char| !next.is_alphanumeric()).unwrap_or(after.len());
            let hint = format!("write \"{}\"", &self.text()[figure..start + unit]);
            return self.error(figure..start + unit, "a time goes in quotes".into()).hint(hint);
        }
        let (message, hint) = explain(error.code, after);
        self.error(start..end, message).hint(hint)
    }

    fn span_of(&self, error: &SpannedError) -> Range<usize> {
        let offset = |at: ron::error::Position| self.edited.offset(at.line, at.col);
        let (start, end) = (offset(error.span.start), offset(error.span.end));
        let (start, end) = (start.min(end), start.max(end));
        let start = end - self.text()[start..end].trim_start().len();
        // The parser points just inside a string.
        let start =
            self.text()[..start].strip_suffix('"').filter(|_| start < end).map_or(start, str::len);
        start..end
    }

    /// An error at bytes of the edited text, told in terms of the file or setting they came from.
    fn error(&self, span: Range<usize>, message: String) -> InputError {
        match self.origin(span) {
            Ok(span) => self.original.error(span, message),
            Err(setting) => InputError::new(format!("`{setting}`: {message}")),
        }
    }

    /// Where bytes of the edited text are in the file, or else the setting that wrote them.
    fn origin(&self, mut span: Range<usize>) -> Result<Range<usize>, &str> {
        for Edit { setting, new, old_length } in self.edits.iter().rev() {
            if new.contains(&span.start) {
                return Err(setting);
            }
            let before = |at: usize| if at >= new.end { at - new.len() + old_length } else { at };
            span = before(span.start)..before(span.end);
        }
        Ok(span)
    }
}
