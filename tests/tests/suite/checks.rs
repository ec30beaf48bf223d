//! Each check passes where it should, and fails where it must.

use backstay::Verdict::{self, Fail, Inconclusive, Pass};

use crate::plan;

const PUT_THEN_GET: &str = r#"workload: (script: [(op: Put("x", 1)), (at: "2s", op: Get("x"))])"#;
const REBOOT: &str = r#"faults: [(at: "1s", fault: Crash("s0"), lasting: "500ms")]"#;

#[track_caller]
fn judge(protocol: &str, check: &str, fields: &[&str], verdict: Verdict) -> String {
    let report = plan(protocol, &format!("expect: [{check}], {}", fields.join(", "))).run();
    let judgement = &report.judgements[0];
    assert_eq!(judgement.verdict, verdict, "{judgement}");
    judgement.to_string()
}

#[test]
fn a_stale_read_is_named_with_the_write_that_it_missed() {
    judge("lone", "Linearizable", &["sites: 1", PUT_THEN_GET], Pass);
    let text = judge("lone", "Linearizable", &["sites: 1", PUT_THEN_GET, REBOOT], Fail);
    assert!(
        text.contains("client0#2 Get(x) = Missing") && text.contains("client0#1 Put(x, 1)"),
        "{text}"
    );
}

#[test]
fn an_abandoned_write_may_apply_and_a_refused_one_may_not() {
    let workload = PUT_THEN_GET.replace("script", r#"give_up: "50ms", script"#);
    judge("lone", "Linearizable", &["config: Mumbles, sites: 1", &workload], Pass);
    judge("lone", "Linearizable", &["config: Refuses, sites: 1", &workload], Pass);
    judge("lone", "Linearizable", &["config: Lies, sites: 1", &workload], Fail);
}

#[test]
fn a_service_without_a_model_is_held_to_one_copy_of_itself() {
    for check in ["Linearizable", "Durable", "Converged"] {
        judge("tickets", check, &["sites: 1"], Pass);
        judge("tickets", check, &["sites: 2"], Fail);
    }
}

#[test]
fn durable_fails_when_the_final_state_lacks_an_update() {
    judge("lone", "Durable", &["config: Writes, sites: 1", PUT_THEN_GET, REBOOT], Pass);
    let text = judge("lone", "Durable", &["sites: 1", PUT_THEN_GET, REBOOT], Fail);
    assert!(text.contains("the final state (x = Missing)"), "{text}");
}

#[test]
fn durable_finds_a_lost_update_that_was_overwritten() {
    let fields = r#"config: (degraded: true), sites: 3, faults: [(at: "1s", fault: Isolate("s0"), lasting: "2s")],
        workload: (script: [(at: "2s", op: Put("x", 1)), (at: "5s", op: Put("x", 2))])"#;
    judge("two-host", "Linearizable", &[fields], Pass);
    assert!(judge("two-host", "Durable", &[fields], Fail).contains("Put(x, 1)"));
}

#[test]
fn a_stalled_cluster_is_durable_while_a_disk_has_each_update() {
    let stall = |fault: &str| {
        format!(
            r#"sites: 3, faults: [(fault: Drop(to: "s2", message: "Relay")), (fault: Drop(to: "s2", message: "CatchUp")),
                (at: "1s", fault: Wipe("s0")), (at: "1s", fault: {fault}("s1"))]"#
        )
    };
    assert!(
        judge("two-host", "Durable", &[&stall("Crash"), PUT_THEN_GET], Pass).contains("on a disk")
    );
    assert!(
        judge("two-host", "Durable", &[&stall("Wipe"), PUT_THEN_GET], Fail).contains("on no disk")
    );
}

#[test]
fn a_deposed_replica_or_a_dead_one_does_not_make_an_update_durable() {
    let split = r#"config: (degraded: true), sites: 3, duration: "6s",
        workload: (script: [(at: "2s", op: Put("x", 1)), (at: "4s", client: 1, op: Get("x"))])"#;
    judge(
        "two-host",
        "Durable",
        &[split, r#"faults: [(at: "200ms", fault: Isolate("s0"))]"#],
        Fail,
    );
    let then_dead = r#"faults: [(at: "200ms", fault: Isolate("s0"), lasting: "2.5s"),
        (at: "2.5s", fault: Crash("s0")), (at: "5s", fault: Drop(message: "Heartbeat", nth: 1))]"#;
    judge("two-host", "Durable", &[split, then_dead], Fail);
}

#[test]
fn a_client_that_gave_up_and_asks_nothing_is_not_waiting() {
    let script = r#"sites: 1, workload: (give_up: "100ms",
        script: [(at: "1.45s", op: Put("x", 1)), (at: "9s", op: Get("x"))])"#;
    judge("lone", r#"OutageAtMost("150ms")"#, &[script, REBOOT], Pass);
    judge("lone", r#"OutageAtMost("90ms")"#, &[script, REBOOT], Fail);
    judge("lone", r#"RecoversWithin("1s")"#, &[script, REBOOT], Pass);
    let forever = r#"faults: [(at: "2s", fault: Crash("s0"))]"#;
    judge("lone", "Progress", &[script, forever], Fail);
}

#[test]
fn the_wait_for_a_run_to_settle_is_no_outage() {
    let dead =
        r#"sites: 1, recovery: "1s", settle: "100s", faults: [(at: "9s", fault: Crash("s0"))]"#;
    judge("lone", r#"OutageAtMost("2.1s")"#, &[dead], Pass);
    judge("lone", r#"OutageAtMost("1.9s")"#, &[dead], Fail);
}

#[test]
fn a_fault_on_a_message_that_never_comes_has_not_fired() {
    let dropping = |nth| {
        let faults = format!(r#"faults: [(fault: Drop(message: "Relay", nth: {nth}))]"#);
        plan("two-host", &format!("sites: 3, {PUT_THEN_GET}, {faults}")).run().verdict()
    };
    assert_eq!((dropping(1), dropping(500)), (Pass, Fail));
}

#[test]
fn default_timeouts_outlast_the_queue_of_many_clients() {
    let busy = r#"sites: 3, service: (time: "1ms"), duration: "3s", workload: (clients: 150)"#;
    judge("two-host", r#"OutageAtMost("500ms")"#, &[busy], Pass);
}

#[test]
fn converged_names_the_sites_and_the_key_that_differ() {
    let text = judge("lone", "Converged", &["sites: 2", PUT_THEN_GET], Fail);
    assert!(text.ends_with("s0 has x = Value(1), but s1 has x = Missing"), "{text}");
    judge("puppet", "Converged", &["sites: 2, workload: (clients: 0)"], Inconclusive);
}

#[test]
fn an_outage_lasts_from_the_last_answer_to_the_next() {
    judge("lone", r#"OutageAtMost("650ms")"#, &["sites: 1", REBOOT], Pass);
    judge("lone", r#"OutageAtMost("490ms")"#, &["sites: 1", REBOOT], Fail);
    judge("lone", r#"OutageAtMost("30ms")"#, &["sites: 1", REBOOT, PUT_THEN_GET], Pass);
}

#[test]
fn recovery_is_timed_from_the_end_of_the_last_active_fault() {
    let slow_client = r#"sites: 1, workload: (clients: 1, retry: "2s")"#;
    judge("lone", r#"RecoversWithin("1.6s")"#, &[slow_client, REBOOT], Pass);
    judge("lone", r#"RecoversWithin("1.4s")"#, &[slow_client, REBOOT], Fail);
    let forever = r#"faults: [(at: "1s", fault: Crash("s0"))]"#;
    judge("lone", r#"RecoversWithin("5s")"#, &[slow_client, forever], Inconclusive);
    judge("lone", "Progress", &[slow_client, forever], Fail);
    judge("lone", "Progress", &[slow_client, REBOOT], Pass);
}

#[test]
fn an_invariant_sees_all_sites_as_the_run_goes() {
    judge("lone", r#"Invariant("one server")"#, &["sites: 2", PUT_THEN_GET], Pass);
    assert!(
        judge("lone", r#"Invariant("one server")"#, &["sites: 2"], Fail)
            .ends_with("s0 and s1 both serve")
    );
}

#[test]
fn violates_fails_when_the_flaw_does_not_show() {
    judge("lone", "Violates(Linearizable)", &["sites: 2"], Pass);
    judge("lone", "Violates(Linearizable)", &["sites: 1"], Fail);
}

#[test]
fn a_run_that_completes_nothing_fails_unless_that_is_expected() {
    let dead = |expect| {
        plan("lone", &format!(r#"sites: 1, faults: [(fault: Crash("s0"))], expect: [{expect}]"#))
    };
    assert_eq!(dead("Linearizable").run().verdict(), Fail);
    dead("Linearizable, Violates(Progress)").run().assert_passed();
}

#[test]
fn leaked_randomness_is_caught_at_the_first_event_that_differs() {
    judge("two-host", "Deterministic", &[r#"sites: 3, duration: "1s""#], Pass);
    let text = judge("leaky", "Deterministic", &["sites: 2, workload: (clients: 0)"], Fail);
    assert!(text.contains("in one run and") && text.contains(" -> s"), "{text}");
}

#[test]
fn a_large_service_is_checked_without_a_search() {
    let fields = r#"sites: 3, duration: "60s", workload: (keys: 1000000, clients: 10),
        faults: [(at: "30s", fault: Crash("@primary"), lasting: "1s")], expect: [Linearizable, Durable]"#;
    // A search would fill its memory with copies of the jobs, and give no verdict.
    plan("dispatcher", fields).run().assert_passed();
}
