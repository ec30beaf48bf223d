//! The placement problem, written for plainness and not for speed.

use backstay::protocols::placement::spring::{
    Fragment, Migration, Placement, Read, ReadStep, Site, Snapshot, Step, Update,
};
use proptest::collection::vec;
use proptest::prelude::*;

const SITES: usize = 4;

/// Snapshots with asymmetric costs, self-joins, tight sites and constraints that may conflict.
pub(crate) fn small_snapshots() -> impl Strategy<Value = Snapshot> {
    let site = || (0..SITES).prop_map(|site| format!("s{site}"));
    let names = |mask: usize| {
        (0..SITES).filter(|site| mask >> site & 1 == 1).map(|site| format!("s{site}")).collect()
    };
    let rarely = move || prop_oneof![8 => Just(0), 1 => 1..7_usize].prop_map(names);
    let often = || prop::bool::weighted(0.8);
    let fragment = (
        0..12_u8,
        1..13_usize,
        often(),
        often(),
        prop::option::weighted(0.3, 1..3_usize),
        rarely(),
        rarely(),
    )
        .prop_map(move |(size, home, movable, replicable, min_copies, required, forbidden)| {
            Fragment {
                movable,
                replicable,
                min_copies,
                required,
                forbidden,
                ..Fragment::new("", size.into(), names(home))
            }
        });
    let access = (site(), 0.0..9.0, vec((0..6_usize, 0.0..9.0), 1..4), often());
    (
        vec(4..26_u8, SITES),
        vec(vec(0.0..20.0, SITES), SITES),
        vec(fragment, 1..4),
        vec(access, 0..12),
    )
        .prop_map(|(capacities, cost_ms_per_kb, fragments, accesses)| {
            let mut snapshot = Snapshot { cost_ms_per_kb, fragments, ..Snapshot::default() };
            for (site, capacity) in capacities.into_iter().enumerate() {
                snapshot
                    .sites
                    .push(Site { name: format!("s{site}"), capacity_kb: capacity.into() });
            }
            for (index, fragment) in snapshot.fragments.iter_mut().enumerate() {
                fragment.name = format!("f{index}");
            }
            for (site, count, path, reads) in accesses {
                let step = |(at, kb)| ReadStep {
                    fragment: format!("f{}", at % snapshot.fragments.len()),
                    kb,
                };
                let mut path: Vec<_> = path.into_iter().map(step).collect();
                if reads {
                    snapshot.reads.push(Read { site, count, path });
                } else {
                    let ReadStep { fragment, kb } = path.remove(0);
                    snapshot.updates.push(Update { site, count, fragment, kb });
                }
            }
            snapshot
        })
}

pub(crate) struct Definition<'a>(pub(crate) &'a Snapshot);

fn least(costs: impl Iterator<Item = f64>) -> f64 {
    costs.fold(f64::INFINITY, f64::min)
}

impl Definition<'_> {
    fn site(&self, name: &str) -> usize {
        self.0.sites.iter().position(|site| site.name == name).unwrap()
    }

    fn holders<'p>(&self, placement: &'p Placement, name: &str) -> &'p [usize] {
        &placement[self.0.fragments.iter().position(|fragment| fragment.name == name).unwrap()]
    }

    fn minimum(&self, fragment: usize) -> usize {
        self.0.fragments[fragment].min_copies.or(self.0.min_copies).unwrap_or(1)
    }

    fn fits(&self, placement: &Placement, site: usize) -> bool {
        let here =
            self.0.fragments.iter().zip(placement).filter(|(_, sites)| sites.contains(&site));
        here.map(|(fragment, _)| fragment.size_kb).sum::<f64>() <= self.0.sites[site].capacity_kb
    }

    pub(crate) fn initial(&self) -> Placement {
        let home =
            |fragment: &Fragment| fragment.replicas.iter().map(|name| self.site(name)).collect();
        self.0.fragments.iter().map(home).collect()
    }

    pub(crate) fn allows(&self, placement: &Placement) -> bool {
        let obeys = |(index, fragment): (usize, &Fragment)| {
            let sites = &placement[index];
            let holds = |name: &String| sites.contains(&self.site(name));
            sites.len() >= self.minimum(index)
                && (fragment.replicable || sites.len() <= fragment.replicas.len())
                && (fragment.movable || fragment.replicas.iter().all(holds))
                && fragment.required.iter().all(holds)
                && !fragment.forbidden.iter().any(holds)
        };
        self.0.fragments.iter().enumerate().all(obeys)
            && (0..self.0.sites.len()).all(|site| self.fits(placement, site))
    }

    fn read_cost(&self, placement: &Placement, to: usize, path: &[ReadStep]) -> f64 {
        let Some((step, rest)) = path.split_first() else { return 0.0 };
        let via = |&from: &usize| {
            step.kb * self.0.cost_ms_per_kb[from][to] + self.read_cost(placement, from, rest)
        };
        least(self.holders(placement, &step.fragment).iter().map(via))
    }

    pub(crate) fn total(&self, placement: &Placement) -> f64 {
        let cost = &self.0.cost_ms_per_kb;
        let mut total = 0.0;
        for read in &self.0.reads {
            total += read.count * self.read_cost(placement, self.site(&read.site), &read.path);
        }
        for update in &self.0.updates {
            let sites = self.holders(placement, &update.fragment);
            let onward = |entry: usize| {
                sites.iter().filter(|&&to| to != entry).map(|&to| cost[entry][to]).sum::<f64>()
            };
            let via = |&entry: &usize| cost[self.site(&update.site)][entry] + onward(entry);
            total += update.count * update.kb * least(sites.iter().map(via));
        }
        for ((fragment, old), new) in self.0.fragments.iter().zip(self.initial()).zip(placement) {
            for &to in new.iter().filter(|site| !old.contains(site)) {
                total += fragment.size_kb * least(old.iter().map(|&from| cost[from][to]));
            }
        }
        total
    }

    /// The least total of all allowed placements, by trying each.
    pub(crate) fn optimum(&self) -> Option<f64> {
        let fragments = self.0.fragments.len();
        let decode = |bits: usize| -> Placement {
            let sites = |fragment| {
                (0..SITES).filter(|site| bits >> (fragment * SITES + site) & 1 == 1).collect()
            };
            (0..fragments).map(sites).collect()
        };
        let allowed = (0..1 << (SITES * fragments)).map(decode).filter(|it| self.allows(it));
        allowed.map(|placement| self.total(&placement)).reduce(f64::min)
    }

    /// Asserts that each step is safe, and that with the blocked ones they lead to the target.
    pub(crate) fn replay(&self, migration: &Migration, target: &Placement) {
        let mut held = self.initial();
        for (number, step) in migration.steps.iter().chain(&migration.blocked).enumerate() {
            let is_blocked = number >= migration.steps.len();
            match *step {
                Step::Copy { fragment, from, to, .. } => {
                    assert!(held[fragment].contains(&from) && !held[fragment].contains(&to));
                    assert!(!self.0.fragments[fragment].forbidden.contains(&self.0.sites[to].name));
                    held[fragment].push(to);
                    assert_eq!(self.fits(&held, to), !is_blocked, "{step:?}");
                }
                Step::Drop { fragment, site } => {
                    let at = held[fragment].iter().position(|&holder| holder == site).unwrap();
                    held[fragment].remove(at);
                    assert!(held[fragment].len() >= self.minimum(fragment), "{step:?}");
                }
            }
        }
        held.iter_mut().for_each(|sites| sites.sort_unstable());
        assert_eq!(&held, target);
    }
}
