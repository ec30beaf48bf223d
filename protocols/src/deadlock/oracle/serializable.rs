//! Serializability, judged by the versions that clients were told.

use backstay_actors::{Cluster, Key};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::deadlock::{Deadlock, Step};
use crate::invariants::Verdict;

/// Whoever finds a version comes after the transaction that made it, and before the one that
/// replaces it. Some serial order fits if those demands have no cycle.
pub(super) fn check(cluster: &Cluster<Deadlock>) -> Verdict {
    let history = cluster.history();
    let findings = || {
        history.iter().enumerate().flat_map(|(index, operation)| {
            let found = operation.response.iter().flat_map(|answer| &answer.0);
            found.map(move |(key, version)| (index, key, *version))
        })
    };
    let mut replaced_by: FxHashMap<(&Key, u64), usize> = FxHashMap::default();
    for (index, key, version) in findings() {
        let updates = |step: &Step| matches!(step, Step::Exclusive(own) if own == key);
        if history[index].request.iter().any(updates)
            && let Some(other) = replaced_by.insert((key, version), index)
        {
            let [one, other] = [other, index].map(|index| history[index].timing.id);
            return Err(format!("{one} and {other} both replaced version {version} of {key}"));
        }
    }
    let mut demands = DiGraph::<(), ()>::new();
    history.iter().for_each(|_| _ = demands.add_node(()));
    for (index, key, version) in findings() {
        let maker = version.checked_sub(1).and_then(|last| replaced_by.get(&(key, last)));
        let replacer = replaced_by.get(&(key, version));
        let pairs = [maker.map(|&it| (it, index)), replacer.map(|&it| (index, it))];
        for (earlier, later) in pairs.into_iter().flatten() {
            demands.add_edge(NodeIndex::new(earlier), NodeIndex::new(later), ());
        }
    }
    let Some(cycle) = kosaraju_scc(&demands).into_iter().find(|set| set.len() > 1) else {
        return Ok(());
    };
    let ids: Vec<_> = cycle.iter().take(8).map(|n| history[n.index()].timing.id).collect();
    Err(format!("no serial order gives the versions that these found: {ids:?}"))
}
