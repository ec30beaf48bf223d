//! Rings of 1,000 to 100,000 sites under churn and load.

use std::io::{self, Write};

use backstay_tests::timing::{peak_mib, rate, wanted};

fn main() -> io::Result<()> {
    writeln!(io::stdout(), "sites\tcrashes\tevents\tevents/s\tpeak MiB\tverdict")?;
    for sites in [1_000, 10_000, 100_000].into_iter().filter(|it| wanted(&it.to_string())) {
        let text = format!(
            r#"Scenario(
                protocol: "chord", sites: {sites}, config: (period: "1s"), duration: "20s", settle: "20s",
                workload: (clients: 100, keys: 10000, think: "100ms", retry: "1s"),
                faults: [(fault: Crash("*"), mtbf: "10m", lasting: "10s")],
            )"#
        );
        let plan = backstay::registry().parse("churn", &text).map_err(io::Error::other)?;
        let mut report = None;
        let speed = rate(&mut || report.insert(plan.run()).summary.events);
        let Some(report) = report else { continue };
        let (crashes, events) = (report.summary.episodes.len(), report.summary.events);
        let (peak, verdict) = (peak_mib()?, report.verdict());
        writeln!(io::stdout(), "{sites}\t{crashes}\t{events}\t{speed:.0}\t{peak}\t{verdict}")?;
    }
    Ok(())
}
