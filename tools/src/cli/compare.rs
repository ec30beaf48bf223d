//! `backstay compare`

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use backstay_scenarios::compare::{Design, compare};
use backstay_scenarios::merge::Piece;
use backstay_scenarios::{Shard, pool};

use super::Failure;
use super::progress::Progress;
use super::scenario::SeedArg;
use crate::output::{check_files, check_folder, print_result};
use crate::report::compare as report;
use crate::{InputError, Plan, Registry, Verdict};

const MOST_DESIGNS: usize = 1_000;
/// The fields that speak of one protocol, and mean nothing to another.
const PROTOCOLS_OWN: [&str; 3] = ["config=None", "expect=None", "focus=None"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay compare two-host/starter --vary config.acks=1,2,3
  backstay compare mine.ron --vary protocol=two-host,timestamp --vary network.loss=0,0.05 --csv
  backstay compare one.ron other.ron --seeds 100")]
pub(super) struct Compare {
    /// The .ron files, or bundled names
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// Try each of these values of a field; several give every combination
    #[arg(long, value_name = "PATH=A,B")]
    vary: Vec<String>,
    /// Change a field in every design
    #[arg(long = "set", value_name = "PATH=VALUE")]
    settings: Vec<String>,
    #[command(flatten)]
    seed: SeedArg,
    /// Run each design with this many seeds, from that one on
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    seeds: u64,
    /// Use this many threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Run only this share of the seeds, for `merge` to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// The folder for the shard's file
    #[arg(long, value_name = "DIR", default_value = "shards", requires = "shard")]
    out: PathBuf,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(clap::Args)]
pub(super) struct Presentation {
    /// Print a comparison's figures as CSV
    #[arg(long, conflicts_with = "json")]
    pub(super) csv: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Also write a comparison as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,
}

impl Presentation {
    pub(super) fn present(&self, designs: &[Design]) -> Result<Verdict, Failure> {
        self.html.iter().try_for_each(|path| crate::page::compare::page(designs).save(path))?;
        let write = if self.csv { report::write_csv } else { report::write_text };
        print_result(self.json, || report::json(designs), |out| write(out, designs))?;
        Ok(report::verdict(designs))
    }
}

impl Compare {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        check_files([&self.presentation.html], &self.scenarios)?;
        self.shard.iter().try_for_each(|_| check_folder(&self.out))?;
        let combinations = self.combinations()?;
        let (mut names, mut plans) = (Vec::new(), Vec::new());
        for (path, varied) in
            self.scenarios.iter().flat_map(|path| combinations.iter().map(move |one| (path, one)))
        {
            let file =
                (self.scenarios.len() > 1 || varied.is_empty()).then(|| path.display().to_string());
            let name = file.into_iter().chain(varied.iter().cloned()).collect::<Vec<_>>().join(" ");
            let plan = self.load(registry, path, varied).map_err(|mut error| {
                if !varied.is_empty() && error.place.is_some() {
                    error.message = format!("with {}: {}", varied.join(" "), error.message);
                }
                error
            })?;
            names.push(name);
            plans.push(plan);
        }

        let threads = self.threads.map_or(pool::cores(), usize::from);
        let mut progress = Progress::new();
        let mut watch = |share| progress.update(share, || "comparing".to_owned());
        let (seeds, shard) = (self.seeds, self.shard.unwrap_or(Shard::WHOLE));
        let standings = compare(&plans, seeds, shard, threads, &mut watch);
        drop(progress);

        let rows = names.into_iter().zip(plans).zip(standings);
        let designs: Vec<_> =
            rows.map(|((name, plan), standing)| Design { name, plan, standing }).collect();
        if self.shard.is_some() {
            super::shards::save(&Piece::of_comparison(shard, seeds, &designs)?, shard, &self.out)?;
        }
        self.presentation.present(&designs)
    }

    /// The settings of each design.
    fn combinations(&self) -> Result<Vec<Vec<String>>, InputError> {
        let (mut combinations, mut paths) = (vec![Vec::new()], BTreeSet::new());
        for variation in &self.vary {
            let (path, values) = variation.split_once('=').ok_or_else(|| {
                InputError::new(format!("`{variation}` is not PATH=A,B"))
                    .hint("write one like `sites=3,5`")
            })?;
            let (path, values) = (path.trim(), split_values(values));
            if path == "seed" {
                let error = InputError::new("every design already runs under many seeds");
                return Err(error.hint("choose how many with `--seeds`"));
            }
            if !paths.insert(path) {
                let error = InputError::new(format!("`{path}` is varied twice"));
                return Err(error.hint("give all its values in one `--vary`"));
            }
            if combinations.len() * values.len() * self.scenarios.len() > MOST_DESIGNS {
                let message = format!("there are more designs than the limit of {MOST_DESIGNS}");
                return Err(InputError::new(message).hint("vary less at once"));
            }
            let extend = |settings: &Vec<String>| {
                let with =
                    |value: &&str| [settings.clone(), vec![format!("{path}={value}")]].concat();
                values.iter().map(with).collect::<Vec<_>>()
            };
            combinations = combinations.iter().flat_map(extend).collect();
        }
        Ok(combinations)
    }

    /// Under another protocol than its own, a scenario has that protocol's defaults and guarantees.
    fn load(
        &self,
        registry: &Registry,
        path: &Path,
        varied: &[String],
    ) -> Result<Plan, InputError> {
        let mut settings = [&self.settings[..], varied, self.seed.setting().as_slice()].concat();
        if let Some(protocol) = varied.iter().find_map(|setting| setting.strip_prefix("protocol="))
            && protocol.trim_matches('"') != registry.load(path)?.protocol().name()
        {
            settings.splice(..0, PROTOCOLS_OWN.map(str::to_owned));
        }
        registry.load_with(path, &settings)
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn split_values(list: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0i32, false, false);
    let is_separator = |character| {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = is_quoted,
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            ',' => return depth == 0 && !is_quoted,
            _ => {}
        }
        false
    };
    list.split(is_separator).map(str::trim).collect()
}
