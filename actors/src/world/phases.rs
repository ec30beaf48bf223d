//! The course of a run: faults, then healing, then progress, then quiet.

use super::{Chore, DIRECTOR, World};
use crate::{Site, SiteId, Time};

/// How many times a settling run looks whether it is done.
const LOOKS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Booting,
    Faulting,
    /// No fault starts, and those with an end run out.
    Healing,
    /// Clients go on until each has shown progress.
    Recovering {
        since: Time,
    },
    /// Clients make no new requests.
    Settling {
        until: Time,
    },
}

impl<S: Site> World<S> {
    pub(super) fn boot(&mut self) {
        self.phase = Phase::Faulting;
        for id in (0..self.stage.roster.sites()).map(SiteId) {
            let machine = self.nodes[id.index()].machine.as_ref();
            if machine.is_none_or(|machine| !machine.down && !machine.paused) {
                self.cause = 0;
                self.start_site(id);
            }
        }
        self.cause = 0;
        self.start_clients();
    }

    /// Begins a run whose sites are elsewhere.
    #[cfg(feature = "serve")]
    pub(crate) fn boot_clients_alone(&mut self) {
        self.phase = Phase::Faulting;
        self.start_clients();
    }

    /// Whether no client waits, and none will ask again.
    #[cfg(feature = "serve")]
    pub(crate) fn are_clients_done(&self) -> bool {
        let is_settling = matches!(self.phase, Phase::Settling { .. });
        self.clients.open == 0 && (is_settling || self.clients.unproven == 0)
    }

    pub(super) fn review_phase(&mut self) {
        match self.phase {
            Phase::Booting | Phase::Faulting => {
                self.phase = Phase::Healing;
                self.faults.watching.clear();
                self.review_watchers();
                let healed = self.faults.last_end(&self.summary.episodes).unwrap_or(self.now);
                self.plan(healed.max(self.now), DIRECTOR, Chore::Phase);
            }
            Phase::Healing => {
                self.phase = Phase::Recovering { since: self.now };
                self.plan(self.now + self.stage.recovery, DIRECTOR, Chore::Phase);
                self.review_progress();
            }
            Phase::Recovering { .. } => self.begin_settling(),
            Phase::Settling { until } if self.now >= until || self.is_quiet() => {
                self.check_invariants(SiteId(0), |invariant, all| invariant.check_at_end(all));
                self.over = true;
            }
            Phase::Settling { until } => self.look_again(until),
        }
    }

    /// Stops the clients as soon as all have shown progress.
    pub(super) fn review_progress(&mut self) {
        if matches!(self.phase, Phase::Recovering { .. }) && self.clients.unproven == 0 {
            self.begin_settling();
        }
    }

    fn begin_settling(&mut self) {
        let until = self.now + self.stage.settle;
        self.phase = Phase::Settling { until };
        self.summary.stopped = self.now;
        self.look_again(until);
    }

    fn look_again(&mut self, until: Time) {
        let interval = (self.stage.settle / LOOKS).max(crate::Duration::from_nanos(1));
        self.plan(until.min(self.now + interval), DIRECTOR, Chore::Phase);
    }

    fn is_quiet(&self) -> bool {
        let sites = || self.nodes.iter().filter_map(|node| node.site.as_ref());
        let mut replicas = sites().filter_map(S::replica);
        let first = replicas.next();
        self.clients.open == 0
            && sites().all(S::is_idle)
            && replicas.all(|replica| Some(replica) == first)
    }
}
