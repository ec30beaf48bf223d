//! Group moves. Fragments that are joined hold each other in place, so they must move together.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::descent::Descent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kick {
    /// Moves a site's contents to another site.
    Move,
    /// Copies a site's busier contents to another site.
    Copy,
    /// Trades the contents of two sites.
    Trade,
    /// Drops from a site whatever has copies elsewhere.
    Close,
    /// Brings busy fragments together at one site.
    Gather,
    /// Brings one fragment and a few of its partners to one site.
    Pull,
    /// Scatters one fragment's replicas.
    Scatter,
}

/// How often each kick is drawn. The small ones are cheap, so they come more often.
pub(super) const KICKS: [(Kick, u32); 7] = [
    (Kick::Move, 4),
    (Kick::Copy, 2),
    (Kick::Trade, 1),
    (Kick::Close, 1),
    (Kick::Gather, 1),
    (Kick::Pull, 10),
    (Kick::Scatter, 4),
];

impl Descent<'_> {
    /// Disturbs the placement, and says whether it still fits.
    pub(super) fn kick(&mut self, kick: Kick) -> bool {
        let fragment = self.busy_fragment();
        let source = self.hub();
        let target = self.target(source);
        let contents = self.state.residents[source].clone();
        match kick {
            Kick::Move => {
                contents.iter().for_each(|at| self.send(at.fragment, Some(source), target, at.loss))
            }
            Kick::Copy => {
                let load = &self.ties.load;
                let mean = contents.iter().map(|at| load[at.fragment]).sum::<f64>()
                    / contents.len() as f64;
                let least = mean * self.random.random_range(0.2..1.0);
                for at in contents.iter().filter(|at| load[at.fragment] >= least) {
                    self.send(at.fragment, None, target, at.loss);
                }
            }
            Kick::Trade => {
                let returning = self.state.residents[target].clone();
                let moves = contents.iter().map(|at| (at, source, target));
                let moves = moves.chain(returning.iter().map(|at| (at, target, source)));
                let moves: Vec<_> =
                    moves.filter(|(at, _, to)| !self.state.holds(at.fragment, *to)).collect();
                moves
                    .into_iter()
                    .for_each(|(at, from, to)| self.send(at.fragment, Some(from), to, at.loss));
            }
            Kick::Close => {
                contents.iter().for_each(|at| _ = self.change(at.fragment, Some(source), None, 0.0))
            }
            Kick::Gather => {
                let draws = 1 << self.random.random_range(2..8);
                for _ in 0..draws.min(2 * self.ties.load.len()) {
                    let fragment = self.busy_fragment();
                    self.bring(fragment, target);
                }
            }
            Kick::Pull => {
                self.bring(fragment, target);
                for _ in 0..self.random.random_range(0..4) {
                    let partners = &self.ties.partners[fragment];
                    if let Some(&(partner, _)) = partners.choose(&mut self.random) {
                        self.bring(partner, target);
                    }
                }
            }
            Kick::Scatter => {
                for site in self.state.system.placement[fragment].clone() {
                    let elsewhere = self.target(site);
                    if self.random.random() && !self.change(fragment, Some(site), None, 0.0) {
                        self.change(fragment, Some(site), Some(elsewhere), f32::MAX);
                    }
                }
            }
        }
        self.candidates.hubs.extend([source, target]);
        self.relieve_sites()
    }

    /// Evicts from every overfull site, and says whether that worked.
    pub(super) fn relieve_sites(&mut self) -> bool {
        (0..self.state.residents.len())
            .all(|site| self.make_room(site, None, f64::INFINITY).is_some())
    }

    fn busy_fragment(&mut self) -> usize {
        match self.random.random_ratio(1, 8) {
            true => self.random.random_range(0..self.ties.load.len()),
            false => self.ties.fragment_at(self.random.random()),
        }
    }

    /// A site, the likelier the more load it holds.
    fn hub(&mut self) -> usize {
        let fragment = self.busy_fragment();
        *self.state.system.placement[fragment].choose(&mut self.random).expect("it has a copy")
    }

    /// Another site: a hub, a roomy one, or one near `source`.
    fn target(&mut self, source: usize) -> usize {
        let network = &self.state.system.problem.network;
        // The nearest of a sample is the nearer, the larger the sample.
        let (draws, prefers_room) = match self.random.random_range(0..8) {
            0 | 1 => return self.hub(),
            2 | 3 => (1, true),
            style => (1 + (network.len() >> self.random.random_range(1..5)), style > 4),
        };
        let mut nearby = || {
            let sites = (0..draws).map(|_| self.random.random_range(0..network.len()));
            let costs = network.costs_from(source);
            sites
                .filter(|&site| site != source)
                .min_by(|&a, &b| costs[a].total_cmp(&costs[b]))
                .unwrap_or(source)
        };
        let (one, other) = (nearby(), nearby());
        if prefers_room && network.capacity[other] > network.capacity[one] { other } else { one }
    }

    /// Moves a replica, or copies it if it may not leave.
    fn send(&mut self, fragment: usize, from: Option<usize>, to: usize, loss: f32) {
        if from != Some(to) && !self.change(fragment, from, Some(to), loss) {
            self.change(fragment, None, Some(to), loss);
        }
    }

    /// Gets a fragment to a site, by a copy or by moving its nearest replica.
    fn bring(&mut self, fragment: usize, to: usize) {
        let (nearest, loss) = self.pull_towards(fragment, to);
        if !self.state.holds(fragment, to)
            && (self.random.random() || !self.change(fragment, None, Some(to), loss))
        {
            self.send(fragment, nearest, to, loss);
        }
    }

    /// A fragment's nearest replica, and a guess at what one at this site would be worth.
    fn pull_towards(&self, fragment: usize, site: usize) -> (Option<usize>, f32) {
        let costs = self.state.system.problem.network.costs_to(site);
        let held = self.state.system.placement[fragment].iter().copied();
        let nearest = held.min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        (nearest, (self.ties.load[fragment] * costs[nearest.unwrap_or(site)]) as f32)
    }

    /// Drops one replica and adds another, if the fragment's own constraints allow.
    fn change(&mut self, index: usize, drop: Option<usize>, add: Option<usize>, loss: f32) -> bool {
        let problem = self.state.system.problem;
        let (fragment, held) = (&problem.fragments[index], &self.state.system.placement[index]);
        let mut sites: Vec<_> =
            held.iter().copied().filter(|&site| Some(site) != drop && Some(site) != add).collect();
        sites.extend(add);
        let allowed = fragment.accepts(&sites)
            && add.is_none_or(|site| problem.network.capacity[site] >= fragment.size);
        if allowed {
            self.shift(index, &sites, loss);
            self.wake(index);
        }
        allowed
    }
}
