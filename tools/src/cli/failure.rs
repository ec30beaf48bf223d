//! Why a command could not give a result, and how that is shown.

use std::io::{self, Write};
use std::process::ExitCode;

use backstay_actors::Problem;
use backstay_scenarios::inputs::InputError;
use miette::{
    LabeledSpan, MietteDiagnostic, MietteError, MietteHandlerOpts, MietteSpanContents, Report,
    SourceCode, SourceSpan, SpanContents,
};

use crate::output::printable;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    /// Prints the failure and gives the exit status.
    pub(super) fn report(self) -> ExitCode {
        let mut diagnostic = MietteDiagnostic::new(shortened(&self.to_string()));
        let mut excerpt = None;
        match self {
            // The reader has all that it wanted, as with `| head`.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Output(_) => {}
            Self::Input(error) => {
                diagnostic.help = error.hint.as_deref().map(shortened);
                if let Some(place) = error.place {
                    let shown = |end: usize| printable(&place.excerpt[..end].replace('\t', " "));
                    let span = shown(place.highlight.start).len()..shown(place.highlight.end).len();
                    diagnostic = diagnostic.with_label(LabeledSpan::underline(span));
                    excerpt = Some(Excerpt {
                        text: shown(place.excerpt.len()),
                        file: printable(&place.file),
                        line: place.line - 1,
                        column: place.column - 1,
                    });
                }
            }
        }
        // Wrapping would break `file:line:column` in two, and editors could not follow it.
        let options = MietteHandlerOpts::new().wrap_lines(false);
        let _ = miette::set_hook(Box::new(move |_| Box::new(options.clone().build())));
        let report = match excerpt {
            Some(excerpt) => Report::new(diagnostic).with_source_code(excerpt),
            None => Report::new(diagnostic),
        };
        let _ = write!(io::stderr(), "{report:?}");
        ExitCode::from(2)
    }
}

/// The error for a problem with a field that the option of the same name gave.
pub(super) fn blame_option(problem: Problem) -> InputError {
    let Problem { path, message, hint, .. } = problem;
    InputError::new(format!("`--{}`: {message}", path.replace('_', "-"))).hint(hint)
}

/// Printable, and without the middle of a long value that it quotes.
fn shortened(text: &str) -> String {
    const KEPT: usize = 600;

    if text.len() <= 2 * KEPT {
        return printable(text);
    }
    let (end, start) = (text.floor_char_boundary(KEPT), text.ceil_char_boundary(text.len() - KEPT));
    printable(&format!("{}…{}", &text[..end], &text[start..]))
}

/// One line of a file, shown under its true line number.
struct Excerpt {
    text: String,
    file: String,
    line: usize,
    column: usize,
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (bytes, whole) = (self.text.as_bytes(), (0..self.text.len()).into());
        let file = self.file.clone();
        Ok(Box::new(MietteSpanContents::new_named(file, bytes, whole, self.line, self.column, 1)))
    }
}
