//! The studies of the directory and of range scans show what their papers claim.

use serde_json::Value;

use crate::Shell;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn partial_knowledge_avoids_the_worst_cost_of_each_other_scheme() {
    let shell = Shell::new();
    let study = shell.json("study directory --sites 256 --html study.html");
    let [partial, broadcast, central, replicated] = &study["rows"].as_array().unwrap()[..] else {
        panic!("{study}")
    };
    for (other, figure) in [
        (broadcast, "/far/messages"),
        (central, "/near/busiest_site"),
        (central, "/most_entries"),
        (replicated, "/moves/messages"),
        (replicated, "/mean_entries"),
    ] {
        let [ours, theirs] = [partial, other].map(|row| number(row.pointer(figure).unwrap()));
        assert!(ours * 4.0 < theirs, "{figure}: {ours} against {theirs}");
        assert!(partial["verdict"] == "pass" && other["verdict"] == "pass");
    }
    assert!(shell.read("study.html").contains("<svg"));
}

#[test]
fn range_scans_take_the_servers_that_they_need_and_share_them_by_priority() {
    let study = Shell::new().json("study range-scan");
    let rows = |name: &str| study[name].as_array().unwrap().iter();
    for row in rows("settling").chain(rows("following")) {
        assert!(number(&row["windows_to_settle"]) < 40.0, "{row}");
        assert!((number(&row["mean_k"]) / number(&row["target"]) - 1.0).abs() < 0.1, "{row}");
    }
    let (widest, adaptive) = (&study["fixed"][4], &study["fixed"][5]);
    assert!(number(&adaptive["completion_s"]) < number(&widest["completion_s"]) * 1.1);
    assert!(number(&adaptive["granted_s"]) < number(&widest["granted_s"]) / 2.0);
    for row in rows("priorities").take(3) {
        assert!((number(&row["share_of_p1"]) - number(&row["expected"])).abs() < 0.03, "{row}");
    }
}
