use backstay::scenarios::inputs::Source;
use backstay::tui::App;
use backstay::tui::ratatui::crossterm::event::{
    Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use backstay::tui::ratatui::style::Color;
use backstay::{Explorer, Filter, Plan};
use backstay_tests::screen::Screen;

use crate::plan;
use crate::puppet::show;

fn open(plan: Plan) -> Screen {
    let mut screen = Screen::new(App::new(plan), 80, 24);
    screen.settle();
    screen
}

fn story(name: &str) -> Screen {
    open(backstay::load(name).unwrap())
}

/// The cursor's event in full, with single spaces.
fn event(screen: &Screen) -> String {
    screen.text().lines().nth(12).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn shows(screen: &Screen, part: &str) {
    assert!(screen.text().contains(part), "no `{part}` in:\n{}", screen.text());
}

/// Saves the branch, and loads the file.
fn saved(screen: &mut Screen) -> Plan {
    let folder = tempfile::tempdir().unwrap();
    screen.keys(&format!("w{}/branch\n", folder.path().display()));
    crate::registry().load(folder.path().join("branch.ron")).unwrap()
}

#[test]
fn a_fail_over_is_drawn_with_what_its_event_changed() {
    let mut screen = story("two-host/failover");
    screen.keys("of/Prepare c\n");
    shows(&screen, "*promised 2b");
    insta::assert_snapshot!("fail-over", screen.text());
    insta::assert_snapshot!("help", screen.keys("?").text());
}

#[test]
fn a_finding_opens_at_its_violation_with_the_operations_marked() {
    let exploration =
        Explorer::runs(1).explore(&backstay::load("two-host/first-live").unwrap()).unwrap();
    let mut screen =
        Screen::new(App::new(exploration.findings[0].plan.clone()).at_violation(), 130, 30);
    screen.settle();
    shows(&screen, ">!1032.000ms");
    shows(&screen, "fail Linearizable");
    insta::assert_snapshot!("violation", screen.text());
}

#[test]
fn going_back_shows_the_same_screens_as_going_forward() {
    let mut screen = story("two-host/starter");
    let there: Vec<_> =
        (0..12).map(|step| screen.keys(&format!("t{}ms\njjj", step * 800)).text()).collect();
    let mut fresh = story("two-host/starter");
    for (step, text) in there.iter().enumerate().rev() {
        assert_eq!(&fresh.keys(&format!("t{}ms\njjjjk", step * 800)).text(), text);
    }
}

#[test]
fn the_cursor_moves_by_time_site_fault_search_and_cause() {
    let mut screen = story("two-host/failover");
    assert_eq!(event(screen.keys("f")), "243.000ms -- PowerLoss(a) starts");
    assert_eq!(event(screen.keys("f")), "2243.000ms -- PowerLoss(a) ends");
    shows(screen.keys("f"), "there is no later fault");
    assert_eq!(event(screen.keys("g/primary role\nn")), "492.000ms b is primary");
    assert_eq!(event(screen.keys("\n")), "492.000ms c -> b Promise { view: 2b }");
    assert_eq!(event(screen.keys("\n")), "482.000ms c synced");
    assert!(event(screen.keys("h")).starts_with("481.000ms b -> c Prepare"));
    assert!(event(screen.keys("t1s\n]")).starts_with("1050.000ms"));
    assert!(event(screen.keys("[")).starts_with("1000.000ms"));
    shows(screen.keys("v"), "there is no violation");
    shows(screen.keys("t5\n"), "has no unit");
}

#[test]
fn a_filter_and_the_causal_past_hide_other_events() {
    let mut screen = story("two-host/pair");
    screen.keys("&message -Heartbeat -Ack\nt200ms\njj");
    assert!(event(&screen).contains("Reply client0#1"), "{}", screen.text());
    assert!(!screen.text().contains("Heartbeat {"));
    // The relay to c leaves with this reply, and has no part in it.
    assert_eq!(screen.text().matches("Relay {").count(), 2);
    assert_eq!(screen.keys("\x1bp").text().matches("Relay {").count(), 1, "{}", screen.text());
}

#[test]
fn running_and_playing_stop_at_a_breakpoint() {
    let mut screen = story("two-host/failover");
    screen.keys("t200ms\nbPromise\nbnote begins\n");
    assert!(event(screen.keys("r")).contains("Promise { view: 2b }"));
    assert!(event(screen.keys("r")).contains("begins view 2b"));
    screen.keys("t300ms\n:speed 100000\n ");
    while screen.text().contains("playing") {
        screen.app.wait(std::time::Duration::from_millis(1));
        screen.draw();
    }
    assert!(event(&screen).contains("Promise { view: 2b }"), "{}", screen.text());
}

#[test]
fn the_mouse_scrolls_and_clicks() {
    let mut screen = story("two-host/pair");
    let mut mouse = |kind, column, row| {
        screen.app.handle(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }));
        screen.settle().text()
    };
    assert!(mouse(MouseEventKind::ScrollDown, 5, 5).contains("event 2 of"));
    assert!(mouse(MouseEventKind::Down(MouseButton::Left), 50, 8).contains("event 7 of"));
    assert!(mouse(MouseEventKind::Down(MouseButton::Left), 28, 1).contains("┌ c is blank"));
    assert!(mouse(MouseEventKind::Down(MouseButton::Left), 75, 22).contains("┌ Checks"));
}

#[test]
fn a_branch_can_be_undone_or_saved_to_reproduce_it_exactly() {
    let mut screen = story("two-host/pair");
    let before = screen.keys("/Relay\n").text();
    shows(screen.keys("d"), "(dropped) Relay");
    shows(screen.keys("/Request\nc\n"), "branch 2");

    let replay = saved(&mut screen);
    assert_eq!(replay.scenario().faults.len(), 2);
    let body = |screen: &mut Screen| {
        screen.keys("\x1bGk").text().split_once(" event ").unwrap().1.to_owned()
    };
    assert_eq!(body(&mut open(replay)), body(&mut screen));
    assert_eq!(screen.keys("uu").text(), before);
    shows(screen.keys("u"), "nothing to undo");
}

#[test]
fn a_what_if_hits_the_very_message_that_was_chosen() {
    for number in 0..6 {
        let mut screen = open(show(r#"(0, "1ms", Burst(1, 6))"#, "network: ()"));
        let trace = saved(screen.keys(&format!("/Ping({number})\nd")))
            .run_traced(Filter::kinds(["Ping"]))
            .trace;
        let lost: Vec<_> =
            trace.0.iter().filter(|entry| entry.lost.is_some()).map(|entry| &entry.text).collect();
        assert_eq!(lost, [&format!("Ping({number})")]);
    }
}

#[test]
fn a_what_if_that_would_change_the_past_is_refused() {
    let mut screen = open(plan("two-host", r#"sites: 3, duration: "300ms""#));
    shows(screen.keys("G:crash s1\n"), "no fault starts after 300ms");
}

#[test]
fn every_what_if_fires_and_a_mistaken_one_changes_nothing() {
    for keys in [
        "mD\n",
        "my\n",
        "z\n",
        "i\n",
        "mx\n",
        ":wipe b\n",
        ":powerloss @primary 2s\n",
        ":partition a b\n",
        "Gc\n",
    ] {
        let replay = saved(story("two-host/pair").keys("/Relay\nk").keys(keys));
        let report = replay.run();
        report.assert_passed();
        assert_eq!(report.summary.episodes.len(), 1, "{keys}");
    }
    let mut screen = story("two-host/pair");
    shows(screen.keys(":crash bb\n"), "did you mean `b`?");
    shows(screen.keys(":crush b\n"), "did you mean `crash`?");
    shows(screen.keys("d"), "move to a message");
    assert!(!screen.text().contains("branch"));
}

#[test]
fn saving_asks_before_it_replaces_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept.ron");
    std::fs::write(&path, "mine").unwrap();
    let (mut screen, save) = (story("two-host/pair"), format!("w{}\n", path.display()));
    shows(screen.keys(&save), "Replace it? (y/n)");
    screen.keys("\n");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "mine");
    screen.keys(&save).keys("y");
    assert!(backstay::load(&path).is_ok());

    screen.keys(&format!("/Relay\ne{}/window.mmd\n", folder.path().display()));
    assert!(
        std::fs::read_to_string(folder.path().join("window.mmd"))
            .unwrap()
            .contains("p0->>p1: 220.000ms Relay")
    );
}

#[test]
fn a_json_lines_trace_opens_read_only() {
    let trace = backstay::load("two-host/failover")
        .unwrap()
        .run_traced(Filter::kinds(["role", "message"]))
        .trace;
    let text: String =
        trace.0.iter().map(|entry| serde_json::to_string(entry).unwrap() + "\r\n\n").collect();
    let mut screen = Screen::new(App::of_trace(&Source::new("t.jsonl", &*text)).unwrap(), 80, 24);
    shows(screen.keys("fjj"), "a down");
    shows(screen.keys("d"), "a trace is read-only");

    let error = App::of_trace(&Source::new("t.jsonl", &text[..text.len() / 2])).err().unwrap();
    assert!(error.place.unwrap().line > 100);
}

#[test]
fn it_draws_at_every_size_down_to_one_cell() {
    let mut screen = story("two-host/first-live");
    for keys in ["v", "\t", "p", "?", "\x1b:goto a long line that 不 fits"] {
        screen.keys(keys);
        for (width, height) in (1..45)
            .chain([200])
            .flat_map(|width| [1, 2, 3, 5, 9, 16, 17, 70].map(|height| (width, height)))
        {
            screen.terminal.backend_mut().resize(width, height);
            screen.draw();
            assert_eq!(screen.text().lines().count(), usize::from(height));
        }
    }
}

#[test]
fn wide_names_keep_the_lanes_straight() {
    let fields = r#"sites: [(name: "東京"), (name: "서울특별시"), (name: "zürich")], duration: "1s",
        network: (latency: Fixed("10ms")), workload: (script: [(at: "200ms", op: Put("鍵\u{1b}[2J", 1))])"#;
    let mut screen = open(plan("two-host", fields));
    screen.keys("/Relay\n");
    assert!(!screen.text().contains('\x1b'));
    insta::assert_snapshot!("wide-names", screen.text());
}

#[test]
fn five_hundred_sites_show_the_lanes_that_matter() {
    let mut screen =
        open(show(r#"(7, "1ms", Send(499, 1)), (499, "20ms", Send(250, 2))"#, "sites: 500"));
    screen.keys("G");
    shows(&screen, "┌ s250 is up");
    insta::assert_snapshot!("many-sites", screen.text());
}

#[test]
fn it_scrolls_past_event_65535() {
    let mut screen =
        open(plan("two-host", r#"sites: 3, duration: "12s", workload: (clients: 16)"#));
    let text = screen.keys("Gk").text();
    let position: u32 =
        text.split_once(" event ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    assert!(position > 65_535 && text.contains("replica"), "{text}");
}

#[test]
fn without_colour_the_screen_says_the_same() {
    let plan = backstay::load("two-host/first-live").unwrap();
    let mut plain = Screen::new(App::new(plan.clone()).without_colour(), 80, 24);
    let mut coloured = open(plan);
    assert_eq!(plain.keys("v").text(), coloured.keys("v").text());
    let is_plain = |screen: &Screen| {
        screen.terminal.backend().buffer().content.iter().all(|cell| cell.fg == Color::Reset)
    };
    assert!(is_plain(&plain) && !is_plain(&coloured));
}

#[test]
fn a_protocols_panel_wraps_to_fit_and_says_when_it_is_empty() {
    let mut ring = story("chord/groups");
    let text = ring.keys("G\t\t\t\t").text();
    let panel = text.lines().filter_map(|line| Some(line.split_once("││")?.1)).collect::<String>();
    assert!(panel.contains("group") && !panel.contains('…'), "{text}");

    let mut scans = story("range-scan/priorities");
    shows(scans.keys("G\t\t\t\t"), "There is nothing here");
    shows(&scans, "batches to examine 0");
}
