//! `backstay serve`

use std::net::SocketAddr;
use std::path::PathBuf;

use super::{ClusterArgs, Failure};
use crate::serve::site;
use crate::{Registry, Verdict};

#[derive(clap::Args)]
#[command(
    after_help = "It runs until Ctrl-C or SIGTERM. The scenario's network and faults play no part.

Examples:
  backstay serve two-host/starter --site a --data data/a
  backstay serve mine.ron --site a --data /var/lib/mine --tls certificates"
)]
pub(in crate::cli) struct Serve {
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
    pub(in crate::cli) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let (plan, cluster) = self.cluster.load(registry, None)?;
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
