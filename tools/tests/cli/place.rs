//! The `place` and `study placement` commands, as a user runs them.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::Shell;

const SNAPSHOT: &str = r#"{"sites": [{"name": "a", "capacity_kb": 500}, {"name": "b"}],
 "cost_ms_per_kb": [[0, 7], [7, 0]], "period_s": 600,
 "fragments": [{"name": "f", "size_kb": 100, "replicas": ["a"]}],
 "reads": [{"site": "b", "count": 40, "path": [{"fragment": "f", "kb": 10}]}],
 "updates": [{"site": "b", "fragment": "f", "kb": 100}]}"#;

const SNAPSHOT_RON: &str = r#"// The same in RON.
Snapshot(sites: [(name: "a", capacity_kb: 500), (name: "b")],
 cost_ms_per_kb: [[0, 7], [7, 0]], period_s: 600,
 fragments: [(name: "f", size_kb: 100, replicas: ["a"])],
 reads: [(site: "b", count: 40, path: [(fragment: "f", kb: 10)])],
 updates: [(site: "b", fragment: "f", kb: 100)])"#;

const LATENCY: &str = "from,to,rtt\noslo,lima,200\noslo,東京,240\nlima,東京,300\n";

const LOG: &str = "\
time,site,fragment,op,kb,count,query
2026-03-30T10:00:00Z,oslo,users,update,2.5,9000,
2026-03-30T11:00:00Z,lima,carts,read,1,500,q1
2026-03-30T11:00:00Z,lima,items,read,8,500,q1
2026-04-01T10:00:00Z,東京,items,read,4,30,
";

fn with_input(input: &str) -> Shell {
    let shell = Shell::new();
    shell.write("in", input);
    shell.write("rtt", LATENCY);
    shell
}

#[test]
fn the_report_has_the_costs_the_payback_and_the_steps() {
    let expected = "\
Cost of the workload:
  before     3500 ms
  after         0 ms  -100.0%
  migration   700 ms
  total       700 ms

The migration pays for itself after 2 min of this workload.
Fragments: 1. Copies: 1. Fragments with only one copy: 1.

Steps, in order:
  1.  copy  f  a -> b  100.0 KB
  2.  drop  f  at a
";
    for snapshot in [SNAPSHOT, SNAPSHOT_RON] {
        assert_eq!(with_input(snapshot).run("place in").stdout, expected);
    }
}

#[test]
fn a_snapshot_gives_the_same_plan_however_it_was_typed() {
    let json = r#"Snapshot of March (draft)
```json
/* The shop,
   as it was. */
{"Sites": [{"NAME": " a", "Capacity (KB)": "0.5 MB"}, {"name": "b"},], // two
 "costMsPerKb": [["0", "7 ms"], ["0,007 s", 0.0]], "period-s": "10 min", "min copies": 1.0,
 "fragments": [{"name": "f", "size kb": "100", "replicas": ["a"], "movable": "Yes",}],
 "reads": [{"site": "b", "count": "４０", "path": [{"fragment": "f", "kb": 10}]}],
 "updates": [{"site": "b", "fragment": "f", "kb": 100}],}
```"#;
    let ron = SNAPSHOT_RON.replace("size_kb: 100", r#"Size_KB: "100 kB""#);
    let plan = with_input(SNAPSHOT).json("place in");
    for typed in [json.replace('\n', "\r\n"), format!("March\n{ron}")] {
        assert_eq!(with_input(&typed).json("place in"), plan, "{typed}");
    }
    for (from, to, expected) in [
        ("7 ms", "7 kg", ["in:6:", "`kg` is not a unit"]),
        (r#""100""#, r#""1,000""#, ["in:7:", "could be 1 or 1000"]),
        ("1.0", "1.5", ["in:6:", "`1.5` is not a whole number"]),
        (r#"["a"]"#, r#"["c"]"#, ["in:7:", "there is no site `c`"]),
        (r#""movable": "Yes""#, r#""Name": "g""#, ["in:7:", "duplicate field `name`"]),
    ] {
        let stderr = with_input(&json.replace(from, to)).run("place in").stderr;
        assert!(expected.iter().all(|part| stderr.contains(part)), "{to}: {stderr}");
    }

    let shell = with_input(SNAPSHOT);
    shell.write("plan", r#"{"steps": [{"to": "b",},], /* by hand */ "Replicas": {"f": ["b",]}}"#);
    assert_eq!(shell.json("place in --resume plan")["replicas"], plan["replicas"]);
}

#[test]
fn a_written_plan_can_be_resumed_and_never_replaces_its_input() {
    let folder = with_input(SNAPSHOT);
    let plan = folder.json("place in --algorithm exact --min-copies 2 --out plan");
    assert_eq!((&plan["replicas"], &plan["proven"]), (&json!({"f": ["a", "b"]}), &json!(true)));
    let written = std::fs::read_to_string(folder.0.path().join("plan")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), plan);
    assert_eq!(folder.json("place in --resume plan --min-copies 2")["total"], plan["total"]);
    assert_eq!(folder.json("place in --resume plan")["replicas"], json!({"f": ["b"]}));
    assert_eq!(folder.run("place in --out ./in").status, 2);
    assert_eq!(folder.json("place in --time 20ms")["total"], 700.0);
}

#[test]
fn an_access_log_gives_a_plan_however_it_was_saved() {
    let folder = with_input(LOG);
    let plan = folder.json("place in --latency rtt --save-snapshot saved");
    let replicas = &plan["replicas"];
    assert_eq!(json!([replicas["users"], replicas["carts"]]), json!([["oslo"], ["lima"]]));
    // Nothing updates these, so the copy at oslo may stay or go.
    assert!(["lima", "東京"].iter().all(|site| replicas["items"].to_string().contains(site)));
    assert_eq!(plan["initial"], 500.0 * 100.0 + 120.0 * 120.0);
    assert_eq!(plan["payback_s"], plan["payback_periods"].as_f64().unwrap() * 172_800.0);
    assert!(plan["assumptions"][1].as_str().unwrap().contains("heaviest: oslo"));
    assert_eq!(folder.json("place saved")["total"], plan["total"]);

    folder.write("rtt", "from,to,rtt\n東京,lima,300\n東京,oslo,240\nlima,oslo,200\n");
    assert_eq!(folder.json("place in --latency rtt"), plan);

    let typed = "\u{feff}Accesses in March\r\n\r\nQuery ID;Site;Fragment;Operation;KB;Count;Time\r\n\
                 ;oslo;users;WRITE;2,5;9000;30/03/2026 10:00\r\n;;;;;;\r\nq1;lima;carts;Select;1 KB;500;\r\n\
                 q1;Lima;items;join;8000 B;500;\r\n;東京;items;get;4;30;01/04/2026 10:00\r\n";
    assert_eq!(with_input(typed).json("place in --latency rtt"), plan);
}

#[test]
fn bad_input_exits_with_its_cause_and_place() {
    let with_latency = "place in --latency rtt";
    let dates = LOG
        .replace("2026-03-30T", "01/03/2026 ")
        .replace("2026-04-01T", "02/03/2026 ")
        .replace('Z', "");
    for (input, arguments, expected) in [
        (
            SNAPSHOT.replace(r#""fragment": "f", "kb": 10}"#, r#""fragment": "ff", "kb": 10}"#),
            "place in",
            ["in:4:", "did you mean `f`?"],
        ),
        (
            SNAPSHOT_RON.replace(r#"["a"]"#, r#"["a", "c"]"#),
            "place in",
            ["in:4:", "there is no site `c`"],
        ),
        (SNAPSHOT_RON.replace("[7, 0]", "[-7, 0]"), "place in", ["in:3:", "a cost must be from 0"]),
        (SNAPSHOT.replace("size_kb", "size"), "place in", ["in:3:", "unknown field `size`"]),
        (SNAPSHOT.to_owned(), "place in --min-copies 3", ["in:3:", "needs 3 copies"]),
        (
            LOG.to_owned(),
            "place in --latency rtt --capacity-kb 1",
            ["the minimum", "change the log"],
        ),
        (LOG.to_owned(), "place in", ["is an access log", "--latency"]),
        (LOG.replace("oslo", "olso"), with_latency, ["in:2:22", "did you mean `oslo`?"]),
        (LOG.replace("update", "merge"), with_latency, ["in:2:33", "neither a read nor an update"]),
        (LOG.replace("lima,items", "oslo,items"), with_latency, ["in:4:44", "another site"]),
        (LOG.replace("04-01", "04-31"), with_latency, ["in:5:1", "is not a time"]),
        (dates, with_latency, ["in:5:1", "more than one order"]),
    ] {
        let crate::Output { status, stderr: printed, .. } = with_input(&input).run(arguments);
        assert!(
            status == 2
                && !printed.contains("in:1:")
                && expected.iter().all(|part| printed.contains(part)),
            "{input}\n{printed}"
        );
    }
}

#[test]
fn the_study_proves_each_validation_case() {
    let study = with_input("").json("study placement --table 4.2");
    let rows = study["rows"].as_array().unwrap();
    assert_eq!((rows.len(), &rows[0]["published"]["ratio"]), (8, &json!(0.79)));
    for row in rows {
        assert_eq!(
            (&row["exact"]["proven"], &row["exact"]["total"]),
            (&json!(true), &row["spring"]["total"])
        );
        assert!(row["thesis"]["total"].as_f64() >= row["exact"]["total"].as_f64());
    }
}

#[test]
#[ignore = "reads the public data"]
fn a_day_of_wikipedia_edits_gives_a_plan_with_its_assumptions() {
    let data = std::env::var_os("BACKSTAY_DATA").expect("BACKSTAY_DATA is set");
    let folder = with_input("");
    for (from, to) in
        [("workloads/wikipedia-edits.csv", "in"), ("latency/cloudping/p50.json", "rtt")]
    {
        std::fs::copy(Path::new(&data).join(from), folder.0.path().join(to)).unwrap();
    }
    let plan = folder.json("place in --latency rtt");
    assert!(plan["total"].as_f64() < plan["initial"].as_f64());
    assert!(plan["replicas"]["ja.wikipedia"][0].as_str().unwrap().starts_with("ap-northeast"));
    assert!(plan["assumptions"].to_string().contains("starting placement"));
}

#[test]
#[ignore = "runs the reference scripts that lie beside the public data"]
fn proven_optima_are_reached_and_the_reference_scorer_agrees() {
    let data = std::env::var_os("BACKSTAY_DATA").expect("BACKSTAY_DATA is set");
    let scripts = Path::new(&data).join("../placement").canonicalize().unwrap();
    let python = |folder: &Shell, script: &str, arguments: &str| {
        let mut command = Command::new("python3");
        command.current_dir(&folder.0).arg(scripts.join(script)).args(arguments.split(' '));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let reference = std::fs::read_to_string(scripts.join("reference.tsv")).unwrap();
    let proven: Vec<_> = reference.lines().filter(|line| line.ends_with("yes")).collect();
    assert_eq!(proven.len(), 10);
    for line in proven {
        let cells: Vec<_> = line.split('\t').collect();
        let folder = with_input(&python(&with_input(""), "generate.py", cells[1]));
        let plan = folder.json("place in --out plan");
        let score: Value = serde_json::from_str(&python(&folder, "score.py", "in plan")).unwrap();
        for field in ["initial", "energy", "migration", "total"] {
            assert_eq!(plan[field].as_f64(), score[field].as_f64(), "{field} of {}", cells[0]);
        }
        assert_eq!(plan["total"].as_f64(), cells[4].parse().ok(), "{}", cells[0]);
    }
}
