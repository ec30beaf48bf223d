//! `backstay run`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use backstay_actors::trace::Recording;
use backstay_actors::{Duration, Halt, limits};
use backstay_scenarios::run::Timebase;
use backstay_scenarios::statistics::Statistics;

use super::Failure;
use super::progress::Progress;
use super::scenario::ScenarioArgs;
use crate::diagram::{Format, MOST_ENTRIES};
use crate::output::{print_json, refuse_to_replace, write_file};
use crate::{Filter, InputError, Plan, Registry, Report, Verdict, page, report};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay run two-host/failover
  backstay run two-host/failover --trace - --focus
  backstay run mine.ron --seed 3 --set network.loss=0.1 --trace run.jsonl")]
pub(super) struct Run {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Run in real time, with every site and client an actix actor
    #[cfg(feature = "live")]
    #[arg(long)]
    live: bool,
    /// Print the report as JSON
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

#[derive(clap::Args)]
#[command(next_help_heading = "Trace")]
struct TraceArgs {
    /// Write the trace to this file, or to stdout for `-`; a .svg or .mmd file gets a diagram
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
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
    #[arg(long = "kind", value_name = "KIND,...", value_delimiter = ',', requires = "trace")]
    kinds: Vec<String>,
}

impl TraceArgs {
    fn filter(&self, plan: &Plan) -> Result<Filter, InputError> {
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

    fn is_on_stdout(&self) -> bool {
        self.trace.as_deref() == Some(Path::new("-"))
    }

    fn is_json(&self) -> bool {
        self.jsonl || self.trace.as_deref().is_some_and(is_json_lines)
    }
}

pub(super) fn is_json_lines(path: &Path) -> bool {
    let ending = path.extension().map(|ending| ending.to_ascii_lowercase());
    ending.is_some_and(|ending| ["jsonl", "ndjson", "json"].iter().any(|known| ending == *known))
}

impl Run {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let plan = self.scenario.load(registry)?;
        self.refuse_conflicts(&plan)?;
        refuse_to_replace(
            self.scenario.path(),
            [&self.tracing.trace, &self.history, &self.html, &self.snapshot],
        )?;
        let filter = self.tracing.trace.as_ref().map(|_| self.tracing.filter(&plan)).transpose()?;
        let report = match &self.tracing.trace {
            Some(path) if !self.tracing.is_on_stdout() => {
                write_file(path, |out| self.drive(&plan, filter, out))?
            }
            _ => self.drive(&plan, filter, &mut BufWriter::new(io::stdout().lock()))?,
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
        let printed = if self.json {
            print_json(&report::run::json(&plan, &report, &statistics))
        } else if self.tracing.is_on_stdout() {
            // Stdout then holds the trace alone, for other programs to read.
            report::run::write_text(&mut io::stderr().lock(), &plan, &report, &statistics)
        } else {
            report::run::write_text(&mut io::stdout().lock(), &plan, &report, &statistics)
        };
        crate::output::unless_reader_left(printed)?;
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

    /// Runs the plan, writing the trace as it comes so that a long one needs no memory.
    fn drive(&self, plan: &Plan, trace: Option<Filter>, out: &mut dyn Write) -> io::Result<Report> {
        let mut run =
            plan.start(Recording { trace, digest: true, ..Recording::default() }, self.timebase());
        let (diagram, mut window) =
            (self.tracing.trace.as_deref().and_then(Format::of), Vec::new());
        let mut progress = (!self.tracing.is_on_stdout()).then(Progress::new);
        let (duration, is_json) = (plan.scenario().duration, self.tracing.is_json());
        loop {
            let has_more = run.advance();
            for entry in run.take_trace() {
                if diagram.is_some() {
                    window.push(entry);
                    if window.len() > MOST_ENTRIES {
                        return Err(io::Error::other(format!(
                            "a diagram holds {MOST_ENTRIES} entries; narrow the trace with --until, --kind or --focus"
                        )));
                    }
                } else if is_json {
                    serde_json::to_writer(&mut *out, &entry)?;
                    writeln!(out)?;
                } else {
                    writeln!(out, "{entry}")?;
                }
            }
            out.flush()?;
            if let Some(progress) = &mut progress {
                let reached = run.now().elapsed();
                let share = reached.as_secs_f64() / duration.as_secs_f64();
                progress.update(share, || format!("at {} of {duration}", reached.rounded(3)));
            }
            if !has_more {
                diagram
                    .iter()
                    .try_for_each(|format| out.write_all(format.render(&window).as_bytes()))?;
                return Ok(run.finish());
            }
        }
    }
}
