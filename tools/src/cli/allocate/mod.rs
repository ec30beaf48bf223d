//! `backstay allocate`: the cheapest set of copies of one file.

mod orlib;
mod problem_file;
mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use backstay_actors::Problem;
use backstay_protocols::analysis::allocation::{Constraints, Facilities, Formula, Network};
use backstay_protocols::analysis::units::Seconds;
use backstay_scenarios::inputs::{InputError, Source, suggest};
use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use problem_file::Wishes;
use report::Report;

use super::data_file;
use super::failure::Failure;
use crate::Verdict;
use crate::output::print_json;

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
    /// The file's format, which its first character otherwise tells
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// How updates reach the copies
    #[arg(long, value_enum, ignore_case = true)]
    formula: Option<FormulaName>,
    /// Sites that must hold a copy
    #[arg(long, alias = "require", value_name = "SITES", value_delimiter = ',')]
    required: Option<Vec<String>>,
    /// Sites that must not
    #[arg(long, alias = "forbid", value_name = "SITES", value_delimiter = ',')]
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
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    max_response: Option<Seconds>,
    /// Stop after this long, with the best found and its gap
    #[arg(long, value_name = "T", default_value = "1min", allow_hyphen_values = true)]
    time: Seconds,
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
        let is_numbers = source.text.trim_start().starts_with(|first: char| first.is_ascii_digit())
            && !source.text.contains(['(', '{']);
        let (instance, written) = if self.format.map_or(is_numbers, |it| it == Format::Orlib) {
            (Instance::Facilities(orlib::read(&source)?), Wishes::default())
        } else {
            let (network, wishes) = problem_file::read(&source, &self.file)?;
            (Instance::Network(network), wishes)
        };
        let (names, wishes) = (instance.names(), self.wishes(written));
        let blame = |problem| self.blame(&source, &wishes, problem);
        let constraints = constraints(&wishes, &names).map_err(blame)?;
        let formula = wishes.formula.unwrap_or_default();

        let must_stop = || started.elapsed().as_secs_f64() >= self.time.0;
        let spinner = ProgressBar::new_spinner().with_message("allocating copies");
        spinner.enable_steady_tick(Duration::from_millis(200));
        let answer = match &instance {
            Instance::Network(network) => network.allocate(formula, &constraints, &must_stop),
            Instance::Facilities(_) if formula == Formula::Primary => {
                let message = "an OR-Library file has no updates to send through a primary";
                Err(Problem::new("formula", message, "leave it out"))
            }
            Instance::Facilities(it) => it.allocate(&constraints, &must_stop).map(Some),
        };
        spinner.finish_and_clear();
        let Some(best) = answer.map_err(blame)? else {
            if self.json {
                print_json(&serde_json::json!({ "cost": null, "sites": [], "proven": false }))?;
            } else {
                let advice = "Give it more `--time`, or allow more copies.";
                writeln!(
                    io::stdout(),
                    "Time ran out before any allocation met the bounds. {advice}"
                )?;
            }
            return Ok(Verdict::Inconclusive);
        };
        let report = Report::new(&instance, &names, &constraints, &best, started.elapsed());
        if self.json {
            print_json(&report)
        } else {
            report.page().write_text(&mut io::stdout().lock())
        }?;
        Ok(Verdict::Pass)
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
            return super::model::blame_option(problem);
        }
        data_file::blame(source, problem)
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
