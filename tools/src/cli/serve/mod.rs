//! The commands for real processes, and the arguments that they share.

mod certificates;
mod client;
mod cluster;
mod load;
mod site;

use std::path::PathBuf;

use backstay_actors::SiteId;

pub(super) use certificates::Certificates;
pub(super) use client::Client;
pub(super) use cluster::LocalCluster;
pub(super) use site::Serve;

use super::Failure;
use super::scenario::{ScenarioArgs, SeedArg};
use crate::serve::Cluster;
use crate::{InputError, Plan, Registry};

#[derive(clap::Args)]
struct ClusterArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The cluster's name, which its sites, clients and folders must share [default: the scenario's]
    #[arg(long, value_name = "NAME", global = true)]
    cluster: Option<String>,
    /// Use mutual TLS, with the certificates in this folder
    #[arg(long, value_name = "DIR", global = true)]
    tls: Option<PathBuf>,
}

impl ClusterArgs {
    fn load(
        &self,
        registry: &Registry,
        seed: Option<String>,
    ) -> Result<(Plan, Cluster), InputError> {
        let plan = self.scenario.load(registry, seed)?;
        let cluster = Cluster::new(&plan, self.cluster.as_deref())?;
        Ok((plan, cluster))
    }

    fn secure(&self, cluster: Cluster, own: Option<SiteId>) -> Result<Cluster, InputError> {
        cluster.secured(self.tls.as_deref(), own)
    }
}
