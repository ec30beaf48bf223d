//! The explorer: it runs a scenario under many fault schedules, and shrinks those that fail.
//!
//! A run depends only on its number, so the results do not depend on how many threads share them.

mod exhaustive;
mod finding;
mod generate;
mod shrink;
mod tally;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use backstay_actors::Check;
use backstay_actors::fault::FaultKind;

pub use exhaustive::Coverage;
pub use finding::Finding;
pub use tally::Undecided;

use crate::check::Verdict;
use crate::{Plan, Refusal, pool};
use generate::Generator;
use tally::Tally;

/// Runs that one thread takes at a time.
const BATCH: u64 = 16;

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
    pub marks: BTreeMap<&'static str, u64>,
    /// One for each cause of failure.
    pub findings: Vec<Finding>,
    /// What an exhaustive search covered.
    pub coverage: Option<Coverage>,
    /// Whether it was asked to stop early.
    pub was_interrupted: bool,
}

impl Default for Explorer<'_> {
    fn default() -> Self {
        Self {
            runs: 10_000,
            time: None,
            exhaustive: None,
            fail_fast: false,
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

    /// Searches, and shrinks what it finds.
    pub fn explore(&self, plan: &Plan) -> Result<Exploration, Refusal> {
        self.explore_with(plan, &mut |_| {})
    }

    /// As [`explore`](Self::explore), telling `watch` how it is going.
    pub fn explore_with(
        &self,
        plan: &Plan,
        watch: &mut dyn FnMut(Status),
    ) -> Result<Exploration, Refusal> {
        let search = Search { explorer: self, started: Instant::now() };
        let (tally, checks, kinds, coverage) = match self.exhaustive {
            Some(depth) => {
                let (tally, checks, coverage) = exhaustive::search(&search, plan, depth, watch)?;
                (tally, checks, coverage.kinds.clone(), Some(coverage))
            }
            None => {
                let generator = Generator::new(plan)?;
                (
                    search.sample(&generator, watch),
                    generator.checks().to_vec(),
                    generator.kinds,
                    None,
                )
            }
        };
        tracing::debug!(runs = tally.runs, failed = tally.failed(), "search ended");
        let was_interrupted = self.interrupted(1);
        let mut marks: BTreeMap<_, _> =
            plan.protocol().marks().iter().map(|&mark| (mark, 0)).collect();
        marks.extend(&tally.marks);
        let shrink = |cause| {
            watch(Status::Shrinking);
            Finding::new(cause, &|| self.interrupted(2))
        };
        Ok(Exploration {
            findings: tally.causes().into_iter().map(shrink).collect(),
            runs: tally.runs,
            events: tally.events,
            inconclusive: tally.inconclusive,
            repeated: tally.repeated,
            checks,
            kinds,
            marks,
            coverage,
            was_interrupted,
        })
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
            || self.runs == 0
            || !self.inconclusive.is_empty()
        {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// The `sometimes` marks that no run reached.
    pub fn unreached(&self) -> Vec<&'static str> {
        self.marks.iter().filter(|(_, runs)| **runs == 0).map(|(mark, _)| *mark).collect()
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

    fn status(&self, share: f64, tally: &Tally) -> Status {
        let by_time =
            self.explorer.time.map_or(0.0, |time| self.started.elapsed().div_duration_f64(time));
        Status::Searching { share: share.max(by_time), runs: tally.runs, failed: tally.failed() }
    }

    fn sample(&self, generator: &Generator, watch: &mut dyn FnMut(Status)) -> Tally {
        let Explorer { runs, fail_fast, threads, .. } = *self.explorer;
        let run_batch = |batch: u64| {
            let mut tally = Tally::default();
            for number in (batch * BATCH..runs).take(BATCH as usize) {
                if self.is_out_of_time() || (fail_fast && tally.failed() > 0) {
                    break;
                }
                let plan = generator.plan(number);
                tally.count(&plan, &plan.run());
            }
            tally
        };
        let mut total = Tally::default();
        pool::in_order(
            threads,
            runs.div_ceil(BATCH),
            &|| self.is_out_of_time(),
            run_batch,
            |tally| {
                total.append(tally);
                watch(self.status(total.runs as f64 / runs as f64, &total));
                !(fail_fast && total.failed() > 0)
            },
        );
        total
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
