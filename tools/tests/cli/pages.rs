//! Diagrams and `--html`.

use crate::Shell;

const HOSTILE: &str = r#"<script>alert(1)</script>;%%&"#;

fn write_hostile_scenario(shell: &Shell) {
    let text = format!(
        r#"Scenario(protocol: "two-host", config: (takeover: FirstLive), duration: "3s",
            sites: [(name: "{HOSTILE}"), (name: "end"), (name: "c")],
            workload: (homes: ["{HOSTILE}", "c"], script: [(at: "1s", op: Put("{HOSTILE}\n\u{{0}}", 1)), (at: "2s", op: Get("{HOSTILE}\n\u{{0}}"))]),
            faults: [(at: "200ms", fault: Isolate("c"), lasting: "1s")], expect: [Violates(Linearizable)])"#
    );
    shell.write("<b>.ron", &text);
}

#[track_caller]
fn assert_inert(page: &str) {
    assert!(!page.contains("<script") && !page.contains("<b>.") && page.contains("&lt;"));
    assert!(!page.contains("src=") && !page.contains("href=") && !page.contains("NaN"));
}

#[test]
fn names_stay_text_in_svg_and_mermaid() {
    let shell = Shell::new();
    write_hostile_scenario(&shell);
    for file in ["d.svg", "d.mmd"] {
        assert_eq!(
            shell.run(&format!("run <b>.ron --trace {file} --kind operation,Relay")).status,
            0
        );
    }
    let svg = shell.read("d.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(document.descendants().any(|node| node.text() == Some(HOSTILE)));
    assert!(document.descendants().all(|node| !node.has_tag_name("script")));

    let mermaid = shell.read("d.mmd");
    assert!(
        mermaid
            .contains("participant p0 as #60;script#62;alert(1)#60;/script#62;#59;#37;#37;#38;\n"),
        "{mermaid}"
    );
    let openings = ["sequenceDiagram", "participant p", "Note over p", "p0-", "p1-", "p2-"];
    assert!(
        mermaid.lines().all(|line| openings.iter().any(|opening| line.trim().starts_with(opening)))
    );
}

#[test]
fn a_diagram_too_long_to_read_is_refused_and_leaves_no_file() {
    let shell = Shell::new();
    let output = shell.run("run two-host/starter --trace d.svg");
    assert!(output.status == 2 && output.stderr.contains("--until"));
    assert_eq!(std::fs::read_dir(&shell.0).unwrap().count(), 0);
}

#[test]
fn the_page_of_a_run_has_every_part() {
    let shell = Shell::new();
    write_hostile_scenario(&shell);
    assert_eq!(shell.run("run <b>.ron --html page.html").status, 0);
    let page = shell.read("page.html");
    assert_inert(&page);
    for part in [
        "Checks",
        "history around the violation",
        "a fault is active",
        "% answered",
        "Space-time diagram",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_run_with_no_answers_still_has_a_page() {
    let shell = Shell::new();
    let output =
        shell.run(r#"run two-host/pair --set faults=[(fault:Crash("*"))] --html page.html"#);
    assert!(output.status == 1 && shell.read("page.html").contains("nothing to plot"));
}

#[test]
fn compare_place_and_study_have_pages() {
    let shell = Shell::new();
    write_hostile_scenario(&shell);
    shell.run("compare <b>.ron two-host/pair --seeds 3 --html compare.html");
    assert_inert(&shell.read("compare.html"));

    shell.write(
        "log.csv",
        &format!(
            "site,fragment,op,kb,count\nwest,\"{HOSTILE}\",read,1,9000\neast,other,read,1,9000\n"
        ),
    );
    shell.write("rtt.csv", "from,to,rtt\neast,west,80\n");
    assert_eq!(shell.run("place log.csv --latency rtt.csv --html place.html").status, 0);
    assert_inert(&shell.read("place.html"));
    assert!(shell.read("place.html").contains(r#"<td class="added">+</td>"#));

    assert_eq!(shell.run("study placement --table 4.2 --html study.html").status, 0);
    assert!(shell.read("study.html").contains("<h2>Table 4.2"));
}

#[test]
fn an_output_never_replaces_the_scenario() {
    let shell = Shell::new();
    shell.run("new mine");
    for flag in ["--html", "--trace", "--history"] {
        assert_eq!(shell.run(&format!("run mine.ron {flag} ./mine.ron")).status, 2);
    }
    assert_eq!(shell.run("run mine.ron").status, 0);
}

#[test]
fn two_outputs_may_not_share_a_file() {
    let output = Shell::new().run("run two-host/pair --trace out --html ./out");
    assert!(output.status == 2 && output.stderr.contains("two outputs"), "{}", output.stderr);
}
