//! A plan's sites and clients, for a real network.

use std::sync::Arc;

use backstay_actors::network::{Delay, Link, Network};
use backstay_actors::serve::{Line, Process};
use backstay_actors::setup::Stage;
use backstay_actors::{Check, Duration, SiteId};

use super::Plan;
use crate::run::{Brief, Report};

impl Plan {
    /// One of its sites, yet to be started. Each start needs a `seed` of its own.
    pub fn process(&self, site: SiteId, seed: u64) -> Box<dyn Process> {
        (self.protocol.hosts().process)(self.brief(), site, seed)
    }

    /// Runs its clients in real time, against the sites at the far end of `line`. The scenario's
    /// network and faults play no part, and the only check is `Progress`.
    pub fn run_clients(&self, line: Box<dyn Line>) -> Report {
        let instant = Link { latency: Some(Delay::Fixed(Duration::ZERO)), ..Link::default() };
        let stage = Stage {
            network: Arc::new(Network::uniform(instant)),
            faults: Vec::new(),
            invariants: Vec::new(),
            ..self.stage.clone()
        };
        let brief = Brief { stage: &stage, expect: &[Check::Progress], ..self.brief() };
        (self.protocol.hosts().connect)(brief, line).finish()
    }
}
