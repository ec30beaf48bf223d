//! `compare`

use crate::Shell;

const HEALTHY: &str = r#"Scenario(protocol: "two-host", config: (acks: 2), duration: "2s", sites: 3,
    network: (latency: Fixed("10ms")), disk: (sync: "0ms"))"#;

#[test]
fn every_combination_is_measured_whatever_the_thread_count() {
    let shell = Shell::new();
    shell.write("s.ron", HEALTHY);
    let vary = r#"--vary config.acks=2,3 --vary network.latency=Fixed("10ms"),Uniform("15ms","25ms") --seeds 5"#;
    let report = shell.json(&format!("compare s.ron {vary} --threads 1"));
    assert_eq!(report, shell.json(&format!("compare s.ron {vary} --threads 3")));

    let medians =
        report["designs"].as_array().unwrap().iter().map(|design| &design["metrics"]["p50_ms"]);
    for (median, expected) in medians.zip([30.0, 60.0, 40.0, 80.0]) {
        let (mean, half) = (median["mean"].as_f64().unwrap(), median["ci95"].as_f64().unwrap());
        assert!((mean - expected).abs() < 3.0 && (half > 0.0) == (expected > 50.0), "{median}");
    }
    assert_eq!(
        report["designs"][3]["design"],
        r#"config.acks=3 network.latency=Uniform("15ms","25ms")"#
    );
}

#[test]
fn a_design_that_fails_is_named_with_its_check_and_seed() {
    let output = Shell::new()
        .run("compare two-host/split-in-half --vary config.takeover=Quorum,FirstLive --seeds 2");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("2/2") && output.stdout.contains("0/2"), "{}", output.stdout);
    assert!(
        output
            .stdout
            .contains("config.takeover=FirstLive did not always pass Durable (first with seed 1)")
    );
}

#[test]
fn the_seeds_start_where_they_are_told_to() {
    let vary = "--vary config.takeover=FirstLive --seeds 1 --seed 40";
    let report = Shell::new().json(&format!("compare two-host/split-in-half {vary}"));
    assert_eq!(report["designs"][0]["first_unmet_seed"]["Durable"], 40);
}

#[test]
fn a_name_in_csv_is_never_a_formula() {
    let shell = Shell::new();
    shell.write("=cmd().ron", HEALTHY);
    let output = shell.run("compare =cmd().ron two-host/pair --csv --seeds 2");
    let lines: Vec<_> = output.stdout.lines().collect();
    assert!(lines[0].starts_with("design,protocol,verdict,runs,passed,p50_ms,p50_ms_ci95,"));
    assert!(lines[1].starts_with("'=cmd().ron,two-host,pass,2,2,30.0000,0.0000,"), "{}", lines[1]);
    shell.write("a;@b.ron", HEALTHY);
    assert!(shell.run("compare a;@b.ron --csv --seeds 1").stdout.contains("\na;'@b.ron,"));
}

#[test]
fn a_bad_variation_is_refused_before_anything_runs() {
    for (vary, cause) in [
        ("sites", "PATH=A,B"),
        ("network.loss=0,2", "not a probability"),
        ("protocol=two-hos", "`two-host`"),
        ("seed=1,2", "--seeds"),
        ("sites=2 --vary sites=3", "varied twice"),
    ] {
        let output = Shell::new().run(&format!("compare two-host/pair --vary {vary}"));
        assert!(output.status == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}
