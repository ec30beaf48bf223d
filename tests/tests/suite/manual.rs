//! The manual stays true.

use std::path::{Path, PathBuf};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths
        .chain([root.join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn every_scenario_that_it_shows_passes() {
    let mut count = 0;
    for (path, text) in pages() {
        let blocks = text.split("```ron\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for block in blocks.filter(|block| block.starts_with("Scenario(")) {
            let plan = backstay::registry().parse(&path.to_string_lossy(), block);
            plan.unwrap_or_else(|error| panic!("{error}")).run().assert_passed();
            count += 1;
        }
    }
    assert!(count >= 4);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, text) in pages() {
        let targets = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
        }
    }
}

#[test]
fn the_table_of_papers_names_real_modules_and_scenarios() {
    let (path, text) = pages().find(|page| page.0.ends_with("papers.md")).unwrap();
    for row in
        text.lines().map(|line| line.split('|').collect::<Vec<_>>()).filter(|it| it.len() == 5)
    {
        for module in row[2].split('`').skip(1).step_by(2) {
            assert!(path.with_file_name("../protocols/src").join(module).exists(), "{module}");
        }
        for story in row[3].split('`').skip(1).step_by(2).filter(|name| name.contains('/')) {
            assert!(backstay::load(story).is_ok(), "{story}");
        }
    }
}
