//! Properties of all sites' state together, which no single site could check.

use super::node::Node;
use crate::history::Operation;
use crate::{Service, Site, SiteId, Time};

/// A property that is checked as the run goes. It may remember what it has seen.
pub trait Invariant<S: Site> {
    /// The name by which a scenario expects it: `Invariant("name")`.
    fn name(&self) -> &'static str;

    /// Called after every handler and every crash. An error explains the violation.
    fn check(&mut self, _cluster: &Cluster<S>) -> Result<(), String> {
        Ok(())
    }

    /// Called once more when the run has settled.
    fn check_at_end(&mut self, _cluster: &Cluster<S>) -> Result<(), String> {
        Ok(())
    }
}

/// An invariant that is one function, called after every handler.
pub fn invariant<S: Site>(
    name: &'static str,
    check: impl FnMut(&Cluster<S>) -> Result<(), String> + 'static,
) -> Box<dyn Invariant<S>> {
    struct Named<F>(&'static str, F);

    impl<S: Site, F: FnMut(&Cluster<S>) -> Result<(), String>> Invariant<S> for Named<F> {
        fn name(&self) -> &'static str {
            self.0
        }

        fn check(&mut self, cluster: &Cluster<S>) -> Result<(), String> {
            self.1(cluster)
        }
    }

    Box::new(Named(name, check))
}

/// The invariants of the sites `S`, and that of their service.
pub fn invariants_of<S: Site>(config: &S::Config) -> Vec<Box<dyn Invariant<S>>> {
    let mut all = S::invariants(config);
    all.extend(S::Service::INVARIANT.map(|name| {
        invariant(name, |cluster: &Cluster<S>| {
            let replica = cluster.site(cluster.changed()).and_then(S::replica);
            replica.and_then(Service::breach).map_or(Ok(()), Err)
        })
    }));
    all
}

/// A view of every site at one instant.
pub struct Cluster<'a, S: Site> {
    pub(crate) nodes: &'a [Node<S>],
    pub(crate) history: &'a [Operation<S::Service>],
    pub(crate) changed: SiteId,
    pub(crate) now: Time,
}

impl<'a, S: Site> Cluster<'a, S> {
    /// The true time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The site that just ran or crashed. No other has changed since the last check.
    pub fn changed(&self) -> SiteId {
        self.changed
    }

    /// The number of sites, up or down.
    pub fn size(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// A site, unless it is down.
    pub fn site(&self, id: SiteId) -> Option<&'a S> {
        self.nodes.get(id.index())?.site.as_ref()
    }

    /// The sites that are not down.
    pub fn sites(&self) -> impl Iterator<Item = (SiteId, &'a S)> + use<'a, S> {
        let nodes = (0..).map(SiteId).zip(self.nodes);
        nodes.filter_map(|(id, node)| Some((id, node.site.as_ref()?)))
    }

    /// The clients' operations so far, in the order that they were invoked.
    pub fn history(&self) -> &'a [Operation<S::Service>] {
        self.history
    }
}
