//! A plan, for people to read.

use std::io::{self, Write};
use std::path::Path;

use backstay_protocols::placement::spring::Score;

use super::AlgorithmName;
use super::plan::{NamedStep, Plan};
use crate::output::{printable, write_table};
use crate::report::figures;

/// How many steps are shown when the plan file has them all.
const STEPS_SHOWN: usize = 40;

pub(super) fn write(out: &mut dyn Write, plan: &Plan, file: Option<&Path>) -> io::Result<()> {
    write_costs(out, plan)?;
    write_summary(out, plan)?;
    if !plan.assumptions.is_empty() {
        writeln!(out, "\nAssumed:")?;
        plan.assumptions.iter().try_for_each(|text| writeln!(out, "  {}", printable(text)))?;
    }
    if !plan.steps.is_empty() {
        let shown =
            if file.is_some() { STEPS_SHOWN.min(plan.steps.len()) } else { plan.steps.len() };
        writeln!(out, "\nSteps, in order:")?;
        write_steps(out, &plan.steps[..shown], 1)?;
        if shown < plan.steps.len() {
            writeln!(out, "  and {} more in the plan file", plan.steps.len() - shown)?;
        }
    }
    if !plan.blocked.is_empty() {
        writeln!(
            out,
            "\nBlocked: no order was found in which these steps fit. Free some space, and then:"
        )?;
        write_steps(out, &plan.blocked, plan.steps.len() + 1)?;
    }
    match file {
        Some(path) => writeln!(out, "\nThe plan is in {}.", printable(&path.display().to_string())),
        None => Ok(()),
    }
}

fn write_costs(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let Score { initial, energy, migration, total } = plan.score;
    let decimals = if initial.max(total) < 1e3 { 2 } else { 0 };
    let row = |name: &str, ms: f64| vec![name.to_owned(), format!("{ms:.decimals$} ms")];
    let mut after = row("after", energy);
    if initial > 0.0 {
        after.push(format!("{:+.1}%", (energy / initial - 1.0) * 100.0));
    }
    writeln!(out, "Cost of the workload:")?;
    write_table(
        out,
        1,
        &[row("before", initial), after, row("migration", migration), row("total", total)],
    )?;
    writeln!(out)
}

/// Whether the migration pays, and what it leaves.
pub(super) fn write_summary(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    if plan.forced {
        writeln!(out, "The present placement breaks a constraint, so it has to change.")?;
    }
    match (plan.payback_periods, plan.payback_s) {
        _ if plan.steps.is_empty() && plan.blocked.is_empty() => {
            writeln!(out, "No migration was found that pays for itself.")?
        }
        (None, _) => writeln!(out, "The migration never pays for itself.")?,
        (Some(0.0), _) => {
            writeln!(out, "The migration ships nothing, so it pays for itself at once.")?
        }
        (Some(_), Some(seconds)) => writeln!(
            out,
            "The migration pays for itself after {} of this workload.",
            figures::time(seconds)
        )?,
        (Some(periods), None) => writeln!(
            out,
            "The migration pays for itself after {:.2}% of this workload.",
            periods * 100.0
        )?,
    }
    match (plan.algorithm, plan.proven) {
        (_, true) => writeln!(out, "This total is proven optimal."),
        (AlgorithmName::Exact, false) => {
            writeln!(out, "The proof did not finish; a longer `--time` might.")
        }
        _ => Ok(()),
    }?;
    let (fragments, copies) =
        (plan.replicas.len(), plan.replicas.values().map(Vec::len).sum::<usize>());
    writeln!(
        out,
        "Fragments: {fragments}. Copies: {copies}. Fragments with only one copy: {}.",
        plan.single_copy_fragments
    )
}

fn write_steps(out: &mut dyn Write, steps: &[NamedStep], first_number: usize) -> io::Result<()> {
    write_table(out, 4, &step_rows(steps, first_number))
}

pub(super) fn step_rows(steps: &[NamedStep], first_number: usize) -> Vec<Vec<String>> {
    let row = |(step, number): (&NamedStep, usize)| match *step {
        NamedStep::Copy { fragment, from, to, kb, staging } => {
            let purpose = if staging { " (staging)" } else { "" };
            vec![
                format!("{number}."),
                "copy".into(),
                fragment.into(),
                format!("{from} -> {to}{purpose}"),
                format!("{kb:.1} KB"),
            ]
        }
        NamedStep::Drop { fragment, site } => {
            vec![format!("{number}."), "drop".into(), fragment.into(), format!("at {site}")]
        }
    };
    steps.iter().zip(first_number..).map(row).collect()
}
