//! `allocate`, `model` and their studies, on the manual's own examples.

use serde_json::{Value, json};

use crate::Shell;

const MANUAL: [&str; 2] =
    [include_str!("../../../docs/allocation.md"), include_str!("../../../docs/models.md")];

fn example(opening: &str) -> &'static str {
    let blocks = MANUAL.iter().flat_map(|page| page.split("```ron\n"));
    blocks
        .filter_map(|rest| rest.split("```").next())
        .find(|block| block.starts_with(opening))
        .unwrap()
}

pub(crate) fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("five.ron", example("Allocation("));
    shell.write("designs.ron", example("Costs("));
    shell.write("query.ron", example("Query("));
    shell.write("sites.txt", "2 3\ncapacity 4.\n0 7\n1 0 9\n1 9 0\n1 2.5 3\n");
    let rows = (0..2_000).map(|row| {
        format!("{row},{},{}\n", ["Major", "Colonel", "Cadet", "Cadet"][row % 4], row % 50)
    });
    shell.write("staff.csv", &format!("id,rank,age\n{}", rows.collect::<String>()));
    shell
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64) {
    assert!((figure.as_f64().unwrap() / expected - 1.0).abs() < 1e-3, "{figure} is not {expected}");
}

#[test]
fn allocate_reads_each_format_and_takes_constraints() {
    let shell = shell();
    let answer = |arguments: &str| {
        let json = shell.json(&format!("allocate {arguments}"));
        assert_eq!(json["proven"], true);
        json!([json["cost"], json["sites"], json["primary"]])
    };
    assert_eq!(answer("five.ron"), json!([705.0, ["1", "4", "5"], null]));
    assert_eq!(answer("five.ron --formula primary"), json!([687.0, ["1", "4", "5"], "5"]));
    assert_eq!(answer("five.ron --copies 1"), json!([915.0, ["5"], null]));
    assert_eq!(
        answer("five.ron --required 3 --forbidden 1,2"),
        json!([711.0, ["3", "4", "5"], null])
    );
    assert_eq!(answer("sites.txt --format orlib"), json!([13.5, ["1", "2"], null]));
    shell.write("titled.txt", &format!("Depots (2024)\n\n{}", shell.read("sites.txt")));
    assert_eq!(answer("titled.txt"), answer("sites.txt"));
    let typed = r#"{"Sites": [{"Name": 1, "Queries": "2"}], "Costs": [[0]], "formula": "PRIMARY"}"#;
    shell.write("typed.json", typed);
    assert_eq!(answer("typed.json"), json!([0.0, ["1"], "1"]));
    assert!(shell.run("allocate five.ron").stdout.contains("rule 1 includes  4, 5"));

    shell.write("far/rtt.csv", "from,to,rtt\noslo,lima,200\noslo,rome,40\nlima,rome,190\n");
    let sites = r#"[{"name": "oslo", "queries": 9, "updates": 5}, {"name": "lima", "queries": 1},
        {"name": "shop", "region": "Rome", "queries": 1}]"#;
    shell.write("far/file.json", &format!(r#"{{"sites": {sites}, "latency": "rtt.csv"}}"#));
    assert_eq!(answer("far/file.json"), json!([240.0, ["oslo"], null]));
    assert_eq!(
        answer("far/file.json --max-response 40ms"),
        json!([1040.0, ["oslo", "lima"], null])
    );
    let refusal = shell.run("allocate far/file.json --max-response 50ms --copies 1");
    assert!(refusal.status == 2 && refusal.stderr.contains("no allocation serves every site"));
}

#[test]
fn allocate_gives_the_gap_when_time_runs_out() {
    assert_eq!(shell().run("allocate five.ron --time 0s").status, 3);
    let early = shell().json("allocate five.ron --time 0s");
    let (cost, bound) = (early["cost"].as_f64().unwrap(), early["lower_bound"].as_f64().unwrap());
    assert!(early["proven"] == false && bound < 705.0 && cost >= 705.0);
    assert_near(&early["gap"], (cost - bound) / cost);
}

#[test]
fn availability_has_the_reports_figures() {
    let options = "--ready 30min --age 1h --update-rate 60/min --apply-rate 4/s --target 99.99%";
    let json =
        shell().json(&format!("model availability --mtbf 20h --mttr 2h --repair fixed {options}"));
    assert_near(&json["switch_s"], 3_600.0);
    assert_near(&json["copies"][1]["hot_down"], 1.0 / 121.0);
    assert_near(&json["copies"][1]["readied_down"], 6.0 / 121.0);
    assert_near(&json["double_failure"]["chance"], 0.09516);
    assert_near(&json["resiliency"]["services"][2]["down_at_worst"], 1.0 - 14_000.0 / 14_641.0);
    assert_near(&json["resiliency"]["integrity_interval_s"], 82.13 * 365.25 * 86_400.0);
    assert_eq!(json["resiliency"]["hosts_needed"], 6);
}

#[test]
fn costs_follow_the_stated_formulas() {
    const MONTH: f64 = 2_630_016.0;

    let shell = shell();
    let json = shell.json("model cost designs.ron");
    let (requests, modules) = (20.0 * MONTH, &json["designs"][0]["modules"]);
    let cpu = |seconds: f64| requests * seconds / 3_600.0 * 0.04;
    assert_near(&modules[0]["computation"], cpu(0.002) + 2.0 * 3.0);
    assert_near(&modules[0]["communication"], 4.0 * (requests * 50.2e-6 * 0.09 + 2.0 * cpu(12e-6)));
    assert_near(&modules[1]["storage"], 500.0 * 0.02 + 4.0 * cpu(3e-6 + 0.6 * 10e-6));
    assert_eq!(json["cheapest"], "filter at the data");

    let usage = "--size 100GB --local-price 0.1 --network-price 0.05";
    let remote =
        shell.json(&format!("model cost remote {usage} --rate 1/month --remote-price 0.01"));
    assert_near(&remote["with"], 6.0);
    assert_eq!(remote["pays"], true);
    assert_near(&remote["break_even_per_s"], 1.8 / MONTH);
    let cache =
        shell.json(&format!("model cost cache {usage} --rate 1/s --answer 100kB --hits 50%"));
    assert_eq!(cache["pays"], false);
    assert_near(&cache["break_even_per_s"], 4e6 / MONTH);
}

#[test]
fn response_and_query_give_their_choices() {
    let shell = shell();
    let json = shell
        .json("model response --service 20ms --rate 45/s --remote-rate 600/min --round-trip 55ms");
    assert_eq!(json["quicker"], "remote");
    assert_near(&json["local_s"], 0.2);
    assert_near(&json["break_even_per_s"], 37.5);

    let conditions = "--where Rank=major|colonel --where age<10";
    let whole = shell.json(&format!("model query sample staff.csv {conditions} --sample 5000"));
    assert_eq!(
        (&whole["matched"], &whole["interval"]),
        (&json!(200), &json!({"low": 0.1, "high": 0.1}))
    );
    let sampled = shell.json(&format!("model query sample staff.csv {conditions}"));
    assert!(
        sampled["interval"]["low"].as_f64() < Some(0.1)
            && sampled["interval"]["high"].as_f64() > Some(0.1)
    );
    shell.write(
        "saved.csv",
        &format!("Staff;;\r\n\r\n{}", shell.read("staff.csv").replace(',', ";")),
    );
    assert_eq!(shell.json(&format!("model query sample saved.csv {conditions}")), sampled);
    let join = shell
        .json("model query join staff.csv staff.csv --left-where rank~cad --right-where age>=45");
    assert!(join["ship"] == "right" && join["chance_wrong"].as_f64() < Some(1e-9));
    assert_near(&shell.json("model query assign query.ron")["cost"], 5.8);
}

#[test]
fn a_sample_leaves_out_units_and_totals_and_reads_any_dates() {
    let shell = Shell::new();
    let sample = |table: &str, condition: &str| {
        shell.write("t.csv", table);
        shell.run(&format!("model query sample t.csv --where {condition}"))
    };
    let counts = |table: &str, condition| {
        let output = sample(table, condition);
        assert!(
            output.stdout.starts_with("1 of 2 sampled"),
            "{table}{}{}",
            output.stdout,
            output.stderr
        );
    };
    for table in [
        "name,pay\n,EUR\nann,900\nbo,１１００\n",
        "name,pay\n(text),[€]\nann,900\nbo,1100\nTotal,2000\n",
        "```\n| name | pay |\n|---|--:|\n| ann | 900 |\n| bo | 1100 |\n```\n",
        "name,pay\nann,n/a\nbo,1100\n",
    ] {
        counts(table, "pay>1000");
    }
    for (early, late) in [("13/01/2020", "02/03/2021"), ("1/13/2020 9:30", "3/2/2021 8:00")] {
        for condition in ["joined>2021-03-01", "joined=2021-03-02"] {
            counts(&format!("name;joined\nann;{early}\nbo;{late}\n"), condition);
        }
    }
    for (table, cause) in [
        ("name,joined\nann,01/02/2020\nbo,03/04/2020\n", "more than one order"),
        ("name,joined,pay\nann,2020-01-01,3\nTotal,2020-01-01,9\n", "a record, or a total"),
    ] {
        assert!(sample(table, "joined>2020-01-01").stderr.contains(cause), "{table}");
    }
}

#[test]
fn bad_input_gets_its_cause_and_place() {
    let shell = shell();
    let five = example("Allocation(");
    shell.write("negative.ron", &five.replace("updates: 4", "updates: -4"));
    shell.write("nan.ron", &five.replace("updates: 4", "updates: NaN"));
    shell.write("ragged.ron", &five.replace("[6, 0, 6, 12, 9]", "[6, 0, 6, 12]"));
    shell.write("short.txt", "2 1\n0 4\n0 7\n1 5\n");
    shell.write("ragged.csv", "id,age,rank\n1,30,a\n2,40\n3,50,b\n");
    shell.write(
        "loop.ron",
        &example("Query(").replace(r#"["officers", "staff"]"#, r#"["officers", "join"]"#),
    );
    shell.write("lost.ron", &example("Costs(").replacen(r#"host: "store""#, r#"host: "shop""#, 1));
    for (arguments, expected) in [
        ("allocate negative.ron", "sites[2].updates: -4 is negative"),
        ("allocate negative.ron", "negative.ron:5:"),
        ("allocate nan.ron", "this is not a number"),
        ("allocate ragged.ron", "costs[1]: this row has 4 figures for 5 sites"),
        ("allocate short.txt", "the file ends too soon"),
        ("allocate five.ron --required 1 --forbidden 1", "`--forbidden`: site `1` is both"),
        ("allocate five.ron --required 1,2 --copies 1", "`--copies`: 2 sites are required"),
        ("allocate five.ron --min-copies 6", "`--min-copies`: 6 copies need more sites"),
        ("allocate five.ron --required 6", "unknown site `6`"),
        ("allocate five.ron --max-response 1s", "has costs, and no times"),
        ("model availability --mtbf -20h", "`-20h` is negative"),
        ("model availability --mttr 0s", "`--mttr`: this cannot be zero"),
        ("model availability --update-rate 5/s --apply-rate 5/s", "never catches up"),
        ("model response --service 1s --rate -1/s --round-trip 1s", "`-1/s` is negative"),
        (
            "model response --service 100ms --rate 10/s --round-trip 1s",
            "`--rate`: the queue is unstable",
        ),
        (
            "model response --service 1s --rate 0 --remote-rate 2 --round-trip 1s",
            "`--remote-rate`: the queue",
        ),
        ("model cost lost.ron", "unknown host `shop`"),
        ("model query sample ragged.csv --where age>1", "ragged.csv:3:5"),
        ("model query sample staff.csv --where agee>1", "did you mean `age`?"),
        ("model query sample staff.csv --where age%>1", "has no `age%` column"),
        ("model query sample staff.csv --where rank>1", "is not a number"),
        ("model query assign loop.ron", "`join` does not come before"),
    ] {
        let output = shell.run(arguments);
        assert!(
            output.status == 2 && output.stderr.contains(expected),
            "{arguments}: {}",
            output.stderr
        );
    }
}

#[test]
fn the_studies_say_what_is_reproduced_and_what_is_not() {
    let shell = shell();
    let claims = &shell.json("study availability")["claims"];
    assert_eq!(
        (&claims[2]["agreement"], &claims[5]["agreement"]),
        (&json!("agrees"), &json!("not reproduced"))
    );
    assert_near(&claims[12]["ours"]["start"], 0.07377);
    let study = shell.json("study allocation --seeds 2");
    assert_eq!(
        (&study["casey"][0]["cost"], &study["casey"][1]["cost"]),
        (&json!(705.0), &json!(687.0))
    );
    assert_near(&study["running_times"][3]["doubled_s"], 136.1 * 365.25 * 86_400.0);
}
