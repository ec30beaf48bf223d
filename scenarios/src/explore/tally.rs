//! Counts runs, and sorts those that fail by their cause.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::{Check, Halt};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::check::{Judgement, Subject, Verdict};
use crate::inputs::InputError;
use crate::{Plan, Report};

/// How many failed runs of each sort are kept, for the shrinker to choose from.
const KEPT: usize = 6;

/// Runs are kept as `P`: a plan, or its text.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tally<P = Plan> {
    pub(super) runs: u64,
    pub(super) events: u64,
    pub(super) repeated: u64,
    pub(super) inconclusive: BTreeMap<String, Undecided<P>>,
    pub(super) marks: BTreeMap<SmolStr, u64>,
    /// By the symptoms that they share.
    failures: BTreeMap<Vec<Symptom>, Failures<P>>,
}

/// The runs in which one check reached no verdict.
#[derive(Clone, Serialize, Deserialize)]
pub struct Undecided<P = Plan> {
    /// How many there were.
    pub runs: u64,
    /// The number of the first.
    pub first_run: u64,
    /// What the check said of that one.
    pub explanation: String,
    /// That run, whole.
    pub plan: P,
}

/// One way in which a run fails. Those that tell the most about the cause sort first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Symptom {
    rank: usize,
    /// The check, and for a panic its place in the source.
    name: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Failures<P> {
    count: u64,
    /// The earliest, with their numbers.
    examples: Vec<(u64, P)>,
}

/// Failed runs that seem to come from one bug.
pub(super) struct Cause {
    pub(super) symptoms: BTreeSet<Symptom>,
    pub(super) runs: u64,
    pub(super) first_run: u64,
    /// Runs that show the first symptom.
    pub(super) examples: Vec<Plan>,
}

impl Symptom {
    /// The failed judgements that count against a protocol. A generated run is free to leave a
    /// fault unfired or to complete nothing.
    pub(super) fn all(report: &Report) -> impl Iterator<Item = (Self, &Judgement)> {
        let failed =
            report.judgements.iter().enumerate().filter(|entry| entry.1.verdict == Verdict::Fail);
        failed.filter_map(|(position, judgement)| {
            let name = match (&judgement.check, &report.summary.halt) {
                (Subject::FaultsFire | Subject::OperationsComplete, _) => return None,
                (check, Some(Halt::Panic { message, .. })) => {
                    format!("{check} {}", message.rsplit_once(" (").map_or("", |split| split.1))
                }
                (check, _) => check.to_string(),
            };
            // Nothing else can be replayed until a protocol is deterministic.
            let is_first = judgement.check == Subject::Expected(Check::Deterministic);
            Some((Self { rank: if is_first { 0 } else { position + 1 }, name }, judgement))
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }
}

impl<P> Default for Tally<P> {
    fn default() -> Self {
        let (inconclusive, marks, failures) = Default::default();
        Self { runs: 0, events: 0, repeated: 0, inconclusive, marks, failures }
    }
}

impl<P> Tally<P> {
    pub(super) fn failed(&self) -> u64 {
        self.failures.values().map(|failures| failures.count).sum()
    }

    /// Adds the runs that came after these.
    pub(super) fn append(&mut self, later: Self) {
        later.failures.into_iter().for_each(|(symptoms, all)| self.add_failures(symptoms, all));
        for (check, undecided) in later.inconclusive {
            let (runs, first_run) = (undecided.runs, self.runs + undecided.first_run);
            let first = Undecided { runs: 0, first_run, ..undecided };
            self.inconclusive.entry(check).or_insert(first).runs += runs;
        }
        self.runs += later.runs;
        self.events += later.events;
        self.repeated += later.repeated;
        later
            .marks
            .into_iter()
            .for_each(|(mark, runs)| *self.marks.entry(mark).or_default() += runs);
    }

    fn add_failures(&mut self, symptoms: Vec<Symptom>, later: Failures<P>) {
        let failures =
            self.failures.entry(symptoms).or_insert(Failures { count: 0, examples: Vec::new() });
        failures.count += later.count;
        let renumbered =
            later.examples.into_iter().map(|(number, plan)| (self.runs + number, plan));
        failures.examples.extend(renumbered.take(KEPT - failures.examples.len()));
    }

    pub(super) fn convert<Q>(
        &self,
        convert: &dyn Fn(&P) -> Result<Q, InputError>,
    ) -> Result<Tally<Q>, InputError> {
        let Self { runs, events, repeated, .. } = *self;
        let mut tally =
            Tally { runs, events, repeated, marks: self.marks.clone(), ..Tally::default() };
        for (check, Undecided { runs, first_run, explanation, plan }) in &self.inconclusive {
            let (runs, first_run, explanation) = (*runs, *first_run, explanation.clone());
            let undecided = Undecided { runs, first_run, explanation, plan: convert(plan)? };
            tally.inconclusive.insert(check.clone(), undecided);
        }
        for (symptoms, Failures { count, examples }) in &self.failures {
            let examples = examples.iter().map(|(number, plan)| Ok((*number, convert(plan)?)));
            let examples = examples.collect::<Result<_, InputError>>()?;
            tally.failures.insert(symptoms.clone(), Failures { count: *count, examples });
        }
        Ok(tally)
    }
}

impl Tally {
    pub(super) fn count(&mut self, plan: &Plan, report: &Report) {
        let symptoms: Vec<_> = Symptom::all(report).map(|(symptom, _)| symptom).collect();
        if !symptoms.is_empty() {
            let failures = Failures { count: 1, examples: vec![(0, plan.clone())] };
            self.add_failures(symptoms, failures);
        }
        self.runs += 1;
        self.events += report.summary.events;
        self.repeated += u64::from(plan.expect().contains(&Check::Deterministic));
        for mark in report.summary.marks.keys() {
            *self.marks.entry(SmolStr::new_static(mark)).or_default() += 1;
        }
        for judgement in report.judgements.iter().filter(|one| one.verdict == Verdict::Inconclusive)
        {
            // A schedule that gives this check nothing to judge says nothing about the protocol.
            if !matches!(judgement.check, Subject::Expected(Check::RecoversWithin(_))) {
                let first = || Undecided {
                    runs: 0,
                    first_run: self.runs,
                    explanation: judgement.explanation.clone(),
                    plan: plan.clone(),
                };
                self.inconclusive.entry(judgement.check.to_string()).or_insert_with(first).runs +=
                    1;
            }
        }
    }

    /// One bug breaks different checks in different runs, so checks that ever fail together are
    /// taken to share a cause.
    pub(super) fn causes(&self) -> Vec<Cause> {
        let mut groups: Vec<BTreeSet<Symptom>> = Vec::new();
        for symptoms in self.failures.keys() {
            let is_related = |group: &mut BTreeSet<Symptom>| {
                group.iter().any(|known| symptoms.iter().any(|new| new.name == known.name))
            };
            let merged =
                groups.extract_if(.., is_related).flatten().chain(symptoms.clone()).collect();
            groups.push(merged);
        }
        let cause = |symptoms: BTreeSet<Symptom>| {
            let members = || self.failures.iter().filter(|(shown, _)| symptoms.contains(&shown[0]));
            let shows_first =
                |shown: &[Symptom]| shown.iter().any(|one| Some(one) == symptoms.first());
            let typical = members().filter(|(shown, _)| shows_first(shown));
            let mut examples: Vec<_> = typical.flat_map(|(_, all)| &all.examples).collect();
            examples.sort_by_key(|(number, _)| *number);
            Cause {
                runs: members().map(|(_, all)| all.count).sum(),
                first_run: members().map(|(_, all)| all.examples[0].0 + 1).min().unwrap_or(0),
                examples: examples.into_iter().take(KEPT).map(|(_, plan)| plan.clone()).collect(),
                symptoms,
            }
        };
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| cause.first_run);
        causes
    }
}
