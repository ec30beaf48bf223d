//! Several walkers set out apart, the worse half drop out in turn, and the last two anneal and
//! then work together.
//!
//! Walkers meet only between rounds, and a round is a fixed amount of work, so the result does
//! not depend on how many threads run them.

use rayon::prelude::*;

use super::super::{Options, Placement, Problem, SpringSystem};
use super::descent::Descent;
use super::ties::Ties;
use super::walker::Walker;

/// The shares of the work that go to the heats, to annealing and to the finals.
const HEATS: f64 = 0.3;
const ANNEALING: f64 = 0.45;
const FINALS: f64 = 0.25;

/// A trial's result may be worse by up to this share of the total and still be kept.
const SLACK: f64 = 0.001;
/// About the work of placing a fragment anew, for each of its springs.
const WORK_PER_SPRING: f64 = 50.0;
/// A small problem has few placements, so it gets only this many passes over its springs for each
/// pair of a fragment and a site.
const PASSES_PER_CHOICE: f64 = 30.0;

/// The best placement found from a feasible start, in at most about `max_work`.
pub(super) fn run(
    problem: &Problem,
    start: Placement,
    max_work: f64,
    options: &Options,
) -> Placement {
    let ties = Ties::new(problem);
    let system = SpringSystem::new(problem, start, options.friction);
    let mut first = Walker::new(Descent::new(system, &ties, options.seed));

    let pass = problem.spring_count() as f64 * WORK_PER_SPRING;
    let choices = (problem.fragments.len() * problem.network.len()) as f64;
    let work = max_work.min(options.effort * PASSES_PER_CHOICE * choices * pass);
    let passes = (work / pass) as u32;
    if passes < 8 || problem.fragments.iter().all(|fragment| fragment.is_fixed()) {
        return first.finish();
    }

    let heats = (passes / 200).clamp(2, 16).ilog2();
    let mut walkers: Vec<_> = (0..1 << heats).map(|_| first.fork()).collect();
    for heat in 0..heats {
        walkers.truncate(1 << (heats - heat));
        round(&mut walkers, work * HEATS / f64::from(heats), options, |walker, work| {
            walker.walk(work, SLACK, options)
        });
    }
    round(&mut walkers, work * ANNEALING, options, |walker, work| {
        walker.anneal(work / 8 * 7, options);
        walker.walk(work / 8, SLACK, options);
    });

    let finals = (passes / 100).clamp(1, 6);
    let mut leader = walkers.swap_remove(0);
    for remaining in (0..finals).rev() {
        leader.return_to_best();
        let origin = leader.best.clone();
        let mut pair = vec![leader.fork(), leader];
        let slack = SLACK * f64::from(remaining) / f64::from(finals);
        round(&mut pair, work * FINALS / f64::from(finals), options, |walker, work| {
            walker.walk(work, slack, options)
        });
        leader = pair.swap_remove(0);
        leader.return_to_best();
        leader.adopt(&origin, &pair[0].best);
    }
    leader.finish()
}

/// Shares some work among the walkers, and then puts the best first.
fn round(
    walkers: &mut [Walker],
    work: f64,
    options: &Options,
    task: impl Fn(&mut Walker, u64) + Sync,
) {
    let share = (work / walkers.len() as f64) as u64;
    match options.parallel {
        true => walkers.par_iter_mut().for_each(|walker| task(walker, share)),
        false => walkers.iter_mut().for_each(|walker| task(walker, share)),
    }
    walkers.sort_by(|a, b| a.best_total.total_cmp(&b.best_total));
}
