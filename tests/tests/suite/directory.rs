//! The `directory` protocol, alone and beside placement.

use std::collections::BTreeSet;

use backstay::actors::SiteId;
use backstay::protocols::directory::{
    DirectorySite, FragmentId, Node, Object, knowing, possessing,
};
use backstay::{Explorer, Filter, Report, Verdict};

use crate::{plan, registry};

/// Seven sites. `hollow` has no N-Set, and sites 4 and 5 are a neighbourhood without a gateway.
const H_SETS: &str = r#"h_sets: [
    (name: "world", n_sets: [[0]]),
    (name: "hollow"),
    (name: "east", within: "hollow", n_sets: [[1, 2], [2, 3], [4, 5]]),
    (name: "west", within: "hollow", n_sets: [[6]], closed: true),
]"#;
const DATA: &str = r#"
    fragments: [(owner: "east", at: [3], shadows: [6]), (owner: "west", at: [6]), (owner: "world")],
    relations: [(name: "parts", fragments: [0, 1])]"#;

fn fields(knowledge: &str) -> String {
    format!("sites: 7, config: (topology: ({H_SETS}, {DATA}, knowledge: [{knowledge}]))")
}

fn run(knowledge: &str, script: &str) -> Report {
    let report =
        plan("directory", &format!("{}, workload: (script: [{script}])", fields(knowledge))).run();
    report.assert_passed();
    report
}

fn answers(report: &Report) -> Vec<String> {
    let roster = backstay::actors::Roster::numbered(100);
    let answer = |number| {
        let text = roster.spell(&report.history.describe(number)).into_owned();
        text.rsplit_once(") ").unwrap().1.trim_start_matches("= ").to_owned()
    };
    (0..report.history.timings().count()).map(answer).collect()
}

fn refusal(fields: &str) -> String {
    let text = format!(r#"Scenario(protocol: "directory", {fields})"#);
    registry().parse("test", &text).err().unwrap_or_else(|| panic!("{fields} loads")).to_string()
}

#[test]
fn each_broken_axiom_and_constraint_is_named() {
    for (knowledge, rule) in [
        ("(sites: [2], lacks: [Kernel])", "knowledge constraint 1 is broken: site 2"),
        (r#"(sites: [6], lacks: [R("hollow")])"#, "knowledge constraint 2 is"),
        ("(sites: [3], lacks: [Gateway])", "knowledge constraint 3 is"),
        (r#"(sites: [4], lacks: [P("east")])"#, "knowledge constraint 4 is"),
        (r#"(sites: [4], lacks: [R("hollow")])"#, "knowledge constraint 5 is"),
        (r#"(sites: [5], knows: [Schema("prats")])"#, "axiom A2 is"),
        (r#"(sites: [5], knows: [Definition(0)], lacks: [Schema("parts")])"#, "axiom A3 is"),
        (r#"(sites: [5], knows: [Allocation(0)], lacks: [Schema("parts")])"#, "axiom A9 is"),
        ("(sites: [5], lacks: [Definition(1)])", "axiom A10 is"),
        ("(sites: [3], lacks: [Allocation(0)])", "axiom A12 is"),
        (r#"(sites: [5], knows: [L("west")])"#, "none in its H-Set describes"),
        (r#"(sites: [5], knows: [R("north")])"#, "unknown H-Set `north`"),
        ("(sites: [7])", "there is no site 7"),
    ] {
        let message = refusal(&fields(knowledge));
        assert!(message.contains(rule), "{message}");
    }
    // Another site of the neighbourhood can meet a constraint.
    plan(
        "directory",
        &fields(r#"(sites: [4], lacks: [P("east")]), (sites: [5], knows: [P("east")])"#),
    );
}

#[test]
fn a_malformed_topology_is_refused_with_its_cause() {
    for (sound, broken, cause) in [
        ("[0, 1])]", r#"[0, 1]), (name: "more", fragments: [1])]"#, "axiom A1 is"),
        ("[0, 1])]", r#"[0, 1]), (name: "parts", fragments: [2])]"#, "axiom A5 is"),
        ("[[6]]", "[[6, 5]]", "may not span H-Sets"),
        ("[4, 5]", "[4]", "site 5 is in none"),
        ("[[0]]", "[[0], []]", "an N-Set needs a site"),
        (r#"(name: "hollow")"#, r#"(name: "hollow", within: "east")"#, "H-Sets must nest"),
        (r#"(name: "hollow")"#, r#"(name: "hollow"), (name: "void")"#, "encloses nothing"),
        ("at: [3]", "at: [0]", "within the owning H-Set"),
        ("shadows: [6]", "shadows: [5]", "remote H-Sets"),
        (r#"owner: "world""#, r#"owner: "hollow""#, "can own nothing"),
    ] {
        let message = refusal(&fields("").replace(sound, broken));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn trees_have_all_eight_types_of_node_and_the_operators_follow_a_search() {
    let knowledge = r#"(sites: [3], knows: [P("west")]), (sites: [5], knows: [L("west")])"#;
    let report = run(knowledge, r#"(via: "s5", op: Locate([1]))"#);
    let sites = report.sites::<DirectorySite>().unwrap();
    let nodes =
        |site: usize, name: &str| Vec::from_iter(sites[site].1.tree()[&name.into()].clone());
    assert_eq!((nodes(5, "west"), nodes(3, "west")), (vec![Node::L], vec![Node::P]));
    assert_eq!(nodes(6, "east"), [Node::InverseP, Node::S]);
    assert_eq!((nodes(1, "west"), nodes(1, "hollow")), (vec![Node::InverseS], vec![Node::R]));
    assert_eq!(nodes(0, "hollow"), [Node::R]);

    let fragment = Object::Fragment(FragmentId(1));
    assert_eq!(possessing(sites, &fragment), [SiteId(6)]);
    assert_eq!(knowing(sites, &fragment), [3, 5, 6].map(SiteId));
    assert_eq!(possessing(sites, &Object::HSet("west".into())), [3, 6].map(SiteId));
    assert!(
        !sites[5].1.knows(&Object::Site(SiteId(0))) && sites[5].1.knows(&Object::Site(SiteId(4)))
    );
}

#[test]
fn owners_make_or_refuse_changes_and_a_site_keeps_to_its_schema() {
    let report = run(
        r#"(sites: [5], lacks: [Schema("parts")])"#,
        r#"(via: "s4", op: Update(1, 5)), (via: "s6", op: Update(1, 5)), (op: Move(0, 5)),
           (op: Move(0, 4)), (op: Locate([2])), (op: Create(2)), (op: Create(2)), (op: Locate([2])),
           (op: Destroy(2)), (op: Update(2, 1)), (op: Create(9)), (via: "s5", op: Locate([0]))"#,
    );
    let expected = [
        "Refused(Remote)",
        "Done v1",
        "Refused(Unfit)",
        "Done v0",
        "{f2: absent}",
        "Done v1",
        "Refused(Exists)",
        "{f2: v1=0 at s0}",
        "Done v1",
        "Absent",
        "Absent",
        "refused",
    ];
    assert_eq!(answers(&report), expected);
}

#[test]
fn a_search_asks_no_more_than_its_limit_and_is_never_wrongly_absent() {
    let mut outcomes = BTreeSet::new();
    for limit in 0..30 {
        let script = format!(r#"script: [(via: "s3", op: LocateWithin([6, 9], {limit}))]"#);
        let fields = format!(r#"sites: 32, config: (timeout: "1s"), workload: ({script})"#);
        let report = plan("directory", &fields).run();
        report.assert_passed();
        assert!(report.summary.traffic.get("Ask").map_or(0, |asks| asks.sent) <= limit);
        let answer = &answers(&report)[0];
        outcomes.insert((answer.contains("f6: v0"), answer.contains("f9: absent")));
    }
    assert_eq!(outcomes, [(false, false), (true, false), (true, true)].into());
}

#[test]
fn in_a_healthy_network_every_search_is_complete_while_fragments_move() {
    for scheme in ["Partial", "Broadcast", "Central", "Replicated"] {
        let workload =
            "(clients: 12, keys: 4, mix: (locate: 1, moves: 1, update: 0, create: 0, destroy: 0))";
        let fields = format!(
            r#"sites: 16, duration: "3s", config: (scheme: {scheme}), workload: {workload}"#
        );
        let report = plan("directory", &fields).run();
        report.assert_passed();
        assert!(report.summary.marks["a fragment moves"] > 50);
        assert_eq!(report.summary.marks.get("an answer is incomplete"), None, "{scheme}");
    }
}

#[test]
fn the_explorer_finds_nothing_and_reaches_every_mark() {
    let exploration = Explorer::runs(120).explore(&plan("directory", "sites: 16")).unwrap();
    exploration.assert_passed();
    assert_eq!(exploration.unreached(), [""; 0]);
    let placed = r#"sites: 8, workload: (homes: ["s1", "s3", "s5", "s7"], keys: 4)"#;
    for plan in [
        plan("directory", "sites: 1"),
        plan("directory", &fields("")),
        plan("placed-directory", placed),
    ] {
        Explorer::runs(20).explore(&plan).unwrap().assert_passed();
    }
}

#[test]
fn the_explorer_finds_that_silence_is_no_denial() {
    let flawed = plan("directory", "sites: 8, config: (silence_denies: true)");
    let exploration = Explorer { fail_fast: true, ..Explorer::runs(500) }.explore(&flawed).unwrap();
    assert_eq!(
        exploration.findings[0].judgement.check.to_string(),
        "Invariant(absent means absent)"
    );
}

#[test]
fn a_wiped_disk_breaks_the_invariants_on_copies() {
    // It does not claim to survive this: an empty disk stands for the first allocation.
    let faults = r#"faults: [(at: "1s", fault: Wipe("*"), lasting: "100ms")]"#;
    let report = plan("directory", &format!(r#"sites: 8, duration: "2s", {faults}"#)).run();
    let failed = |report: &Report, name: &str| {
        report
            .judgements
            .iter()
            .any(|it| it.verdict == Verdict::Fail && it.check.to_string().contains(name))
    };
    assert!(failed(&report, "fresh replicas"));
    let script =
        r#"script: [(op: Update(0, 1))]), faults: [(at: "1s", fault: Wipe("s6"), lasting: "1s")]"#;
    let wiped = plan("directory", &format!("{}, workload: ({script}", fields("")));
    assert!(failed(&wiped.run(), "copies agree"));
}

#[test]
fn a_remote_site_follows_a_fragment_that_placement_moves() {
    let plan = backstay::load("placed-directory/chase").unwrap();
    let trace = plan.run_traced(Filter::kinds(["Execute"])).trace.to_string();
    assert!(trace.contains("remote2 -> owner2") && trace.contains("remote2 -> owner3"), "{trace}");
}
