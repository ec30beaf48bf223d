//! The thesis's data generator (section 4.1.1 and Table 4.1).

use rand::seq::{SliceRandom, index};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::snapshot::{Fragment, Read, ReadStep, Site, Snapshot, Update};

/// The greatest random cost, and the side of the plane.
const SPAN: f64 = 600.0;

/// How the costs between sites come about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// Distances between clustered points. They stand in for the thesis's railway stations,
    /// which it does not list.
    Plane,
    /// Drawn for each pair on its own.
    Random,
}

/// The parameters that the thesis varies. The default is its Table 4.1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Generator {
    /// How many sites; at least one.
    pub sites: usize,
    /// How many fragments; at least one.
    pub fragments: usize,
    /// How many reads and updates.
    pub queries: usize,
    /// The share of queries that update.
    pub updates: f64,
    /// The share of reads that are not joins.
    pub selections: f64,
    /// Whether four accesses in five go to a fifth of the fragments.
    pub hot_spots: bool,
    /// The share of fragments that may be copied.
    pub replicable: f64,
    /// The share of fragments that may move.
    pub movable: f64,
    /// The most free space at a site.
    pub max_free_kb: u32,
    /// The costs between sites.
    pub topology: Topology,
    /// The seed. The sites and fragments do not depend on the parameters of the queries.
    pub seed: u64,
}

impl Default for Generator {
    fn default() -> Self {
        Self {
            sites: 200,
            fragments: 200,
            queries: 5_000,
            updates: 0.2,
            selections: 0.5,
            hot_spots: true,
            replicable: 0.6,
            movable: 0.8,
            max_free_kb: 10_240,
            topology: Topology::Plane,
            seed: 1,
        }
    }
}

impl Generator {
    /// Draws an instance.
    pub fn generate(&self) -> Snapshot {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let mut snapshot = Snapshot { cost_ms_per_kb: self.costs(random), ..Snapshot::default() };
        let site = |index| Site {
            name: format!("s{index}"),
            capacity_kb: random.random_range(0..=self.max_free_kb).into(),
        };
        snapshot.sites = (0..self.sites).map(site).collect();
        self.add_fragments(&mut snapshot, random);
        self.add_queries(&mut snapshot, random);
        snapshot
    }

    fn costs(&self, random: &mut Xoshiro256PlusPlus) -> Vec<Vec<f64>> {
        const CLUSTERS: usize = 12;
        const CLUSTER_DEVIATION: f64 = 0.06 * SPAN;

        let centres: [[f64; 2]; CLUSTERS] =
            std::array::from_fn(|_| [(); 2].map(|()| random.random::<f64>() * SPAN));
        let mut point = || {
            let centre = centres[random.random_range(0..CLUSTERS)];
            // Three uniform draws from -1 to 1 add up to a bell with a deviation of one.
            centre.map(|at| {
                at + (0..3).map(|_| random.random_range(-1.0..1.0)).sum::<f64>() * CLUSTER_DEVIATION
            })
        };
        let points: Vec<_> = (0..self.sites).map(|_| point()).collect();
        let mut costs = vec![vec![0.0; self.sites]; self.sites];
        for (a, b) in (0..self.sites).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let [x, y] = [0, 1].map(|axis| points[a][axis] - points[b][axis]);
            let cost = match self.topology {
                Topology::Plane => (x * x + y * y).sqrt(),
                Topology::Random => random.random::<f64>() * SPAN,
            };
            costs[a][b] = cost.ceil().max(1.0);
            costs[b][a] = costs[a][b];
        }
        costs
    }

    fn add_fragments(&self, snapshot: &mut Snapshot, random: &mut Xoshiro256PlusPlus) {
        let mut flags = |share: f64| {
            let set = (share * self.fragments as f64).round() as usize;
            let mut flags: Vec<_> = (0..self.fragments).map(|index| index < set).collect();
            flags.shuffle(random);
            flags
        };
        let (replicable, movable) = (flags(self.replicable), flags(self.movable));
        for (index, (replicable, movable)) in replicable.into_iter().zip(movable).enumerate() {
            let size_kb = f64::from(random.random_range(1..=250));
            let copies = if replicable { random.random_range(1..=4).min(self.sites) } else { 1 };
            let hold = |site: usize| {
                snapshot.sites[site].capacity_kb += size_kb;
                snapshot.sites[site].name.clone()
            };
            let replicas =
                index::sample(random, self.sites, copies).into_iter().map(hold).collect();
            snapshot.fragments.push(Fragment {
                movable,
                replicable,
                ..Fragment::new(format!("f{index}"), size_kb, replicas)
            });
        }
    }

    fn add_queries(&self, snapshot: &mut Snapshot, random: &mut Xoshiro256PlusPlus) {
        const LARGEST_UPDATE: f64 = 0.15;

        let hot = if self.hot_spots { self.fragments.div_ceil(5) } else { self.fragments };
        let pick = |random: &mut Xoshiro256PlusPlus| {
            let is_hot = hot == self.fragments || random.random_ratio(4, 5);
            &snapshot.fragments
                [random.random_range(if is_hot { 0..hot } else { hot..self.fragments })]
        };
        for _ in 0..self.queries {
            let site = snapshot.sites[random.random_range(0..self.sites)].name.clone();
            let first = pick(random);
            if random.random::<f64>() < self.updates {
                let kb = f64::from(
                    random.random_range(1..=((first.size_kb * LARGEST_UPDATE) as u32).max(1)),
                );
                snapshot.updates.push(Update {
                    site,
                    count: 1.0,
                    fragment: first.name.clone(),
                    kb,
                });
                continue;
            }
            let steps = if random.random::<f64>() < self.selections {
                1
            } else {
                random.random_range(2..=4)
            };
            let mut names = vec![&first.name];
            while names.len() < steps.min(self.fragments) {
                let next = &pick(random).name;
                if !names.contains(&next) {
                    names.push(next);
                }
            }
            let step = |name: &String| ReadStep {
                fragment: name.clone(),
                kb: f64::from(random.random_range(1..=40)),
            };
            snapshot.reads.push(Read {
                site,
                count: 1.0,
                path: names.into_iter().map(step).collect(),
            });
        }
    }
}
