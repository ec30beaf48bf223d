//! `serve`, `cluster`, `client` and `certificates`, as real processes on loopback.

mod failures;
mod refusals;
mod sites;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use sites::{Running, Sites};

const PROGRAM: &str = env!("CARGO_BIN_EXE_backstay");
const TWO_HOST: &str = r#"protocol: "two-host""#;

impl Sites {
    fn started(fields: &str, options: &str) -> Self {
        let mut sites = Self::new(PROGRAM, fields);
        (0..3).for_each(|site| sites.start(site, options));
        sites
    }

    /// The exit status, and all that was printed.
    fn run(&self, arguments: &str) -> (i32, String) {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text.trim().to_owned())
    }

    #[track_caller]
    fn answers(&self, request: &str, answer: &str) {
        assert_eq!(self.run(&format!("client mine.ron {request}")), (0, answer.to_owned()));
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let (status, text) = self.run(arguments);
        assert!(status == 2 && text.contains(cause), "{status}: {text}");
    }
}

impl Running {
    fn signal(&self, name: &str) {
        signal(self.0.id(), name);
    }
}

fn signal(process: u32, name: &str) {
    let line = format!("kill -{name} {process}");
    assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

#[test]
fn a_local_cluster_serves_stops_on_ctrl_c_and_keeps_its_data() {
    let sites = Sites::new(PROGRAM, TWO_HOST);
    for (request, answer) in [("put k1 -5", "done"), (r#"call Add("k1",7)"#, "2")] {
        let mut command = sites.command("cluster mine.ron --data data --trace traces --log off");
        let mut cluster = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(cluster.0.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("Ctrl-C")));
        sites.answers(request, answer);
        sites.answers("get other", "missing");
        sites.refuses("client mine.ron put k1 five", "cannot ask");
        if answer == "2" {
            let load = sites.json("client mine.ron load --set duration=200ms");
            assert_eq!(load["verdict"], "pass", "a load starts from what the keys hold: {load}");
        }
        cluster.signal("INT");
        assert!(cluster.0.wait().unwrap().success());
        sites.refuses("client mine.ron get k1", "no site can be reached");
    }
    #[cfg(feature = "tui")]
    {
        let files = sites.path("traces").read_dir().unwrap().map(|file| file.unwrap().path());
        let traces: Vec<_> = files.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert!(traces.len() == 6 && traces.concat().contains(r#""kind":"Relay""#));
        sites.refuses("step traces", "needs a terminal");
    }
}

#[test]
fn every_protocol_is_served_and_restarts_from_its_disk() {
    let check = |name: &str| {
        let mut sites = Sites::started(&format!(r#"protocol: "{name}", duration: "100ms""#), "");
        for is_last in [false, true] {
            let load = sites.json("client mine.ron load");
            assert!(load["verdict"] == "pass" && load["operations"]["ok"] != 0, "{name}: {load}");
            if !is_last {
                sites.running = [None, None, None];
                (0..3).for_each(|site| sites.start(site, ""));
            }
        }
    };
    let registry = backstay::registry();
    let names: Vec<_> = registry.protocols().iter().map(|protocol| protocol.name()).collect();
    std::thread::scope(|scope| {
        for share in names.chunks(4) {
            scope.spawn(|| share.iter().for_each(|name| check(name)));
        }
    });
}

#[test]
fn a_cluster_outlives_one_site_and_fails_when_all_are_killed() {
    let sites = Sites::new(PROGRAM, TWO_HOST);
    for (killed, status) in [(1, 0), (3, 1)] {
        let mut command = sites.command("cluster mine.ron --data data --log off");
        let mut cluster = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(cluster.0.stdout.take().unwrap()).lines();
        let opening: Vec<_> = lines.by_ref().take(4).map(Result::unwrap).collect();
        sites.answers("put x 1", "done");
        for line in &opening[..killed] {
            signal(line.rsplit(' ').next().unwrap().parse().unwrap(), "KILL");
        }
        if killed == 1 {
            sites.answers("get x", "1");
            assert_eq!(sites.json("client mine.ron status")["verdict"], "fail");
            cluster.signal("INT");
        }
        assert_eq!(cluster.0.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn a_request_may_use_any_of_the_scenarios_keys() {
    let sites = Sites::started(r#"protocol: "range-scan", workload: (keys: 5000)"#, "");
    assert_eq!(sites.json("client mine.ron call Get(4999)")["verdict"], "pass");
    sites.refuses("client mine.ron call Get(5000)", "there is no record 5000");
}

#[test]
fn a_load_takes_a_seed_and_keeps_its_verdict_apart_from_its_history() {
    let sites = Sites::started(&format!(r#"{TWO_HOST}, duration: "100ms""#), "");
    let load = "client mine.ron load --history";
    sites.refuses(&format!("{load} h --set workload.mix=(add_percent:1)"), "have no form");
    sites.refuses(&format!("{load} missing/h"), "cannot write missing/h");
    sites.refuses(&format!("{load} mine.ron"), "would replace an input");
    assert_eq!(sites.json(&format!("{load} h --seed 9"))["seed"], 9);
    assert_eq!(sites.run("check h --model backstay").0, 0);
    if cfg!(target_os = "linux") {
        let (status, text) = sites.run(&format!("{load} /dev/full"));
        assert!(
            status == 2 && text.starts_with("mine: pass") && text.contains("No space"),
            "{text}"
        );
    }
}
