//! Ranking every site as the new home of a group of replicas, at the cost of a few trials.

use rand::seq::index;
use wide::f32x8;

use super::super::energy::Router;
use super::super::problem::Placement;
use super::descent::Descent;
use super::lines::{Block, LANES, Lines, Way, combine};

/// The most sites that one survey looks at.
const SURVEYED: usize = 256;

impl Descent<'_> {
    /// The best few sites to move or copy a site's contents to, the very best last.
    pub(super) fn scout(&mut self, source: usize, moving: bool) -> Vec<usize> {
        let system = &self.state.system;
        let network = &system.problem.network;
        let sites = index::sample(&mut self.random, network.len(), SURVEYED.min(network.len()));
        let mut sites = sites.into_vec();
        sites.truncate(sites.len() / LANES * LANES);

        // The placement without the group, whose members are all to be at the new site.
        let mut rest = system.placement.clone();
        let mut in_group = vec![false; rest.len()];
        let mut own_costs = vec![0.0; sites.len()];
        let (mut size, mut work) = (0, 0);
        for resident in &self.state.residents[source] {
            let (fragment, held) = (&system.problem.fragments[resident.fragment], &mut rest[resident.fragment]);
            if moving && !fragment.is_pinned_to(source) {
                held.retain(|&site| site != source);
            }
            if held.len() < fragment.max_copies {
                in_group[resident.fragment] = true;
                size += fragment.size;
                for (cost, &site) in own_costs.iter_mut().zip(&sites) {
                    held.push(site);
                    *cost += fragment.own_cost(network, held, system.friction);
                    held.pop();
                }
                work += sites.len() * (8 + (fragment.writes.len() + held.len()) * (held.len() + 2) / 2);
            }
        }
        let read_costs = self.price_reads(&rest, &in_group, &sites);
        self.charge(work);

        let costs = read_costs.as_flattened().iter().zip(own_costs).map(|(&reads, own)| f64::from(reads) + own);
        let roomy = |site: usize| site != source && self.state.system.problem.network.capacity[site] as f64 >= size as f64 * super::tune(33, 0.5);
        let mut ranked: Vec<_> = costs.zip(sites).filter(|&(_, site)| roomy(site)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().take(super::tune(32, 8.0) as usize).map(|(_, site)| site).rev().collect()
    }

    /// For each site, the cost of the group's reads if it were there. A read may use the new site
    /// for one run of its steps; the few that would need two are left out.
    fn price_reads(&mut self, rest: &Placement, in_group: &[bool], sites: &[usize]) -> Vec<Block> {
        let problem = self.state.system.problem;
        let network = &*problem.network;
        let (mut lines, mut router) = (Lines::default(), Router::default());
        lines.clear(network);
        let [mut sums, mut best, mut run, mut part] = [(); 4].map(|()| vec![[0.0; LANES]; sites.len() / LANES]);
        let mut anchors = 0;
        for query in problem.queries.iter().filter(|query| query.path.iter().any(|at| in_group[at.fragment])) {
            best.fill([router.cost(network, rest, query) as f32; LANES]);
            // The cheapest way to finish the query from the new site, if this step is there.
            run.fill([f32::INFINITY; LANES]);
            for (step, spring) in query.path.iter().enumerate() {
                if !in_group[spring.fragment] {
                    run.fill([f32::INFINITY; LANES]);
                    continue;
                }
                let receivers = router.receivers(network, rest, query, step);
                anchors += receivers.len() + 4;
                lines.cheapest(network, sites, Way::To, receivers, spring.kb, &mut part);
                combine(&mut run, &part, f32x8::fast_min);
                part.fill([0.0; LANES]);
                if let Some(next) = query.path.get(step + 1) {
                    let senders = router.senders(network, rest, query, step);
                    anchors += senders.len();
                    lines.cheapest(network, sites, Way::From, senders, next.kb, &mut part);
                }
                combine(&mut part, &run, |input, onward| input + onward);
                combine(&mut best, &part, f32x8::fast_min);
            }
            if best[0][0].is_finite() {
                combine(&mut sums, &best, |sum, cost| sum + cost);
            }
        }
        self.charge(router.work + problem.queries.len() + anchors * (4 + sums.len()));
        sums
    }
}
