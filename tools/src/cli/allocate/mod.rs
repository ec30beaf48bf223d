//! `backstay allocate`: the cheapest set of copies of one file.

mod orlib;
mod problem_file;
mod report;

use std::path::PathBuf;
use std::time::Instant;

use backstay_actors::{Duration, Problem};
use backstay_protocols::analysis::allocation::{Constraints, Facilities, Formula, Network};
use backstay_protocols::analysis::units::Seconds;
use backstay_scenarios::inputs::{InputError, Source, data, suggest};
use clap::{Args, ValueEnum};
use problem_file::Wishes;
use report::Report;
use serde_json::json;

use super::Failure;
use super::failure::blame_option;
use super::progress::spinning;
use crate::Verdict;
use crate::output::print_result;

const LARGEST_INPUT_MIB: u64 = 256;

#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  backstay allocate orders.ron
  backstay allocate orders.ron --formula primary --min-copies 3 --max-response 80ms
  backstay allocate capa.txt --format orlib --time 5s

An option replaces the file's field of the same name."
)]
pub(super) struct Allocate {
    /// A problem in RON or JSON, or an OR-Library file of facility location
    file: PathBuf,
    /// The file's format, which its content otherwise tells
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true)]
    format: Option<Format>,
    /// How updates reach the copies
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true)]
    formula: Option<FormulaName>,
    /// Sites that must hold a copy
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    required: Option<Vec<String>>,
    /// Sites that must not
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    forbidden: Option<Vec<String>>,
    /// Keep exactly this many copies
    #[arg(long, value_name = "N", conflicts_with_all = ["min_copies", "max_copies"])]
    copies: Option<usize>,
    /// Keep at least this many
    #[arg(long, value_name = "N")]
    min_copies: Option<usize>,
    /// Keep at most this many
    #[arg(long, value_name = "N")]
    max_copies: Option<usize>,
    /// Answer every site's queries within this time, such as 80ms
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    max_response: Option<Seconds>,
    /// Stop after this long, with the best found and its gap
    #[arg(long, value_name = "TIME", default_value = "1min", allow_hyphen_values = true)]
    time: Duration,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A problem in RON or JSON
    #[value(aliases = ["ron", "json"])]
    Problem,
    /// Numbers in the layout of the OR-Library
    Orlib,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormulaName {
    /// Each site sends its updates to every copy
    Broadcast,
    /// Each site sends them to one copy, which sends them to the rest
    Primary,
}

enum Instance {
    Network(Network),
    Facilities(Facilities),
}

impl Instance {
    fn names(&self) -> Vec<String> {
        match self {
            Self::Network(network) => network.sites.iter().map(|site| site.name.clone()).collect(),
            Self::Facilities(it) => (1..=it.fixed.len()).map(|site| site.to_string()).collect(),
        }
    }
}

impl Allocate {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let started = Instant::now();
        let source = Source::read(&self.file, LARGEST_INPUT_MIB)?;
        let is_orlib = self.format.map_or_else(|| orlib::fits(&source), |it| it == Format::Orlib);
        let (instance, written) = if is_orlib {
            (Instance::Facilities(orlib::read(&source)?), Wishes::default())
        } else {
            let (network, wishes) = problem_file::read(&source, &self.file)?;
            (Instance::Network(network), wishes)
        };
        let (names, wishes) = (instance.names(), self.wishes(written));
        let blame = |problem| self.blame(&source, &wishes, problem);
        let constraints = constraints(&wishes, &names).map_err(blame)?;
        let formula = wishes.formula.unwrap_or_default();

        let must_stop = || Duration::from(started.elapsed()) >= self.time;
        let answer = spinning("allocating copies", || match &instance {
            Instance::Network(network) => network.allocate(formula, &constraints, &must_stop),
            Instance::Facilities(_) if formula == Formula::Primary => {
                let message = "an OR-Library file has no updates to send through a primary";
                Err(Problem::new("formula", message, "leave it out"))
            }
            Instance::Facilities(it) => it.allocate(&constraints, &must_stop).map(Some),
        });
        let Some(best) = answer.map_err(blame)? else {
            let verdict = Verdict::Inconclusive;
            let json = || json!({ "verdict": verdict, "cost": null, "sites": [], "proven": false });
            let text = "Time ran out before any allocation met the bounds. \
                        Give it more `--time`, or allow more copies.";
            print_result(self.json, json, |out| writeln!(out, "{text}"))?;
            return Ok(verdict);
        };
        let report = Report::new(&instance, &names, &constraints, &best, started.elapsed());
        print_result(self.json, || &report, |out| report.page().write_text(out))?;
        Ok(report.verdict)
    }

    /// The file's wishes, with the options in place of those that they replace.
    fn wishes(&self, written: Wishes) -> Wishes {
        let formula = self.formula.map(|name| match name {
            FormulaName::Broadcast => Formula::Broadcast,
            FormulaName::Primary => Formula::Primary,
        });
        let is_ranged = self.min_copies.or(self.max_copies).is_some();
        Wishes {
            formula: formula.or(written.formula),
            required: self.required.clone().unwrap_or(written.required),
            forbidden: self.forbidden.clone().unwrap_or(written.forbidden),
            copies: self.copies.or(written.copies.filter(|_| !is_ranged)),
            min_copies: self.min_copies.or(written.min_copies),
            max_copies: self.max_copies.or(written.max_copies),
            max_response: self.max_response.or(written.max_response),
        }
    }

    /// Points at the option or else the field that a problem is about.
    fn blame(&self, source: &Source, wishes: &Wishes, mut problem: Problem) -> InputError {
        if wishes.copies.is_some() && problem.path.ends_with("_copies") {
            problem.path = "copies".to_owned();
        }
        let field = problem.path.split('[').next().unwrap_or_default();
        let is_option = match field {
            "formula" => self.formula.is_some(),
            "required" => self.required.is_some(),
            "forbidden" => self.forbidden.is_some(),
            "copies" => self.copies.is_some(),
            "min_copies" => self.min_copies.is_some(),
            "max_copies" => self.max_copies.is_some(),
            "max_response" => self.max_response.is_some(),
            _ => false,
        };
        if is_option {
            problem.path = field.to_owned();
            return blame_option(problem);
        }
        data::blame(source, problem)
    }
}

fn constraints(wishes: &Wishes, names: &[String]) -> Result<Constraints, Problem> {
    let sites = |field: &str, listed: &[String]| {
        let find = |(at, name): (usize, &String)| {
            let site = names.iter().position(|known| known == name.trim());
            let unknown = || format!("unknown site `{name}`");
            site.ok_or_else(|| {
                Problem::new(format!("{field}[{at}]"), unknown(), suggest(name, names))
            })
        };
        listed.iter().enumerate().map(find).collect::<Result<_, _>>()
    };
    Ok(Constraints {
        required: sites("required", &wishes.required)?,
        forbidden: sites("forbidden", &wishes.forbidden)?,
        min_copies: wishes.copies.or(wishes.min_copies),
        max_copies: wishes.copies.or(wishes.max_copies),
        // Whole nanoseconds, so that a bound equal to a figure in a file is not just below it.
        max_response_ms: wishes.max_response.map(|time| (time.0 * 1e9).round() / 1e6),
    })
}
