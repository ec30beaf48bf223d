//! Timing for the benchmarks, in CPU time so that other load on the machine matters less.

use std::io::{self, Write};

use cpu_time::ProcessTime;

const ROUNDS: usize = 7;

/// Whether the command line asks for this benchmark. With no names given, it asks for all.
pub fn wanted(name: &str) -> bool {
    let mut names = std::env::args().skip(1).filter(|word| !word.starts_with('-')).peekable();
    names.peek().is_none() || names.any(|word| name.contains(&word))
}

/// Units of work per CPU-second, for `work` that returns how many it did.
pub fn rate(work: &mut dyn FnMut() -> u64) -> f64 {
    let start = ProcessTime::now();
    let units = work();
    units as f64 / start.elapsed().as_secs_f64()
}

/// The middle one of some measurements.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Times both sides in turn, and prints the name, their median rates and the ratio.
pub fn side_by_side(name: &str, mut ours: impl FnMut() -> u64, mut peer: impl FnMut() -> u64) {
    if !wanted(name) {
        return;
    }
    let (our_rates, peer_rates) = (0..ROUNDS).map(|_| (rate(&mut ours), rate(&mut peer))).unzip();
    let (ours, peer) = (median(our_rates), median(peer_rates));
    let _ = writeln!(io::stdout(), "{name}\t{ours:.0}\t{peer:.0}\t{:.2}", ours / peer);
}

/// The most memory that this process has had resident, in MiB. It needs Linux.
pub fn peak_mib() -> io::Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib = line.and_then(|line| line.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    kib.map(|kib| kib / 1024).ok_or_else(|| io::Error::other("the kernel gives no peak"))
}
