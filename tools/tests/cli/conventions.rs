//! Every command's JSON and errors follow the conventions that docs/commands.md states.

use serde_json::Value;

use crate::planning::shell;

/// The objects whose keys are a user's or a protocol's names.
const BY_NAME: [&str; 6] = [
    "messages",
    "sometimes",
    "latency_ms_by_region",
    "replicas",
    "fingerprints",
    "first_unmet_seed",
];
/// Endings that leave the unit to be guessed, or spell it another way.
const UNCLEAR: [&str; 7] = ["seconds", "secs", "millis", "time", "rate", "latency", "duration"];

fn assert_conventional(value: &Value, field: &str, command: &str) {
    match value {
        Value::Object(members) if BY_NAME.contains(&field) => {
            members.values().for_each(|member| assert_conventional(member, "", command));
        }
        Value::Object(members) => {
            for (name, member) in members {
                let is_word = |word: &str| {
                    !word.is_empty()
                        && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
                };
                assert!(name.split('_').all(is_word), "{command}: {name}");
                assert_conventional(member, name, command);
            }
        }
        Value::Array(items) => items.iter().for_each(|it| assert_conventional(it, field, command)),
        Value::Number(_) => {
            assert!(!UNCLEAR.iter().any(|it| field.ends_with(it)), "{command}: {field}")
        }
        Value::String(text) if !["digest", ""].contains(&field) => {
            let is_time = text != "0" && text.parse::<backstay::actors::Duration>().is_ok();
            assert!(!is_time, "{command}: {field} is a time in text");
        }
        _ => {}
    }
}

#[test]
fn a_result_is_an_object_with_plain_names_and_the_verdict_of_its_exit_status() {
    let shell = shell();
    shell.write("down.csv", "site,down,up\na,1h,2h\nb,5h,6h\na,20h,23h\n");
    let usage = "--size 1GB --rate 1/s --local-price 1 --network-price 1";
    for (status, command) in [
        (0, "new mine"),
        (0, "run two-host/failover --history h.edn"),
        (0, "run placement/flash-crowd --set config.migrate=false --snapshot s.json"),
        (1, "run two-host/split-in-half --set config.takeover=FirstLive"),
        (1, "explore two-host/split-in-half --set config.takeover=FirstLive --runs 30 --fail-fast"),
        (0, "explore two-host/pair --exhaustive 0"),
        (0, "compare two-host/pair --seeds 1 --shard 1/2"),
        (0, "compare two-host/pair --seeds 1 --shard 2/2"),
        (0, "merge shards"),
        (0, "check h.edn --model backstay"),
        (0, "certificates two-host/pair"),
        (0, "place s.json --algorithm thesis"),
        (3, "place s.json --algorithm exact --time 0s"),
        (0, "allocate five.ron"),
        (3, "allocate five.ron --time 0s"),
        (0, "model availability --outages down.csv"),
        (0, "model cost designs.ron"),
        (0, &format!("model cost remote {usage} --remote-price 0")),
        (0, &format!("model cost cache {usage} --answer 1kB")),
        (0, "model response --service 1ms --rate 1/s --round-trip 1ms"),
        (0, "model query sample staff.csv --where age>1"),
        (0, "model query join staff.csv staff.csv"),
        (0, "model query assign query.ron"),
        (0, "study availability"),
        (0, "study allocation --seeds 1"),
        (0, "study directory --sites 16"),
    ] {
        let output = shell.run(&format!("{command} --json"));
        assert_eq!(output.status, status, "{command}: {}", output.stderr);
        let result: Value = serde_json::from_str(&output.stdout).unwrap();
        let verdict = result.as_object().unwrap().get("verdict").and_then(Value::as_str);
        assert_eq!(
            verdict.unwrap_or("pass"),
            ["pass", "fail", "", "inconclusive"][status as usize]
        );
        assert_conventional(&result, "", command);
    }
}

#[test]
fn an_error_has_a_short_cause_in_lower_case_and_a_hint_and_no_result() {
    let shell = shell();
    shell.write("long.csv", &format!("site,down,up\na,1,{}\n", "x".repeat(50_000)));
    shell.write("t.jsonl", "");
    for command in [
        "list nonesuch",
        "new five",
        "run nonesuch",
        "run two-host/pair --trace - --json",
        "explore two-host/pair --out five.ron",
        "step t.jsonl --seed 1",
        "compare two-host/pair --vary sites",
        "merge nonesuch",
        "check nonesuch --model kv",
        "serve two-host/pair --site nonesuch --data data",
        "certificates two-host/pair --out five.ron",
        "place five.ron",
        "allocate five.ron --copies 9",
        "model availability --outages long.csv",
        "model cost query.ron",
        "model query sample staff.csv --where nonesuch=1",
        "study availability --html nonesuch/page.html",
    ] {
        let output = shell.run(command);
        let cause = output.stderr.lines().next().unwrap().trim_start_matches([' ', '×', 'x']);
        assert!(output.status == 2 && output.stdout.is_empty(), "{command}");
        assert!(!cause.starts_with(char::is_uppercase) && !cause.ends_with('.'), "{cause}");
        assert!(cause.len() < 1_300 && !cause.contains(" --"), "{cause}");
        assert!(output.stderr.contains("help: "), "{command}: {}", output.stderr);
    }
}

#[test]
fn a_reader_that_leaves_does_not_change_the_exit_status() {
    let shell = shell();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = shell.command("allocate five.ron --time 0s").stdout(writer).status();
    assert_eq!(status.unwrap().code(), Some(3));
}
