//! A program's own scenarios, beside the bundled ones.

const MINE: &str =
    "// Two sites and no fault.\nScenario(protocol: \"two-host\", sites: 2, duration: \"1s\")";

#[test]
fn an_added_story_is_listed_first_and_runs_by_name() {
    let registry = backstay::registry().with_story("mine/pair", MINE);
    let story = registry.stories().next().unwrap();
    assert_eq!((&*story.name, story.summary()), ("mine/pair", "Two sites and no fault."));
    registry.load("mine/pair").unwrap().run().assert_passed();
    assert_eq!(
        registry.load("mine/piar").err().unwrap().hint.unwrap(),
        "did you mean `mine/pair`?"
    );
}

#[test]
fn an_added_story_replaces_one_of_its_name() {
    let name = "two-host/starter";
    let registry = backstay::registry().with_story(name, "Scenario()").with_story(name, MINE);
    assert_eq!(registry.stories().filter(|story| story.name == name).count(), 1);
    assert_eq!(registry.load(name).unwrap().roster().sites(), 2);
}
