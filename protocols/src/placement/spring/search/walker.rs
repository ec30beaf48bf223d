//! Iterated local search: kick, let the springs settle, and keep the result if it is no worse.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::super::{Options, Placement};
use super::candidates::Reach;
use super::descent::Descent;
use super::kicks::KICKS;
use super::state::State;

/// Trials do this many times the work of a sweep between two sweeps.
const SWEEP_INTERVAL: u64 = 12;
/// In a trial, the share of a fragment's load that may shift without waking it.
const TOLERANCE: f32 = 0.05;

#[derive(Clone, Debug)]
pub(super) struct Walker<'a> {
    descent: Descent<'a>,
    /// The placement that trials start from.
    base: State<'a>,
    base_total: f64,
    pub(super) best: Placement,
    pub(super) best_total: f64,
    /// The work done at which the next sweep is due.
    next_sweep: u64,
}

impl<'a> Walker<'a> {
    pub(super) fn new(mut descent: Descent<'a>) -> Self {
        let total = descent.total();
        let (base, best) = (descent.state.clone(), descent.state.system.placement.clone());
        Self { descent, base, base_total: total, best, best_total: total, next_sweep: 0 }
    }

    fn work(&self) -> u64 {
        self.descent.work()
    }

    /// A copy that goes its own way.
    pub(super) fn fork(&mut self) -> Self {
        let mut fork = self.clone();
        fork.descent.random = Xoshiro256PlusPlus::seed_from_u64(self.descent.random.random());
        fork
    }

    /// Makes trials for this much work. A result worse by up to `slack`, as a share of the
    /// total, may be kept.
    pub(super) fn walk(&mut self, work: u64, slack: f64, options: &Options) {
        let end = self.work() + work;
        while self.work() < end && !options.must_stop() {
            if self.work() >= self.next_sweep {
                self.sweep();
            } else {
                self.trial(slack);
            }
        }
    }

    /// Settles under noise that fades over this much work. Where costs obey no geometry, the good
    /// placements differ in many small ways, which kicks would have to find one by one.
    pub(super) fn anneal(&mut self, work: u64, options: &Options) {
        /// The noise at the start and the end, as a share of the mean cost of a KB.
        const HOTTEST: f64 = 0.015;
        const COLDEST: f64 = 0.002;
        const WIDE_PASS_EVERY: u64 = 12;

        let (start, descent) = (self.work(), &mut self.descent);
        let ties = descent.ties;
        let all_load = ties.load.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        descent.tolerance = f32::MAX;
        let mut passes = 0;
        while descent.work() - start < work && !options.must_stop() {
            let progress = (descent.work() - start) as f64 / work as f64;
            descent.temperature =
                (HOTTEST + (COLDEST - HOTTEST) * progress) * self.base_total / all_load;
            descent.candidates.find_hubs(&descent.state, ties);
            descent.charge(10 * ties.load.len() + 4 * descent.state.residents.len());
            for (fragment, load) in ties.load.iter().enumerate() {
                if descent.random.random::<f64>() * all_load <= load * ties.load.len() as f64 {
                    descent.wake(fragment);
                }
            }
            let reach =
                if passes % WIDE_PASS_EVERY == 0 { Reach::Everywhere } else { Reach::Likely };
            descent.settle(reach, |_| false);
            passes += 1;
        }
        descent.temperature = 0.0;
        self.sweep();
    }

    /// The best placement seen, once no single fragment can improve on it.
    pub(super) fn finish(mut self) -> Placement {
        const MAX_SWEEPS: usize = 6;
        const WORTHWHILE: f64 = 1e-4;

        self.return_to_best();
        for _ in 0..MAX_SWEEPS {
            let before = self.base_total;
            self.sweep();
            if self.base_total >= before * (1.0 - WORTHWHILE) {
                break;
            }
        }
        self.best
    }

    /// Prices every site for every fragment, which trials have no time for.
    fn sweep(&mut self) {
        let start = self.work();
        self.descent.settle_from(0..self.best.len());
        self.conclude(f64::INFINITY);
        let cost = self.work() - start;
        // The first sweep costs far more than later ones will.
        self.next_sweep =
            self.work() + if self.next_sweep == 0 { cost } else { SWEEP_INTERVAL * cost };
    }

    /// Takes up what another walker changed since both were at `origin`, if that helps.
    pub(super) fn adopt(&mut self, origin: &Placement, other: &Placement) {
        let problem = self.base.system.problem;
        for (index, (was, is)) in
            origin.iter().zip(other).enumerate().filter(|(_, (was, is))| was != is)
        {
            let held = self.descent.state.system.placement[index].iter();
            let mut sites: Vec<_> =
                held.filter(|site| is.contains(site) || !was.contains(site)).copied().collect();
            sites.extend(is.iter().filter(|site| !was.contains(site)));
            sites.sort_unstable();
            sites.dedup();
            if problem.fragments[index].accepts(&sites) {
                self.descent.shift(index, &sites, 0.0);
                self.descent.wake(index);
            }
        }
        let fits = self.descent.relieve_sites();
        self.finish_trial(fits, self.base_total);
    }

    /// Goes back to the best placement seen.
    pub(super) fn return_to_best(&mut self) {
        for (fragment, sites) in self.best.iter().enumerate() {
            self.descent.state.place(fragment, sites, 0.0);
        }
        self.conclude(f64::INFINITY);
    }

    fn trial(&mut self, slack: f64) {
        let descent = &mut self.descent;
        let (kick, _) =
            *KICKS.choose_weighted(&mut descent.random, |kick| kick.1).expect("there are kicks");
        let bar = self.base_total * (1.0 + slack * descent.random.random::<f64>());
        descent.tolerance = TOLERANCE;
        descent.candidates.find_hubs(&descent.state, descent.ties);
        let fits = descent.kick(kick);
        self.finish_trial(fits, bar);
    }

    fn finish_trial(&mut self, fits: bool, bar: f64) {
        let mut excess = f64::INFINITY;
        if fits {
            excess = self.descent.total() - bar;
            // Gains shrink from pass to pass, so a trial that is still far behind is hopeless.
            self.descent.settle(Reach::Likely, |gain| {
                excess -= gain;
                excess < gain / 2.0
            });
        }
        self.conclude(if excess < 0.0 { bar } else { f64::NEG_INFINITY });
    }

    /// Keeps the descent's placement if its total is below `bar`, and otherwise undoes it.
    fn conclude(&mut self, bar: f64) {
        let descent = &mut self.descent;
        descent.forget_work_list();
        let problem = descent.state.system.problem;
        descent.charge(
            100 + 8 * (problem.fragments.len() + problem.network.len()) + problem.queries.len() / 8,
        );
        let total = if bar > f64::NEG_INFINITY { descent.total() } else { f64::INFINITY };
        if total >= bar {
            return descent.state.restore(&self.base);
        }
        self.base.restore(&descent.state);
        self.base_total = total;
        if total < self.best_total * (1.0 - 1e-12) {
            self.best.clone_from(&descent.state.system.placement);
            self.best_total = total;
        }
    }
}
