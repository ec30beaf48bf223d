//! `backstay serve` and `backstay certificates`, and what they share with `cluster` and `client`.

mod client;
mod cluster;
mod load;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use backstay_actors::SiteId;

pub(super) use client::Client;
pub(super) use cluster::LocalCluster;

use super::Failure;
use crate::output::printable;
use crate::serve::{Cluster, site, tls};
use crate::{InputError, Plan, Registry, Verdict};

#[derive(clap::Args)]
struct ClusterArgs {
    /// A .ron file, or a bundled name such as two-host/starter
    scenario: PathBuf,
    /// Change a field, as in sites[0].address=127.0.0.1:7500
    #[arg(long = "set", value_name = "PATH=VALUE", global = true)]
    settings: Vec<String>,
    /// The cluster's name, which its sites, clients and folders must share [default: the scenario's]
    #[arg(long, value_name = "NAME", global = true)]
    cluster: Option<String>,
    /// Use mutual TLS, with the certificates in this folder
    #[arg(long, value_name = "DIR", global = true)]
    tls: Option<PathBuf>,
}

impl ClusterArgs {
    fn load(&self, registry: &Registry) -> Result<(Plan, Cluster), InputError> {
        let plan = registry.load_with(&self.scenario, &self.settings)?;
        let cluster = Cluster::new(&plan, self.cluster.as_deref())?;
        Ok((plan, cluster))
    }

    fn secure(&self, cluster: Cluster, own: Option<SiteId>) -> Result<Cluster, InputError> {
        cluster.secured(self.tls.as_deref(), own)
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "It runs until Ctrl-C or SIGTERM. The scenario's network and faults play no part.

Examples:
  backstay serve two-host/starter --site a --data data/a
  backstay serve mine.ron --site a --data /var/lib/mine --tls certificates"
)]
pub(super) struct Serve {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The site to run
    #[arg(long, value_name = "NAME")]
    site: String,
    /// Its folder, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Listen here instead of at the site's address, as behind a NAT
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// Write a trace into this folder, which `step` opens
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// Stop at the end of stdin
    #[arg(long, hide = true)]
    attached: bool,
}

impl Serve {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let (plan, cluster) = self.cluster.load(registry)?;
        let options = site::Options {
            site: cluster.site_named(&self.site)?,
            data: &self.data,
            listen: self.listen.map(|at| (at.ip().to_string().into(), at.port())),
            trace: self.trace.as_deref(),
            is_attached: self.attached,
        };
        site::serve(&plan, self.cluster.secure(cluster, Some(options.site))?, &options)?;
        Ok(Verdict::Pass)
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Give each machine authority.pem and its own file, and pass their folder as --tls.

Examples:
  backstay certificates two-host/starter
  backstay certificates mine.ron --out secrets"
)]
pub(super) struct Certificates {
    /// A .ron file, or a bundled name such as two-host/starter
    scenario: PathBuf,
    /// The folder to write. No file in it is ever replaced
    #[arg(long, value_name = "DIR", default_value = "certificates")]
    out: PathBuf,
}

impl Certificates {
    pub(super) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let cluster = Cluster::new(&registry.load(&self.scenario)?, None)?;
        for path in tls::make_certificates(&cluster, &self.out)? {
            writeln!(io::stdout(), "{}", printable(&path.to_string_lossy()))?;
        }
        Ok(Verdict::Pass)
    }
}
