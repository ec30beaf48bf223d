//! Letting the springs settle: a work list of fragments, each placed as well as the others allow.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::super::system::SpringSystem;
use super::candidates::{Candidates, Reach};
use super::placer::{Move, Placer};
use super::state::{Resident, State};
use super::ties::Ties;

/// More passes than any descent is seen to need.
const MAX_PASSES: usize = 200;
/// Space is priced a little low, since an evicted replica may find a better refuge than it knew.
const OPTIMISM: f32 = 0.7;

#[derive(Clone, Debug)]
pub(super) struct Descent<'a> {
    pub(super) state: State<'a>,
    pub(super) ties: &'a Ties,
    pub(super) candidates: Candidates,
    pub(super) random: Xoshiro256PlusPlus,
    /// The share of a fragment's load that must have shifted before it is looked at again.
    pub(super) tolerance: f32,
    /// The size of the noise in prices, for each KB of a fragment's load.
    pub(super) temperature: f64,
    work_list: Vec<usize>,
    /// How much has shifted for each fragment; infinite while it is on the work list.
    strain: Vec<f32>,
    placer: Placer,
    /// The fragments that the present eviction has moved, their earlier sites and their loss.
    undo: Vec<(usize, Vec<usize>, f32)>,
    entries: Vec<Move>,
    sites: Vec<usize>,
    victims: Vec<Resident>,
}

impl<'a> Descent<'a> {
    pub(super) fn new(system: SpringSystem<'a>, ties: &'a Ties, seed: u64) -> Self {
        let (sites, fragments) = (system.room.len(), system.placement.len());
        Self {
            state: State::new(system),
            ties,
            candidates: Candidates::new(sites, fragments),
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            tolerance: 0.0,
            temperature: 0.0,
            work_list: Vec::new(),
            strain: vec![0.0; fragments],
            placer: Placer::default(),
            undo: Vec::new(),
            entries: Vec::new(),
            sites: Vec::new(),
            victims: Vec::new(),
        }
    }

    pub(super) fn work(&self) -> u64 {
        self.placer.table.work
    }

    pub(super) fn charge(&mut self, work: usize) {
        self.placer.table.work += work as u64;
    }

    pub(super) fn total(&mut self) -> f64 {
        self.placer.table.work += self.state.system.refresh() as u64;
        self.state.system.total()
    }

    pub(super) fn wake(&mut self, fragment: usize) {
        if std::mem::replace(&mut self.strain[fragment], f32::INFINITY) < f32::INFINITY {
            self.work_list.push(fragment);
        }
    }

    /// Prices every site for these fragments, and lets what that disturbs settle.
    pub(super) fn settle_from(&mut self, fragments: impl Iterator<Item = usize>) {
        const FINE_TOLERANCE: f32 = 0.01;

        self.tolerance = FINE_TOLERANCE;
        fragments.for_each(|fragment| self.wake(fragment));
        self.candidates.find_hubs(&self.state, self.ties);
        self.settle(Reach::Everywhere, |_| false);
        self.candidates.find_hubs(&self.state, self.ties);
        self.settle(Reach::Likely, |_| true);
    }

    pub(super) fn forget_work_list(&mut self) {
        self.work_list.clear();
        self.strain.fill(0.0);
    }

    /// Works through the list in passes, while `go_on` likes the gain of the last one.
    pub(super) fn settle(&mut self, reach: Reach, mut go_on: impl FnMut(f64) -> bool) {
        for _ in 0..MAX_PASSES {
            let mut pass = std::mem::take(&mut self.work_list);
            pass.shuffle(&mut self.random);
            let gain = -pass.into_iter().map(|fragment| self.relax(fragment, reach)).sum::<f64>();
            if !go_on(gain) || self.work_list.is_empty() {
                break;
            }
        }
    }

    /// Puts a fragment at these sites, and passes the strain on to its partners.
    pub(super) fn shift(&mut self, fragment: usize, sites: &[usize], loss: f32) {
        let before = self.state.system.placement[fragment].len();
        let changes = self.state.place(fragment, sites, loss);
        self.strain_partners(fragment, changes as f32 / (before + sites.len()) as f32);
    }

    /// Evicts from an overfull site whatever is cheapest to move, and returns the change in cost.
    /// It gives up at `limit`, or if nothing can leave.
    pub(super) fn make_room(
        &mut self,
        site: usize,
        spared: Option<usize>,
        limit: f64,
    ) -> Option<f64> {
        self.undo.clear();
        let mut change = 0.0;
        while self.state.system.room[site] < 0 {
            let (price, victim) = self.price_space(site, -self.state.system.room[site], spared)?;
            if change + f64::from(OPTIMISM * price) >= limit {
                return None;
            }
            let sites = self.state.system.placement[victim].clone();
            let evicted = self.improve(victim, Reach::Likely, Some(site));
            match evicted.or_else(|| self.improve(victim, Reach::Everywhere, Some(site))) {
                Some(loss) => {
                    change += loss;
                    self.undo.push((victim, sites, loss as f32));
                }
                None => self.state.set_loss(victim, site, f32::INFINITY),
            }
        }
        (change < limit).then_some(change)
    }

    /// Places one fragment anew, and returns the change in cost.
    fn relax(&mut self, index: usize, reach: Reach) -> f64 {
        let fragment = &self.state.system.problem.fragments[index];
        let mut change = 0.0;
        if !fragment.is_fixed() {
            change = self.improve(index, reach, None).unwrap_or(0.0);
            self.placer.entries(fragment, &mut self.entries);
            let bid = self.best_bid(index);
            if reach == Reach::Everywhere {
                self.candidates.shortlist(index, &self.placer, &mut self.entries);
            }
            change += bid.and_then(|bid| self.force_entry(index, bid)).unwrap_or(0.0);
        }
        self.strain[index] = 0.0;
        change
    }

    fn improve(&mut self, index: usize, reach: Reach, leaving: Option<usize>) -> Option<f64> {
        let table = &mut self.placer.table;
        self.candidates.list(&self.state, index, reach, &mut self.random, &mut table.sites);
        if self.temperature > 0.0 {
            let scale = (self.temperature * self.ties.load[index]) as f32;
            table.noise.extend(table.sites.iter().map(|_| scale * logistic(self.random.random())));
        }
        let mut change = self.placer.improve(&self.state.system, index, leaving)?;
        let mut sites = std::mem::take(&mut self.sites);
        sites.clear();
        sites.extend(self.placer.holdings().map(|(site, _)| site));
        if self.state.system.problem.fragments[index].self_joined {
            // The table holds a fragment's second appearance in a join still, so it may be wrong.
            change = self.true_change(index, &sites);
            if change >= 0.0 && leaving.is_none() {
                sites.clone_from(&self.state.system.placement[index]);
                change = 0.0;
            }
        }
        self.shift(index, &sites, 0.0);
        self.placer.holdings().for_each(|(site, loss)| self.state.set_loss(index, site, loss));
        self.sites = sites;
        Some(change)
    }

    fn true_change(&mut self, index: usize, sites: &[usize]) -> f64 {
        let (before, held) = (self.total(), self.state.system.placement[index].clone());
        self.state.system.place(index, sites);
        let after = self.total();
        self.state.system.place(index, &held);
        after - before
    }

    /// The move to a full site that gains most once the space there is paid for.
    fn best_bid(&mut self, index: usize) -> Option<Move> {
        let fragment = &self.state.system.problem.fragments[index];
        let mut best = (-self.placer.least_gain, None);
        for at in 0..self.entries.len() {
            let entry = self.entries[at];
            if entry.price >= best.0 || fragment.self_joined {
                continue;
            }
            let site = self.placer.sites_of(entry).0?;
            let needed = fragment.size - self.state.system.room[site];
            if let Some((price, _)) = self.price_space(site, needed, None) {
                let net = entry.price + OPTIMISM * price;
                best = if net < best.0 { (net, Some(entry)) } else { best };
            }
        }
        best.1
    }

    /// Makes a move to a full site and evicts others for it, if that lowers the cost in all.
    fn force_entry(&mut self, index: usize, bid: Move) -> Option<f64> {
        let (site, left) = self.placer.sites_of(bid);
        let (site, before) = (site?, self.state.system.placement[index].clone());
        let after: Vec<_> =
            before.iter().copied().filter(|&held| Some(held) != left).chain([site]).collect();
        let gain = f64::from(-bid.price - self.placer.least_gain);
        let left_loss = self
            .placer
            .holdings()
            .find(|holding| Some(holding.0) == left)
            .map_or(0.0, |holding| holding.1);
        self.state.place(index, &after, -bid.price);
        if let Some(loss) = self.make_room(site, Some(index), gain) {
            self.strain_partners(index, 1.0 / after.len() as f32);
            return Some(loss + f64::from(bid.price));
        }
        while let Some((victim, sites, loss)) = self.undo.pop() {
            self.state.place(victim, &sites, loss);
        }
        self.state.place(index, &before, left_loss);
        None
    }

    fn price_space(
        &mut self,
        site: usize,
        needed: i64,
        spared: Option<usize>,
    ) -> Option<(f32, usize)> {
        self.charge(self.state.residents[site].len() * 2);
        self.state.price_space(site, needed, spared, &mut self.victims)
    }

    fn strain_partners(&mut self, fragment: usize, shifted: f32) {
        if shifted == 0.0 {
            return;
        }
        let partners = &self.ties.partners[fragment];
        self.charge(partners.len());
        for &(partner, share) in partners {
            self.strain[partner] += share * shifted;
            if self.strain[partner] > self.tolerance {
                self.wake(partner);
            }
        }
    }
}

/// Nearly logistic noise from random bits, without a logarithm that might differ between platforms.
fn logistic(bits: u64) -> f32 {
    let [up, down] = [bits, bits >> 28].map(|bits| bits.trailing_zeros().min(28) as f32);
    up - down + (bits >> 56) as f32 / 256.0 - 0.5
}
