//! Everything that decides a run. Scenario files are turned into this.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::fault::Scripted;
pub use crate::hardware::Hardware;
use crate::network::Network;
use crate::trace::Recording;
use crate::{Duration, Keys, Popularity, Roster, Service, Site, SiteId};

/// A world, ready to run. The hosts trust it: `backstay-scenarios` checks what users write.
pub struct Setup<S: Site> {
    /// The protocol's configuration.
    pub config: S::Config,
    /// What the clients ask.
    pub requests: Requests<S::Service>,
    /// The rest, which does not depend on the protocol.
    pub stage: Stage,
}

/// The part of a world that does not depend on its protocol.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The source of all randomness.
    pub seed: u64,
    /// The sites and clients.
    pub roster: Arc<Roster>,
    /// The links between them.
    pub network: Arc<Network>,
    /// The sites' machines, unless `special_hardware` says otherwise.
    pub hardware: Hardware,
    /// Machines that differ.
    pub special_hardware: Arc<BTreeMap<SiteId, Hardware>>,
    /// How clients pace their requests.
    pub pace: Pace,
    /// The pace of the first client, if it floods the sites.
    pub flood: Option<Pace>,
    /// What goes wrong.
    pub faults: Vec<Scripted>,
    /// The names of the invariants to check.
    pub invariants: Vec<String>,
    /// Whether to keep the order in which sites apply and answer requests.
    pub records_order: bool,
    /// The time in which faults can start.
    pub duration: Duration,
    /// How long clients then get to show progress, once the faults have run out.
    pub recovery: Duration,
    /// How long the sites then get to settle.
    pub settle: Duration,
    /// What is recorded.
    pub recording: Recording,
}

/// How clients pace their requests.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// When each request follows the one before.
    pub arrivals: Arrivals,
    /// How long a client waits for an answer before it tries the next site.
    pub retry: Duration,
    /// How long it waits in all before it abandons a request, if it ever does.
    pub give_up: Option<Duration>,
    /// How many requests a client may have open.
    pub in_flight: u32,
}

/// When a client's next request is due.
#[derive(Clone, Copy, Debug)]
pub enum Arrivals {
    /// This long after the last one ended.
    ClosedLoop(Duration),
    /// This long after the last one began, answered or not.
    Every(Duration),
    /// As `Every`, on average: a Poisson process.
    Poisson(Duration),
}

/// Where requests come from.
pub enum Requests<V: Service> {
    /// Clients make them up.
    Generated(V::Workload, Keys),
    /// Each client works through its own steps, in order.
    Script(Vec<Step<V::Request>>),
}

/// One request of a script.
#[derive(Clone, Debug, PartialEq)]
pub struct Step<R> {
    /// The client that makes it.
    pub client: u32,
    /// The earliest time at which it does.
    pub at: Duration,
    /// The site that it asks first, unless it goes by what it has learned.
    pub via: Option<SiteId>,
    /// The request.
    pub request: R,
}

impl Stage {
    pub(crate) fn pace_of(&self, client: usize) -> Pace {
        self.flood.filter(|_| client == 0).unwrap_or(self.pace)
    }

    /// A healthy world that stops at `duration`.
    pub fn new(roster: Roster, network: Network, duration: Duration) -> Self {
        Self {
            seed: 0,
            roster: Arc::new(roster),
            network: Arc::new(network),
            hardware: Hardware::default(),
            special_hardware: Arc::default(),
            pace: Pace {
                arrivals: Arrivals::ClosedLoop(Duration::ZERO),
                retry: Duration::from_secs(1),
                give_up: None,
                in_flight: 1,
            },
            flood: None,
            faults: Vec::new(),
            invariants: Vec::new(),
            records_order: false,
            duration,
            recovery: Duration::ZERO,
            settle: Duration::ZERO,
            recording: Recording::default(),
        }
    }
}

impl<S: Site> Setup<S> {
    /// The protocol's defaults on this stage.
    pub fn new(stage: Stage) -> Self {
        let keys = Keys { count: 1, popularity: Popularity::Uniform };
        let requests = Requests::Generated(Default::default(), keys);
        Self { config: Default::default(), requests, stage }
    }
}
