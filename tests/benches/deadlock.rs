//! Deadlock detection and the resilient services at 5 and 50 sites, each in a healthy run and in
//! one ten times as long. Then 10,000 transactions that all begin at once, on ever fewer keys.

use std::io::{self, Write};

use backstay::protocols::deadlock::{ABORT, KEPT};
use backstay_tests::timing::{median, rate, wanted};

const ROUNDS: usize = 3;

fn main() -> io::Result<()> {
    writeln!(io::stdout(), "case\tsites\toperations\taborts\tµs each\twith checks\tkept")?;
    for protocol in ["deadlock", "lock-service", "name-directory", "dispatcher"] {
        let load = if protocol == "deadlock" { "clients: 16, keys: 100" } else { "clients: 4" };
        for (sites, seconds) in [(5, 50), (5, 500), (50, 10), (50, 100)] {
            let fields = format!(r#"duration: "{seconds}s", workload: ({load})"#);
            measure(protocol, protocol, sites, &fields)?;
        }
    }
    for (case, bits) in [("at-once-32768", 15), ("at-once-16384", 14), ("at-once-8192", 13)] {
        let script: String = (0..10_000).map(|client| scattered(client, bits)).collect();
        let fields = format!(r#"duration: "1s", workload: (retry: "1m", script: [{script}])"#);
        measure(case, "deadlock", 5, &fields)?;
    }
    Ok(())
}

/// A transaction that locks three of `2^bits` keys.
fn scattered(client: u64, bits: u32) -> String {
    let key = |n: u64| (client * 3 + n).pow(2).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits);
    let locks: String = (0..3).map(|n| format!(r#"Exclusive("k{}"),"#, key(n))).collect();
    format!("(client: {client}, op: [{locks}]),")
}

fn measure(case: &str, protocol: &str, sites: u32, fields: &str) -> io::Result<()> {
    if !wanted(case) {
        return Ok(());
    }
    let text = format!("Scenario(protocol: {protocol:?}, sites: {sites}, {fields})");
    let checked = backstay::registry().parse(case, &text).map_err(io::Error::other)?;
    let bare = checked.with(|it| it.expect = Some(Vec::new())).expect("no check is refused");
    let report = checked.run();
    report.assert_passed();
    let operations = report.history.timings().filter_map(|it| it.completed()).count();
    let [bare, checked] = [bare, checked].map(|plan| {
        let mut run = || plan.run().history.timings().count() as u64;
        1e6 / median((0..ROUNDS).map(|_| rate(&mut run)).collect())
    });
    let aborts = report.summary.marks.get(ABORT).unwrap_or(&0);
    let kept = report.summary.peaks.get(KEPT).map_or("-".into(), u64::to_string);
    writeln!(
        io::stdout(),
        "{case}\t{sites}\t{operations}\t{aborts}\t{bare:.1}\t{checked:.1}\t{kept}"
    )
}
