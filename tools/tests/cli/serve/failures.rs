//! Processes that die or pause, and disks that fail.

use std::process::{Command, Stdio};
use std::time::Duration;

use backstay::actors::random::Random;
use backstay::rand::RngExt;

use super::sites::{Running, Sites, eventually};
use super::{PROGRAM, TWO_HOST};

/// `BACKSTAY_ROUNDS=100` gives the figure in docs/serve.md.
#[test]
fn two_host_survives_kills_and_pauses_under_load() {
    let rounds = std::env::var("BACKSTAY_ROUNDS").map_or(5, |text| text.parse().unwrap());
    let workload = r#"duration: "10min", workload: (clients: 8, keys: 50, think: "2ms")"#;
    let mut sites = Sites::started(&format!("{TWO_HOST}, {workload}"), "");
    sites.answers("put rounds 0", "done");
    let mut command = sites.command("client mine.ron load --history load.edn --json");
    let mut load = Running(command.stdout(Stdio::piped()).spawn().unwrap());

    let mut random = Random::new(1);
    let mut wait = || std::thread::sleep(Duration::from_millis(random.random_range(100..500)));
    for round in 0..rounds {
        wait();
        let primary = sites.primary();
        let backup = (primary + 1 + round / 5 % 2) % 3;
        let victims = [vec![primary], vec![primary], vec![backup], vec![backup], vec![0, 1, 2]];
        let victims = &victims[round % 5];
        if round % 5 % 2 == 0 {
            victims.iter().for_each(|&site| sites.running[site] = None);
            wait();
            victims.iter().for_each(|&site| sites.start(site, ""));
        } else {
            let paused = sites.running[victims[0]].as_ref().unwrap();
            paused.signal("STOP");
            wait();
            paused.signal("CONT");
        }
        // The cluster serves again, and has applied each of these exactly once.
        sites.answers(r#"call Add("rounds",1)"#, &(round + 1).to_string());
    }
    load.signal("INT");
    let report: serde_json::Value = serde_json::from_reader(load.0.stdout.take().unwrap()).unwrap();
    let checks =
        report["checks"].as_array().unwrap().iter().map(|it| it["check"].as_str().unwrap());
    assert_eq!(checks.collect::<Vec<_>>(), ["Linearizable", "Durable"], "{report}");
    assert_eq!(report["verdict"], "pass", "{report}");
    assert!(report["operations"]["ok"].as_u64().unwrap() > 50, "{report}");
    assert_eq!(sites.run("check load.edn --model backstay").0, 0);
    #[allow(clippy::print_stdout, reason = "the figures of a long run")]
    {
        println!("{report}");
    }
}

#[test]
fn a_load_notices_lost_writes() {
    let workload = r#"duration: "1min", workload: (keys: 2, mix: (add: 1), think: "2ms")"#;
    let mut sites = Sites::started(&format!("{TWO_HOST}, {workload}"), "");
    let mut command = sites.command("client mine.ron load");
    let mut load = Running(command.stdout(Stdio::null()).spawn().unwrap());
    let has_writes = |sites: &Sites| sites.run("client mine.ron get k0").1.parse::<i64>().ok();
    eventually("a write", || has_writes(&sites).filter(|&sum| sum > 50));
    sites.running = [None, None, None];
    ["a", "b", "c"].iter().for_each(|name| std::fs::remove_dir_all(sites.path(name)).unwrap());
    (0..3).for_each(|site| sites.start(site, ""));
    eventually("a write", || has_writes(&sites));
    load.signal("INT");
    assert_eq!(load.0.wait().unwrap().code(), Some(1));
}

#[test]
fn a_folder_is_locked_labelled_and_never_replaced() {
    let mut sites = Sites::started(TWO_HOST, "");
    sites.answers("put x 1", "done");
    let serve = "serve mine.ron --attached --site a --data a";
    sites.refuses(serve, "another process has it in use");
    sites.running[0] = None;
    sites.refuses("serve mine.ron --attached --site b --data a", r#"has `site "a"`"#);
    sites.refuses(&format!("{serve} --cluster other"), r#"has `cluster "mine"`"#);
    sites.refuses(&format!("{serve} --set protocol=chord"), r#"has `protocol "two-host"`"#);

    let store = sites.path("a/store.redb");
    let sound = std::fs::read(&store).unwrap();
    let scrambled = [&sound[..4096], &vec![7; sound.len() - 4096]].concat();
    for damaged in [&scrambled[..], &sound[..6000], b"text", b""] {
        std::fs::write(&store, damaged).unwrap();
        sites.refuses(serve, "is damaged");
        assert_eq!(store.metadata().unwrap().len(), damaged.len() as u64);
    }
    std::fs::remove_file(&store).unwrap();
    sites.refuses(serve, "store.redb is missing");
    let label = std::fs::read_to_string(sites.path("a/identity")).unwrap();
    std::fs::write(&store, sound).unwrap();
    std::fs::write(sites.path("a/identity"), label.replace("format 1", "format 2")).unwrap();
    sites.refuses(serve, "has `format 2`");

    std::fs::remove_dir_all(sites.path("a")).unwrap();
    sites.start(0, "");
    eventually("a to rejoin", || {
        let role = &sites.json("client mine.ron status")["sites"][0]["role"];
        (role == "backup" || role == "primary").then_some(())
    });
    sites.answers("get x", "1");
}

#[test]
fn a_full_disk_stops_the_site_and_loses_nothing_that_it_acknowledged() {
    let mut sites = Sites::new(PROGRAM, &format!("{TWO_HOST}, config: (acks: 3)"));
    let mut limited = Command::new("sh");
    let script =
        r#"trap '' XFSZ; ulimit -f 4000; exec "$0" serve mine.ron --attached --site a --data a"#;
    limited.current_dir(&sites.folder).args(["-c", script, PROGRAM]);
    sites.start_with(0, limited);
    (1..3).for_each(|site| sites.start(site, ""));
    sites.answers("put x 1", "done");

    let key = |number: usize| format!("{number}{}", "k".repeat(120_000));
    let put = |number| sites.run(&format!("client mine.ron put {} 1 --timeout 3s", key(number))).0;
    let acknowledged = (0..100).take_while(|&number| put(number) == 0).count();
    let status = eventually("a to stop", || sites.running[0].as_mut()?.0.try_wait().unwrap());
    assert_eq!(status.code(), Some(2));
    assert!(sites.log(0).contains("File too large"), "{}", sites.log(0));

    let store = std::fs::read(sites.path("a/store.redb")).unwrap();
    let last = key(acknowledged - 1);
    assert!(store.windows(100).any(|window| window == &last.as_bytes()[..100]));
    sites.start(0, "");
    sites.answers(&format!("get {last}"), "1");
}
