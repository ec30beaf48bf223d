//! Telling which fragments a change of workload has touched.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::Problem;

impl Problem {
    /// A hash for each fragment of its springs and constraints, and of the sites. Where it is the
    /// same in two problems, nothing that pulls on that fragment has changed.
    pub fn fingerprints(&self) -> Vec<u64> {
        let network = &self.network;
        let name = |name: &String| xxh3_64(name.as_bytes());
        let costs =
            (0..network.len()).flat_map(|site| network.costs_from(site)).map(|cost| cost.to_bits());
        let capacities = network.capacity.iter().map(|&bytes| bytes as u64);
        let sites = hash(network.names.iter().map(name).chain(capacities).chain(costs));

        let names: Vec<_> = self.fragments.iter().map(|fragment| name(&fragment.name)).collect();
        let queries = self.queries.iter().map(|query| {
            let springs =
                query.path.iter().flat_map(|spring| [names[spring.fragment], spring.kb.to_bits()]);
            hash(springs.chain([query.site as u64]))
        });
        let queries: Vec<_> = queries.collect();
        let fingerprints = self.fragments.iter().map(|fragment| {
            let lists = [&fragment.home, &fragment.pinned, &fragment.forbidden]
                .map(|sites| hash(sites.iter().map(|&site| site as u64)));
            let limits =
                [fragment.size as u64, fragment.min_copies as u64, fragment.max_copies as u64];
            // A sum, since the order of queries depends on the other fragments.
            let reads =
                fragment.reads.iter().fold(0_u64, |sum, read| sum.wrapping_add(queries[read.0]));
            let writes = fragment.writes.iter().flat_map(|&(site, kb)| [site as u64, kb.to_bits()]);
            hash(writes.chain(lists).chain(limits).chain([reads, sites]))
        });
        fingerprints.collect()
    }
}

fn hash(words: impl Iterator<Item = u64>) -> u64 {
    let mut hasher = Xxh3Default::new();
    words.for_each(|word| hasher.update(&word.to_le_bytes()));
    hasher.digest()
}
