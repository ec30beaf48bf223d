//! Checks that see every site at once. They read the sites' raw state, and share no logic with the
//! lock tables or the detector.

mod exclusion;
mod graph;
mod pane;
mod serializable;

use backstay_actors::{Cluster, Duration, Invariant};

use super::{Config, Deadlock, Strategy, coordinator_of};
use crate::invariants::at_end;
use graph::Graph;
pub(super) use pane::pane;

/// A cycle has lasted if it is older than this many of the protocol's longest timeout. The usual
/// settling time is 25 of them.
const LASTING: u32 = 20;

pub(super) fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Deadlock>>> {
    let limit = config.patience() * LASTING;
    let mut invariants: Vec<Box<dyn Invariant<Deadlock>>> = vec![
        Box::new(exclusion::MutualExclusion::default()),
        at_end("serializable", serializable::check),
        Box::new(NoLastingCycle { graph: Graph::default(), limit }),
    ];
    if config.strategy == Strategy::Probes {
        invariants.push(Box::new(RealVictims(Graph::default())));
    }
    invariants
}

/// Every victim was in a cycle while it had a claim on the key that it waited for.
struct RealVictims(Graph);

impl Invariant<Deadlock> for RealVictims {
    fn name(&self) -> &'static str {
        "real-victims"
    }

    fn check(&mut self, cluster: &Cluster<Deadlock>) -> Result<(), String> {
        let Some(site) = cluster.site(cluster.changed()) else { return Ok(()) };
        let new_waiters = self.0.follow(cluster.changed(), site, cluster.now());
        self.0.remember_cycles(new_waiters);
        match &site.changes.victim {
            Some((victim, key)) if !self.0.was_in_cycle(*victim, key) => Err(format!(
                "{victim} is aborted as a victim, but its wait for {key} was never in a cycle"
            )),
            _ => Ok(()),
        }
    }
}

/// No old cycle is left at the end, unless breaking it needs a site that is down.
struct NoLastingCycle {
    graph: Graph,
    limit: Duration,
}

impl Invariant<Deadlock> for NoLastingCycle {
    fn name(&self) -> &'static str {
        "no-lasting-cycle"
    }

    fn check(&mut self, cluster: &Cluster<Deadlock>) -> Result<(), String> {
        if let Some(site) = cluster.site(cluster.changed()) {
            self.graph.follow(cluster.changed(), site, cluster.now());
        }
        Ok(())
    }

    fn check_at_end(&mut self, cluster: &Cluster<Deadlock>) -> Result<(), String> {
        let is_up = |site| cluster.site(site).is_some();
        for cycle in self.graph.cycles(self.graph.waiters()) {
            let waits = || cycle.iter().map(|&member| self.graph.wait(member));
            let since = waits().map(|wait| wait.since).max().unwrap_or_default();
            if cluster.now() - since > self.limit
                && waits().all(|wait| is_up(wait.site))
                && cycle.iter().all(|member| is_up(coordinator_of(member.id, cluster.size())))
            {
                let (count, some) = (cycle.len(), &cycle[..cycle.len().min(8)]);
                return Err(format!(
                    "{count} transactions have waited for each other since {since}: {some:?}"
                ));
            }
        }
        Ok(())
    }
}
