//! Numbered jobs on several threads, with their results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// Does `job(0)` to `job(jobs - 1)`, and gives each result to `take` in that order, on this thread.
///
/// No job starts once `should_stop` says so, but the results of those under way are still taken.
/// Once `take` returns false, it gets no more.
pub fn in_order<T: Send>(
    threads: usize,
    jobs: u64,
    should_stop: &(dyn Fn() -> bool + Sync),
    job: impl Fn(u64) -> T + Sync,
    mut take: impl FnMut(T) -> bool,
) {
    let next_job = AtomicU64::new(0);
    let (sender, results) = crossbeam_channel::bounded(threads.max(1) * 16);
    std::thread::scope(|scope| {
        for sender in vec![sender; threads.clamp(1, jobs.clamp(1, 1_024) as usize)] {
            let (next_job, job) = (&next_job, &job);
            scope.spawn(move || {
                while !should_stop() {
                    let number = next_job.fetch_add(1, Ordering::Relaxed);
                    if number >= jobs || sender.send((number, job(number))).is_err() {
                        break;
                    }
                }
            });
        }
        let (mut early, mut awaited) = (BTreeMap::new(), 0);
        // Leaving this loop drops the receiver, which ends the workers.
        for (number, result) in results {
            early.insert(number, result);
            while let Some(result) = early.remove(&awaited) {
                awaited += 1;
                if !take(result) {
                    return;
                }
            }
        }
    });
}

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
