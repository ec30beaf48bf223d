//! A cause of failure, with the smallest scenario that shows it.

use std::fmt::Write;

use super::shrink::Shrinker;
use super::tally::{Cause, Symptom};
use crate::Plan;
use crate::check::{Judgement, Subject, Verdict};

/// Once a scenario has so few faults, further examples of its cause are not shrunk.
const SMALL_ENOUGH: usize = 2;
const OPENING: &str = "A violation of ";
const MOST_STORY_LINES: usize = 60;

/// Failed runs that seem to come from one bug.
pub struct Finding {
    /// A small scenario that expects only the check that it fails.
    pub plan: Plan,
    /// How it fails.
    pub judgement: Judgement,
    /// The other checks that such runs fail.
    pub also_fails: Vec<String>,
    /// How many runs failed in this way.
    pub runs: u64,
    /// The number of the first, from 1.
    pub first_run: u64,
}

impl Finding {
    pub(super) fn new(cause: Cause, should_stop: &dyn Fn() -> bool) -> Self {
        let mut names: Vec<_> =
            cause.symptoms.iter().map(|symptom| symptom.name().to_owned()).collect();
        names.dedup();
        let symptom = names.remove(0);
        let mut best: Option<Shrinker> = None;
        for example in &cause.examples {
            if best.as_ref().is_some_and(|best| best.size().0 <= SMALL_ENOUGH || should_stop()) {
                break;
            }
            let narrowed = example.with(|scenario| {
                let checks = scenario.expect.get_or_insert_default();
                checks.retain(|check| check.to_string() == symptom);
                checks.dedup();
                (scenario.focus, scenario.explore) = Default::default();
            });
            let narrowed = narrowed.expect("checking less refuses nothing more");
            let shrunk = Shrinker::shrink(narrowed, &symptom, should_stop);
            if best.as_ref().is_none_or(|best| shrunk.size() < best.size()) {
                best = Some(shrunk);
            }
        }
        let Shrinker { plan, report, .. } = best.expect("a cause has an example");
        let judgement = Symptom::all(&report).map(|(_, judgement)| judgement.clone()).next();
        let judgement = judgement.unwrap_or_else(|| Judgement {
            check: Subject::Expected(backstay_actors::Check::Deterministic),
            verdict: Verdict::Fail,
            explanation: format!("a run failed {symptom}, and the same run again did not"),
            operations: Vec::new(),
            evidence: Vec::new(),
        });
        Self { plan, judgement, also_fails: names, runs: cause.runs, first_run: cause.first_run }
    }

    /// Whether this is the text of a file that [`to_ron`](Self::to_ron) made.
    pub fn wrote(text: &str) -> bool {
        text.strip_prefix("// ").is_some_and(|comment| comment.starts_with(OPENING))
    }

    /// A scenario file that needs no other, with what goes wrong in its opening comment.
    pub fn to_ron(&self) -> Result<String, ron::Error> {
        let Judgement { check, explanation, evidence, .. } = &self.judgement;
        let mut comment = format!("{OPENING}{check}, shrunk from {}.\n\n", self.plan.name());
        let _ = writeln!(comment, "{}", textwrap::fill(explanation, 96));
        evidence.iter().for_each(|line| _ = writeln!(comment, "    {line}"));
        let story = self.plan.run_traced(self.plan.focus()).trace.0;
        let first_fault = story.iter().position(|entry| entry.site.is_none()).unwrap_or(0);
        let first_call = story
            .iter()
            .position(|entry| entry.event == backstay_actors::trace::Category::Operation);
        let story = &story[first_call.map_or(first_fault, |call| call.min(first_fault))..];
        if (1..=MOST_STORY_LINES).contains(&story.len()) {
            comment.push_str("\nWhat happens:\n");
            story.iter().for_each(|entry| _ = writeln!(comment, "    {entry}"));
        }
        let mut text = String::new();
        // Every line is commented, whatever a protocol's own words contain.
        for line in comment.lines() {
            let line = line.replace(char::is_control, " ");
            let _ = writeln!(text, "{}", format!("// {line}").trim_end());
        }
        Ok(text + &self.plan.scenario().to_ron()?)
    }
}
