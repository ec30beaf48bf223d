//! The sequencing protocols at 5 and 50 sites, in a healthy run and in one ten times as long.
//!
//! Each line gives a run's updates, its CPU time for each, and the most that any site held at once.

use std::io::{self, Write};

use backstay::protocols::sequencing::{KEPT, UNACKNOWLEDGED};
use backstay_tests::timing::{median, rate, wanted};

const ROUNDS: usize = 3;
const SCHEMES: [(&str, &str); 7] = [
    ("primary-host", ""),
    ("primary-host", "broadcaster: Originator"),
    ("reservation-centre", ""),
    ("reservation-centre", "apply: Optimistic"),
    ("timestamp", ""),
    ("timestamp", "apply: Optimistic"),
    ("timestamp", "apply: LastWriterWins"),
];

fn main() -> io::Result<()> {
    let mut out = io::stdout();
    writeln!(out, "protocol\tconfig\tsites\tupdates\tµs an update\tkept\tunacknowledged")?;
    for (protocol, config) in SCHEMES.into_iter().filter(|(protocol, _)| wanted(protocol)) {
        for (sites, seconds) in [(5, 20), (5, 200), (50, 2), (50, 20)] {
            let text = format!(
                r#"Scenario(
                    protocol: {protocol:?}, config: ({config}), sites: {sites},
                    duration: "{seconds}s", network: (latency: Uniform("1ms", "10ms")), expect: [],
                    workload: (clients: {sites}, rate: 1000, keys: 100, mix: (put: 9, delete: 1)),
                )"#
            );
            let plan = backstay::registry().parse("bench", &text).map_err(io::Error::other)?;
            let report = plan.run();
            let updates = report.history.timings().filter_map(|it| it.completed()).count() as u64;
            let mut run = || plan.run().history.timings().count() as u64;
            let micros = 1e6 / median((0..ROUNDS).map(|_| rate(&mut run)).collect());
            let [kept, unacknowledged] = [KEPT, UNACKNOWLEDGED].map(|it| report.summary.peaks[it]);
            writeln!(
                out,
                "{protocol}\t{config}\t{sites}\t{updates}\t{micros:.1}\t{kept}\t{unacknowledged}"
            )?;
        }
    }
    Ok(())
}
