//! What a walker knows about its placement, all of which is undone when a trial fails.

use super::super::problem::Bytes;
use super::super::system::SpringSystem;

/// A replica, as its site sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resident {
    pub(super) fragment: usize,
    pub(super) size: Bytes,
    /// What it would cost to make it leave, when last priced; zero if it never was.
    pub(super) loss: f32,
}

#[derive(Clone, Debug)]
pub(super) struct State<'a> {
    pub(super) system: SpringSystem<'a>,
    pub(super) residents: Vec<Vec<Resident>>,
}

impl<'a> State<'a> {
    pub(super) fn new(system: SpringSystem<'a>) -> Self {
        let mut state = Self { residents: vec![Vec::new(); system.room.len()], system };
        for fragment in 0..state.system.placement.len() {
            for site in state.system.placement[fragment].clone() {
                state.admit(fragment, site, 0.0);
            }
        }
        state
    }

    pub(super) fn restore(&mut self, other: &Self) {
        self.system.restore(&other.system);
        self.residents.clone_from(&other.residents);
    }

    pub(super) fn holds(&self, fragment: usize, site: usize) -> bool {
        self.system.placement[fragment].contains(&site)
    }

    /// Puts a fragment at these sites, and says how many of its replicas came or went.
    pub(super) fn place(&mut self, fragment: usize, sites: &[usize], loss: f32) -> usize {
        let mut changes = 0;
        for &site in self.system.placement[fragment].iter().filter(|site| !sites.contains(site)) {
            let residents = &mut self.residents[site];
            residents.remove(Self::seat(residents, fragment).expect("it was admitted"));
            changes += 1;
        }
        for &site in sites {
            if !self.holds(fragment, site) {
                self.admit(fragment, site, loss);
                changes += 1;
            }
        }
        if changes > 0 {
            self.system.place(fragment, sites);
        }
        changes
    }

    pub(super) fn set_loss(&mut self, fragment: usize, site: usize, loss: f32) {
        let residents = &mut self.residents[site];
        if let Ok(seat) = Self::seat(residents, fragment) {
            residents[seat].loss = loss;
        }
    }

    /// The price of `needed` more bytes at a full site, and the first replica to evict for them.
    pub(super) fn price_space(
        &self,
        site: usize,
        needed: Bytes,
        spared: Option<usize>,
        scratch: &mut Vec<Resident>,
    ) -> Option<(f32, usize)> {
        let evictable = |resident: &&Resident| {
            resident.loss < f32::INFINITY && resident.size > 0 && Some(resident.fragment) != spared
        };
        scratch.clear();
        scratch.extend(self.residents[site].iter().filter(evictable));
        let (mut price, mut first, mut needed) = (0.0, None, needed);
        while needed > 0 {
            let per_byte = |resident: &Resident| resident.loss / resident.size.min(needed) as f32;
            let ranked = scratch.iter().map(per_byte).enumerate();
            let victim = scratch.swap_remove(ranked.min_by(|a, b| a.1.total_cmp(&b.1))?.0);
            price += victim.loss;
            needed -= victim.size;
            first = first.or(Some(victim.fragment));
        }
        Some((price, first?))
    }

    fn admit(&mut self, fragment: usize, site: usize, loss: f32) {
        let object = &self.system.problem.fragments[fragment];
        let loss = if object.is_pinned_to(site) { f32::INFINITY } else { loss };
        let residents = &mut self.residents[site];
        let seat = Self::seat(residents, fragment).expect_err("it is new there");
        residents.insert(seat, Resident { fragment, size: object.size, loss });
    }

    fn seat(residents: &[Resident], fragment: usize) -> Result<usize, usize> {
        residents.binary_search_by_key(&fragment, |resident| resident.fragment)
    }
}
