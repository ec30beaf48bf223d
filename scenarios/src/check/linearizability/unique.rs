//! The near-linear check for reads and writes, where each value that is read has one write.
//!
//! A write and its reads must stand together in any order, so the question is only whether these
//! groups can be ordered. They can unless two of them each have a call that precedes a call of the
//! other (Gibbons and Korach, "Testing Shared Memories", 1997).

use rustc_hash::FxHashMap;

use super::history::Entry;
use super::violation::Cause;
use super::{Model, Outcome, Violation};

/// A write and the reads of its value.
struct Group<'a, Op> {
    write: &'a Entry<'a, Op>,
    first_to_return: &'a Entry<'a, Op>,
    last_invoked: &'a Entry<'a, Op>,
}

#[derive(Clone, Copy)]
enum Writer {
    Initial,
    Group(u32),
    Several,
}

/// The outcome, or `None` if the history is not of this kind.
pub(super) fn check<M: Model>(model: &M, entries: &[Entry<'_, M::Op>]) -> Option<Outcome> {
    if !entries.iter().all(|entry| model.is_read(entry.op) || model.overwrites(entry.op)) {
        return None;
    }
    let initial = model.initial();
    let writes = entries.iter().filter(|entry| !model.is_read(entry.op));
    let mut groups = Vec::with_capacity(writes.clone().count());
    let mut writers = FxHashMap::with_capacity_and_hasher(groups.capacity() + 1, <_>::default());
    writers.insert(initial.clone(), Writer::Initial);
    for write in writes {
        writers
            .entry(model.step(&initial, write.op)?)
            .and_modify(|writer| *writer = Writer::Several)
            .or_insert(Writer::Group(groups.len() as u32));
        groups.push(Group { write, first_to_return: write, last_invoked: write });
    }

    let violated = |violation| Some(Outcome::Violated(violation));
    let mut last_initial_read: Option<&Entry<'_, M::Op>> = None;
    for read in entries.iter().filter(|entry| entry.required && model.is_read(entry.op)) {
        // A read leaves what it found.
        let seen = model.leaves(read.op)?;
        model.step(&seen, read.op)?;
        match writers.get(&seen) {
            None => return violated(Violation::new(read, [], Cause::Unwritten)),
            Some(Writer::Several) => return None,
            Some(Writer::Initial) => {
                if last_initial_read.is_none_or(|last| last.invoked < read.invoked) {
                    last_initial_read = Some(read);
                }
            }
            Some(&Writer::Group(group)) => {
                let group = &mut groups[group as usize];
                if read.returned < group.write.invoked {
                    let cause = Cause::Early { write: group.write.index };
                    return violated(Violation::new(read, [group.write], cause));
                }
                if read.returned < group.first_to_return.returned {
                    group.first_to_return = read;
                }
                if read.invoked > group.last_invoked.invoked {
                    group.last_invoked = read;
                }
            }
        }
    }

    // If any order of the groups works, this one does.
    groups.sort_by_key(|group| {
        let (returned, invoked) = (group.first_to_return.returned, group.last_invoked.invoked);
        (returned.min(invoked), returned < invoked)
    });
    let mut latest = last_initial_read.map(|read| (read, None));
    for group in &groups {
        if let Some((read, source)) = latest
            && group.first_to_return.returned < read.invoked
        {
            return violated(stale(read, source, group));
        }
        if latest.is_none_or(|(read, _)| read.invoked < group.last_invoked.invoked) {
            latest = Some((group.last_invoked, Some(group)));
        }
    }
    Some(Outcome::Linearizable)
}

/// The calls that put `between` after `source` and before `read`: the writes, where they suffice.
fn stale<'a, Op>(
    read: &'a Entry<'a, Op>,
    source: Option<&Group<'a, Op>>,
    between: &Group<'a, Op>,
) -> Violation {
    let mut calls = vec![between.write];
    if between.write.returned >= read.invoked {
        calls.push(between.first_to_return);
    }
    if let Some(source) = source {
        let write_suffices = source.write.returned < between.last_invoked.invoked;
        let earlier = if write_suffices { source.write } else { source.first_to_return };
        calls.extend([source.write, earlier]);
        if earlier.returned >= between.write.invoked {
            calls.push(between.last_invoked);
        }
    }
    let source = source.map(|source| source.write.index);
    Violation::new(read, calls, Cause::Stale { source, overwriter: between.write.index })
}
