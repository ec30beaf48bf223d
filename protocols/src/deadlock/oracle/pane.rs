use backstay_actors::{Cluster, Pane, PaneRow};
use rustc_hash::FxHashMap;

use super::graph::Graph;
use crate::deadlock::Deadlock;

/// The wait-for graph of the sites that are up, with the edges of cycles first.
pub(in crate::deadlock) fn pane(cluster: &Cluster<Deadlock>) -> Pane {
    /// A queue of `n` has about `n * n / 2` edges.
    const MOST_ROWS: usize = 1000;

    let mut graph = Graph::default();
    cluster.sites().for_each(|(id, site)| _ = graph.read_all(id, site, cluster.now()));
    let cycles = graph.cycles(graph.waiters());
    let members = cycles.iter().enumerate().flat_map(|(n, all)| all.iter().map(move |&m| (m, n)));
    let cycle_of: FxHashMap<_, _> = members.collect();
    let mut waiters = graph.waiters();
    waiters.sort_by_key(|waiter| !cycle_of.contains_key(waiter));
    let (graph, cycle_of) = (&graph, &cycle_of);
    let rows = waiters.into_iter().flat_map(|waiter| {
        let wait = graph.wait(waiter);
        graph.blockers(waiter).map(move |blocker| PaneRow {
            cells: vec![
                waiter.to_string(),
                blocker.to_string(),
                format!("{:?}({})", wait.mode, wait.key),
                wait.site.to_string(),
            ],
            is_marked: cycle_of.get(&waiter).is_some_and(|n| cycle_of.get(&blocker) == Some(n)),
        })
    });
    Pane {
        title: "Wait-for graph",
        columns: ["waiter", "waits for", "lock", "at"].map(String::from).into(),
        rows: rows.take(MOST_ROWS).collect(),
    }
}
