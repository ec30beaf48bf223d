//! `backstay model query`.

mod assign;
mod filter;

use std::path::{Path, PathBuf};

use backstay_protocols::analysis::query::{Confidence, Interval, Sample, Shipment, Volume, draw};
use backstay_protocols::analysis::units::Share;
use backstay_scenarios::inputs::table::{Row, Table};
use backstay_scenarios::inputs::{InputError, Source};
use clap::{Args, Subcommand, value_parser};
use filter::{Condition, Filter};
use serde_json::json;

use super::{Answer, accept_minus, blame_option};
use crate::page::Page;
use crate::report::figures::{headed, labelled, percent, size};

const LARGEST_TABLE_MIB: u64 = 512;

#[derive(Subcommand)]
pub(super) enum Question {
    /// Estimate the share of a table's rows that meet some conditions
    #[command(
        mut_args(accept_minus),
        after_help = "Examples:
  backstay model query sample staff.csv --where 'rank=major|colonel' --where 'age<50'"
    )]
    Sample {
        /// A table with a header
        table: PathBuf,
        /// A condition: COLUMN, then = != < <= > >= or ~ (contains), then a value
        #[arg(long = "where", value_name = "CONDITION", required = true)]
        conditions: Vec<Condition>,
        /// Say how many rows would give the share within this much
        #[arg(long, value_name = "SHARE", default_value = "1%")]
        precision: Share,
        #[command(flatten)]
        sampling: Sampling,
    },
    /// Choose which side of a join to ship to the other
    #[command(
        mut_args(accept_minus),
        after_help = "Examples:
  backstay model query join officers.csv staff.csv --left-where 'skill=pilot' --right-where 'retires>2030'"
    )]
    Join {
        /// The table at one site
        left: PathBuf,
        /// The table at the other
        right: PathBuf,
        /// A condition on the left table, as for `sample`
        #[arg(long, value_name = "CONDITION")]
        left_where: Vec<Condition>,
        /// A condition on the right table
        #[arg(long, value_name = "CONDITION")]
        right_where: Vec<Condition>,
        #[command(flatten)]
        sampling: Sampling,
    },
    /// Assign a query's operations to sites at least cost
    #[command(after_help = "Examples:\n  backstay model query assign query.ron")]
    Assign {
        /// The operations, in RON or JSON
        file: PathBuf,
    },
}

#[derive(Args)]
pub(super) struct Sampling {
    /// How many rows to draw from a table
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..))]
    sample: u32,
    /// How often an interval should cover the truth
    #[arg(long, value_name = "SHARE", default_value = "95%")]
    confidence: Share,
    /// The seed of the draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// What the sample of one table says.
#[derive(serde::Serialize)]
struct Estimate {
    rows: usize,
    sampled: usize,
    matched: usize,
    selectivity: f64,
    interval: Interval,
    #[serde(flatten)]
    volume: Volume,
}

impl Question {
    pub(super) fn answer(self) -> Result<Answer, InputError> {
        match self {
            Self::Sample { table, conditions, precision, sampling } => sampling
                .selectivity(&sampling.estimate(&table, &conditions, sampling.seed)?, precision),
            Self::Join { left, right, left_where, right_where, sampling } => {
                // The two draws must be independent, even from one table.
                let (one, other) = (sampling.seed, !sampling.seed);
                let estimates = [
                    sampling.estimate(&left, &left_where, one)?,
                    sampling.estimate(&right, &right_where, other)?,
                ];
                Ok(join([&left, &right], &estimates))
            }
            Self::Assign { file } => assign::answer(&file),
        }
    }
}

impl Sampling {
    fn confidence(&self) -> Result<Confidence, InputError> {
        Confidence::new(self.confidence.0).map_err(blame_option)
    }

    fn estimate(
        &self,
        path: &Path,
        conditions: &[Condition],
        seed: u64,
    ) -> Result<Estimate, InputError> {
        let confidence = self.confidence()?;
        let source = Source::read(path, LARGEST_TABLE_MIB)?;
        let table = Table::with_any_columns(&source)?;
        let filter = Filter::new(&table, conditions)?;
        let all: Vec<Row> = table.rows().collect();
        if all.is_empty() {
            return Err(table.header().cell(0).error("the table has no rows below its header"));
        }
        let width = table.header().filled_width();
        let bytes = |row: Row| width + row.cells().map(|cell| cell.text().len()).sum::<usize>();
        let measure = |at: usize| Ok((bytes(all[at]) as f64, filter.matches(all[at])?));
        // With no condition there is nothing to estimate.
        let size = if conditions.is_empty() { all.len() } else { self.sample as usize };
        let drawn = draw(all.len(), size, seed).into_iter().map(measure);
        let drawn: Vec<_> = drawn.collect::<Result<_, InputError>>()?;
        let (rows, sampled, matched) =
            (all.len(), drawn.len(), drawn.iter().filter(|row| row.1).count());
        let sample = Sample::new(matched, sampled, rows).map_err(blame_option)?;
        let volume = Volume::estimate(&drawn, rows).map_err(blame_option)?;
        Ok(Estimate {
            rows,
            sampled,
            matched,
            selectivity: sample.fraction(),
            interval: sample.interval(confidence),
            volume,
        })
    }

    fn selectivity(&self, estimate: &Estimate, precision: Share) -> Result<Answer, InputError> {
        let &Estimate {
            rows,
            sampled,
            matched,
            selectivity,
            interval: Interval { low, high },
            volume,
        } = estimate;
        // The size must do for the least favourable share that the interval allows.
        let needed = self.confidence()?.sample_size(0.5_f64.clamp(low, high), precision.0, rows);
        let needed = needed.map_err(blame_option)?;
        let mut page = Page::new("Selectivity", None);
        page.heading(format!("{matched} of {sampled} sampled rows match, in a table of {rows}"));
        let count = |share: f64| (share * rows as f64).round();
        let level = percent(self.confidence.0);
        page.table(
            2,
            labelled([
                (
                    "selectivity",
                    format!(
                        "{} ({level}: {} to {})",
                        percent(selectivity),
                        percent(low),
                        percent(high)
                    ),
                ),
                (
                    "matching rows",
                    format!("{} ({} to {})", count(selectivity), count(low), count(high)),
                ),
                ("their size", size(volume.bytes)),
                (&format!("sample for ±{}", percent(precision.0)), format!("{needed} rows")),
            ]),
        );
        let mut json = json!(estimate);
        json["sample_needed"] = json!(needed);
        Ok(Answer { page, json })
    }
}

fn join(paths: [&Path; 2], [left, right]: &[Estimate; 2]) -> Answer {
    let shipment = Shipment::choose(left.volume, right.volume);
    let (side, shipped) =
        if shipment.ships_left { ("left", paths[0]) } else { ("right", paths[1]) };
    let mut page = Page::new("Join", None);
    page.prose(format!(
        "Ship the {side} side, from {}. The chance that this is wrong is {}.\nOn average, being wrong adds {} to what is shipped.",
        shipped.display(), percent(shipment.chance_wrong), size(shipment.expected_excess_bytes),
    ));
    let row = |(name, it): (&str, &Estimate)| {
        let interval = format!("{} to {}", percent(it.interval.low), percent(it.interval.high));
        [
            name.to_owned(),
            it.rows.to_string(),
            it.sampled.to_string(),
            percent(it.selectivity),
            interval,
            size(it.volume.bytes),
            size(it.volume.error_bytes),
        ]
    };
    page.heading("The selections");
    let header = ["side", "rows", "sampled", "selectivity", "interval", "size", "standard error"];
    page.table(1, headed(header, [("left", left), ("right", right)].map(row)));
    let json = json!({
        "ship": side,
        "chance_wrong": shipment.chance_wrong,
        "expected_excess_bytes": shipment.expected_excess_bytes,
        "left": left,
        "right": right,
    });
    Answer { page, json }
}
