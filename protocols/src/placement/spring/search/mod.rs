//! The `spring` algorithm, from the inside out:
//!
//! - `table` prices every move of one fragment, and `placer` makes the best ones;
//! - `descent` does so for a work list of fragments, evicting others where space is worth it;
//! - `walker` escapes local optima by annealing and with the group moves of `kicks`;
//! - `tournament` shares the effort among walkers, and this module among bubbles.

mod candidates;
mod descent;
mod kicks;
mod lines;
mod placer;
mod state;
mod table;
mod ties;
mod tournament;
mod walker;

use rayon::prelude::*;

use super::feasible::start_near;
use super::{Options, Placement, Problem, SpringSystem};
use descent::Descent;
use ties::Ties;

/// The default effort on a large problem: a few seconds of one core.
const FULL_WORK: f64 = 1.7e9;
/// With this many sites the costs outgrow the cache, and the same work takes twice as long.
const SLOW_SITES: f64 = 1_500.0;

/// The best placement found from a feasible start.
pub(super) fn solve(problem: &Problem, start: Placement, options: &Options) -> Placement {
    let total = |placement: &Placement| total(problem, placement, options);
    let mut best = solve_bubbles(problem, &start, options);
    let mut again = *options;
    while options.time_is_up.is_some() && !options.must_stop() {
        again.seed = again.seed.wrapping_add(1);
        again.effort = (again.effort * 1.5).clamp(1.0, 1e6);
        // Fresh starts find other valleys; going on from the best finds the bottom of its own.
        let from = if again.seed.wrapping_sub(options.seed) % 3 == 1 { &best } else { &start };
        let other = solve_bubbles(problem, from, &again);
        if total(&other) < total(&best) {
            best = other;
        }
    }
    best
}

/// Lets the springs settle around some fragments of a feasible placement.
pub(super) fn settle_from(
    problem: &Problem,
    start: Placement,
    changed: &[usize],
    options: &Options,
) -> Placement {
    let ties = Ties::new(problem);
    let mut descent =
        Descent::new(SpringSystem::new(problem, start, options.friction), &ties, options.seed);
    descent.settle_from(changed.iter().copied());
    descent.state.system.placement
}

fn solve_bubbles(problem: &Problem, start: &Placement, options: &Options) -> Placement {
    let work = options.effort * FULL_WORK / (1.0 + problem.network.len() as f64 / SLOW_SITES);
    let bubbles = problem.bubbles();
    let springs = |members: &Vec<usize>| {
        members.iter().map(|&at| problem.fragments[at].spring_count() + 1).sum::<usize>()
    };
    let (shared, all_springs) = (problem.capacity_matters(), problem.spring_count());
    match bubbles.iter().map(springs).max() {
        None => return Vec::new(),
        Some(most) if most == all_springs || shared && 2 * most > all_springs => {
            return tournament::run(problem, start.clone(), work, options);
        }
        Some(_) => {}
    }

    // Each bubble is solved as if it had the sites to itself. If all still fit, that lost nothing.
    let work = if shared { work / 2.0 } else { work };
    let solve = |members: &Vec<usize>| {
        let start = members.iter().map(|&index| start[index].clone()).collect();
        let share = springs(members) as f64 / all_springs as f64;
        tournament::run(&problem.bubble(members), start, work * share, options)
    };
    let solved: Vec<_> = match options.parallel {
        true => bubbles.par_iter().map(solve).collect(),
        false => bubbles.iter().map(solve).collect(),
    };
    let mut merged = start.clone();
    for (&index, sites) in bubbles.iter().flatten().zip(solved.into_iter().flatten()) {
        merged[index] = sites;
    }
    if problem.is_feasible(&merged) {
        return merged;
    }
    let better =
        |fitted: &Placement| total(problem, fitted, options) < total(problem, start, options);
    let fitted = start_near(problem, &merged).ok().filter(better);
    tournament::run(problem, fitted.unwrap_or_else(|| start.clone()), work, options)
}

fn total(problem: &Problem, placement: &Placement, options: &Options) -> f64 {
    SpringSystem::new(problem, placement.clone(), options.friction).total()
}
