//! `backstay run`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use backstay_actors::trace::Recording;
use backstay_actors::{Halt, limits};
use backstay_scenarios::run::Timebase;
use backstay_scenarios::statistics::Statistics;

use super::Failure;
use super::progress::Progress;
use super::scenario::{ScenarioArgs, SeedArg};
use super::trace::TraceArgs;
use crate::output::{check_files, print_result, write_file};
use crate::{Filter, InputError, Plan, Registry, Report, Verdict, page, report};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay run two-host/failover
  backstay run two-host/failover --trace - --focus
  backstay run mine.ron --seed 3 --set network.loss=0.1 --trace run.jsonl")]
pub(super) struct Run {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    seed: SeedArg,
    /// Run in real time, with every site and client an actix actor
    #[cfg(feature = "live")]
    #[arg(long)]
    live: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also write the result as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the clients' history as Jepsen EDN, for `check --model backstay`
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Write what the placement actor has gathered, as a snapshot for `place`
    #[cfg_attr(feature = "protocols", arg(long, value_name = "FILE"))]
    #[cfg_attr(not(feature = "protocols"), arg(skip))]
    snapshot: Option<PathBuf>,
    #[command(flatten)]
    tracing: TraceArgs,
}

impl Run {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let plan = self.scenario.load(registry, self.seed.setting())?;
        self.refuse_conflicts(&plan)?;
        let trace_file = self.tracing.trace.clone().filter(|_| !self.tracing.is_on_stdout());
        check_files(
            [&trace_file, &self.history, &self.html, &self.snapshot],
            [&self.scenario.path],
        )?;
        let filter = self.tracing.trace.as_ref().map(|_| self.tracing.filter(&plan)).transpose()?;
        let report = match &trace_file {
            Some(path) => write_file(path, |out| self.drive(&plan, filter, out))?,
            None => self.drive(&plan, filter, &mut BufWriter::new(io::stdout().lock()))?,
        };
        if let Some(halt @ (Halt::Livelock { .. } | Halt::Limit { .. })) = &report.summary.halt {
            let hint = match halt {
                Halt::Livelock { .. } => {
                    "give the loop a delay: a latency, a timer or a `think` time"
                }
                _ => "shorten the duration, or look for messages that multiply",
            };
            return Err(InputError::new(format!("{}: {halt}", plan.name())).hint(hint).into());
        }
        if let Some(path) = &self.history {
            write_file(path, |out| report.history.write_edn(out))?;
        }

        #[cfg(feature = "protocols")]
        if let Some(path) = &self.snapshot {
            super::place::write_snapshot(path, &plan, &report)?;
        }

        let statistics = Statistics::new(&plan, &report);
        if let Some(path) = &self.html {
            page::run::page(&plan, &report, &statistics, self.timebase()).save(path)?;
        }
        let text = |out: &mut dyn Write| report::run::write_text(out, &plan, &report, &statistics);
        if self.tracing.is_on_stdout() {
            // Stdout then holds the trace alone, for other programs to read.
            let _ = text(&mut io::stderr().lock());
        } else {
            print_result(self.json, || report::run::json(&plan, &report, &statistics), text)?;
        }
        Ok(report.verdict())
    }

    fn timebase(&self) -> Timebase {
        #[cfg(feature = "live")]
        if self.live {
            return Timebase::Real;
        }
        Timebase::Virtual
    }

    fn refuse_conflicts(&self, plan: &Plan) -> Result<(), InputError> {
        if self.json && self.tracing.is_on_stdout() {
            let error = InputError::new("`--json` and `--trace -` would both write to stdout");
            return Err(error.hint("write the trace to a file, or use `--jsonl`"));
        }
        if self.snapshot.is_some() && plan.protocol().name() != "placement" {
            return Err(InputError::new("only the `placement` protocol has a snapshot")
                .hint("leave `--snapshot` out"));
        }
        let actors = plan.roster().sites() + plan.roster().clients();
        if self.timebase() != Timebase::Virtual && actors > limits::LIVE_ACTORS {
            let message =
                format!("`--live` takes at most {} sites and clients", limits::LIVE_ACTORS);
            return Err(InputError::new(message).hint("run it in virtual time"));
        }
        Ok(())
    }

    fn drive(&self, plan: &Plan, trace: Option<Filter>, out: &mut dyn Write) -> io::Result<Report> {
        let mut run =
            plan.start(Recording { trace, digest: true, ..Recording::default() }, self.timebase());
        let mut progress = (!self.tracing.is_on_stdout()).then(Progress::new);
        let (duration, mut writer) = (plan.scenario().duration, self.tracing.writer(out));
        loop {
            let has_more = run.advance();
            writer.write(run.take_trace())?;
            if let Some(progress) = &mut progress {
                let reached = run.now().elapsed();
                let share = reached.as_secs_f64() / duration.as_secs_f64();
                progress.update(share, || format!("at {} of {duration}", reached.rounded(3)));
            }
            if !has_more {
                writer.finish()?;
                return Ok(run.finish());
            }
        }
    }
}
