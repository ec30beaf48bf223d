//! `backstay study sequencing`: the eight rows of the 1976 report's Table 1, measured.

mod measures;
mod world;

use clap::Args;
use serde::Serialize;

use super::Answer;
use super::runs::{Runs, mean};
use crate::page::Page;
use crate::page::charts::{Bar, bars};
use world::{Scheme, centre, primary, timestamp};

const PREFACE: &str = "\
Alsberg and others (1976), Table 1, which ranks three schemes by argument alone. Here five sites are
50 to 150 ms apart, clocks are within 5 ms, and four sites make ten updates a second between them.
Site a, the primary or centre, makes none. Lower figures are better. Ranks read timestamp/centre/
primary, with 1 the best, and figures that the seeds cannot tell apart share a rank.";

const FINDINGS: &str = "\
Why they differ:
  Real order  The report doubts clocks. Good ones disorder less than the paths to a primary do, and
              blocks order a whole interval by host.
  Delay       Its ranks hold for tentative answers. A final one by stamp or block must hear from
              every site, and a primary that can fail over must hear from its partner.
  Storage     Its ranks describe a stamp on every record, as last-writer-wins keeps. Stamps that
              are dropped once an update settles cost about as much as a primary's log for repairs.
  Operations  Undo and redo lets all three take any update. The price is the work of redoing.
  Failures    A final answer by stamp or block needs all hosts, while a primary can fail over.
  Traffic,    The primary suffers most, as the report says. The centre does not suffer, since
  load        blocks are fetched an interval ahead.";

/// The first three schemes of each table are the report's, in its order.
const TABLES: [(&str, &[Scheme]); 2] = [
    (
        "As the report has them: updates applied on arrival, and one primary or centre",
        &[
            timestamp("apply: Optimistic"),
            centre(r#"apply: Optimistic, centres: 1, interval: "1s""#),
            primary("sequencers: 1"),
            timestamp("apply: LastWriterWins"),
        ],
    ),
    (
        "As Backstay's defaults have them: final answers, and fail-over",
        &[timestamp(""), centre(r#"interval: "1s""#), primary("")],
    ),
];
const COLUMNS: [&str; 4] = ["timestamp", "centre", "primary", "last writer"];

struct Basis {
    name: &'static str,
    unit: &'static str,
    published: Option<[u8; 3]>,
    measure: fn(Scheme, u64) -> Option<f64>,
    /// Its runs for each of `--seeds`. Inversions are rare, and vary with each seed's clocks.
    effort: u64,
}

const fn basis(
    name: &'static str,
    unit: &'static str,
    published: [u8; 3],
    measure: fn(Scheme, u64) -> Option<f64>,
) -> Basis {
    Basis { name, unit, published: Some(published), measure, effort: 1 }
}

const BASES: [Basis; 9] = [
    Basis {
        effort: 20,
        ..basis("real order", "inversions/update", [3, 2, 1], measures::inversions)
    },
    basis("local delay", "ms", [1, 1, 3], measures::local_delay),
    basis("remote delay", "ms", [1, 1, 3], measures::remote_delay),
    basis("storage", "peak entries", [3, 3, 1], measures::storage),
    basis("operations", "of 5 mixes failed", [3, 3, 1], measures::unsupported_mixes),
    Basis { published: None, ..basis("", "redone/100 updates", [0; 3], measures::redone) },
    basis("host failures", "% over 3 s", [1, 2, 3], measures::late_in_outage),
    basis("network traffic", "ms added", [1, 2, 3], measures::traffic_cost),
    basis("host load", "ms added", [1, 2, 3], measures::load_cost),
];

#[derive(Args)]
pub(in crate::cli) struct Sequencing {
    /// How many seeds each figure is the mean of
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(2..=1000))]
    seeds: u64,
}

#[derive(Serialize)]
struct Table {
    title: &'static str,
    schemes: &'static [Scheme],
    rows: Vec<Row>,
    predicted_inversions: Vec<f64>,
}

#[derive(Serialize)]
struct Row {
    basis: &'static str,
    unit: &'static str,
    /// One for each scheme, unless the measure does not apply to it.
    figures: Vec<Option<Figure>>,
    measured_ranks: [u8; 3],
    published_ranks: Option<[u8; 3]>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Figure {
    mean: f64,
    standard_error: f64,
}

impl Figure {
    fn measure(
        runs: &mut Runs,
        measure: fn(Scheme, u64) -> Option<f64>,
        scheme: Scheme,
        seeds: u64,
    ) -> Option<Self> {
        let samples = runs.each(seeds as usize, |seed| measure(scheme, seed as u64 + 1));
        let samples: Vec<_> = samples.into_iter().flatten().collect();
        let (count, mean) = (samples.len() as f64, mean(samples.iter().copied())?);
        let variance = samples.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        (count > 1.0).then(|| Self { mean, standard_error: (variance / count).sqrt() })
    }

    /// Whether it is lower by more than chance, and by more than 2% of the row's largest figure.
    fn beats(self, other: Self, largest: f64) -> bool {
        let noise = 2.0 * self.standard_error.hypot(other.standard_error);
        other.mean - self.mean > noise.max(0.02 * largest)
    }
}

/// As in the report, schemes that tie for best rank 1, and those that tie for worst rank 3.
fn ranks(figures: [Figure; 3]) -> [u8; 3] {
    let largest = figures.iter().map(|figure| figure.mean).fold(0.0, f64::max);
    figures.map(|figure| {
        let is_beaten = figures.iter().any(|other| other.beats(figure, largest));
        let beats_one = figures.iter().any(|&other| figure.beats(other, largest));
        1 + u8::from(is_beaten) + u8::from(is_beaten && !beats_one)
    })
}

impl Sequencing {
    pub(super) fn run(self) -> Answer {
        let mut runs = Runs::new();
        let mut row = |schemes: &[Scheme], basis: &Basis| {
            let measure = |&scheme| {
                Figure::measure(&mut runs, basis.measure, scheme, self.seeds * basis.effort)
            };
            let figures: Vec<_> = schemes.iter().map(measure).collect();
            Row {
                basis: basis.name,
                unit: basis.unit,
                measured_ranks: ranks([0, 1, 2].map(|column| figures[column].unwrap_or_default())),
                published_ranks: basis.published,
                figures,
            }
        };
        let tables = TABLES.map(|(title, schemes)| Table {
            title,
            schemes,
            rows: BASES.iter().map(|basis| row(schemes, basis)).collect(),
            predicted_inversions: schemes[..3].iter().map(|scheme| scheme.predicted).collect(),
        });
        let mut page = Page::new("Update sequencing", None);
        page.prose(PREFACE);
        tables.iter().for_each(|table| table.add_to(&mut page));
        page.prose(FINDINGS);
        Answer { page, json: serde_json::json!({ "study": "sequencing", "tables": tables }) }
    }
}

impl Table {
    fn add_to(&self, page: &mut Page) {
        let spell = |[first, second, third]: [u8; 3]| format!("{first}/{second}/{third}");
        let heads =
            ["", ""].iter().chain(&COLUMNS[..self.schemes.len()]).chain(&["ranks", "report"]);
        let mut lines = vec![heads.map(ToString::to_string).collect::<Vec<_>>()];
        for (position, row) in self.rows.iter().enumerate() {
            let decimals = if position == 0 { 4 } else { 1 };
            let number = |value: f64| format!("{value:.decimals$}");
            let mut line = vec![row.basis.to_owned(), row.unit.to_owned()];
            line.extend(
                row.figures.iter().map(|it| it.map_or("-".to_owned(), |it| number(it.mean))),
            );
            line.push(spell(row.measured_ranks));
            line.extend(row.published_ranks.map(spell));
            line.extend(
                row.published_ranks.filter(|&it| it == row.measured_ranks).map(|_| "same".into()),
            );
            lines.push(line);
            if position == 0 {
                let predicted = self.predicted_inversions.iter().copied().map(number);
                lines.push(
                    [String::new(), "by formula".into()].into_iter().chain(predicted).collect(),
                );
            }
        }
        page.heading(self.title);
        page.table(2, lines);
        for row in self.rows.iter().filter(|row| row.published_ranks.is_some()) {
            let bar = |(figure, name): (&Option<Figure>, &str)| {
                let Figure { mean, standard_error } = (*figure)?;
                Some(Bar {
                    margin: Some(2.0 * standard_error),
                    ..Bar::of(name, mean, format!("{mean:.3}"))
                })
            };
            let all: Vec<_> = row.figures.iter().zip(COLUMNS).filter_map(bar).collect();
            page.figure(bars(&format!("{} ({})", row.basis, row.unit), &all));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inversions_agree_with_the_formula() {
        for &scheme in &TABLES[0].1[..3] {
            let figure =
                Figure::measure(&mut Runs::new(), measures::inversions, scheme, 60).unwrap();
            let error = (figure.mean / scheme.predicted - 1.0).abs();
            assert!(
                error < 0.15,
                "{}: {} against {}",
                scheme.protocol,
                figure.mean,
                scheme.predicted
            );
        }
    }

    #[test]
    fn ties_rank_as_in_the_report() {
        let ranked =
            |means: [f64; 3]| ranks(means.map(|mean| Figure { mean, standard_error: 1.0 }));
        assert_eq!(ranked([10.0, 11.0, 50.0]), [1, 1, 3]);
        assert_eq!(ranked([50.0, 51.0, 10.0]), [3, 3, 1]);
        assert_eq!(ranked([50.0, 30.0, 10.0]), [3, 2, 1]);
    }
}
