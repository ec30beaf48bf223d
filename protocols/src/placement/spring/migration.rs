//! An order of copies and drops that leads from the snapshot's placement to another.
//!
//! No step takes a site past its capacity or a fragment below its minimum. An old replica stays
//! until its fragment's copies are made, since it may be the nearest source, unless its space is
//! needed sooner. When full sites wait on each other, a replica is staged at a third site.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::problem::{Bytes, Placement, Problem};

/// One step of a migration. Fragments and sites are indexes into the snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Makes a new replica.
    Copy {
        /// The fragment.
        fragment: usize,
        /// The nearest site that holds it by then.
        from: usize,
        /// The site that gains it.
        to: usize,
        /// Whether the replica only makes room elsewhere, and is dropped later.
        staging: bool,
    },
    /// Removes a replica.
    Drop {
        /// The fragment.
        fragment: usize,
        /// The site that gives it up.
        site: usize,
    },
}

/// The way to a placement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Migration {
    /// Steps that are safe to take in this order.
    pub steps: Vec<Step>,
    /// The steps left over when no order was found: copies without room, and the drops that wait
    /// for them.
    pub blocked: Vec<Step>,
}

impl Problem {
    /// Orders the migration to a placement.
    ///
    /// # Panics
    ///
    /// If the placement lacks a fragment or names a site that the problem does not have.
    pub fn migration(&self, target: &[Vec<usize>]) -> Migration {
        let mut planner = Planner::new(self, target);
        loop {
            while let Some(site) = planner.stirred.pop_first() {
                planner.fill(site);
            }
            if !(0..self.network.len()).any(|site| planner.stage_from(site)) {
                return planner.finish();
            }
        }
    }
}

struct Planner<'a> {
    problem: &'a Problem,
    target: &'a [Vec<usize>],
    held: Placement,
    room: Vec<Bytes>,
    /// For each site, the fragments still to come, by size, and those still to go.
    arrivals: Vec<BTreeSet<(Bytes, usize)>>,
    departures: Vec<BTreeSet<usize>>,
    /// The sites where a waiting copy may have become possible.
    stirred: BTreeSet<usize>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn new(problem: &'a Problem, target: &'a [Vec<usize>]) -> Self {
        let (held, sites) = (problem.initial(), problem.network.len());
        let mut planner = Self {
            problem,
            target,
            room: problem.room(&held),
            held,
            arrivals: vec![BTreeSet::new(); sites],
            departures: vec![BTreeSet::new(); sites],
            stirred: (0..sites).collect(),
            steps: Vec::new(),
        };
        for (index, fragment) in problem.fragments.iter().enumerate() {
            for &site in target[index].iter().filter(|site| !fragment.home.contains(site)) {
                planner.arrivals[site].insert((fragment.size, index));
            }
            for &site in fragment.home.iter().filter(|site| !target[index].contains(site)) {
                planner.departures[site].insert(index);
            }
            planner.release(index);
        }
        planner
    }

    /// Makes the copies that fit at a site, the largest first, dropping early what it must.
    fn fill(&mut self, site: usize) {
        while let Some(&(smallest, _)) = self.arrivals[site].first() {
            while self.room[site] < smallest {
                let spare =
                    self.departures[site].iter().copied().find(|&index| self.has_spare(index));
                let Some(index) = spare else { return };
                self.drop(index, site);
            }
            let fitting = self.arrivals[site].range(..=(self.room[site], usize::MAX)).next_back();
            let arrival = *fitting.expect("the smallest fits");
            self.arrivals[site].remove(&arrival);
            self.copy(arrival.1, site, false);
            self.release(arrival.1);
        }
    }

    /// Drops a fragment's old replicas if all its new ones are made, or else lets their sites
    /// see whether one can be spared.
    fn release(&mut self, index: usize) {
        let complete = self.target[index].iter().all(|site| self.held[index].contains(site));
        let old = self.held[index].iter().filter(|site| !self.target[index].contains(site));
        for site in old.copied().collect::<Vec<_>>() {
            if complete {
                self.drop(index, site);
            }
            self.stirred.insert(site);
        }
    }

    /// Moves replicas that must leave a site to others for now, if that lets a copy in.
    fn stage_from(&mut self, site: usize) -> bool {
        let Some(&(needed, _)) = self.arrivals[site].first() else { return false };
        let (fragments, costs) = (&self.problem.fragments, self.problem.network.costs_from(site));
        let mut room = self.room.clone();
        let mut moves = Vec::new();
        for &index in &self.departures[site] {
            let fragment = &fragments[index];
            let willing = |&third: &usize| {
                room[third] >= fragment.size
                    && fragment.allows(third)
                    && !self.held[index].contains(&third)
            };
            // A site that awaits nothing cannot be blocked by its guest.
            let rank = |&third: &usize| {
                (!self.arrivals[third].is_empty(), costs[third].to_bits(), Reverse(room[third]))
            };
            if let Some(third) = (0..room.len()).filter(willing).min_by_key(rank) {
                room[third] -= fragment.size;
                room[site] += fragment.size;
                moves.push((index, third));
            }
            if room[site] >= needed {
                break;
            }
        }
        if room[site] < needed {
            return false;
        }
        for (index, third) in moves {
            self.copy(index, third, true);
            self.departures[third].insert(index);
            self.drop(index, site);
        }
        self.fill(site);
        true
    }

    fn has_spare(&self, index: usize) -> bool {
        self.held[index].len() > self.problem.fragments[index].min_copies
    }

    fn source(&self, index: usize, to: usize) -> usize {
        let costs = self.problem.network.costs_to(to);
        let nearest = self.held[index].iter().min_by(|&&a, &&b| costs[a].total_cmp(&costs[b]));
        *nearest.expect("a fragment keeps a replica")
    }

    fn copy(&mut self, fragment: usize, to: usize, staging: bool) {
        self.steps.push(Step::Copy { fragment, from: self.source(fragment, to), to, staging });
        self.held[fragment].push(to);
        self.room[to] -= self.problem.fragments[fragment].size;
    }

    fn drop(&mut self, fragment: usize, site: usize) {
        self.steps.push(Step::Drop { fragment, site });
        self.held[fragment].retain(|&holder| holder != site);
        self.departures[site].remove(&fragment);
        self.room[site] += self.problem.fragments[fragment].size;
    }

    fn finish(self) -> Migration {
        let mut blocked = Vec::new();
        for (to, arrivals) in self.arrivals.iter().enumerate() {
            let copy = |&(_, fragment)| Step::Copy {
                fragment,
                from: self.source(fragment, to),
                to,
                staging: false,
            };
            blocked.extend(arrivals.iter().map(copy));
        }
        for (site, departures) in self.departures.iter().enumerate() {
            blocked.extend(departures.iter().map(|&fragment| Step::Drop { fragment, site }));
        }
        Migration { steps: self.steps, blocked }
    }
}
