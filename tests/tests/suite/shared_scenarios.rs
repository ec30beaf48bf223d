//! The scenarios that come with the public data, and that data as a scenario's latency.

use backstay::Plan;
use backstay::actors::Duration;
use backstay::scenarios::statistics::Statistics;
use backstay_tests::data_folder;

fn load(name: &str) -> Plan {
    backstay::load(data_folder().join("../scenarios").join(name)).unwrap()
}

#[test]
#[ignore = "needs BACKSTAY_DATA"]
fn a_write_takes_three_delays() {
    let plan = load("three-delays.ron");
    let report = plan.run();
    report.assert_passed();
    assert_eq!(
        Statistics::new(&plan, &report).latency.percentile(50.0),
        Some(Duration::from_millis(30))
    );
}

#[test]
#[ignore = "needs BACKSTAY_DATA"]
fn operations_resume_within_three_seconds_of_a_power_loss_on_aws() {
    for seed in 0..50 {
        let report = load("aws-failover.ron").with(|scenario| scenario.seed = seed).unwrap().run();
        report.assert_passed();
        let lost = report.summary.episodes[0].start;
        let later = report.history.timings().filter(|timing| timing.invoked.time > lost);
        let resumed = later.filter_map(|timing| timing.completed()).min().unwrap();
        assert!(resumed - lost < Duration::from_secs(3), "seed {seed}: {}", resumed - lost);
    }
}

#[test]
#[ignore = "needs BACKSTAY_DATA"]
fn two_pairs_form_only_under_the_1976_rule() {
    let plan = load("two-pairs.ron");
    plan.run().assert_passed();
    plan.with(|scenario| (scenario.config, scenario.expect) = (None, None))
        .unwrap()
        .run()
        .assert_passed();
}

#[test]
#[ignore = "needs BACKSTAY_DATA"]
fn every_shape_of_latency_file_runs_a_scenario() {
    for (file, regions) in [
        ("latency/cloudping/p50.json", ["us-east-1", "eu-west-1", "sa-east-1"]),
        ("latency/azure/latency.csv", ["East US", "West Europe", "Japan East"]),
        ("latency/intercloud/results.csv", ["us-east-1", "eu-west-1", "eu-north-1"]),
        ("latency/netlatency/PlanetLabData_1", ["0", "3", "489"]),
        ("topologies/graphml/Abilene.graphml", ["Seattle", "New York", "Houston"]),
    ] {
        let sites: String = regions.iter().map(|region| format!("(name: {region:?}),")).collect();
        let fields =
            format!("sites: [{sites}], network: (latency: File({:?}))", data_folder().join(file));
        let plan = crate::plan("two-host", &fields);
        let report = plan.run();
        report.assert_passed();
        assert!(
            Statistics::new(&plan, &report).latency.percentile(50.0)
                > Some(Duration::from_millis(20)),
            "{file}"
        );
    }
}
