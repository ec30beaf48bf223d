//! Bubbles: sets of fragments that no join ties to any other.

use std::sync::Arc;

use petgraph::unionfind::UnionFind;

use super::problem::{Problem, Query, Spring};

impl Problem {
    /// The fragments of each bubble. Bubbles affect each other only through the sites' capacity.
    pub fn bubbles(&self) -> Vec<Vec<usize>> {
        let mut sets = UnionFind::new(self.fragments.len());
        for pair in self.queries.iter().flat_map(|query| query.path.windows(2)) {
            sets.union(pair[0].fragment, pair[1].fragment);
        }
        let mut bubbles = vec![Vec::new(); self.fragments.len()];
        for (fragment, root) in sets.into_labeling().into_iter().enumerate() {
            bubbles[root].push(fragment);
        }
        bubbles.retain(|bubble| !bubble.is_empty());
        bubbles
    }

    /// The problem of one bubble, as if it had the sites to itself.
    pub(super) fn bubble(&self, members: &[usize]) -> Self {
        let renumber = |spring: &Spring| Spring {
            fragment: members.binary_search(&spring.fragment).expect("a join stays in its bubble"),
            kb: spring.kb,
        };
        let fragments: Vec<_> =
            members.iter().map(|&index| self.fragments[index].clone()).collect();
        let starts =
            fragments.iter().flat_map(|fragment| &fragment.reads).filter(|&&(_, step)| step == 0);
        let queries = starts.map(|&(index, _)| {
            let query = &self.queries[index];
            Query { site: query.site, path: query.path.iter().map(renumber).collect() }
        });
        let queries = queries.collect();
        Self::assemble(Arc::clone(&self.network), fragments, queries)
    }

    /// Whether some site could not hold a copy of everything.
    pub(super) fn capacity_matters(&self) -> bool {
        let everything = self.fragments.iter().map(|fragment| fragment.size).sum();
        self.network.capacity.iter().any(|&capacity| capacity < everything)
    }
}
