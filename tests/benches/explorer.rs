//! How soon the explorer finds each planted flaw, and how it scales with cores.

use std::io::{self, Write};
use std::time::Instant;

use backstay::Explorer;
use backstay_tests::planted::FLAWS;
use backstay_tests::timing::{median, wanted};
use cpu_time::ProcessTime;

const SEEDS: u64 = 21;

fn main() -> io::Result<()> {
    let mut out = io::stdout();
    writeln!(
        out,
        "flaw\tmedian runs\tmost runs\tmedian CPU s\tmost CPU s\tmedian faults\tmost faults"
    )?;
    for flaw in FLAWS.iter().filter(|flaw| wanted(&format!("flaws: {}", flaw.name))) {
        let mut columns = [vec![], vec![], vec![]];
        for seed in 1..=SEEDS {
            let start = ProcessTime::now();
            let explorer = Explorer { fail_fast: true, threads: 1, ..Explorer::runs(1_000_000) };
            let exploration = explorer.explore(&flaw.plan(seed)).map_err(io::Error::other)?;
            let finding = &exploration.findings[0];
            columns[0].push(finding.first_run as f64);
            columns[1].push(start.elapsed().as_secs_f64());
            columns[2].push(finding.plan.scenario().faults.len() as f64);
        }
        write!(out, "{}", flaw.name)?;
        for (column, digits) in columns.into_iter().zip([0, 2, 0]) {
            let most = column.iter().copied().fold(0.0, f64::max);
            write!(out, "\t{:.digits$}\t{most:.digits$}", median(column))?;
        }
        writeln!(out)?;
    }

    if wanted("cores") {
        let plan = backstay::load("two-host/starter").map_err(io::Error::other)?;
        let rate = |threads| {
            let (start, explorer) = (Instant::now(), Explorer { threads, ..Explorer::runs(8_000) });
            let runs = explorer.explore(&plan).map_or(0, |exploration| exploration.runs);
            runs as f64 / start.elapsed().as_secs_f64()
        };
        let (one, two): (Vec<_>, Vec<_>) = (0..5).map(|_| (rate(1), rate(2))).unzip();
        let (one, two) = (median(one), median(two));
        writeln!(out, "\ncores\t{one:.0} runs/s on one\t{two:.0} on two\t{:.2}", two / one)?;
    }
    Ok(())
}
