//! A number of schedules that are made up at random.

use super::generate::Generator;
use super::tally::Tally;
use super::{Explorer, Search, Searched, Status};
use crate::{Plan, Refusal, Shard, pool};

/// Runs that one thread takes at a time.
const BATCH: u64 = 16;

pub(super) fn search(
    search: &Search,
    plan: &Plan,
    watch: &mut dyn FnMut(Status),
) -> Result<Searched, Refusal> {
    let generator = Generator::new(plan)?;
    let Explorer { runs, fail_fast, threads, shard, .. } = *search.explorer;
    let numbers = shard.unwrap_or(Shard::WHOLE).share(runs);
    let runs = numbers.end - numbers.start;
    let run_batch = |batch: u64| {
        let mut tally = Tally::default();
        for number in (numbers.start + batch * BATCH..numbers.end).take(BATCH as usize) {
            if search.is_out_of_time() || (fail_fast && tally.failed() > 0) {
                break;
            }
            let plan = generator.plan(number);
            tally.count(&plan, &plan.run());
        }
        tally
    };
    let mut total = Tally::default();
    pool::in_order(
        threads,
        runs.div_ceil(BATCH),
        &|| search.is_out_of_time(),
        run_batch,
        |tally| {
            total.append(tally);
            watch(search.status(total.runs as f64 / runs as f64, total.runs, total.failed()));
            !(fail_fast && total.failed() > 0)
        },
    );
    let checks = generator.checks().to_vec();
    Ok(Searched { levels: vec![total], checks, kinds: generator.kinds, fail_fast, depths: None })
}
