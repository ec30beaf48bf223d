//! The explorer: it runs a scenario under many fault schedules, and shrinks those that fail.
//!
//! A run depends only on its number, so the results do not depend on how many threads share them.

mod coverage;
mod exhaustive;
mod finding;
mod generate;
mod sampled;
mod searched;
mod shrink;
mod tally;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use backstay_actors::Check;
use backstay_actors::fault::FaultKind;
use smol_str::SmolStr;

pub use coverage::Coverage;
pub use finding::Finding;
pub(crate) use searched::Searched;
pub use tally::Undecided;

use crate::check::Verdict;
use crate::inputs::InputError;
use crate::{Plan, Shard, pool};

/// How to search.
#[derive(Clone, Debug)]
pub struct Explorer<'a> {
    /// The most runs.
    pub runs: u64,
    /// The longest time to search, not counting the shrinking.
    pub time: Option<Duration>,
    /// Instead of sampling schedules, try every one with at most this many deviations.
    pub exhaustive: Option<u32>,
    /// Whether to stop at the first violation.
    pub fail_fast: bool,
    /// The part of the search to do here. The rest is for other machines.
    pub shard: Option<Shard>,
    /// How many threads to use.
    pub threads: usize,
    /// Counts requests to stop. The first ends the search, and the second the shrinking.
    pub interrupts: Option<&'a AtomicU32>,
}

/// Where an exploration has got to.
#[derive(Clone, Copy, Debug)]
pub enum Status {
    /// It is searching.
    Searching {
        /// The share of its budget that is spent.
        share: f64,
        /// Runs so far.
        runs: u64,
        /// How many of them failed.
        failed: u64,
    },
    /// It is shrinking a failed run.
    Shrinking,
}

/// What an exploration found.
pub struct Exploration {
    /// How many runs it made.
    pub runs: u64,
    /// How many events they handled.
    pub events: u64,
    /// The runs that left each check inconclusive.
    pub inconclusive: BTreeMap<String, Undecided>,
    /// How many runs were repeated to check that they are deterministic.
    pub repeated: u64,
    /// What was checked.
    pub checks: Vec<Check>,
    /// The kinds of fault that were used.
    pub kinds: Vec<FaultKind>,
    /// For each `sometimes` mark, how many runs reached it.
    pub marks: BTreeMap<SmolStr, u64>,
    /// One for each cause of failure.
    pub findings: Vec<Finding>,
    /// What an exhaustive search covered.
    pub coverage: Option<Coverage>,
    /// Whether it was asked to stop early.
    pub was_interrupted: bool,
    /// For a shard that ran to its end: which, the options of its search, and what that saw.
    pub(crate) shard: Option<(Shard, String, Searched)>,
}

impl Default for Explorer<'_> {
    fn default() -> Self {
        Self {
            runs: 10_000,
            time: None,
            exhaustive: None,
            fail_fast: false,
            shard: None,
            threads: pool::cores(),
            interrupts: None,
        }
    }
}

impl Explorer<'_> {
    /// A search of this many runs, on all cores.
    pub fn runs(runs: u64) -> Self {
        Self { runs, ..Self::default() }
    }

    /// A search of every schedule with at most this many deviations, however many there are.
    pub fn exhaustive(deviations: u32) -> Self {
        Self { exhaustive: Some(deviations), ..Self::runs(u64::MAX) }
    }

    /// Searches, and shrinks what it finds.
    pub fn explore(&self, plan: &Plan) -> Result<Exploration, InputError> {
        self.explore_with(plan, &mut |_| {})
    }

    /// As [`explore`](Self::explore), telling `watch` how it is going.
    pub fn explore_with(
        &self,
        plan: &Plan,
        watch: &mut dyn FnMut(Status),
    ) -> Result<Exploration, InputError> {
        let is_cut_short = self.exhaustive.is_some() && (self.runs < u64::MAX || self.fail_fast);
        if self.shard.is_some() && (self.time.is_some() || is_cut_short) {
            let error = InputError::new("shards of a search that stops early would not add up");
            return Err(error.hint("bound it by `--runs` or by `--exhaustive` alone"));
        }
        let search = Search { explorer: self, started: Instant::now() };
        let searched = match self.exhaustive {
            Some(depth) => exhaustive::search(&search, plan, depth, watch)?,
            None => sampled::search(&search, plan, watch)?,
        };
        let was_interrupted = self.interrupted(1);
        let whole_shard = self.shard.filter(|_| !was_interrupted);
        let shard = whole_shard.map(|shard| (shard, self.options(), searched.clone()));
        let exploration = searched.conclude(plan, watch, &|| self.interrupted(2));
        Ok(Exploration { was_interrupted, shard, ..exploration })
    }

    fn options(&self) -> String {
        let ending = if self.fail_fast { " --fail-fast" } else { "" };
        match self.exhaustive {
            Some(depth) => format!("explore --exhaustive {depth}"),
            None => format!("explore --runs {}{ending}", self.runs),
        }
    }

    fn interrupted(&self, times: u32) -> bool {
        self.interrupts.is_some_and(|count| count.load(Ordering::Relaxed) >= times)
    }
}

impl Exploration {
    /// Fail if anything was found; inconclusive if the search or a check did not finish.
    pub fn verdict(&self) -> Verdict {
        let is_partial = self.coverage.as_ref().is_some_and(|coverage| !coverage.is_complete());
        if !self.findings.is_empty() {
            Verdict::Fail
        } else if self.was_interrupted
            || is_partial
            || (self.runs == 0 && self.shard.is_none())
            || !self.inconclusive.is_empty()
        {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// The `sometimes` marks that no run reached.
    pub fn unreached(&self) -> Vec<&str> {
        self.marks.iter().filter(|(_, runs)| **runs == 0).map(|(mark, _)| mark.as_str()).collect()
    }

    /// For tests.
    ///
    /// # Panics
    ///
    /// With the shrunk scenarios, unless the verdict is a pass.
    #[track_caller]
    pub fn assert_passed(&self) {
        let files: Vec<_> =
            self.findings.iter().map(|finding| finding.to_ron().unwrap_or_default()).collect();
        assert!(files.is_empty(), "the explorer found:\n\n{}", files.join("\n"));
        let doubts: Vec<_> =
            self.inconclusive.iter().map(|(check, runs)| (check, &runs.explanation)).collect();
        assert_eq!(self.verdict(), Verdict::Pass, "inconclusive checks: {doubts:?}");
    }
}

/// A search in progress.
struct Search<'a> {
    explorer: &'a Explorer<'a>,
    started: Instant,
}

impl Search<'_> {
    fn is_out_of_time(&self) -> bool {
        self.explorer.interrupted(1)
            || self.explorer.time.is_some_and(|time| self.started.elapsed() >= time)
    }

    fn status(&self, share: f64, runs: u64, failed: u64) -> Status {
        let by_time =
            self.explorer.time.map_or(0.0, |time| self.started.elapsed().div_duration_f64(time));
        Status::Searching { share: share.max(by_time), runs, failed }
    }
}

/// The properties behind a scenario's checks. An outage is as long as the faults make it, so a
/// bound on it says nothing under faults that the scenario did not choose.
fn properties(plan: &Plan, heals: bool) -> Vec<Check> {
    let mut checks = Vec::new();
    let progress = (heals && plan.roster().clients() > 0).then_some(&Check::Progress);
    for check in plan.expect().iter().map(Check::property).chain(progress) {
        if !checks.contains(check) && !matches!(check, Check::OutageAtMost(_)) {
            checks.push(check.clone());
        }
    }
    checks
}

/// The kinds of fault that the scenario allows or, by default, that its protocol claims to survive.
fn allowed_kinds(plan: &Plan) -> Vec<FaultKind> {
    plan.scenario().explore.faults.clone().unwrap_or_else(|| plan.survives().to_vec())
}
