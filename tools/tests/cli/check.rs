//! `check`

use std::process::Command;

const STALE: &str = "\
{:process 0, :type :invoke, :f :write, :value 1}
{:process 0, :type :ok, :f :write, :value 1}
{:process 1, :type :invoke, :f :write, :value 2}
{:process 1, :type :ok, :f :write, :value 2}
{:process 0, :type :invoke, :f :read, :value nil}
{:process 0, :type :ok, :f :read, :value 1}
";

/// The exit status, and all that was printed.
fn check(history: &str, options: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("history"), history).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_backstay"))
        .current_dir(&folder)
        .args(["check", "history", "--model"])
        .args(options.split(' '))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

/// The exit status for log lines that are parted by `|`.
fn status(events: &str, model: &str) -> i32 {
    check(&events.replace('|', "\n"), model).0
}

#[test]
fn a_failure_names_the_read_and_the_write_that_it_conflicts_with() {
    let expected = "\
fail: not linearizable (3 ok, 0 failed and 0 unknown operations)

`read -> 1` (line 5) saw the value of `write 1` (line 1), but `write 2` (line 3) had replaced it \
by then.

These calls cannot be ordered:
  process  operation  from line  to line
  0        write 1            1        2
  1        write 2            3        4
  0        read -> 1          5        6
";
    assert_eq!(check(STALE, "cas-register"), (1, expected.to_owned()));
    let report: serde_json::Value =
        serde_json::from_str(&check(STALE, "backstay --json").1).unwrap();
    assert_eq!(report["verdict"], "fail");
    assert_eq!(report["witness"][2]["returned_line"], 6);
}

#[test]
fn every_spelling_of_a_history_gives_the_same_verdict() {
    let bare = STALE.replace("{:process ", "").replace(", :type", "").replace(", :f", "");
    let bare = bare.replace(", :value", "").replace('}', "");
    let json = bare.lines().map(|line| {
        let line = line.replace(':', "").replace("nil", "null");
        let [process, kind, f, value] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        format!(r#"{{"process": {process}, "type": "{kind}", "f": "{f}", "value": {value}}}"#)
    });
    let json: Vec<_> = json.collect();
    let log: String = bare.lines().map(|it| format!("INFO  jepsen.util - {it}\n")).collect();
    for history in [
        format!("; a comment\n[{STALE} {{:process :nemesis, :type :info, :f :kill}}]"),
        format!("\u{feff}({})", STALE.replace('\n', "\r\n\r\n")),
        STALE.replace('{', "#jepsen.history.Op{"),
        STALE.replace(":ok", ":OK"),
        format!("[\n{}\n]", json.join(",\n")),
        json.join("\n"),
        format!("[main] INFO jepsen.core - starting\n{log}3 workers are done\n"),
        bare.replace(' ', "\t"),
        bare.replace(':', "").replace("0 ", "first "),
        format!("INFO jepsen.util - starting\n{bare}"),
        format!("Run 7 (etcd)\n2027, all ok\n\n{STALE}"),
        format!("// exported\n[{}]", json.join(",").replace("\"type\"", "\"Type \"")),
        format!(
            "7 January\nProcess;Type;F;Value\n{}\n;;;",
            bare.replace(' ', ";").replace(':', "")
        ),
        format!("process,type,f,value\n{}", bare.replace(' ', ",").replace("0,", "p0,")),
    ] {
        let (status, printed) = check(&history, "cas-register");
        assert_eq!(status, 1, "{history}\n{printed}");
        assert!(printed.contains("(3 ok, 0 failed and 0 unknown"), "{printed}");
    }
}

#[test]
fn a_timed_out_write_may_apply_later_and_a_refused_one_may_not() {
    let reads = "1 :invoke :read nil|1 :ok :read nil|1 :invoke :read nil|1 :ok :read 1";
    for (ending, expected) in [("0 :info :write :timed-out", 0), ("", 0), ("0 :fail :write 1", 1)] {
        let history = format!("0 :invoke :write 1|{ending}|{reads}");
        assert_eq!(status(&history, "cas-register"), expected, "{ending}");
    }
}

#[test]
fn each_model_passes_a_legal_history_and_fails_an_illegal_one() {
    let once = |op: &str| format!("0 :invoke {op}|0 :ok {op}|");
    for (model, start, legal, illegal) in [
        ("mutex", "", ":acquire nil", ":release nil"),
        ("mutex", ":acquire nil", ":release nil", ":acquire nil"),
        ("kv", ":append \"é\"", ":get \"é\"", ":get \"\""),
        ("cas-register", ":write :a", ":cas [:a nil]", ":cas [nil :a]"),
        ("cas-register", ":write [:x 1]", ":read [:y nil]", ":read [:x nil]"),
        ("backstay", ":add 2", ":read 2", ":read nil"),
    ] {
        let start = if start.is_empty() { String::new() } else { once(start) };
        assert_eq!(status(&(start.clone() + &once(legal)), model), 0, "{legal}");
        assert_eq!(status(&(start + &once(illegal)), model), 1, "{illegal}");
    }
}

#[test]
fn a_spent_budget_is_inconclusive() {
    let history = "0 :invoke :add 1\n1 :invoke :read nil\n1 :ok :read 1\n0 :ok :add 1\n";
    assert_eq!(check(history, "backstay").0, 0);
    let (status, printed) = check(history, "backstay --steps 0");
    assert_eq!(status, 3);
    assert!(printed.contains("--steps"), "{printed}");
}

#[test]
fn bad_input_is_an_error_with_its_cause_and_line() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let with_value = |value: &str| STALE.replace(":value 2", &format!(":value {value}"));
    for (history, cause, place) in [
        (STALE.replace(":read", ":raed"), "did you mean `read`", "history:5:"),
        (STALE.replace(":read", ":get"), "the kv model has it", "history:5:"),
        (STALE.replace(":ok, :f :read", ":okay, :f :read"), "not a type", "history:6:"),
        (STALE.replace(":ok, :f :read", ":ok, :f :write"), "on line 5", "history:6:"),
        (STALE.replace(":ok", ":invoke"), "still has a call open", "history:2:"),
        (STALE.replace(":invoke", ":ok"), "no call to complete", "history:1:"),
        (STALE.replace(":f :read", ":f :read, :F :write"), "`f` twice", "history:5:"),
        ("0 :invok :write 1\n".to_owned(), "not a type", "history:1:"),
        ("0 :invoke :read nil\n0: ok read 2\n".to_owned(), "not an event", "history:2:"),
        (
            "0 :invoke :read nil\n2027-01-01 0 :ok :read 2\n".to_owned(),
            "not an event",
            "history:2:",
        ),
        ("0 :invoke :read nil 0 :ok :read 2\n".to_owned(), "second event", "history:1:"),
        ("0 :invoke :write 1,000\n".to_owned(), "comma cuts", "history:1:"),
        (format!("Run 5: {STALE}"), "not an event", "history:1:"),
        (STALE.replace(":write", ":cas"), "[expected new]", "history:1:"),
        (STALE[..STALE.len() - 10].to_owned(), "cut short", "history:6:"),
        (format!("[{STALE}"), "cut short", "history:6:"),
        (format!("[{STALE}]\n[]"), "after the end", "history:8:"),
        ("0 :invoke :read nil\n0 :ok :re".to_owned(), "cut short", "history:2:"),
        ("[\n{\"process\": 0, \"ty".to_owned(), "cut short", "history:2:"),
        (format!("{{\"value\": {}}}", nested(100_000)), "recursion limit", "history:1:"),
        (with_value(&nested(200_000)), "nested past the limit", "history:3:"),
        (with_value(&"x".repeat(5 << 20)), "limit of 4 MiB", "history:3:"),
        (String::new(), "holds no events", "history"),
    ] {
        let (status, printed) = check(&history, "cas-register");
        assert_eq!(status, 2, "{cause}: {printed}");
        assert!(printed.contains(cause) && printed.contains(place), "{cause}: {printed}");
    }
}

#[test]
fn control_characters_in_values_do_not_reach_the_terminal() {
    let (status, printed) = check(&STALE.replace(":value 2", ":value \"\x1b[2J\""), "cas-register");
    assert_eq!(status, 1);
    assert!(!printed.contains('\x1b'), "{printed:?}");
}
