//! Catches a protocol that depends on more than its seed, such as the order of a `HashMap`.

use backstay_actors::trace::Entry;

use super::Verdict;
use super::finding::Finding;

pub(super) fn check(
    mut first: impl Iterator<Item = Entry>,
    mut second: impl Iterator<Item = Entry>,
) -> Finding {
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
