//! A plan's sites and clients, for a real network.

use std::sync::Arc;

use backstay_actors::network::{Delay, Link, Network};
use backstay_actors::serve::{Line, Process};
use backstay_actors::{Check, Duration, SiteId};

use super::Report;
use crate::Plan;

impl Plan {
    /// One of its sites, yet to be started. Each start needs a `seed` of its own.
    pub fn process(&self, site: SiteId, seed: u64) -> Box<dyn Process> {
        self.protocol().process(self, site, seed)
    }

    /// Runs its clients in real time, against the sites at the far end of `line`. The scenario's
    /// network and faults play no part, and the only check is `Progress`.
    pub fn run_clients(&self, line: Box<dyn Line>) -> Report {
        let mut plan = self.clone().stripped(vec![Check::Progress]);
        let instant = Link { latency: Some(Delay::Fixed(Duration::ZERO)), ..Link::default() };
        plan.stage.network = Arc::new(Network::uniform(instant));
        plan.protocol().connect(&plan, line).finish()
    }
}
