use backstay::actors::kv::{Answer, Op, Store};
use backstay::actors::{Check, Context, RequestId, Service, Site, SiteId};
use backstay::protocols::sequencing::{KEPT, UNACKNOWLEDGED};
use backstay::scenarios::explore::Exploration;
use backstay::{Explorer, Verdict};

use crate::plan;

const PROTOCOLS: [&str; 3] = ["primary-host", "reservation-centre", "timestamp"];
const ROUGH: &str = r#"network: (latency: Uniform("1ms", "15ms"), loss: 0.03, duplicate: 0.03)"#;
const EVERY_UPDATE: &str = r#"workload: (keys: 3, think: "10ms",
    mix: (get: 3, put: 2, delete: 1, add: 2, cas: 1, add_percent: 1, predicate: 1))"#;

#[track_caller]
pub(crate) fn assert_clean(exploration: &Exploration, what: &str) {
    let found: Vec<_> = exploration.findings.iter().map(|it| it.judgement.to_string()).collect();
    assert!(found.is_empty(), "{what}: {found:#?}");
    assert!(exploration.inconclusive.is_empty(), "{what}: {:?}", exploration.inconclusive.keys());
}

#[track_caller]
fn explore(protocol: &str, fields: &str) -> Exploration {
    let exploration = Explorer::runs(150).explore(&plan(protocol, fields)).unwrap();
    assert_clean(&exploration, &format!("{protocol} with {fields}"));
    exploration
}

#[test]
fn defaults_keep_their_guarantees_and_reach_every_mark() {
    for protocol in PROTOCOLS {
        let marks = explore(protocol, &format!("sites: 4, {ROUGH}")).marks;
        assert!(marks.values().all(|&runs| runs > 0), "{protocol}: {marks:?}");
    }
}

#[test]
fn variants_keep_theirs_under_every_sort_of_update() {
    for (protocol, config) in [
        ("primary-host", "broadcaster: Originator"),
        ("primary-host", "sequencers: 1"),
        ("reservation-centre", "apply: Optimistic, block: 3"),
        ("timestamp", "apply: Optimistic"),
        ("timestamp", r#"apply: Optimistic, delay: "20ms""#),
    ] {
        explore(protocol, &format!("config: ({config}), sites: 4, {ROUGH}, {EVERY_UPDATE}"));
    }
}

#[test]
fn last_writer_wins_converges_while_it_collects_tombstones() {
    let workload = "workload: (keys: 3, mix: (put: 1, delete: 1))";
    explore(
        "timestamp",
        &format!("config: (apply: LastWriterWins), sites: 3, {ROUGH}, {workload}"),
    );
}

#[test]
fn final_answers_are_linearizable_however_wrong_the_clocks() {
    let fields = r#"sites: 3, clocks: (offset: "1s", drift: 0.01), expect: [Linearizable],
        workload: (keys: 2, mix: (put: 2, add: 2, add_percent: 1, predicate: 1))"#;
    for protocol in PROTOCOLS {
        explore(protocol, &format!("{fields}, {ROUGH}"));
    }
}

#[test]
fn two_host_passes_the_same_checks_on_the_same_scenario() {
    let expect = "expect: [Linearizable, Durable, SameOrder, SerialReplay]";
    explore("two-host", &format!("sites: 3, {EVERY_UPDATE}, {expect}"));
}

#[test]
fn a_host_that_never_returns_leaves_acknowledged_updates_durable() {
    for (protocol, victim) in PROTOCOLS.into_iter().flat_map(|it| [(it, "s0"), (it, "s3")]) {
        for at in 500..520 {
            let fault = format!(r#"faults: [(at: "{at}ms", fault: PowerLoss({victim:?}))]"#);
            let times = r#"duration: "1s", recovery: "1s", settle: "1s""#;
            let fields = format!("sites: 4, {times}, {fault}, expect: [Durable, SameOrder]");
            plan(protocol, &fields).run().assert_passed();
        }
    }
}

#[test]
fn an_agreed_order_against_real_time_is_not_durable() {
    let fields = r#"config: (apply: Optimistic, interval: "1s"), sites: 3,
        workload: (script: [(at: "400ms", client: 2, op: Put("x", 1)), (at: "600ms", op: Put("x", 2))]),
        expect: [SerialReplay, Violates(Durable)]"#;
    plan("reservation-centre", fields).run().assert_passed();
}

#[test]
fn what_sites_keep_does_not_grow_with_a_healthy_run() {
    for protocol in PROTOCOLS {
        let peaks = |seconds: u32| {
            let fields = format!(r#"sites: 5, duration: "{seconds}s", workload: (rate: 200)"#);
            let peaks = plan(protocol, &fields).run().summary.peaks;
            peaks[KEPT] + peaks[UNACKNOWLEDGED]
        };
        let (short, long) = (peaks(3), peaks(30));
        assert!(long < short * 3 / 2, "{protocol} kept {short}, and then {long}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused_at_their_place() {
    let lww = "config: (apply: LastWriterWins)";
    for (protocol, fields, culprit, reason) in [
        ("reservation-centre", "config: (block: 0)", "0", "`block` cannot be 0"),
        ("reservation-centre", r#"config: (interval: "0s")"#, r#""0s""#, "would expire"),
        ("reservation-centre", "config: (centres: 0)", "0", "`centres` cannot be 0"),
        ("primary-host", "config: (sequencers: 4)", "4", "`sequencers` cannot be 4"),
        ("primary-host", r#"config: (heartbeat: "0s")"#, r#""0s""#, "cannot be zero"),
        ("timestamp", r#"config: (delay: "5ms")"#, r#""5ms""#, "no effect"),
        ("timestamp", lww, "LastWriterWins", "the default mix has `add`"),
        ("timestamp", &format!("{lww}, workload: (mix: (put: 1, cas: 7))"), "7", "cannot order"),
        (
            "timestamp",
            &format!(r#"{lww}, workload: (script: [(op: Get("x")), (op: Add("x", 1))])"#),
            "Add",
            "cannot order",
        ),
    ] {
        let text = format!("Scenario(protocol: {protocol:?}, sites: 3,\n{fields})");
        let error = backstay::registry().parse("test", &text).err().expect(fields);
        let place = error.place.as_ref().expect(fields);
        assert!(error.to_string().contains(reason), "{error}");
        assert!(place.excerpt[place.highlight.clone()].contains(culprit), "{error}");
        assert_eq!(place.line, 2, "{error}");
    }
}

#[test]
fn the_new_captain_gets_the_rise_only_if_promoted_first() {
    let promotion = r#"(op: Where(field: "rank", test: Is(2), change: Put(3)))"#;
    let rise = r#"(op: Where(field: "rank", test: AtLeast(3), update: "pay", change: Add(2000)))"#;
    for (updates, pay) in [([promotion, rise], 17_000), ([rise, promotion], 15_000)] {
        let fields = format!(
            r#"sites: 3, workload: (script: [(op: Put("baker.rank", 2)), (op: Put("baker.pay", 15000)),
                {}, (op: Get("baker.pay"))])"#,
            updates.join(", ")
        );
        let last = plan("primary-host", &fields).run().history.describe(4);
        assert!(last.ends_with(&format!("Value({pay})")), "{last}");
    }
}

/// A lone site with one planted bug, which its config names.
struct Careless {
    bug: String,
    store: Store,
    applied: u64,
}

impl Site for Careless {
    type Config = String;
    type Service = Store;
    type Message = ();
    type Timer = ();
    type Record = ();

    fn start(bug: &String, _: &[()], _: &mut Context<Self>) -> Self {
        Self { bug: bug.clone(), store: Store::default(), applied: 0 }
    }

    fn on_request(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        let bug = if id.sequence == 2 { self.bug.as_str() } else { "" };
        let times = match bug {
            "forgets" => 0,
            "repeats" => 2,
            _ => 1,
        };
        let op = if bug == "miscounts" { Op::Add("x".into(), 9) } else { op };
        let mut answer = Answer::Value(110);
        for _ in 0..times {
            answer = self.store.apply(&op);
            self.applied += u64::from(bug != "reuses");
            if self.bug != "keeps quiet" {
                cx.applied(self.applied, id);
            }
        }
        if bug == "refuses" { cx.refuse(id) } else { cx.reply(id, answer) }
    }

    fn on_message(&mut self, _: SiteId, (): (), _: &mut Context<Self>) {}

    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}

    fn replica(&self) -> Option<&Store> {
        Some(&self.store)
    }

    fn guarantees(_: &String) -> Vec<Check> {
        vec![Check::SameOrder, Check::SerialReplay, Check::Durable, Check::Linearizable]
    }
}

#[test]
fn each_check_fails_on_the_bugs_that_it_is_for() {
    use Verdict::{Fail, Inconclusive, Pass};
    for (bug, verdicts, reason) in [
        ("none", [Pass, Pass, Pass, Pass], "equal a replay of 2"),
        (
            "reuses",
            [Fail, Fail, Pass, Pass],
            "position 1 went to client0#1 on s0, but to client0#2",
        ),
        ("forgets", [Pass, Fail, Fail, Pass], "has no position"),
        ("repeats", [Pass, Fail, Fail, Fail], "already had one"),
        ("refuses", [Pass, Fail, Fail, Pass], "was refused"),
        ("miscounts", [Pass, Fail, Fail, Fail], "x = Value(109), but a replay has x = Value(110)"),
        ("keeps quiet", [Inconclusive, Inconclusive, Pass, Pass], "no site reported"),
    ] {
        let text = format!(
            r#"Scenario(protocol: "careless", config: {bug:?}, sites: 1, duration: "1s",
                workload: (script: [(op: Put("x", 100)), (op: AddPercent("x", 10))]))"#
        );
        let registry = backstay::Registry::default().with::<Careless>("careless");
        let judgements = registry.parse("test", &text).unwrap().run().judgements;
        assert_eq!(judgements.iter().map(|it| it.verdict).collect::<Vec<_>>(), verdicts, "{bug}");
        assert!(judgements[1].explanation.contains(reason), "{}", judgements[1]);
    }
}
