//! `backstay study placement`: the thesis's experiments on its own generator.

mod published;

use std::time::{Duration, Instant};

use backstay_protocols::placement::spring::{Algorithm, Generator, Options, Problem, Score};
use clap::Args;
use indicatif::ProgressBar;
use serde::Serialize;

use super::Answer;
use crate::page::charts::{Bar, bars};
use crate::page::{self, Page};
use published::{Case, Published, Table};

const PREFACE: &str = "\
Visinescu's thesis (Waterloo, 2003), Tables 4.2 to 4.6. The instances are new draws from its
generator, so compare ratios and trends. `thesis` is its algorithm, and `spring` is Backstay's
default. Energies leave out migration, as the thesis's do. Its times are from a Pentium 4.";

#[derive(Args)]
pub(in crate::cli) struct Placement {
    /// Rerun only these tables
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = published::tables().map(|table| table.number))]
    table: Vec<String>,
    /// The seed of the generator
    #[arg(long, value_name = "N", default_value_t = Generator::default().seed)]
    seed: u64,
}

#[derive(Clone, Serialize)]
struct Row {
    table: &'static str,
    case: String,
    published: Published,
    replicas_before: usize,
    thesis: Run,
    spring: Run,
    exact: Option<Run>,
}

#[derive(Clone, Copy, Serialize)]
struct Run {
    #[serde(flatten)]
    score: Score,
    proven: bool,
    replicas: usize,
    elapsed_s: f64,
}

impl Placement {
    pub(super) fn run(self) -> Answer {
        let wanted = |table: &Table| {
            self.table.is_empty() || self.table.iter().any(|number| number == table.number)
        };
        let tables: Vec<_> = published::tables().into_iter().filter(wanted).collect();
        let progress = ProgressBar::new(tables.iter().map(|table| table.cases.len() as u64).sum());
        let mut page = Page::new("Spring placement", None);
        page.prose(PREFACE);
        let mut done: Vec<(Generator, Row)> = Vec::new();
        for table in &tables {
            let first = done.len();
            for case in &table.cases {
                // The default instance is in four tables.
                let row = match done.iter().find(|(generator, _)| *generator == case.generator) {
                    Some((_, row)) => Row {
                        table: table.number,
                        case: case.name.clone(),
                        published: case.published,
                        ..*row
                    },
                    None => rerun(table, case, self.seed),
                };
                done.push((case.generator, row));
                progress.inc(1);
            }
            add_table(
                &mut page,
                table,
                &done[first..].iter().map(|(_, row)| row).collect::<Vec<_>>(),
            );
        }
        progress.finish_and_clear();
        let rows: Vec<_> = done.iter().map(|(_, row)| row).collect();
        Answer {
            page,
            json: serde_json::json!({ "study": "placement", "seed": self.seed, "rows": rows }),
        }
    }
}

fn rerun(table: &Table, case: &Case, seed: u64) -> Row {
    let snapshot = Generator { seed, ..case.generator }.generate();
    let problem = Problem::new(&snapshot).expect("the generator makes valid snapshots");
    let run = |algorithm| {
        let started = Instant::now();
        let solution = problem.solve(&Options { algorithm, parallel: true, ..Options::default() });
        let solution = solution.expect("a generated snapshot is feasible as it stands");
        Run {
            score: solution.score,
            proven: solution.proven,
            replicas: solution.placement.iter().map(Vec::len).sum(),
            elapsed_s: started.elapsed().as_secs_f64(),
        }
    };
    Row {
        table: table.number,
        case: case.name.clone(),
        published: case.published,
        replicas_before: problem.initial().iter().map(Vec::len).sum(),
        thesis: run(Algorithm::Thesis),
        spring: run(Algorithm::Spring),
        exact: matches!(case.published, Published::Validation { .. })
            .then(|| run(Algorithm::Exact)),
    }
}

fn add_table(page: &mut Page, table: &Table, rows: &[&Row]) {
    let (measures, runs): (&[&str], &[&str]) = match table.cases[0].published {
        Published::Validation { .. } => (
            &["", "optimum/found", "", "", "exhaustive time", "", "algorithm time", "", ""],
            &[
                "",
                "published",
                "thesis",
                "spring",
                "published",
                "exact",
                "published",
                "thesis",
                "spring",
            ],
        ),
        Published::Performance { .. } => (
            &["", "energy left", "", "", "replicas", "", "", "time", "", ""],
            &[
                "",
                "published",
                "thesis",
                "spring",
                "published",
                "thesis",
                "spring",
                "published",
                "thesis",
                "spring",
            ],
        ),
    };
    let headers =
        [measures, runs].map(|header| header.iter().map(|&cell| cell.to_owned()).collect());
    page.heading(format!("Table {}: {}", table.number, table.title));
    let lines = headers.into_iter().chain(rows.iter().copied().map(cells)).collect();
    page.add_table(page::Table { heading_rows: 2, text_columns: 1, rows: lines });
    if !table.note.is_empty() {
        page.prose(table.note);
    }
    let pair = |row: &&Row| {
        [("thesis", row.thesis), ("spring", row.spring)].map(|(name, run)| {
            let left = 100.0 * run.score.energy / run.score.initial;
            Bar::of(format!("{}: {name}", row.case), left, format!("{left:.0}%"))
        })
    };
    page.figure(bars("Energy left", &rows.iter().flat_map(pair).collect::<Vec<_>>()));
}

fn cells(row: &Row) -> Vec<String> {
    let then =
        |seconds: u32| humantime::format_duration(Duration::from_secs(seconds.into())).to_string();
    let now = |run: Run| format!("{:.3}s", run.elapsed_s);
    let ours = [row.thesis, row.spring];
    let mut cells = vec![row.case.clone()];
    match row.published {
        Published::Validation { ratio, exhaustive_s, spring_s } => {
            let exact = row.exact.expect("validation runs the exact algorithm");
            cells.push(format!("{ratio:.2}"));
            cells.extend(ours.map(|run| format!("{:.2}", exact.score.energy / run.score.energy)));
            cells.extend([then(exhaustive_s), now(exact), then(spring_s)]);
        }
        Published::Performance { initial, energy, replicas_before, replicas_after, seconds } => {
            let left = |after: f64, before: f64| format!("{:.0}%", 100.0 * after / before);
            cells.push(left(energy, initial));
            cells.extend(ours.map(|run| left(run.score.energy, run.score.initial)));
            cells.push(format!("{:+}", i64::from(replicas_after) - i64::from(replicas_before)));
            cells.extend(
                ours.map(|run| format!("{:+}", run.replicas as i64 - row.replicas_before as i64)),
            );
            cells.push(then(seconds));
        }
    }
    cells.extend(ours.map(now));
    cells
}
