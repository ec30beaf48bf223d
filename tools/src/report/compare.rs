//! The report of a comparison.

use std::io::{self, Write};

use backstay_scenarios::compare::{Design, Estimate, METRICS};
use serde_json::{Value, json};

use super::{counted, write_wrapped};
use crate::Verdict;
use crate::output::{spreadsheet_text, write_table};

fn passed(design: &Design) -> u64 {
    design.standing.verdicts.get(&Verdict::Pass).copied().unwrap_or(0)
}

/// The worst of any run. With more shards than seeds, some have no run, and pass.
pub(crate) fn verdict(designs: &[Design]) -> Verdict {
    let standings = designs.iter().map(|design| &design.standing).filter(|it| it.runs() > 0);
    standings.map(|standing| standing.verdict()).max().unwrap_or(Verdict::Pass)
}

/// The table of figures, with its heading.
pub(crate) fn rows(designs: &[Design]) -> Vec<Vec<String>> {
    let heading =
        ["Design", "passed"].into_iter().chain(METRICS.iter().map(|metric| metric.heading));
    let row = |design: &Design| {
        let figures =
            design.standing.estimates().map(|(_, estimate)| estimate.map_or("-".into(), figure));
        [design.name.clone(), format!("{}/{}", passed(design), design.standing.runs())]
            .into_iter()
            .chain(figures)
            .collect()
    };
    std::iter::once(heading.map(str::to_owned).collect()).chain(designs.iter().map(row)).collect()
}

pub(crate) fn figure(Estimate { mean, ci95, .. }: Estimate) -> String {
    let digits = [100.5, 10.0].iter().filter(|&&bound| mean.abs() < bound).count();
    let interval = ci95.map(|half| format!(" ±{half:.digits$}")).unwrap_or_default();
    format!("{mean:.digits$}{interval}")
}

/// What each design did not always pass, in words.
pub(crate) fn shortfalls(designs: &[Design]) -> impl Iterator<Item = String> {
    designs.iter().filter(|design| !design.standing.unmet.is_empty()).map(|design| {
        let each = design
            .standing
            .unmet
            .iter()
            .map(|(check, seed)| format!("{check} (first with seed {seed})"));
        format!("{} did not always pass {}", design.name, each.collect::<Vec<_>>().join(", "))
    })
}

pub(crate) fn write_text(out: &mut dyn Write, designs: &[Design]) -> io::Result<()> {
    let seeds = counted(designs.first().map_or(0, |design| design.standing.runs()), "seed");
    writeln!(
        out,
        "compare: {}  (means over {seeds}, with 95% confidence intervals)\n",
        verdict(designs)
    )?;
    write_table(out, 1, &rows(designs))?;
    shortfalls(designs)
        .try_for_each(|line| writeln!(out).and_then(|()| write_wrapped(out, "  ", &line)))
}

pub(crate) fn write_csv(out: &mut dyn Write, designs: &[Design]) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let metrics =
        METRICS.iter().flat_map(|metric| [metric.name.to_owned(), format!("{}_ci95", metric.name)]);
    let heading = ["design", "protocol", "verdict", "runs", "passed"].map(str::to_owned);
    table.write_record(heading.into_iter().chain(metrics))?;
    for design in designs {
        let opening = [
            spreadsheet_text(&design.name),
            spreadsheet_text(design.plan.protocol().name()),
            design.standing.verdict().to_string(),
            design.standing.runs().to_string(),
            passed(design).to_string(),
        ];
        let figures = design.standing.estimates().flat_map(|(_, estimate)| {
            [estimate.map(|known| known.mean), estimate.and_then(|known| known.ci95)]
        });
        let figures =
            figures.map(|figure| figure.map(|value| format!("{value:.4}")).unwrap_or_default());
        table.write_record(opening.into_iter().chain(figures))?;
    }
    out.write_all(&table.into_inner().map_err(|error| error.into_error())?)
}

pub(crate) fn json(designs: &[Design]) -> Value {
    let describe = |design: &Design| {
        let metrics =
            design.standing.estimates().map(|(metric, estimate)| (metric.name, json!(estimate)));
        json!({
            "design": design.name,
            "protocol": design.plan.protocol().name(),
            "verdict": design.standing.verdict(),
            "runs": design.standing.runs(),
            "passed": passed(design),
            "first_unmet_seed": design.standing.unmet,
            "metrics": Value::from_iter(metrics),
        })
    };
    json!({"verdict": verdict(designs), "designs": designs.iter().map(describe).collect::<Vec<_>>()})
}
