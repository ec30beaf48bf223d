//! `backstay client`

use std::any::Any;
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;

use backstay_actors::Duration;
use backstay_actors::history::{Operation, Status};
use backstay_actors::kv::{Answer, Store};
use serde_json::json;

use super::{ClusterArgs, Failure, SeedArg, load};
use crate::output::{check_files, print_result, printable, write_table};
use crate::serve::line::Lines;
use crate::serve::{Cluster, spell};
use crate::{InputError, Plan, Registry, Verdict};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  backstay client two-host/starter put x 5
  backstay client two-host/starter get x
  backstay client two-host/starter call 'Add(\"x\", 2)'
  backstay client two-host/starter load --set duration=3s --history load.edn
  backstay client two-host/starter status")]
pub(in crate::cli) struct Client {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(subcommand)]
    action: Action,
    /// Give up on a request, or on reading the keys around a load, after this long
    #[arg(long, value_name = "TIME", default_value = "10s", global = true)]
    timeout: Duration,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Read a key
    #[command(after_help = "Examples:\n  backstay client two-host/starter get x")]
    Get {
        /// The key
        key: String,
    },
    /// Write a key
    #[command(after_help = "Examples:\n  backstay client two-host/starter put x 5")]
    Put {
        /// The key
        key: String,
        /// Its new value
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Make any request of the service, written as in a scenario's script
    #[command(after_help = "Examples:\n  backstay client two-host/starter call 'Add(\"x\", 2)'")]
    Call {
        /// The request, in RON
        request: String,
    },
    /// Run the scenario's workload for its duration, or until Ctrl-C, and check the history
    #[command(after_help = "Examples:\n  backstay client two-host/starter load --history load.edn")]
    Load {
        #[command(flatten)]
        seed: SeedArg,
        /// Write the operations as Jepsen EDN, which `check --model backstay` reads
        #[arg(long, value_name = "FILE")]
        history: Option<PathBuf>,
    },
    /// Show each site's role, or why it cannot be reached
    #[command(after_help = "Examples:\n  backstay client two-host/starter status")]
    Status,
}

impl Client {
    pub(in crate::cli) fn execute(self, registry: &Registry) -> Result<Verdict, Failure> {
        let seed = if let Action::Load { seed, .. } = &self.action { seed.setting() } else { None };
        let (plan, cluster) = self.cluster.load(registry, seed)?;
        let cluster = Rc::new(self.cluster.secure(cluster, None)?);
        let quoted = |text: &str| ron::to_string(text).expect("text is plain data");
        let request = |text: String| self.plan_of(&text, &plan, registry);
        let plan = match &self.action {
            Action::Get { key } => request(format!("Get({})", quoted(key)))?,
            Action::Put { key, value } => {
                let put = |value| request(format!("Put({}, {value})", quoted(key)));
                let number = value.trim().parse::<i64>().map(|number| number.to_string());
                put(quoted(value)).or_else(|error| number.map_or(Err(error), put))?
            }
            Action::Call { request: text } => request(text.clone())?,
            Action::Status => return self.status(&cluster),
            Action::Load { history, .. } => {
                check_files([history], [&self.cluster.scenario.path])?;
                return load::run(&plan, &cluster, self.timeout, history.as_deref(), self.json);
            }
        };
        self.ask(&plan, &cluster)
    }

    /// The scenario with one request for its workload.
    fn plan_of(
        &self,
        request: &str,
        whole: &Plan,
        registry: &Registry,
    ) -> Result<Plan, InputError> {
        let keys = whole.scenario().workload.key_count();
        let own = [
            format!("workload=(keys: {keys}, script: [(op: {request})])"),
            "faults=[]".into(),
            "focus=()".into(),
        ];
        let plan = self.cluster.scenario.load(registry, own).map_err(|error| InputError {
            message: format!("cannot ask `{request}`: {}", error.message),
            place: None,
            ..error
        })?;
        Ok(plan.with(|scenario| load::end_after(scenario, self.timeout))?)
    }

    fn ask(&self, plan: &Plan, cluster: &Rc<Cluster>) -> Result<Verdict, Failure> {
        let history =
            plan.run_clients(Box::new(Lines::open(cluster, 1)?.reached(cluster)?)).history;
        let status = history.timings().next().map_or(Status::Unknown, |timing| timing.status);
        let in_store = (&*history as &dyn Any).downcast_ref::<Vec<Operation<Store>>>();
        let answer = in_store.and_then(|operations| operations.first()?.response);
        let (verdict, name, text) = match (status, answer) {
            (Status::Failed, _) => (Verdict::Fail, "failed", "refused".into()),
            (Status::Unknown, _) => {
                let text = format!("no answer within {}; it may yet take effect", self.timeout);
                (Verdict::Inconclusive, "unknown", text)
            }
            (_, Some(Answer::Value(value))) => (Verdict::Pass, "ok", value.to_string()),
            (_, Some(other)) => (Verdict::Pass, "ok", format!("{other:?}").to_lowercase()),
            (_, None) => (Verdict::Pass, "ok", history.response(0).unwrap_or_default()),
        };
        let text = cluster.roster.spell(&text);
        let json = || json!({"verdict": verdict, "status": name, "answer": text});
        print_result(self.json, json, |out| match verdict {
            Verdict::Pass => writeln!(out, "{}", printable(&text)),
            // A script that reads the answer must not take this for one.
            _ => writeln!(io::stderr(), "{text}"),
        })?;
        Ok(verdict)
    }

    fn status(&self, cluster: &Rc<Cluster>) -> Result<Verdict, Failure> {
        let standings = Lines::open(cluster, 0)?.standings;
        let verdict =
            if standings.iter().all(Result::is_ok) { Verdict::Pass } else { Verdict::Fail };
        let (mut objects, mut rows) = (Vec::new(), Vec::new());
        for (site, standing) in cluster.sites().zip(standings) {
            let (site, address) = (cluster.roster.name(site), spell(cluster.address(site)));
            let (role, error) = (standing.as_ref().ok(), standing.as_ref().err());
            objects.push(json!({"site": site, "address": address, "role": role, "error": error}));
            let (state, detail) = standing.map_or_else(|why| ("down", why), |role| ("up", role));
            rows.push(vec![site.into(), address, state.into(), detail]);
        }
        let json = || json!({"verdict": verdict, "sites": objects});
        print_result(self.json, json, |out| write_table(out, 4, &rows))?;
        Ok(verdict)
    }
}
