use backstay::scenarios::statistics::Statistics;

use crate::plan;

fn run(workload: &str) -> (Statistics, Vec<String>) {
    let fields = format!(
        r#"sites: 1, network: (latency: Fixed("10ms")), workload: ({workload}), expect: [Linearizable]"#
    );
    let plan = plan("lone", &fields);
    let report = plan.run();
    report.assert_passed();
    let operations =
        (0..report.history.timings().count()).map(|index| report.history.describe(index));
    (Statistics::new(&plan, &report), operations.collect())
}

fn share(operations: &[String], part: &str) -> f64 {
    operations.iter().filter(|operation| operation.contains(part)).count() as f64
        / operations.len() as f64
}

#[test]
fn a_closed_loop_waits_for_each_answer_and_then_thinks() {
    assert!(run("clients: 2").0.ok.abs_diff(1000) <= 4);
    assert!(run(r#"clients: 2, think: "80ms""#).0.ok.abs_diff(200) <= 4);
}

#[test]
fn a_fixed_rate_does_not_wait_for_answers() {
    let (regular, _) = run("clients: 2, rate: 1000");
    assert!(regular.ok.abs_diff(10_000) <= 40 && regular.failed == 0, "{}", regular.ok);
    assert_eq!(regular.latency.percentile(100.0).unwrap().to_string(), "20ms");
    assert!(run("rate: 1000, arrivals: Poisson").0.ok.abs_diff(10_000) < 300);
}

#[test]
fn a_client_with_no_room_sheds_requests_as_failed() {
    let (statistics, _) = run("clients: 1, rate: 125, in_flight: 1");
    assert!(statistics.failed.abs_diff(statistics.ok * 2) <= 4, "{statistics:?}");
}

#[test]
fn the_mix_has_every_operation_in_its_share() {
    let (_, operations) =
        run("clients: 20, mix: (get: 5, put: 1, delete: 1, add: 1, multiply: 1, cas: 1)");
    for (part, expected) in
        [("Get", 0.5), ("Put", 0.1), ("Delete", 0.1), ("Add", 0.1), ("Multiply", 0.1), ("Cas", 0.1)]
    {
        assert!((share(&operations, part) - expected).abs() < 0.02, "{part}");
    }
    assert!(
        operations
            .iter()
            .any(|one| one.contains("Cas") && one.contains("Some") && one.ends_with("Done"))
    );
}

#[test]
fn zipf_keys_favour_the_first() {
    assert!((share(&run("clients: 20, keys: 4").1, "(k0") - 0.25).abs() < 0.02);
    assert!(
        (share(&run("clients: 20, keys: 4, popularity: Zipf(1)").1, "(k0") - 0.48).abs() < 0.02
    );
}

#[test]
fn a_script_runs_each_clients_steps_in_order() {
    let (_, operations) = run(
        r#"script: [(op: Put("é", 6)), (op: Multiply("é", 7)), (at: "1s", client: 1, op: Cas("é", 42, 1)),
            (at: "2s", op: Delete("é")), (op: Cas("é", 1, 2))]"#,
    );
    assert_eq!(
        operations,
        [
            "client0#1 Put(é, 6) = Done",
            "client0#2 Multiply(é, 7) = Value(42)",
            "client1#1 Cas(é, Some(42), 1) = Done",
            "client0#3 Delete(é) = Done",
            "client0#4 Cas(é, Some(1), 2) = Missing",
        ],
    );
}

#[test]
fn latency_is_reported_by_the_region_that_a_client_sits_in() {
    let plan = plan(
        "lone",
        r#"sites: [(name: "a", region: "near")], workload: (regions: ["near", "far"]),
            network: (latency: RoundTrips([("near", "far", "90ms"), ("near", "near", "2ms")]))"#,
    );
    let by_region = Statistics::new(&plan, &plan.run()).latency_by_region;
    let medians: Vec<_> = by_region
        .iter()
        .map(|(name, all)| format!("{name} {}", all.percentile(50.0).unwrap()))
        .collect();
    assert_eq!(medians, ["far 90ms", "near 2ms"]);
}
