//! Puts a finished run to its scenario's checks.

use backstay_actors::history::{Operation, Status};
use backstay_actors::setup::Stage;
use backstay_actors::trace::Entry;
use backstay_actors::{Check, Halt, Order, Outcome, Service, Site};

use super::finding::Finding;
use super::ordering::{Claim, explain};
use super::{Judgement, Subject, Verdict, converged, deterministic, durable, liveness, sequence};

/// What a run is judged by, besides its outcome.
pub(crate) struct Trial<'a> {
    pub(crate) stage: &'a Stage,
    pub(crate) expect: &'a [Check],
    /// The whole trace of one more run.
    pub(crate) rerun: &'a dyn Fn() -> Box<dyn Iterator<Item = Entry> + 'a>,
}

pub(crate) fn judge<S: Site>(trial: &Trial, outcome: &Outcome<S>) -> Vec<Judgement> {
    let conclude = |check, finding: Finding| {
        let explanation = trial.stage.roster.spell(&finding.explanation).into_owned();
        conclude(check, Finding { explanation, ..finding }, &outcome.history)
    };
    if let Some(halt) = &outcome.summary.halt {
        let rule =
            if matches!(halt, Halt::Panic { .. }) { Subject::NoPanic } else { Subject::Terminates };
        return vec![conclude(rule, Finding::new(Verdict::Fail, halt.to_string()))];
    }
    let expected = trial.expect.iter();
    let expected =
        expected.map(|check| (Subject::Expected(check.clone()), apply(check, trial, outcome)));
    expected
        .chain(broken_rules(trial, outcome))
        .map(|(check, finding)| conclude(check, finding))
        .collect()
}

#[allow(clippy::ptr_arg, reason = "a slice cannot be downcast")]
pub(crate) fn judge_linearizable<V: Service>(history: &Vec<Operation<V>>) -> Judgement {
    let finding = explain(history, &Order::default(), Claim::Answers);
    conclude(Subject::Expected(Check::Linearizable), finding, history)
}

fn conclude<V: Service>(check: Subject, finding: Finding, history: &[Operation<V>]) -> Judgement {
    let describe = |&index: &usize| {
        let operation = &history[index];
        let (invoked, ended) = (operation.timing.invoked.time, operation.timing.completed());
        let until = ended.map_or_else(|| "on".to_owned(), |time| format!("to {time}"));
        format!("{operation}, from {invoked} {until}")
    };
    Judgement {
        check,
        verdict: finding.verdict,
        explanation: finding.explanation,
        evidence: finding.operations.iter().map(describe).collect(),
        operations: finding.operations,
    }
}

fn apply<S: Site>(check: &Check, trial: &Trial, outcome: &Outcome<S>) -> Finding {
    let summary = &outcome.summary;
    let timings = || outcome.history.iter().map(|operation| &operation.timing);
    match check {
        Check::Linearizable => explain(&outcome.history, &summary.order, Claim::Answers),
        Check::Durable => durable::check(outcome),
        Check::Converged => converged::check(&outcome.running),
        Check::SameOrder => sequence::same_order(outcome),
        Check::SerialReplay => sequence::serial_replay(outcome),
        Check::Progress => liveness::progress(summary, &mut timings()),
        Check::RecoversWithin(limit) => {
            liveness::recovers_within(*limit, trial.stage.roster.clients(), summary, &mut timings())
        }
        Check::OutageAtMost(limit) => liveness::outage_at_most(*limit, summary, &mut timings()),
        Check::Deterministic => deterministic::check((trial.rerun)(), (trial.rerun)()),
        Check::Invariant(name) => match summary.violations.get(name.as_str()) {
            Some((time, reason)) => Finding::new(Verdict::Fail, format!("at {time}, {reason}")),
            None => Finding::new(Verdict::Pass, "it held throughout"),
        },
        Check::Violates(inner) => {
            let finding = apply(inner, trial, outcome);
            let (verdict, opening) = match finding.verdict {
                Verdict::Fail => (Verdict::Pass, "as expected: "),
                Verdict::Pass => (Verdict::Fail, "there is no violation: "),
                Verdict::Inconclusive => (Verdict::Inconclusive, ""),
            };
            Finding { verdict, explanation: format!("{opening}{}", finding.explanation), ..finding }
        }
    }
}

/// The rules that keep a run from passing without having tested anything.
fn broken_rules<S: Site>(trial: &Trial, outcome: &Outcome<S>) -> Vec<(Subject, Finding)> {
    let mut broken = Vec::new();
    let faults = &trial.stage.faults;
    // A fault that recurs at random is free not to.
    let mut has_fired: Vec<_> = faults.iter().map(|fault| fault.mtbf.is_some()).collect();
    let episodes = &outcome.summary.episodes;
    episodes.iter().for_each(|episode| has_fired[episode.scripted] |= episode.has_struck());
    if let Some(position) = has_fired.iter().position(|fired| !fired) {
        let (scripted, duration) = (&faults[position], trial.stage.duration);
        let cause = match &scripted.when {
            _ if scripted.at.is_some_and(|at| at > duration) => "its time is after",
            _ if episodes.iter().any(|episode| episode.scripted == position) => {
                "too few messages matched it, with"
            }
            Some(_) => "its trigger did not match, or its role was vacant, within",
            None => "no site had its role within",
        };
        let fault = &scripted.fault;
        let text =
            format!("faults[{position}], {fault}, never fired: {cause} the duration of {duration}");
        broken.push((Subject::FaultsFire, Finding::new(Verdict::Fail, text)));
    }

    let expects_stall = trial.expect.iter().any(|check| {
        let is_liveness = matches!(
            check.property(),
            Check::Progress | Check::RecoversWithin(_) | Check::OutageAtMost(_)
        );
        is_liveness && check != check.property()
    });
    let has_answer = outcome.history.iter().any(|operation| operation.timing.status == Status::Ok);
    if trial.stage.roster.clients() > 0 && !has_answer && !expects_stall {
        let text = "no operation completed; if that is the point, expect `Violates(Progress)`";
        broken.push((Subject::OperationsComplete, Finding::new(Verdict::Fail, text)));
    }
    broken
}
