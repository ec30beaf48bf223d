//! Results, as text for people and as JSON for programs.

pub(crate) mod compare;
pub(crate) mod explore;
#[cfg(feature = "protocols")]
pub(crate) mod figures;
#[cfg(feature = "serve")]
pub(crate) mod load;
pub(crate) mod run;

use std::io::{self, Write};

use backstay_scenarios::check::Judgement;

use crate::output::printable;

/// The width that prose is wrapped to.
const WIDTH: usize = 100;

/// Writes `text` wrapped, with `opening` before its first line and as much space before the rest.
fn write_wrapped(out: &mut dyn Write, opening: &str, text: &str) -> io::Result<()> {
    let indent = " ".repeat(textwrap::core::display_width(opening));
    let options = textwrap::Options::new(WIDTH).initial_indent(opening).subsequent_indent(&indent);
    writeln!(out, "{}", textwrap::fill(&printable(text), options.break_words(false)))
}

/// Writes each verdict with its explanation, and under it the operations involved.
fn write_judgements(out: &mut dyn Write, judgements: &[Judgement]) -> io::Result<()> {
    const MOST_EVIDENCE: usize = 6;

    let width = |text: fn(&Judgement) -> String| {
        judgements.iter().map(|judgement| text(judgement).chars().count()).max().unwrap_or(0)
    };
    let verdicts = width(|judgement| judgement.verdict.to_string());
    let checks = width(|judgement| judgement.check.to_string()).min(32);
    for Judgement { check, verdict, explanation, evidence, .. } in judgements {
        let check = printable(&check.to_string());
        write_wrapped(out, &format!("  {verdict:verdicts$}  {check:checks$}  "), explanation)?;
        let indent = " ".repeat(verdicts + 6);
        evidence
            .iter()
            .take(MOST_EVIDENCE)
            .try_for_each(|line| write_wrapped(out, &indent, line))?;
        if evidence.len() > MOST_EVIDENCE {
            writeln!(out, "{indent}and {} more; `--json` has all", evidence.len() - MOST_EVIDENCE)?;
        }
    }
    Ok(())
}

/// `count` of a noun whose plural ends in s.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
