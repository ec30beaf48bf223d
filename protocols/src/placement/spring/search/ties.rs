//! How hard the fragments pull on each other.

use super::super::problem::Problem;

#[derive(Debug)]
pub(super) struct Ties {
    /// The KB on all of each fragment's springs.
    pub(super) load: Vec<f64>,
    /// For each fragment, those joined to it, with the share of their load that the joins are.
    pub(super) partners: Vec<Vec<(usize, f32)>>,
    /// The running sum of `load`, for drawing a fragment in proportion to it.
    cumulative: Vec<f64>,
}

impl Ties {
    pub(super) fn new(problem: &Problem) -> Self {
        let written = |writes: &[(usize, f64)]| writes.iter().map(|write| write.1).sum();
        let mut load: Vec<f64> =
            problem.fragments.iter().map(|fragment| written(&fragment.writes)).collect();
        let mut links = vec![Vec::new(); load.len()];
        for query in &problem.queries {
            query.path.iter().for_each(|spring| load[spring.fragment] += spring.kb);
            for pair in query.path.windows(2) {
                let (receiver, sender, kb) = (pair[0].fragment, pair[1].fragment, pair[1].kb);
                load[receiver] += kb;
                links[receiver].push((sender, kb));
                links[sender].push((receiver, kb));
            }
        }
        let merge = |mut links: Vec<(usize, f64)>| {
            links.sort_by_key(|link| link.0);
            let share = |same: &[(usize, f64)]| {
                let kb: f64 = same.iter().map(|link| link.1).sum();
                (same[0].0, (kb / load[same[0].0].max(f64::MIN_POSITIVE)) as f32)
            };
            links.chunk_by(|a, b| a.0 == b.0).map(share).collect()
        };
        let partners = links.into_iter().map(merge).collect();
        let running = |sum: &mut f64, load: &f64| {
            *sum += load;
            Some(*sum)
        };
        Self { cumulative: load.iter().scan(0.0, running).collect(), load, partners }
    }

    /// The fragment at a point from 0 to 1 along the total load.
    pub(super) fn fragment_at(&self, point: f64) -> usize {
        let last = self.cumulative.len() - 1;
        self.cumulative.partition_point(|&sum| sum <= point * self.cumulative[last]).min(last)
    }
}
