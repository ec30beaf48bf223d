//! Which sites are worth pricing for a fragment, when there are too many to price each time.

use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::lines::LANES;
use super::placer::{Move, Placer};
use super::state::State;
use super::ties::Ties;

/// The most cells in a table, which bounds its memory.
const MAX_CELLS: usize = 1 << 25;
const HUBS: usize = 10;
const SHORTLISTED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// The hubs, the fragment's own shortlist and a few sites at random.
    Likely,
    Everywhere,
}

#[derive(Clone, Debug)]
pub(super) struct Candidates {
    /// The sites that hold the most load, where joins are cheap.
    pub(super) hubs: Vec<usize>,
    /// For each fragment, the runners-up when every site was last priced.
    shortlists: Vec<Vec<usize>>,
    listed: Vec<bool>,
}

impl Candidates {
    pub(super) fn new(sites: usize, fragments: usize) -> Self {
        Self {
            hubs: Vec::new(),
            shortlists: vec![Vec::new(); fragments],
            listed: vec![false; sites],
        }
    }

    pub(super) fn find_hubs(&mut self, state: &State, ties: &Ties) {
        let load =
            |site: usize| state.residents[site].iter().map(|at| ties.load[at.fragment]).sum();
        let mut loads: Vec<(f64, usize)> =
            (0..self.listed.len()).map(|site| (load(site), site)).collect();
        let hubs = HUBS.min(loads.len());
        loads.select_nth_unstable_by(hubs - 1, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        self.hubs.clear();
        self.hubs.extend(loads[..hubs].iter().map(|&(_, site)| site));
        self.hubs.sort_unstable();
    }

    /// Lists a fragment's own sites and then others that it may use.
    pub(super) fn list(
        &mut self,
        state: &State,
        index: usize,
        reach: Reach,
        random: &mut Xoshiro256PlusPlus,
        sites: &mut Vec<usize>,
    ) {
        const FEW: usize = 3 * LANES;

        let fragment = &state.system.problem.fragments[index];
        let all = self.listed.len();
        sites.clear();
        let mut offer = |sites: &mut Vec<usize>, site: usize| {
            if !self.listed[site] && fragment.allows(site) {
                self.listed[site] = true;
                sites.push(site);
            }
        };
        state.system.placement[index].iter().for_each(|&site| offer(sites, site));
        let affordable = MAX_CELLS / (fragment.reads.len() + 1);
        if all <= FEW || reach == Reach::Everywhere && all <= affordable {
            (0..all).for_each(|site| offer(sites, site));
        } else {
            let known = fragment.home.iter().chain(&self.hubs).chain(&self.shortlists[index]);
            known.for_each(|&site| offer(sites, site));
            let wanted = match reach {
                Reach::Likely => (sites.len() + 2).next_multiple_of(LANES),
                Reach::Everywhere => affordable,
            };
            for _ in sites.len()..wanted {
                offer(sites, random.random_range(0..all));
            }
        }
        sites.iter().for_each(|&site| self.listed[site] = false);
    }

    /// Remembers the best of the sites that a fragment did not take.
    pub(super) fn shortlist(&mut self, index: usize, placer: &Placer, entries: &mut [Move]) {
        let length = SHORTLISTED.min(entries.len());
        entries.select_nth_unstable_by(length - 1, |a, b| {
            a.price.total_cmp(&b.price).then(a.add.cmp(&b.add))
        });
        let shortlist = &mut self.shortlists[index];
        shortlist.clear();
        shortlist.extend(entries[..length].iter().filter_map(|&entry| placer.sites_of(entry).0));
        shortlist.extend(placer.refuges());
        shortlist.sort_unstable();
    }
}
