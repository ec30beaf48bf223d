use backstay::actors::Duration;
use backstay::actors::fault::{Fault, Scripted, Slowness, Tampering};
use backstay::scenarios::statistics::Statistics;
use backstay::{Explorer, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::plan;

/// Any fault but a wipe, on any of `hosts`, which may never end.
fn fault(hosts: u32) -> impl Strategy<Value = Scripted> {
    let millis = |range: std::ops::Range<u64>| range.prop_map(Duration::from_millis);
    let choices = (0..11, 0..hosts, 1..hosts, millis(1..800));
    let lasting = prop::option::weighted(0.9, millis(0..1500));
    (choices, millis(0..2000), lasting).prop_map(
        move |((kind, site, distance, by), at, lasting)| {
            let name = |number: u32| format!("s{}", number % hosts).into();
            let from_site =
                Tampering { from: Some(name(site)), chance: Some(0.5), ..Default::default() };
            let late = Tampering { by: Some(by), ..from_site.clone() };
            let fault = match kind {
                0 => Fault::Crash(name(site)),
                1 => Fault::PowerLoss(name(site)),
                2 => Fault::Pause(name(site)),
                3 => Fault::Isolate(name(site)),
                4 => Fault::Partition(vec![(site..site + distance).map(name).collect()]),
                5 => Fault::Cut { from: name(site), to: name(site + distance) },
                6 => Fault::Drop(from_site),
                7 => Fault::Delay(late),
                8 => Fault::Duplicate(late),
                9 => Fault::Slow(Slowness {
                    disk: Some(name(site)),
                    by: Some(by),
                    ..Default::default()
                }),
                _ => Fault::Skew { site: name(site), offset: Default::default(), drift: 3.0 },
            };
            Scripted { lasting, ..Scripted::new(fault).at(at) }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1976),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// However often one host is wiped, another disk has each update.
    #[test]
    fn any_mix_of_faults_leaves_it_linearizable_and_durable(
        (hosts, faults) in (3u32..=5).prop_flat_map(|n| (Just(n), prop::collection::vec(fault(n), 0..10))),
        (victim, wipes) in (0..3, prop::collection::vec(0u64..2000, 0..3)),
        seed: u32,
    ) {
        let fields = format!(
            r#"seed: {seed}, sites: {hosts}, duration: "2s", recovery: "2s", settle: "1s",
                network: (loss: 0.02, duplicate: 0.02), config: (compact_after: 16),
                workload: (keys: 2, mix: (get: 4, put: 2, delete: 1, add: 1, multiply: 1, cas: 1)),
                expect: [Linearizable, Durable, Invariant("agreement")]"#
        );
        let wipe = |&at: &u64| {
            let fault = Scripted::new(Fault::Wipe(format!("s{victim}").into()));
            fault.at(Duration::from_millis(at)).lasting(Duration::from_millis(20))
        };
        let faults = faults.into_iter().chain(wipes.iter().map(wipe)).collect();
        let report = plan("two-host", &fields).with(|scenario| scenario.faults = faults).unwrap().run();
        for judgement in &report.judgements[..3.min(report.judgements.len())] {
            prop_assert_eq!(judgement.verdict, Verdict::Pass, "{}", judgement);
        }
    }
}

#[test]
fn the_explorer_finds_nothing_and_reaches_every_mark() {
    for hosts in 3..=5 {
        let exploration =
            Explorer::runs(1_500).explore(&plan("two-host", &format!("sites: {hosts}"))).unwrap();
        exploration.assert_passed();
        assert_eq!(exploration.unreached(), [""; 0]);
    }
}

#[test]
fn other_safe_settings_survive_the_explorer() {
    for fields in [
        "sites: 2",
        "sites: 1, config: (acks: 1)",
        "sites: 3, config: (acks: 1)",
        "sites: 3, config: (acks: 3)",
        "sites: 4, config: (acks: 3)",
        "sites: 5, config: (acks: 3, compact_after: 1)",
        "sites: 3, network: (fifo: true, loss: 0.05)",
        r#"sites: 3, workload: (give_up: "200ms", mix: (get: 1, put: 1))"#,
        "sites: 3, workload: (rate: 60)",
    ] {
        Explorer::runs(250).explore(&plan("two-host", fields)).unwrap().assert_passed();
    }
}

#[test]
fn a_write_takes_one_delay_more_than_it_has_holders() {
    for (acks, expected) in [(1, "20ms"), (2, "30ms"), (3, "40ms")] {
        let fields = format!(
            r#"config: (acks: {acks}), sites: 4, network: (latency: Fixed("10ms")), disk: (sync: "0ms")"#
        );
        let plan = plan("two-host", &fields);
        let median = Statistics::new(&plan, &plan.run()).latency.percentile(50.0).unwrap();
        assert_eq!(median.to_string(), expected);
    }
}

#[test]
fn its_default_timeouts_fit_a_slow_network() {
    let fields = r#"sites: 3, duration: "10m", network: (latency: Uniform("1s", "3s")),
        faults: [(at: "2m", fault: Crash("@primary"))], expect: [Linearizable, Durable, OutageAtMost("90s")]"#;
    plan("two-host", fields).run().assert_passed();
}

#[test]
fn the_primary_and_one_host_are_enough() {
    let fields = r#"sites: 5, workload: (homes: ["s0"]), expect: [Linearizable, Durable, OutageAtMost("500ms")],
        faults: [(at: "1s", fault: Crash("s1")), (at: "1s", fault: Crash("s2")), (at: "1s", fault: Crash("s3")),
            (at: "3s", fault: PowerLoss("s0"), lasting: "10ms")]"#;
    plan("two-host", fields).run().assert_passed();
}

#[test]
fn every_disk_can_be_wiped_in_turn() {
    let wipe =
        |site| format!(r#"(at: "{}s", fault: Wipe("s{site}"), lasting: "100ms"),"#, 2 * site + 1);
    let faults: String = (0..4).map(wipe).collect();
    let fields = format!(
        r#"sites: 4, faults: [{faults}], expect: [Linearizable, Durable, Converged, Progress]"#
    );
    plan("two-host", &fields).run().assert_passed();
}

#[test]
fn two_hosts_wiped_at_once_stall_and_do_not_guess() {
    let fields = r#"sites: 3, expect: [Linearizable, Violates(Progress)], faults: [
        (at: "1s", fault: Wipe("s0"), lasting: "100ms"), (at: "1s", fault: Wipe("s1"), lasting: "100ms")]"#;
    plan("two-host", fields).run().assert_passed();
}

#[test]
fn an_isolated_host_does_not_depose_the_primary_when_it_returns() {
    let fields = r#"sites: 3, faults: [(at: "1s", fault: Isolate("s2"), lasting: "5s")]"#;
    let report = plan("two-host", fields).run();
    assert!(report.summary.traffic["Poll"].lost > 0);
    assert!(!report.summary.marks.contains_key("a backup takes over"));
}
