//! Which part of a run's trace is written, and in what form.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use backstay_actors::Duration;
use backstay_actors::trace::Entry;

use crate::diagram::{Format, MOST_ENTRIES};
use crate::{Filter, InputError, Plan};

#[derive(clap::Args)]
#[command(next_help_heading = "Trace")]
pub(super) struct TraceArgs {
    /// Write the trace to this file, or to stdout for `-`; a .svg or .mmd file gets a diagram
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,
    /// Write it as JSON Lines; a file that ends in .jsonl or .json always is
    #[arg(long, requires = "trace")]
    jsonl: bool,
    /// Keep only the part that tells the story: the scenario's `focus`
    #[arg(long, requires = "trace")]
    focus: bool,
    /// Keep only entries from this time on
    #[arg(long, value_name = "TIME", requires = "trace")]
    since: Option<Duration>,
    /// Keep only entries before this time
    #[arg(long, value_name = "TIME", requires = "trace")]
    until: Option<Duration>,
    /// Keep only these sites and clients
    #[arg(long = "site", value_name = "NAME,...", value_delimiter = ',', requires = "trace")]
    sites: Vec<String>,
    /// Keep only these message kinds (Relay) and categories (role, note, operation, ...)
    #[arg(long = "kind", value_name = "NAME,...", value_delimiter = ',', requires = "trace")]
    kinds: Vec<String>,
}

impl TraceArgs {
    pub(super) fn filter(&self, plan: &Plan) -> Result<Filter, InputError> {
        let mut filter = if self.focus { plan.focus() } else { Filter::all() };
        filter.since = self.since.unwrap_or(filter.since);
        filter.until = self.until.or(filter.until);
        for (list, given) in [(&mut filter.sites, &self.sites), (&mut filter.kinds, &self.kinds)] {
            if !given.is_empty() {
                *list = given.iter().map(|word| word.trim().into()).collect();
            }
        }
        plan.validate_filter(&filter)
            .map_err(|problem| InputError::new(problem.message).hint(problem.hint))?;
        Ok(filter)
    }

    pub(super) fn is_on_stdout(&self) -> bool {
        self.trace.as_deref() == Some(Path::new("-"))
    }

    pub(super) fn writer<'a>(&self, out: &'a mut dyn Write) -> TraceWriter<'a> {
        let path = self.trace.as_deref();
        let form = match path.and_then(Format::of) {
            Some(format) => Form::Diagram(format, Vec::new()),
            None if self.jsonl || path.is_some_and(is_json_lines) => Form::JsonLines,
            None => Form::Text,
        };
        TraceWriter { out, form }
    }
}

/// Writes a trace as it comes, so that a long one needs no memory.
pub(super) struct TraceWriter<'a> {
    out: &'a mut dyn Write,
    form: Form,
}

enum Form {
    Text,
    JsonLines,
    /// It is drawn at the end, from these entries.
    Diagram(Format, Vec<Entry>),
}

impl TraceWriter<'_> {
    pub(super) fn write(&mut self, entries: Vec<Entry>) -> io::Result<()> {
        for entry in entries {
            match &mut self.form {
                Form::Text => writeln!(self.out, "{entry}")?,
                Form::JsonLines => {
                    serde_json::to_writer(&mut *self.out, &entry)?;
                    writeln!(self.out)?;
                }
                Form::Diagram(_, window) if window.len() < MOST_ENTRIES => window.push(entry),
                Form::Diagram(..) => {
                    let advice = "narrow the trace with `--until`, `--kind` or `--focus`";
                    let message = format!("a diagram holds {MOST_ENTRIES} entries; {advice}");
                    return Err(io::Error::other(message));
                }
            }
        }
        self.out.flush()
    }

    pub(super) fn finish(self) -> io::Result<()> {
        match self.form {
            Form::Diagram(format, window) => self.out.write_all(format.render(&window).as_bytes()),
            Form::Text | Form::JsonLines => Ok(()),
        }
    }
}

pub(super) fn is_json_lines(path: &Path) -> bool {
    let ending = path.extension().map(|ending| ending.to_ascii_lowercase());
    ending.is_some_and(|ending| ["jsonl", "ndjson", "json"].iter().any(|known| ending == *known))
}
