//! Bad scenarios are refused with a position and a hint, and good ones are read as people type them.

use backstay::{Filter, InputError, Plan};

const SITES: &str = r#"sites: [(name: "ab"), (name: "cd"), (name: "ef")],"#;

/// `§` marks where the error must point.
#[track_caller]
pub(crate) fn refused(fields: &str, message: &str, hint: &str) {
    let sites = if fields.contains("sites:") { "" } else { SITES };
    let protocol = if fields.contains("protocol") { "" } else { r#"protocol: "two-host","# };
    let text = format!("// é\nScenario({protocol} {sites}\n    {fields}\n)");
    let Err(error) = backstay::registry().parse("bad.ron", &text.replace('§', "")) else {
        panic!("accepted: {fields}")
    };
    let before = text.split_once('§').unwrap().0;
    let (line, column) =
        (before.lines().count(), before.lines().last().unwrap().chars().count() + 1);
    let shown = error.to_string();
    assert!(
        shown.starts_with(&format!("bad.ron:{line}:{column}: ")),
        "{shown}, not column {column}: {fields}"
    );
    assert!(shown.contains(message), "{shown}");
    assert!(
        error.hint.as_ref().is_some_and(|text| text.contains(hint)),
        "{:?}: {fields}",
        error.hint
    );
}

#[test]
fn a_title_is_passed_over_and_a_damaged_file_has_its_cause_named() {
    let parse = |text: &str| backstay::registry().parse("it.ron", text);
    let body = "Scenario(\n    protocol: \"two-host\",\n    sites: 3,\n)";
    let titled =
        parse(&format!("Füße: \"two\"\r\nScenario (draft)\nFailover(v2)\n\n// why\n{body}"))
            .unwrap();
    assert_eq!(titled.scenario().to_ron(), parse(body).unwrap().scenario().to_ron());
    for (text, cause) in [
        (format!("Title\n{}", body.replace("sites", "sights")), "it.ron:4:5: unknown field"),
        (" \n".into(), "is empty"),
        (format!("// why\n{body}x").replace('\n', "\r"), "it.ron:5:2: "),
        (body.replace("sites", "\x1b[32msites"), "it.ron:3:5: this is a terminal's colour code"),
    ] {
        let error = parse(&text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn letter_case_curly_quotes_and_line_ends_make_no_difference() {
    let clean = r#"// put: Put
        Scenario(protocol: "two-host", config: (takeover: FirstLive), duration: "2s",
        sites: [(name: "put"), (name: "Sites"), (name: "é")],
        workload: (script: [(op: Put("put", 1)), (at: "12ms", op: Put("x", 2))]),
        faults: [(at: "1s", fault: Crash("put"), lasting: "1s")], expect: [Linearizable])"#;
    let read = |text: &str| {
        let plan = backstay::registry().parse("it", text).unwrap_or_else(|it| panic!("{it}"));
        plan.scenario().to_ron().unwrap()
    };
    let changes: [&[(&str, &str)]; 7] = [
        &[("\n", "\r")],
        &[("Scenario(protocol", "scenario(Protocol"), ("two-host", "Two-Host")],
        &[("sites:", "SITES:"), ("name:", "Name:"), ("at:", "At :"), ("takeover", "TakeOver")],
        &[("Put(", "put("), ("Crash", "crash"), ("FirstLive", "firstlive"), ("Linear", "LINEAR")],
        &[("12ms", "12 Ms"), ("2s", "2 S")],
        &[(r#""put""#, "“put”"), (r#""é""#, "„é“")],
        &[(r#"(name: "put")"#, r#""put""#), (r#"(name: "é")"#, r#""é""#)],
    ];
    for changes in changes {
        let text = changes.iter().fold(clean.to_owned(), |text, (old, new)| text.replace(old, new));
        assert_eq!(read(&text), read(clean), "{text}");
    }
    refused(r#"Faults: [(Fault: crash(§"AB"))]"#, "unknown site", "`ab`");
    refused(r#"workload: (homes: [“ab”], §klients: 1)"#, "unknown field", "`clients`");
    refused(r#"duration: §"5M""#, "minutes or months", "min");
}

#[test]
fn the_syntax_of_another_language_is_named() {
    refused("protocol: §'two-host'", "single quotes", "double");
    refused("seed: 1, §# why", "comment", "//");
    refused("seed: 1§; duration: \"1s\"", "`;`", "comma");
    refused("seed §= 1", "`=`", "colon");
    refused("network: (loss: 1§%)", "percentage", "fraction");
    refused(r#"network: (loss: §"0.1")"#, "a number", "without quotes");
    refused("workload: (rate: 1,§000)", "comma cuts", "1000");
    refused("expect: §Linearizable", "a list", "square brackets");
    refused(r#"faults: [§Crash("ab")]"#, "not inside an entry", "fault: Crash");
}

#[test]
fn a_misspelt_word_gets_a_suggestion() {
    refused(r#"§duraton: "5s""#, "unknown field `duraton`", "`duration`");
    refused(r#"protocol: §"two-hosts""#, "unknown protocol", "`two-host`");
    refused("config: (takeover: §FirstAlive)", "unknown choice", "`FirstLive`");
    refused("workload: (mix: (§gets: 1))", "unknown field", "`get`");
    refused(r#"faults: [(fault: §Crush("ab"))]"#, "unknown choice", "`Crash`");
    refused(
        r#"faults: [(fault: Partition([["ab"], ["cd", §"eff"]]))]"#,
        "unknown site `eff`",
        "`ef`",
    );
    refused(r#"faults: [(fault: Crash(§"@primry"))]"#, "unknown role", "`@primary`");
    refused(r#"faults: [(fault: Drop(message: §"Relai"))]"#, "unknown message kind", "`Relay`");
    refused(
        r#"faults: [(when: Sent(message: §"ack"), fault: Crash("ab"))]"#,
        "unknown message kind",
        "`Ack`",
    );
    refused(
        r#"faults: [(when: Sent(§form: "ab"), fault: Crash("ab"))]"#,
        "unknown field",
        "`from`",
    );
    refused(r#"expect: [Invariant(§"agrement")]"#, "unknown invariant", "`agreement`");
    refused(r#"network: (links: [(from: §"abb", loss: 1)])"#, "unknown site", "`ab`");
    refused(r#"workload: (script: [(via: §"cdd", op: Get("x"))])"#, "unknown site", "`cd`");
    refused(r#"focus: (kinds: [§"roles"])"#, "unknown message kind", "`role`");
}

#[test]
fn a_value_that_cannot_work_is_refused() {
    refused(r#"sites: [(name: "é"), (name: §"é")]"#, "`é` is repeated", "of its own");
    refused(r#"sites: [(name: "n", count: 3), (name: §"n1")]"#, "`n1` is repeated", "of its own");
    refused(r#"sites: [(name: §"a\u{1b}[2J")]"#, "cannot be a name", "printable");
    refused("sites: §[]", "no sites", "add one");
    refused("sites: §3000000", "limit of 2000000", "fewer");
    refused("sites: §1", "2 hosts cannot acknowledge among 1", "add sites");
    refused("config: (acks: §4)", "4 hosts", "from 1 to 3");
    refused(r#"config: (heartbeat: §"0s")"#, "cannot be zero", "leave it out");
    refused(
        r#"network: (latency: §Uniform("15ms", "5ms"))"#,
        "reversed",
        r#"Uniform("5ms", "15ms")"#,
    );
    refused("network: (loss: §1.5)", "1.5 is not a probability", "0 to 1");
    refused("network: (loss: §NaN)", "not a probability", "0 to 1");
    refused(r#"network: (bandwidth: §"fast")"#, "not a bandwidth", "MB/s");
    refused("workload: (mix: §())", "no operations", "weight");
    refused("workload: (rate: §0)", "not a rate", "above 0");
    refused("workload: (rate: §9000000)", "limit of 20000000", "lower");
    refused(r#"workload: (rate: 5, think: §"1s")"#, "no effect", "remove");
    refused(r#"faults: [(fault: Partition([["ab"], [§"ab"]]))]"#, "two groups", "one");
    refused(r#"faults: [(fault: §Delay(from: "ab"))]"#, "needs a length", "by:");
    refused(r#"faults: [(fault: Crash(§"client0"))]"#, "client", "site");
}

#[test]
fn a_time_needs_a_unit_and_quotes() {
    refused(r#"duration: §"5""#, "no unit", r#""5ms""#);
    refused("duration: §5", "no unit", r#""5s""#);
    refused("duration: §1.5", "no unit", r#""1.5s""#);
    refused(r#"faults: [(at: §"-1s", fault: Crash("ab"))]"#, "negative", "zero or more");
    refused("duration: §5s", "quotes", r#""5s""#);
}

#[test]
fn a_region_needs_its_figures() {
    let with = |region| {
        format!(
            r#"sites: [(name: "a", region: "east"), (name: "b", region: "west"), (name: "c", region: {region})],"#
        )
    };
    let figures = r#"RoundTrips([("east", "west", "1ms"), ("west", "north", "1ms")]))"#;
    refused(
        &format!("{} network: (latency: {figures}", with(r#"§"nort""#)),
        "unknown region",
        "`north`",
    );
    let missing = format!("{} network: (latency: §{figures}", with(r#""north""#));
    refused(&missing, "no round trip between `east` and `north`", "add one");
    refused(r#"network: (latency: §File("nowhere.csv"))"#, "cannot read nowhere.csv", "relative");
}

fn load(text: &str, settings: &[&str]) -> Result<Plan, InputError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rtt.csv"), "from,to,rtt\nab,cd,20\nab,ef,40\ncd,ef,60\n")
        .unwrap();
    std::fs::write(folder.path().join("s.ron"), text).unwrap();
    let settings: Vec<_> = settings.iter().map(|setting| setting.to_string()).collect();
    backstay::registry().load_with(folder.path().join("s.ron"), &settings)
}

fn digest(fields: &str, settings: &[&str]) -> Option<u64> {
    let plan =
        load(&format!(r#"Scenario(protocol: "two-host", {SITES} {fields})"#), settings).unwrap();
    plan.run_traced(Filter::kinds(["violation"])).summary.digest
}

#[test]
fn a_value_may_be_wrapped_in_some() {
    assert_eq!(digest("workload: (clients: 5)", &[]), digest("workload: (clients: Some(5))", &[]));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let clean = format!("// A comment\nScenario(\n protocol: \"two-host\",\n {SITES}\n)\n");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(
        load(&windows, &[]).unwrap().run().summary.events,
        load(&clean, &[]).unwrap().run().summary.events
    );
}

#[test]
fn a_latency_file_is_relative_to_its_scenario_and_holds_round_trips() {
    let inline = |[a, b, c]: [u32; 3]| {
        format!(
            r#"network: (latency: RoundTrips([("ab", "cd", "{a}ms"), ("ab", "ef", "{b}ms"), ("cd", "ef", "{c}ms")]))"#
        )
    };
    assert_eq!(
        digest(r#"network: (latency: File("rtt.csv"))"#, &[]),
        digest(&inline([20, 40, 60]), &[])
    );
    assert_eq!(
        digest(r#"network: (latency: OneWayFile("rtt.csv"))"#, &[]),
        digest(&inline([40, 80, 120]), &[])
    );
}

#[test]
fn a_setting_replaces_a_field_or_adds_it() {
    let fault =
        |lasting| format!(r#"faults: [(at: "1s", fault: Crash("ab"), lasting: "{lasting}")],"#);
    let settings = [
        "faults[0].lasting=2s",
        "network.loss=0.1",
        "network.fifo=true",
        "config.takeover=FirstLive",
    ];
    let expected =
        format!("{} network: (loss: 0.1, fifo: true), config: (takeover: FirstLive)", fault("2s"));
    assert_eq!(digest(&fault("1s"), &settings), digest(&expected, &[]));
    assert_eq!(
        digest("workload: ()", &["workload.keys=1", "protocol=two-host"]),
        digest("workload: (keys: 1)", &[])
    );
}

#[test]
fn an_error_is_laid_at_the_setting_or_the_file_whichever_has_it() {
    let text = format!("Scenario(protocol: \"two-host\", {SITES} duration: \"0s\")");
    let error = |settings: &[&str]| load(&text, settings).err().unwrap().to_string();
    assert_eq!(
        error(&["seed=5", "network.loss=0"]).rsplit_once("s.ron").unwrap().1,
        error(&[]).rsplit_once("s.ron").unwrap().1
    );
    assert!(error(&["duration=1s", "network.los=1"]).starts_with("`network.los=1`: unknown field"));
    assert!(error(&["faults[3].at=1s"]).contains("there is no"));
    assert!(error(&["seed"]).contains("PATH=VALUE"));
}

#[test]
fn no_truncation_or_deep_nesting_panics() {
    let text = backstay::registry().source("two-host/failover".as_ref()).unwrap().text;
    for end in 0..text.trim_end().len() {
        let error = backstay::registry().parse("cut", &text[..end]).err().unwrap();
        assert!(error.place.is_some() && error.hint.is_some(), "{error}");
    }
    let deep = format!(r#"Scenario(protocol: "two-host", sites: {}"#, "[".repeat(100_000));
    assert!(backstay::registry().parse("deep", &deep).is_err());
}

#[test]
fn a_setting_lands_outside_comments_and_needs_no_quotes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it.ron");
    let text =
        "Scenario(protocol: \"two-host\", sites: 3, network: (\n// latency: Fixed(\"5ms\"),\n))";
    std::fs::write(&path, text.replace('3', "[(name: \"a\"), (name: \"b\")]")).unwrap();
    let settings = [
        "network.loss=0.5",
        "sites[0].name=Oslo",
        "sites[1].name=東京",
        "config.takeover=firstlive",
    ];
    let plan = backstay::registry().load_with(&path, &settings.map(String::from)).unwrap();
    let written = plan.scenario().to_ron().unwrap();
    for part in ["loss: 0.5", "\"Oslo\"", "\"東京\"", "takeover: FirstLive"] {
        assert!(written.contains(part), "{part}: {written}");
    }
}
