//! `explore`

use crate::Shell;

#[test]
fn a_finding_fails_the_same_check_from_any_folder() {
    let shell = Shell::new();
    shell.write_scenario_with_file("takeover: FirstLive");
    let report = shell.json("explore far/away.ron --runs 100 --out bugs");
    let failure = &report["failures"][0];
    assert!(report["runs"] == 100 && failure["faults"].as_u64() <= Some(4), "{report}");

    let (text, elsewhere) = (shell.read(failure["file"].as_str().unwrap()), Shell::new());
    assert!(text.starts_with("// A violation of"));
    elsewhere.write("copy.ron", &text);
    let replay = elsewhere.json("run copy.ron");
    assert_eq!(
        (&replay["verdict"], &replay["checks"][0]["check"]),
        (&report["verdict"], &failure["check"])
    );
}

#[test]
fn an_edited_finding_is_not_overwritten() {
    let shell = Shell::new();
    let explore = || shell.run("explore two-host/first-live --runs 1");
    let output = explore();
    let file = "findings/two-host-first-live-linearizable.ron";
    assert!(
        output.status == 1 && output.stdout.contains(&format!(" run {file}\n")),
        "{}",
        output.stdout
    );
    shell.write(file, "edited");
    assert!(explore().stdout.contains("linearizable-2.ron"));
    assert_eq!(shell.read(file), "edited");
}

#[test]
fn a_clean_search_exits_0_and_leaves_nothing_behind() {
    let shell = Shell::new();
    let output = shell.run("explore two-host/pair --exhaustive 1");
    assert_eq!(output.status, 0);
    assert!(output.stdout.contains("Every schedule with at most 1 deviation"), "{}", output.stdout);
    assert_eq!(std::fs::read_dir(&shell.0).unwrap().count(), 0);
}

#[test]
fn a_hopeless_search_or_folder_is_refused_at_once() {
    let shell = Shell::new();
    assert!(shell.run("explore two-host/starter --exhaustive 4").stderr.contains("schedules"));
    shell.write("file", "");
    assert_eq!(shell.run("explore two-host/starter --time 1h --out file/below").status, 2);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_what_was_found() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let shell = Shell::new();
    let mut command = shell.command("explore two-host/first-live --time 60s --threads 1 --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.next().unwrap().unwrap().contains("failed"));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );

    let output = child.wait_with_output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && report["interrupted"] == true, "{report}");
    assert_eq!(
        shell.run(&format!("run {}", report["failures"][0]["file"].as_str().unwrap())).status,
        1
    );
}
