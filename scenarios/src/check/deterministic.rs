//! Catches a protocol that depends on more than its seed, such as the order of a `HashMap`.

use std::collections::VecDeque;

use backstay_actors::trace::{Entry, Filter, Recording};

use super::Verdict;
use super::judge::Finding;
use crate::Plan;
use crate::run::Timebase;

pub(super) fn check(plan: &Plan) -> Finding {
    let (mut first, mut second) = (entries(plan), entries(plan));
    let mut count = 0u64;
    loop {
        match (first.next(), second.next()) {
            (None, None) => {
                return Finding::new(
                    Verdict::Pass,
                    format!("two runs agree on all {count} events"),
                );
            }
            (one, other) if one == other => count += 1,
            (one, other) => {
                let [one, other] = [one, other].map(|entry| {
                    entry.map_or("nothing more".to_owned(), |entry| format!("`{entry}`"))
                });
                let text =
                    format!("event {} is {one} in one run and {other} in another", count + 1);
                return Finding::new(Verdict::Fail, text);
            }
        }
    }
}

/// A run's trace, as it is produced.
fn entries(plan: &Plan) -> impl Iterator<Item = Entry> {
    let recording = Recording { trace: Some(Filter::all()), ..Recording::default() };
    let mut run = plan.start(recording, Timebase::Virtual);
    let (mut ready, mut has_more) = (VecDeque::new(), true);
    std::iter::from_fn(move || {
        while ready.is_empty() && has_more {
            has_more = run.advance();
            ready = run.take_trace().into();
        }
        ready.pop_front()
    })
}
