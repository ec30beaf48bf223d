//! Priority-biased round robin: it lends each server to one scan at a time, for one partition.

use std::collections::BTreeMap;

use backstay_actors::{Context, RequestId, SiteId, Time};

use super::message::{Demand, Grant, Message, ScanId};
use super::{Config, RangeScan};

/// A scan that is silent for this many ticks loses its servers.
const LEASE_TICKS: u32 = 6;

/// It keeps only its count of restarts on disk, and learns the rest from the next demands.
pub(super) struct Scheduler {
    queries: BTreeMap<RequestId, Query>,
    /// By server, how many grants name it. After a restart that can be two for a while.
    loads: Vec<u32>,
    last_grant: u64,
}

struct Query {
    router: SiteId,
    demand: Demand,
    /// `P^α`
    weight: f64,
    grants: Vec<Grant>,
    idle_since: Time,
    silent_ticks: u32,
}

impl Query {
    /// An idle server that it can use, unless it is saturated.
    fn choice(&self, loads: &[u32], config: &Config) -> Option<(u32, SiteId)> {
        let Demand { wanted, unfinished, silent, .. } = &self.demand;
        if self.grants.len() >= *wanted as usize {
            return None;
        }
        unfinished.iter().take(config.choices()).find_map(|partition| {
            let mut replicas = config.replicas(partition);
            let all = replicas.clone();
            let has_choice = || all.clone().any(|site| !silent.contains(&site));
            let is_usable = |site: &SiteId| {
                loads[site.index()] == 0 && !(silent.contains(site) && has_choice())
            };
            let server = replicas.find(is_usable)?;
            let is_open = self.grants.iter().all(|grant| grant.partition != partition);
            is_open.then_some((partition, server))
        })
    }

    fn inform(&self, cx: &mut Context<RangeScan>) {
        cx.send(self.router, Message::Grants(self.demand.scan, self.grants.clone()));
    }
}

impl Scheduler {
    pub(super) fn new(restarts: u32, sites: u32) -> Self {
        let (queries, loads) = (BTreeMap::new(), vec![0; sites as usize]);
        Self { queries, loads, last_grant: u64::from(restarts) << 32 }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.queries.is_empty()
    }

    pub(super) fn on_demand(
        &mut self,
        router: SiteId,
        demand: Demand,
        config: &Config,
        cx: &mut Context<RangeScan>,
    ) {
        let scan = demand.scan;
        let (mut grants, idle_since) = match self.queries.get(&scan.request) {
            Some(known) if known.demand.scan != scan => {
                cx.sometimes("a retry finds its scan still running");
                return cx.send(router, Message::Duplicate(scan));
            }
            Some(known) if known.demand.serial >= demand.serial => return,
            Some(known) => (known.grants.clone(), known.idle_since),
            None => {
                if !demand.running.is_empty() {
                    cx.sometimes("the scheduler adopts a running scan");
                }
                (Vec::new(), cx.monotonic())
            }
        };
        // A demand can come after its scan's release. Telling the router draws another release.
        let may_be_over = !self.queries.contains_key(&scan.request) && !demand.running.is_empty();
        self.remove(scan);
        grants.retain(|grant| grant.number > demand.seen);
        let has_missed_some = !grants.is_empty();
        grants.extend(&demand.running);
        grants.iter().for_each(|grant| self.loads[grant.server.index()] += 1);
        let weight = libm::pow(demand.priority, config.alpha);
        let query = Query { router, demand, weight, grants, idle_since, silent_ticks: 0 };
        if has_missed_some || may_be_over {
            query.inform(cx);
        }
        self.queries.insert(scan.request, query);
        self.grant(config, cx);
    }

    pub(super) fn remove(&mut self, scan: ScanId) {
        if self.queries.get(&scan.request).is_some_and(|query| query.demand.scan == scan) {
            let grants = self.queries.remove(&scan.request).into_iter().flat_map(|it| it.grants);
            grants.for_each(|grant| self.loads[grant.server.index()] -= 1);
        }
    }

    pub(super) fn tick(&mut self, config: &Config, cx: &mut Context<RangeScan>) {
        self.queries.values_mut().for_each(|query| query.silent_ticks += 1);
        let lapsed = self.queries.values().filter(|query| query.silent_ticks > LEASE_TICKS);
        for scan in Vec::from_iter(lapsed.map(|query| query.demand.scan)) {
            cx.sometimes("a silent scan loses its servers");
            self.remove(scan);
        }
        self.grant(config, cx);
    }

    /// Gives each idle server to the scan with the highest `(C + idle²) / P^α` that can use one.
    pub(super) fn grant(&mut self, config: &Config, cx: &mut Context<RangeScan>) {
        let (now, mut granted) = (cx.monotonic(), Vec::new());
        while self.loads.contains(&0) {
            let claim = |query: &Query| {
                let idle = (now - query.idle_since).as_secs_f64();
                (config.constant + idle * idle) / query.weight
            };
            let mut best: Option<(f64, (u32, SiteId), &mut Query)> = None;
            for query in self.queries.values_mut() {
                let claim = claim(query);
                if best.as_ref().is_none_or(|best| claim > best.0)
                    && let Some(choice) = query.choice(&self.loads, config)
                {
                    best = Some((claim, choice, query));
                }
            }
            let Some((_, (partition, server), query)) = best else { break };
            self.last_grant += 1;
            self.loads[server.index()] += 1;
            query.grants.push(Grant { number: self.last_grant, partition, server });
            query.idle_since = now;
            granted.push(query.demand.scan.request);
        }
        granted.sort_unstable();
        granted.dedup();
        granted.iter().for_each(|request| self.queries[request].inform(cx));
    }
}
