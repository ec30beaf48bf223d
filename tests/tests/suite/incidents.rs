use backstay::actors::Check;
use backstay::scenarios::library;
use backstay::{Explorer, Plan};

/// Each failing incident, and the check that it violates.
fn incidents() -> Vec<(Plan, Check)> {
    let names = library::all().map(|story| story.name);
    let failing = names.filter(|name| name.starts_with("incidents/") && !name.ends_with("-fixed"));
    let load = |name| {
        let plan = backstay::load(name).unwrap();
        let [Check::Violates(check)] = plan.expect() else {
            panic!("{} fails nothing", plan.name())
        };
        (plan.clone(), (**check).clone())
    };
    let incidents: Vec<_> = failing.map(load).collect();
    assert_eq!(incidents.len(), 10);
    incidents
}

#[test]
fn each_has_a_fix_that_passes_the_same_check_under_the_same_faults() {
    for (plan, check) in incidents() {
        let fixed = backstay::load(format!("{}-fixed", plan.name())).unwrap();
        assert_eq!(
            (&fixed.scenario().faults, fixed.expect()),
            (&plan.scenario().faults, &[check][..])
        );
    }
}

#[test]
fn without_its_faults_each_is_sound_until_the_explorer_finds_them_again() {
    for (plan, check) in incidents() {
        let calm = plan.with(|it| (it.faults, it.expect) = (Vec::new(), Some(vec![check.clone()])));
        let calm = calm.unwrap();
        calm.run().assert_passed();
        let found = Explorer { fail_fast: true, ..Explorer::runs(5_000) }.explore(&calm).unwrap();
        let finding =
            found.findings.first().unwrap_or_else(|| panic!("nothing in {}", plan.name()));
        assert_eq!(finding.judgement.check.to_string(), check.to_string(), "{}", plan.name());
        assert!(!finding.plan.scenario().faults.is_empty());
    }
}
