//! `backstay cluster`

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use backstay_actors::SiteId;
use tracing::level_filters::LevelFilter;

use super::{ClusterArgs, Failure};
use crate::serve::Cluster;
use crate::{InputError, Registry, Verdict};

#[derive(clap::Args)]
#[command(
    after_help = "Each site is a process of its own, and the rest go on if one is killed. Ctrl-C stops all.

Examples:
  backstay cluster two-host/starter --data data
  backstay cluster mine.ron --data data --trace traces"
)]
pub(in crate::cli) struct LocalCluster {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The folder that holds a folder for each site
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Write the sites' traces into this folder, which `step` opens
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
}

/// Sites that are stopped, and waited for, when this is dropped.
struct Children(Vec<Child>);

impl Drop for Children {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.stdin.take()));
        self.0.iter_mut().for_each(|child| _ = child.wait());
    }
}

impl LocalCluster {
    pub(in crate::cli) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let (_, cluster) = self.cluster.load(registry, None)?;
        // A site that has ended, or none for Ctrl-C.
        let (tell, news) = mpsc::channel();
        let interrupt = tell.clone();
        let _ = ctrlc::set_handler(move || _ = interrupt.send(None));

        let mut children = Children(Vec::new());
        for site in cluster.sites() {
            let name = cluster.roster.name(site);
            let failed = |why: String| InputError::new(format!("{name} did not start: {why}"));
            let mut child = self.spawn(&cluster, site).map_err(|e| failed(e.to_string()))?;
            let (process, stdout) = (child.id(), child.stdout.take().expect("it is piped"));
            children.0.push(child);
            let mut lines = BufReader::new(stdout).lines();
            let ready = lines.next().ok_or_else(|| failed("its reason is above".into()))??;
            writeln!(io::stdout(), "{ready}, as process {process}")?;
            let tell = tell.clone();
            std::thread::spawn(move || {
                lines.map_while(Result::ok).for_each(drop);
                tell.send(Some(site))
            });
        }
        writeln!(io::stdout(), "Ctrl-C stops the cluster.")?;
        let (mut verdict, mut killed) = (Verdict::Pass, 0);
        for site in news.iter().map_while(|site| site).take(children.0.len()) {
            let status = children.0[site.index()].wait()?;
            if !status.success() {
                tracing::warn!("{} has ended, with {status}", cluster.roster.name(site));
            }
            killed += usize::from(status.code().is_none());
            if status.code().is_some_and(|code| code != 0) || killed == children.0.len() {
                verdict = Verdict::Fail;
            }
        }
        Ok(verdict)
    }

    fn spawn(&self, cluster: &Cluster, site: SiteId) -> io::Result<Child> {
        let ClusterArgs { scenario, cluster: name, tls } = &self.cluster;
        let options = [
            ("--site=", Some(cluster.roster.name(site).as_str().into())),
            ("--data=", Some(self.data.join(cluster.file_stem(site)).into())),
            ("--log=", Some(LevelFilter::current().to_string().into())),
            ("--cluster=", name.clone().map(OsString::from)),
            ("--tls=", tls.clone().map(OsString::from)),
            ("--trace=", self.trace.clone().map(OsString::from)),
        ];
        let settings = scenario.settings.iter().map(|setting| ("--set=", Some(setting.into())));
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", "--attached"]);
        for (flag, value) in options.into_iter().chain(settings) {
            command.args(value.map(|value| OsString::from_iter([flag.into(), value])));
        }
        command.arg("--").arg(&scenario.path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    }
}
