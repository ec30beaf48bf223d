use backstay::protocols::chord::{Chord, Op};
use backstay::scenarios::schema::{Part, StepSpec};
use backstay::{Explorer, Report, Verdict};

use crate::plan;
use crate::scenario_files::refused;

const VARIANTS: [&str; 8] = [
    "sites: 5",
    "sites: 8, config: (bits: 8, founders: 2, copies: 2),
        workload: (mix: (get: 5, put: 5, delete: 1, churn: 1, movers: [2, 3, 4, 5, 6, 7]))",
    "sites: 9, config: (bits: 8, durability: Groups, copies: 2),
        workload: (mix: (get: 9, put: 9, churn: 1, movers: [4, 5, 6]))",
    "sites: 4, config: (bits: 8, servers: 3, copies: 2, transfers: (scheme: ManyToMany, limit: 4))",
    r#"sites: 5, config: (storage: TwoChoicesWithPointers, popular: (reads: 2, lifetime: "200ms"))"#,
    "sites: 5, config: (storage: TwoChoices, copies: 1)",
    r#"sites: 5, config: (storage: Indirect("500ms"), copies: 2)"#,
    "sites: 5, config: (bits: 8, copies: 1, transfers: (scheme: OneToOne, limit: 4)), workload: (keys: 14)",
];

fn sites(report: &Report) -> impl Iterator<Item = &Chord> {
    report.sites::<Chord>().unwrap().iter().map(|(_, site)| site)
}

#[test]
fn the_explorer_finds_nothing_in_any_variant_and_reaches_every_mark() {
    let mut unreached = plan("chord", "sites: 3").protocol().marks().to_vec();
    for fields in VARIANTS {
        let exploration = Explorer::runs(60).explore(&plan("chord", fields)).unwrap();
        exploration.assert_passed();
        unreached.retain(|mark| exploration.unreached().contains(mark));
    }
    assert_eq!(unreached, [""; 0]);
}

#[test]
fn one_client_of_a_healthy_ring_reads_its_writes_with_any_storage() {
    for storage in ["Direct", "TwoChoices", "TwoChoicesWithPointers", r#"Indirect("1s")"#] {
        for count in [1, 2, 20] {
            let fields = format!(
                r#"sites: {count}, config: (storage: {storage}), duration: "3s",
                workload: (clients: 1), expect: [Linearizable, Invariant("retrievable")]"#
            );
            plan("chord", &fields).run().assert_passed();
        }
    }
}

#[test]
fn each_invariant_can_fail() {
    for (invariant, fault) in [
        ("ring", r#"(at: "1s", fault: Partition([["s0", "s1", "s2"]]))"#),
        ("retrievable", r#"(at: "1s", fault: Wipe("*"), lasting: "1s")"#),
    ] {
        let fields = format!(
            r#"sites: 6, duration: "2s", workload: (script: [(op: Put("x", 1))]), faults: [{fault}],
            expect: [Invariant({invariant:?})]"#
        );
        assert_eq!(plan("chord", &fields).run().verdict(), Verdict::Fail, "{invariant}");
    }
}

#[test]
fn a_ring_forms_after_a_total_outage_with_none_of_its_founding_servers() {
    let fields = r#"sites: 5, config: (bits: 8, copies: 1, transfers: (scheme: OneToOne, limit: 4)),
        workload: (keys: 14), duration: "4s", faults: [(at: "3s", fault: Crash("*"), lasting: "70ms")]"#;
    for seed in 1..=12 {
        plan("chord", &format!("{fields}, seed: {seed}")).run().assert_passed();
    }
}

#[test]
fn links_outlive_a_provider_whose_clock_is_wrong() {
    let fields = r#"sites: [(name: "slow", offset: "-1h"), (name: "s", count: 4)], duration: "4s",
        config: (storage: Indirect("500ms")), expect: [Linearizable],
        workload: (script: [(op: Put("x", 1)), (at: "3s", op: Get("x"))])"#;
    plan("chord", fields).run().assert_passed();
}

#[test]
fn extra_copies_spread_the_reads_of_a_popular_key() {
    let busiest = |config: &str| {
        let fields = format!(
            r#"sites: 64, config: ({config}), duration: "2s", settle: "1s",
            workload: (clients: 64, keys: 1, mix: (get: 1))"#
        );
        let report = plan("chord", &fields).run();
        let answered: Vec<_> = sites(&report).map(|site| site.traffic().answered).collect();
        *answered.iter().max().unwrap() as f64 / answered.iter().sum::<u64>() as f64
    };
    assert_eq!(busiest(""), 1.0);
    assert!(busiest(r#"popular: (reads: 3, lifetime: "500ms")"#) < 0.15);
}

#[test]
fn every_scheme_of_transfers_leaves_no_site_heavy() {
    for scheme in ["OneToOne", "OneToMany", "ManyToMany"] {
        let heavy = |from: &str| {
            let fields = format!(
                r#"sites: 12, duration: "2s", workload: (clients: 30, keys: 300, mix: (put: 1)),
                config: (servers: 5, copies: 1, transfers: (scheme: {scheme}, limit: 32, from: {from:?}))"#
            );
            let report = plan("chord", &fields).run();
            report.assert_passed();
            sites(&report).filter(|site| site.owned() > 32).count()
        };
        assert!(heavy("1h") > 1);
        assert_eq!(heavy("2s"), 0, "{scheme}");
    }
}

#[test]
#[ignore = "it takes half a minute"]
fn two_choices_give_the_known_loads_for_the_slides_experiment() {
    let fields = r#"sites: 4096, config: (bits: 22, copies: 1, period: "1h", storage: TwoChoices),
        network: (latency: Fixed("1us")), disk: (sync: "1us"), recovery: "1h", settle: "1ms", expect: []"#;
    let put = |number| {
        let op = Part::new(Op::Put(format!("doc:0:{number}").as_str().into(), 1));
        StepSpec { at: None, client: 0, via: None, op }
    };
    let script = (1..=500_000).map(put).collect();
    let report = plan("chord", fields).with(|it| it.workload.script = script).unwrap().run();
    let mut loads: Vec<_> = sites(&report).map(|site| site.keys().count()).collect();
    loads.sort_unstable();
    assert_eq!(
        (loads[4095], loads[4055], loads.partition_point(|&load| load == 0)),
        (183, 182, 13)
    );
}

#[test]
fn the_pane_marks_the_servers_whose_view_is_wrong() {
    let fields = r#"sites: 6, faults: [(at: "1s", fault: Isolate("s0"))], duration: "2s""#;
    let marked = |fields| {
        let mut run = plan("chord", fields).inspect();
        run.run_to(u32::MAX);
        let rows = run.pane().unwrap().rows;
        (rows.len(), rows.iter().any(|row| row.is_marked))
    };
    assert_eq!([marked("sites: 6"), marked(fields)], [(6, false), (6, true)]);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (fields, message, hint) in [
        ("config: (copies: §9)", "cannot be 9", "from 1 to"),
        ("config: (bits: §2)", "over half the ring", "more"),
        (r#"config: (period: §"1ms")"#, "before it could answer", "at least"),
        ("config: (servers: 2, durability: §Groups)", "whole sites", "Successors"),
        (r#"config: (storage: §Indirect("1ms"))"#, "would lapse", "at least"),
        ("workload: (script: [(op: §Leave(0))])", "cannot leave", "later site"),
        ("workload: (script: [(op: §Join(70))])", "no site 70", "from 0"),
        ("workload: (mix: (churn: §1))", "no site may move", "movers"),
    ] {
        refused(&format!(r#"protocol: "chord", {fields}"#), message, hint);
    }
}
