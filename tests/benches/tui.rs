//! The debugger on a run of over a million events, in wall-clock time from key to drawn screen.

use std::io::{self, Write};
use std::time::Instant;

use backstay::tui::App;
use backstay_tests::screen::Screen;
use backstay_tests::timing::peak_mib;

const SCENARIO: &str = r#"Scenario(protocol: "two-host", duration: "165s", sites: 3,
    workload: (clients: 16, keys: 100), faults: [(at: "150s", fault: Crash("@primary"), lasting: "2s")])"#;
const STEPS: usize = 5_000;

fn main() -> io::Result<()> {
    let mut out = io::stdout();
    let plan = || backstay::registry().parse("long", SCENARIO).map_err(io::Error::other);
    let millis = |start: Instant| start.elapsed().as_secs_f64() * 1e3;

    let start = Instant::now();
    let mut screen = Screen::new(App::new(plan()?), 120, 40);
    screen.wait_until(App::is_ready);
    writeln!(out, "first screen\t{:.1} ms", millis(start))?;

    // The first jump comes while the run is still being recorded.
    let mut slowest_answer = 0f64;
    let mut jump = |screen: &mut Screen, name: &str, keys: &str| {
        let (typed, last) = keys.split_at(keys.len() - 1);
        typed.chars().for_each(|key| screen.press(key));
        let start = Instant::now();
        last.chars().for_each(|key| screen.press(key));
        slowest_answer = slowest_answer.max(millis(start));
        while !screen.app.is_ready() {
            // A key that came now would wait for one turn of this loop.
            let turn = Instant::now();
            screen.app.wait(std::time::Duration::from_millis(1));
            slowest_answer = slowest_answer.max(millis(turn));
            if turn.elapsed().as_millis() > 0 && start.elapsed().as_millis().is_multiple_of(16) {
                screen.draw();
            }
        }
        screen.draw();
        writeln!(io::stdout(), "{name}\t{:.0} ms", millis(start))
    };
    jump(&mut screen, "to the end, on opening", "G")?;
    for (name, keys) in [
        ("to the start", "g"),
        ("to the fault", "f"),
        ("to 80 s", "t80s\n"),
        ("to 164 s", "t164s\n"),
        ("to 160 s", "t160s\n"),
        ("causal past", "p"),
        ("to the start again", "\x1bg"),
        ("search for text", "/view 2s1\n"),
        ("filter by kind", "&Relay\n"),
        ("to 155 s", "\x1bt155s\n"),
    ] {
        jump(&mut screen, name, keys)?;
    }
    writeln!(out, "slowest answer to a key\t{slowest_answer:.1} ms")?;

    for (name, key) in [("step back", 'k'), ("step forward", 'j')] {
        let step = |_| {
            let start = Instant::now();
            screen.press(key);
            screen.wait_until(App::is_ready);
            millis(start)
        };
        let mut times: Vec<_> = (0..STEPS).map(step).collect();
        times.sort_by(f64::total_cmp);
        let [median, high, most] = [STEPS / 2, STEPS * 99 / 100, STEPS - 1].map(|rank| times[rank]);
        writeln!(out, "{name}\tp50 {median:.2} ms\tp99 {high:.2} ms\tmax {most:.1} ms")?;
    }
    writeln!(out, "peak memory\t{} MiB", peak_mib()?)?;
    writeln!(out, "the run\t{} events", plan()?.run().summary.events)
}
