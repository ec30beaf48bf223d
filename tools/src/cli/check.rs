//! `backstay check`: is a recorded history linearizable?

use std::io::{self, Write};
use std::path::PathBuf;

use backstay_scenarios::check::Verdict;
use backstay_scenarios::check::linearizability::{Budget, Exhausted, Outcome};
use backstay_scenarios::inputs::Source;
use backstay_scenarios::jepsen::{Counts, Described, History, Service};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::Failure;
use crate::output::{print_result, printable, write_table};

const LARGEST_HISTORY_MIB: u64 = 1024;
const MOST_CALLS_SHOWN: usize = 30;

#[derive(Args)]
#[command(after_help = "Examples:
  backstay check history.edn --model cas-register
  backstay check jepsen.log --model kv --json")]
pub(super) struct Check {
    /// A Jepsen history: EDN, JSON or log lines
    history: PathBuf,
    /// The kind of object that it acts on
    #[arg(long, value_name = "NAME", value_parser = service_parser(), ignore_case = true)]
    model: Service,
    /// Give up after this many steps of search
    #[arg(long, value_name = "N", default_value_t = Budget::default().steps)]
    steps: u64,
    /// Give up when the search holds this much memory
    #[arg(long, value_name = "MIB", default_value_t = Budget::default().memory_bytes >> 20)]
    memory: usize,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn service_parser() -> impl TypedValueParser<Value = Service> {
    PossibleValuesParser::new(Service::ALL.map(Service::name)).map(|name| {
        let named = Service::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(&name));
        named.expect("clap takes only these names")
    })
}

#[derive(Serialize)]
struct Report {
    verdict: Verdict,
    model: &'static str,
    operations: Counts,
    keys: usize,
    /// Why it fails, or why there is no verdict.
    reason: Option<String>,
    /// Calls that cannot be ordered.
    witness: Vec<Described>,
}

impl Check {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let history =
            History::read(&Source::read(&self.history, LARGEST_HISTORY_MIB)?, self.model)?;
        let budget =
            Budget { steps: self.steps, memory_bytes: self.memory.saturating_mul(1 << 20) };
        let outcome = history.check(budget);
        let name = |index| {
            let call = history.describe(index);
            format!("`{}` (line {})", call.operation, call.invoked_line)
        };
        let (reason, witness) = match &outcome {
            Outcome::Linearizable => (None, &[][..]),
            Outcome::Violated(violation) => (Some(violation.reason(&name)), &violation.calls[..]),
            Outcome::Inconclusive(limit) => {
                let option = if matches!(limit, Exhausted::Steps(_)) { "steps" } else { "memory" };
                (Some(format!("No verdict: {limit}. Try a larger `--{option}`.")), &[][..])
            }
        };
        let report = Report {
            verdict: outcome.verdict(),
            model: self.model.name(),
            operations: history.counts(),
            keys: history.keys(),
            reason,
            witness: witness.iter().map(|&index| history.describe(index)).collect(),
        };
        print_result(self.json, || &report, |out| report.write_text(out))?;
        Ok(report.verdict)
    }
}

impl Report {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let finding = match self.verdict {
            Verdict::Pass => "linearizable",
            Verdict::Fail => "not linearizable",
            Verdict::Inconclusive => "undecided",
        };
        let Counts { ok, failed, unknown } = self.operations;
        let keys = if self.keys > 1 { format!(" on {} keys", self.keys) } else { String::new() };
        writeln!(
            out,
            "{}: {finding} ({ok} ok, {failed} failed and {unknown} unknown operations{keys})",
            self.verdict
        )?;
        if let Some(reason) = &self.reason {
            writeln!(out, "\n{}", printable(reason))?;
        }
        let Some(first) = self.witness.first() else { return Ok(()) };

        let key = first.key.as_ref().map(|key| format!(" on key {}", printable(key)));
        writeln!(out, "\nThese calls{} cannot be ordered:", key.unwrap_or_default())?;
        let hidden = self.witness.len().saturating_sub(MOST_CALLS_SHOWN);
        let mut rows =
            vec![["process", "operation", "from line", "to line"].map(String::from).into()];
        rows.extend(self.witness[hidden..].iter().map(|call| {
            let returned = call.returned_line.map_or("unknown".to_owned(), |line| line.to_string());
            vec![
                call.process.clone(),
                call.operation.clone(),
                call.invoked_line.to_string(),
                returned,
            ]
        }));
        write_table(out, 2, &rows)?;
        if hidden > 0 {
            writeln!(out, "  and {hidden} earlier ones, which `--json` lists")?;
        }
        Ok(())
    }
}
