//! What the studies share: their runs on every core, with one verdict for all.

use backstay_scenarios::pool;
use indicatif::ProgressBar;

use crate::{Plan, Verdict};

/// The runs of one study. A terminal shows how many are done, until this is dropped.
pub(super) struct Runs {
    progress: ProgressBar,
    /// The worst so far.
    pub(super) verdict: Verdict,
}

impl Runs {
    pub(super) fn new() -> Self {
        Self { progress: ProgressBar::new(0), verdict: Verdict::Pass }
    }

    /// The figures of the cases from 0 to `count`, in order.
    pub(super) fn each<T: Send>(
        &mut self,
        count: usize,
        run: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        self.progress.inc_length(count as u64);
        let mut figures = Vec::new();
        pool::in_order(
            pool::cores(),
            count as u64,
            &|| false,
            |it| run(it as usize),
            |figure| {
                self.progress.inc(1);
                figures.push(figure);
                true
            },
        );
        figures
    }

    /// As [`each`](Self::each) for cases that are checked, with the worst of their verdicts.
    pub(super) fn checked<T: Send>(
        &mut self,
        count: usize,
        run: impl Fn(usize) -> (Verdict, T) + Sync,
    ) -> (Verdict, Vec<T>) {
        let (verdicts, figures): (Vec<_>, _) = self.each(count, run).into_iter().unzip();
        let worst = verdicts.into_iter().max().unwrap_or(Verdict::Pass);
        self.verdict = self.verdict.max(worst);
        (worst, figures)
    }
}

impl Drop for Runs {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

/// One of a study's own scenarios.
pub(super) fn plan(text: &str) -> Plan {
    crate::registry().parse("study", text).expect("a study's scenario is sound")
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), it| (sum + it, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
