//! Durable writes, on three members of each, in turns.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::blobs::VALUE_BYTES;
use crate::sites::{NAMES, Running, Sites, free_port};
use crate::{load_average, median};

const CLIENTS: usize = 64;
const KEYS: usize = 10_000;
const SECONDS: usize = 5;
const TURNS: usize = 5;

pub(crate) fn compare() {
    let client = Path::new(env!("CARGO_TARGET_TMPDIR")).join("etcd_load");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/serve/etcd_load.go");
    let mut go = Command::new("go");
    go.envs([("GO111MODULE", "off"), ("GOPATH", "/usr/share/gocode")]);
    let built = go.args(["build", "-o"]).arg(&client).arg(source).status();
    assert!(built.is_ok_and(|it| it.success()), "install golang-go and golang-etcd-server-dev");

    let figures = |run: Value| {
        [&run["operations_per_s"], &run["latency_ms"]["p50"], &run["latency_ms"]["p99"]]
            .map(|figure| figure.as_f64().unwrap())
    };
    let show =
        |[rate, p50, p99]: [f64; 3]| format!("{rate:.0}/s, p50 {p50:.1} ms, p99 {p99:.1} ms");
    let turn = |_| {
        let [ours, theirs] = [backstay(), etcd(&client)].map(figures);
        println!("Backstay {}; etcd {}; load {}", show(ours), show(theirs), load_average());
        [ours, theirs]
    };
    let turns: Vec<_> = (0..TURNS).map(turn).collect();
    let [ours, theirs] =
        [0, 1].map(|side| [0, 1, 2].map(|figure| median(turns.iter().map(|it| it[side][figure]))));
    println!(
        "medians: Backstay {}; etcd {}; {:.2}x",
        show(ours),
        show(theirs),
        ours[0] / theirs[0]
    );
}

fn backstay() -> Value {
    let workload = format!("workload: (clients: {CLIENTS}, keys: {KEYS})");
    let fields = format!(r#"protocol: "blobs", duration: "{SECONDS}s", {workload}"#);
    let mut sites = Sites::new(std::env::current_exe().unwrap(), &fields);
    (0..3).for_each(|site| sites.start(site, ""));
    sites.primary();
    let run = sites.json("client mine.ron load");
    let stored = sites.json(r#"client mine.ron call Get("k0")"#);
    assert!(run["verdict"] == "pass" && stored["status"] == "ok", "{run}");
    run
}

fn etcd(client: &Path) -> Value {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [peers, clients] =
        [(); 2].map(|()| NAMES.map(|_| format!("http://127.0.0.1:{}", free_port())));
    let members = [0, 1, 2].map(|n| format!("{}={}", NAMES[n], peers[n])).join(",");
    let start = |n: usize| {
        let mut etcd = Command::new("etcd");
        etcd.current_dir(&folder).args(["--name", NAMES[n], "--initial-cluster", &members]);
        etcd.args(["--listen-peer-urls", &peers[n], "--initial-advertise-peer-urls", &peers[n]]);
        etcd.args(["--listen-client-urls", &clients[n], "--advertise-client-urls", &clients[n]]);
        Running(etcd.stderr(Stdio::null()).spawn().expect("install etcd-server"))
    };
    let _members = [0, 1, 2].map(start);
    let settings = [CLIENTS, KEYS, VALUE_BYTES, SECONDS].map(|figure| figure.to_string());
    let mut load = Command::new(client);
    let output = load.args(settings).args(&clients).stderr(Stdio::inherit()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}
