//! A first placement that meets every constraint, or the constraint that none can meet.

use std::cmp::Reverse;

use super::Error;
use super::problem::{Bytes, Placement, Problem, kilobytes};

/// How many sites the packing may consider before it gives up.
const PATIENCE: usize = 50_000_000;

/// `wanted` itself if it is feasible, and otherwise a feasible placement close to it.
pub(super) fn start_near(problem: &Problem, wanted: &[Vec<usize>]) -> Result<Placement, Error> {
    if problem.is_feasible(wanted) {
        return Ok(wanted.to_vec());
    }
    let pinned: Placement =
        problem.fragments.iter().map(|fragment| fragment.pinned.clone()).collect();
    explain_shortage(problem, &pinned)?;

    let (mut kept, mut room) = (pinned.clone(), problem.room(&pinned));
    for ((fragment, sites), wanted) in problem.fragments.iter().zip(&mut kept).zip(wanted) {
        for &site in wanted {
            let open = sites.len() < fragment.max_copies && !sites.contains(&site);
            if open && fragment.allows(site) && room[site] >= fragment.size {
                room[site] -= fragment.size;
                sites.push(site);
            }
        }
    }
    pack(problem, kept, 0).or_else(|_| pack(problem, pinned, PATIENCE))
}

/// The reasons for which no packing need be tried.
fn explain_shortage(problem: &Problem, pinned: &Placement) -> Result<(), Error> {
    let network = &problem.network;
    let room = problem.room(pinned);
    if let Some(site) = room.iter().position(|&room| room < 0) {
        let (name, capacity) = (&network.names[site], network.capacity[site]);
        let message = format!(
            "`{name}` has a capacity of {} KB, but {} KB are required there or not movable",
            kilobytes(capacity),
            kilobytes(capacity - room[site]),
        );
        return Err(Error::new(message).in_field("capacity_kb").in_item(site).in_field("sites"));
    }
    let mut needed_kb = 0.0;
    for (index, fragment) in problem.fragments.iter().enumerate() {
        let fits = |&site: &usize| {
            fragment.is_pinned_to(site) || fragment.allows(site) && room[site] >= fragment.size
        };
        let (name, minimum) = (&fragment.name, fragment.min_copies);
        let fitting = (0..network.len()).filter(fits).take(minimum).count();
        if fitting < minimum {
            let message = format!(
                "the minimum for `{name}` is {minimum}, but the sites that may hold it and have \
                 the capacity for its {} KB number {fitting}",
                fragment.size_kb,
            );
            return Err(Error::new(message)
                .in_field("size_kb")
                .in_item(index)
                .in_field("fragments"));
        }
        needed_kb += fragment.size_kb * minimum.max(fragment.pinned.len()) as f64;
    }
    let capacity_kb: f64 = network.capacity.iter().copied().map(kilobytes).sum();
    if needed_kb > capacity_kb * (1.0 + 1e-9) {
        return Err(Error::new(format!(
            "the minimum copies take {needed_kb} KB, but the sites' capacity is {capacity_kb} KB in all"
        )));
    }
    Ok(())
}

/// Adds the copies that the minimums still need, the most restricted and largest first. It
/// backtracks until it has considered `patience` sites.
fn pack(problem: &Problem, mut placement: Placement, patience: usize) -> Result<Placement, Error> {
    let fragments = &problem.fragments;
    let lacking = |index: usize| fragments[index].min_copies.saturating_sub(placement[index].len());
    let mut copies: Vec<_> =
        (0..fragments.len()).flat_map(|index| vec![index; lacking(index)]).collect();
    copies.sort_by_key(|&index| Reverse((fragments[index].forbidden.len(), fragments[index].size)));

    let mut room = problem.room(&placement);
    // Sites are tried from the roomiest down, so the last one tried says where to go on.
    let mut tried: Option<(Bytes, usize)> = None;
    let (mut done, mut deepest, mut steps) = (0, 0, 0);
    while let Some(&index) = copies.get(done) {
        let fragment = &fragments[index];
        let open = |&(free, site): &(Bytes, usize)| {
            free >= fragment.size
                && tried.is_none_or(|tried| (free, site) < tried)
                && fragment.allows(site)
                && !placement[index].contains(&site)
        };
        deepest = deepest.max(done);
        steps += room.len();
        if let Some((_, site)) = room.iter().copied().zip(0..).filter(open).max() {
            room[site] -= fragment.size;
            placement[index].push(site);
            (done, tried) = (done + 1, None);
        } else if done > 0 && steps < patience {
            done -= 1;
            let site = placement[copies[done]].pop().expect("that copy was placed");
            room[site] += fragments[copies[done]].size;
            tried = Some((room[site], site));
        } else {
            let verdict = if done == 0 { "there is no way" } else { "the search found no way" };
            return Err(Error::new(format!(
                "{verdict} to fit the minimum copies within the sites' capacity: no room is left for `{}`",
                fragments[copies[deepest]].name,
            )));
        }
    }
    placement.iter_mut().for_each(|sites| sites.sort_unstable());
    Ok(placement)
}
