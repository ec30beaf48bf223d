//! The report of an exploration.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use backstay_actors::fault::FaultKind;
use backstay_scenarios::explore::{Coverage, Exploration, Finding, Undecided};
use serde_json::{Value, json};

use super::{counted, write_judgements, write_wrapped};
use crate::Plan;
use crate::output::{command_line, printable, shell_word};

pub(crate) fn write_text(
    out: &mut dyn Write,
    plan: &Plan,
    exploration: &Exploration,
    files: &[PathBuf],
) -> io::Result<()> {
    let Exploration { runs, events, repeated, marks, findings, .. } = exploration;
    let interrupted = if exploration.was_interrupted { ", interrupted" } else { "" };
    let (name, verdict) = (printable(plan.name()), exploration.verdict());
    let totals = [
        counted(*runs, "run"),
        counted(*events, "event"),
        counted(findings.len() as u64, "finding"),
    ];
    writeln!(out, "{name}: {verdict}  ({}{interrupted})\n", totals.join(", "))?;

    let mut field = |name: &str, text: &str| write_wrapped(out, &format!("  {name:<14}"), text);
    let determinism = format!("Deterministic ({})", counted(*repeated, "run"));
    let checks = exploration.checks.iter().map(ToString::to_string).chain([determinism]);
    field("Checked", &listed(checks, ", "))?;
    match &exploration.coverage {
        Some(coverage) => field("Covered", &covered(coverage, plan))?,
        None => field(
            "Faults",
            &listed(exploration.kinds.iter().map(|kind| format!("{kind:?}")), ", "),
        )?,
    }
    for ((check, undecided), file) in exploration.inconclusive.iter().zip(&files[findings.len()..])
    {
        let Undecided { runs, first_run, explanation, .. } = undecided;
        let runs = counted(*runs, "run");
        let (text, file) = (format!("in run {first_run}, {explanation}"), shell_word(file));
        field("Inconclusive", &format!("{check} in {runs}; {text}; saved as {file}"))?;
    }
    let unreached = exploration.unreached();
    if !marks.is_empty() {
        field(
            "Sometimes",
            &format!("{} of {} marks reached", marks.len() - unreached.len(), marks.len()),
        )?;
    }
    if !unreached.is_empty() {
        field("Never reached", &listed(unreached, "; "))?;
    }

    for (number, (finding, file)) in (1..).zip(findings.iter().zip(files)) {
        let Finding { plan, judgement, also_fails, runs, first_run } = finding;
        writeln!(
            out,
            "\nFinding {number}, in {}, first in run {first_run}",
            counted(*runs, "run")
        )?;
        write_judgements(out, std::slice::from_ref(judgement))?;
        let mut field = |name: &str, text: &str| write_wrapped(out, &format!("  {name:<14}"), text);
        if !also_fails.is_empty() {
            field("Also fails", &listed(also_fails, ", "))?;
        }
        let scenario = plan.scenario();
        let steps = scenario.workload.script.len() as u64;
        let load = if steps > 0 {
            counted(steps, "operation")
        } else {
            counted(plan.roster().clients().into(), "client")
        };
        let faults = match &scenario.faults[..] {
            [] => "no fault".to_owned(),
            faults => listed(faults.iter().map(|scripted| &scripted.fault), ", "),
        };
        field("Shrunk to", &format!("{load}, with {faults}"))?;
        writeln!(out, "  {:<14}{}", "Replay", printable(&command_line("run", file)))?;
    }
    Ok(())
}

fn listed(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn covered(coverage: &Coverage, plan: &Plan) -> String {
    let Coverage { complete, partial, kinds, length, window, .. } = coverage;
    let depth = complete.len() as u64 - 1;
    let levels = complete.iter().enumerate().map(|(depth, runs)| format!("{runs} with {depth}"));
    let mut text = format!(
        "Every schedule with at most {} ({})",
        counted(depth, "deviation"),
        listed(levels, ", ")
    );
    if !coverage.is_complete() {
        text += &format!(", and only {partial} of those with {}", depth + 1);
    }
    let deviations = kinds.iter().map(|kind| match kind {
        FaultKind::Drop => "dropping one message".to_owned(),
        FaultKind::Delay => format!("delaying one message by {length}"),
        FaultKind::Duplicate => format!("repeating one message {length} later"),
        kill => {
            format!("a {kill:?} of {length} after any handler that takes a message, sends or syncs")
        }
    });
    format!(
        "{text}. A deviation is one of these within the first {window}: {}. Latencies, requests and \
         what a power loss keeps are those of seed {}.",
        listed(deviations, "; "),
        plan.scenario().seed,
    )
}

pub(crate) fn json(plan: &Plan, exploration: &Exploration, files: &[PathBuf]) -> Value {
    let failure = |(finding, file): (&Finding, &PathBuf)| {
        json!({
            "check": finding.judgement.check,
            "file": file.to_string_lossy(),
            "faults": finding.plan.scenario().faults.len(),
            "explanation": finding.judgement.explanation,
            "evidence": finding.judgement.evidence,
            "also_fails": finding.also_fails,
            "runs": finding.runs,
            "first_run": finding.first_run,
            "replay": command_line("run", file),
        })
    };
    let doubts = exploration.inconclusive.iter().zip(&files[exploration.findings.len()..]);
    let doubt = |((check, undecided), file): ((&String, &Undecided), &PathBuf)| {
        json!({
            "check": check,
            "file": file.to_string_lossy(),
            "runs": undecided.runs,
            "first_run": undecided.first_run,
            "explanation": undecided.explanation,
            "replay": command_line("run", file),
        })
    };
    let coverage = |coverage: &Coverage| {
        json!({
            "asked": coverage.asked,
            "complete": coverage.complete,
            "partial": coverage.partial,
            "kinds": coverage.kinds,
            "length_ms": coverage.length.as_millis_f64(),
            "window_ms": coverage.window.as_millis_f64(),
        })
    };
    json!({
        "scenario": plan.name(),
        "protocol": plan.scenario().protocol,
        "seed": plan.scenario().seed,
        "verdict": exploration.verdict(),
        "runs": exploration.runs,
        "events": exploration.events,
        "interrupted": exploration.was_interrupted,
        "checks": exploration.checks.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "fault_kinds": exploration.kinds,
        "repeated": exploration.repeated,
        "inconclusive": doubts.map(doubt).collect::<Vec<_>>(),
        "sometimes": exploration.marks,
        "unreached": exploration.unreached(),
        "coverage": exploration.coverage.as_ref().map(coverage),
        "failures": exploration.findings.iter().zip(files).map(failure).collect::<Vec<_>>(),
    })
}
