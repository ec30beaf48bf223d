//! `list`, `new` and `run`

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::Shell;

#[test]
fn the_list_names_each_story_and_its_protocol() {
    let list = Shell::new().json("list");
    let story = list.as_array().unwrap().iter().find(|story| story["name"] == "two-host/failover");
    assert_eq!(story.unwrap()["protocol"], "two-host");
}

#[test]
fn the_report_fits_a_screen_and_has_every_part() {
    let output = Shell::new().run("run two-host/three-continents");
    assert_eq!((output.status, &output.stderr[..]), (0, ""));
    assert!(
        output.stdout.lines().count() <= 24 && output.stdout.lines().all(|line| line.len() <= 100)
    );
    for part in
        ["pass  Linearizable", "eu-central-1", "longest outage", "PowerLoss(oregon)", "Relay="]
    {
        assert!(output.stdout.contains(part), "{part}:\n{}", output.stdout);
    }
}

#[test]
fn the_exit_status_is_the_verdict() {
    let shell = Shell::new();
    assert_eq!(shell.run("run two-host/first-live").status, 0);
    assert_eq!(shell.run("run two-host/first-live --set expect=[Linearizable]").status, 1);
    assert_eq!(shell.run("run two-host/no-such-story").status, 2);
    assert_eq!(
        shell.run("run two-host/starter --set faults=[(fault:Crash(\"*\"),at:\"1s\")]").status,
        3
    );
}

#[test]
fn a_new_process_gives_the_same_digest_however_it_is_traced() {
    let shell = Shell::new();
    let report = shell.json("run two-host/starter");
    assert_eq!(report, shell.json("run two-host/starter --trace out.txt --kind Ack"));
    assert_ne!(report["digest"], shell.json("run two-host/starter --seed 2")["digest"]);
    assert!(report["verdict"] == "pass" && report["events"].as_u64() > Some(0));
    assert!(report["operations"]["ok"].as_u64() > Some(0) && report["operations"]["unknown"] == 0);
    assert!(report["latency_ms"]["p50"].as_f64() < report["latency_ms"]["p99"].as_f64());
}

#[test]
fn a_trace_is_narrowed_by_time_site_and_kind() {
    let output = Shell::new()
        .run("run two-host/pair --trace - --since 300ms --until 400ms --site c --kind Relay");
    assert_eq!(
        output.stdout,
        "340.000ms  b -> c  Relay { view: 1a, index: 2, op: Add(x, 10), next: [] }\n"
    );
    assert!(
        Shell::new().run("run two-host/pair --trace - --kind relay").stderr.contains("`Relay`")
    );
}

#[test]
fn a_json_lines_trace_gives_each_events_cause() {
    let shell = Shell::new();
    shell.run("run two-host/pair --trace out.jsonl");
    let entries: Vec<serde_json::Value> =
        shell.read("out.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let reply = entries.iter().find(|entry| entry["kind"] == "Reply").unwrap();
    assert_eq!(entries[reply["cause"].as_u64().unwrap() as usize - 1]["event"], "sync");
}

#[test]
fn a_trace_ends_quietly_when_its_reader_leaves() {
    let shell = Shell::new();
    let mut command = shell.command("run two-host/starter --set duration=10h --trace -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn bad_input_exits_2_with_its_place_and_a_hint() {
    let shell = Shell::new();
    shell.write(
        "bad.ron",
        "Scenario(\n  protocol: \"two-host\",\n  sites: 3,\n  network: (loss: 1.5),\n)",
    );
    let output = shell.run("run bad.ron");
    assert_eq!((output.status, &output.stdout[..]), (2, ""));
    assert!(
        output.stderr.contains("bad.ron:4:19") && output.stderr.contains("help: write a fraction")
    );
}

#[test]
fn a_world_in_which_time_stands_still_is_stopped_with_the_cause() {
    let settings = "--set network.latency=Fixed(\"0ms\") --set disk.sync=0ms --set network.loss=0";
    let output = Shell::new().run(&format!("run two-host/starter {settings}"));
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("time stopped advancing"), "{}", output.stderr);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let shell = Shell::new();
    shell.write("key.ron", r#"Scenario(protocol: "two-host", sites: 3, workload: (script: [(op: Put("\u{1b}[2J\n", 1))]))"#);
    let output = shell.run("run key.ron --trace - --focus");
    assert!(output.stdout.contains(r"calls Put(\u{1b}[2J\n, 1)"), "{}", output.stdout);
}

#[test]
fn an_exported_history_gets_the_runs_verdict() {
    let shell = Shell::new();
    for (story, status) in [("starter", 0), ("first-live", 1)] {
        assert_eq!(shell.run(&format!("run two-host/{story} --history out.edn")).status, 0);
        assert_eq!(shell.run("check out.edn --model backstay").status, status);
    }
}

#[test]
fn a_placement_run_writes_a_snapshot_that_place_reads() {
    let shell = Shell::new();
    let run = "run placement/flash-crowd --set config.migrate=false --snapshot s.json";
    assert_eq!(shell.run(run).status, 0);
    let plan = shell.json("place s.json");
    assert!(plan["energy"].as_f64() < plan["initial"].as_f64(), "{plan}");
    assert_eq!(shell.run("run two-host/pair --snapshot s.json").status, 2);
}

#[test]
fn a_live_run_takes_real_time() {
    let report = Shell::new().json("run two-host/pair --live");
    assert!(
        report["verdict"] == "pass" && report["latency_ms"]["p50"].as_f64() > Some(30.0),
        "{report}"
    );
}

#[test]
fn new_starts_a_file_that_runs_and_never_overwrites_one() {
    let shell = Shell::new();
    assert_eq!(shell.run("new mine --from two-host/pair").status, 0);
    assert_eq!(shell.json("run mine.ron")["digest"], shell.json("run two-host/pair")["digest"]);
    shell.write("mine.ron", "edited");
    assert_eq!((shell.run("new mine").status, &shell.read("mine.ron")[..]), (2, "edited"));
}

#[test]
fn new_brings_a_latency_files_figures_along() {
    let shell = Shell::new();
    shell.write_scenario_with_file("");
    shell.run("new here.ron --from far/away.ron");
    assert_eq!(shell.json("run here.ron")["digest"], shell.json("run far/away.ron")["digest"]);
}

#[test]
fn a_word_narrows_the_list_by_name_or_by_protocol() {
    let shell = Shell::new();
    let names = |word: &str| {
        let list = shell.json(&format!("list {word}"));
        Vec::from_iter(
            list.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(names("Split-In"), ["two-host/split-in-half"]);
    assert!(names("primary-backup").iter().any(|name| name.starts_with("incidents/")));
    assert!(shell.run("list chrod").stderr.contains("did you mean `chord`?"));
}

#[test]
fn new_starts_a_passing_file_for_every_protocol() {
    let shell = Shell::new();
    for name in backstay::registry().protocols().iter().map(|protocol| protocol.name()) {
        assert_eq!(
            shell.json(&format!("new {name} --protocol {name}"))["file"],
            format!("{name}.ron")
        );
        let report = shell.json(&format!("run {name}.ron"));
        assert!(report["protocol"] == name && report["verdict"] == "pass", "{report}");
    }
    assert!(shell.run("new x --protocol cord").stderr.contains("did you mean `chord`?"));
}
