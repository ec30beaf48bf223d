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
        let line = format!("kill -{name} {}", self.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }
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
        let trace = backstay::merge_traces(&sites.path("traces")).unwrap();
        assert!(backstay::tui::App::of_trace(&trace).is_ok());
        let entries: Vec<backstay::actors::trace::Entry> =
            trace.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let relay = entries.iter().find(|entry| entry.kind.as_deref() == Some("Relay")).unwrap();
        assert_eq!(entries[relay.cause.unwrap() as usize - 1].site, relay.from);
        assert_eq!(entries.iter().filter(|entry| entry.text == "starts").count(), 6);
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
