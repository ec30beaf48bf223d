//! Two-host's speed with and without checks and tracing, and the memory of a million sites.

use std::hint::black_box;
use std::io::{self, Write};

use backstay::actors::trace::Recording;
use backstay::scenarios::run::Timebase;
use backstay::{Filter, Plan};
use backstay_tests::timing::{median, peak_mib, rate, wanted};
use backstay_tests::workloads::{Gossip, started};

fn main() -> io::Result<()> {
    let mut out = io::stdout();
    // First, while the peak is still its own.
    if wanted("million-sites") {
        let mut kernel = started::<Gossip>(1_000_000, 1);
        let events = rate(&mut || u64::from(kernel.step(10_000_000)) * 10_000_000);
        writeln!(out, "million-sites\t{events:.0} events/s\t{} MiB", peak_mib()?)?;
    }

    let digest = Recording { digest: true, ..Recording::default() };
    let trace = Recording { trace: Some(Filter::all()), ..digest.clone() };
    let all_checks = "Linearizable, Durable, Converged";
    let variants = [
        ("two-host-bare", "", Recording::default()),
        ("two-host-checks", all_checks, Recording::default()),
        ("two-host-checks-digest", all_checks, digest),
        ("two-host-checks-trace", all_checks, trace),
    ];
    for (name, checks, recording) in variants.iter().filter(|variant| wanted(variant.0)) {
        write!(out, "{name}")?;
        for seconds in [100, 1_000] {
            let text = format!(
                r#"Scenario(protocol: "two-host", duration: "{seconds}s", sites: 3,
                    workload: (clients: 16, keys: 100), expect: [{checks}])"#
            );
            let plan = backstay::registry().parse(name, &text).map_err(io::Error::other)?;
            let mut events = 0;
            let rates = (0..3).map(|_| {
                rate(&mut || {
                    events = run(&plan, recording);
                    events
                })
            });
            let speed = median(rates.collect());
            write!(out, "\t{seconds} s: {:.3} CPU s, {speed:.0} events/s", events as f64 / speed)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Runs a plan, writing each trace entry as text as the command does. Returns its events.
fn run(plan: &Plan, recording: &Recording) -> u64 {
    let mut run = plan.start(recording.clone(), Timebase::Virtual);
    while run.advance() {
        run.take_trace().iter().for_each(|entry| _ = black_box(entry.to_string()));
    }
    let report = run.finish();
    report.assert_passed();
    report.summary.events
}
