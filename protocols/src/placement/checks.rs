//! The protocol's guarantees as invariants. They see every site, and share no logic with it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use backstay_actors::history::Operation;
use backstay_actors::{Cluster, Invariant, invariant};

use super::log::Entry;
use super::{Config, Database, FragmentId, Op, PlacementSite};
use crate::invariants::{Verdict, at_end};

type Sites<'a> = Cluster<'a, PlacementSite>;

type Fragments = RangeInclusive<FragmentId>;

pub(super) fn all(config: &Config) -> Vec<Box<dyn Invariant<PlacementSite>>> {
    let copies = config.copies();
    vec![
        on_change("one owner", one_owner),
        on_change("enough copies", move |sites, fragments| enough_copies(copies, sites, fragments)),
        at_end("updates kept", move |sites| updates_kept(copies, sites)),
        at_end("fresh reads", |sites| fresh_reads(sites.history())),
    ]
}

fn on_change(
    name: &'static str,
    check: impl Fn(&Sites, Fragments) -> Verdict + 'static,
) -> Box<dyn Invariant<PlacementSite>> {
    invariant(name, move |sites: &Sites| {
        let mut changed = sites.site(sites.changed()).into_iter().flat_map(|site| &site.changed);
        changed.try_for_each(|fragments| check(sites, fragments.clone()))
    })
}

fn one_owner(sites: &Sites, fragments: Fragments) -> Verdict {
    let mut owners = BTreeMap::new();
    for (id, site) in sites.sites() {
        for (fragment, _) in site.replicas.range(fragments.clone()).filter(|(_, it)| it.leads(id)) {
            if let Some(other) = owners.insert(fragment, id) {
                return Err(format!("{other} and {id} both own {fragment:?}"));
            }
        }
    }
    Ok(())
}

/// The sites that are down, whose disks cannot be seen, get the benefit of the doubt.
fn unseen(sites: &Sites) -> usize {
    sites.size() as usize - sites.sites().count()
}

fn enough_copies(wanted: usize, sites: &Sites, fragments: Fragments) -> Verdict {
    let first = fragments.start().index();
    let mut copies = vec![unseen(sites); fragments.end().index() + 1 - first];
    for (_, site) in sites.sites() {
        site.replicas.range(fragments.clone()).for_each(|(id, _)| copies[id.index() - first] += 1);
    }
    match (fragments.start().0..).map(FragmentId).zip(copies).find(|&(_, count)| count < wanted) {
        Some((fragment, count)) => Err(format!("{fragment:?} has {count} of its {wanted} copies")),
        None => Ok(()),
    }
}

/// A fragment's acknowledged updates, by the version that each made.
type Updates<'a> = BTreeMap<FragmentId, BTreeMap<u64, &'a Operation<Database>>>;

fn acknowledged(history: &[Operation<Database>]) -> Result<Updates<'_>, String> {
    let mut updates = Updates::new();
    for operation in history {
        if let (Op::Update(fragment, ..), Some(answer)) = (&operation.request, &operation.response)
            && let Some(other) =
                updates.entry(*fragment).or_default().insert(answer.versions[0], operation)
        {
            return Err(format!("{other} and {operation} made the same version"));
        }
    }
    Ok(updates)
}

/// Each row's value after each update to it, as far as the versions are all accounted for.
struct Replay {
    known_to: u64,
    rows: BTreeMap<u32, Vec<(u64, i64)>>,
}

impl Replay {
    fn new(updates: Option<&BTreeMap<u64, &Operation<Database>>>) -> Self {
        let mut replay = Self { known_to: 0, rows: BTreeMap::new() };
        for ((&version, operation), _) in
            updates.into_iter().flatten().zip(1..).take_while(|(update, count)| update.0 == count)
        {
            if let Op::Update(_, row, amount) = operation.request {
                let values = replay.rows.entry(row).or_default();
                values.push((version, values.last().map_or(0, |last| last.1).wrapping_add(amount)));
            }
            replay.known_to = version;
        }
        replay
    }

    fn at(&self, version: u64) -> Option<BTreeMap<u32, i64>> {
        let value = |values: &[(u64, i64)]| {
            values[..values.partition_point(|one| one.0 <= version)].last().map(|one| one.1)
        };
        (version <= self.known_to).then(|| {
            self.rows.iter().filter_map(|(&row, values)| Some((row, value(values)?))).collect()
        })
    }
}

/// Enough sites have each acknowledged update, and every copy is the replay of its updates.
fn updates_kept(wanted: usize, sites: &Sites) -> Verdict {
    for (fragment, updates) in acknowledged(sites.history())? {
        let Some((&version, last)) = updates.last_key_value() else { continue };
        let (replay, mut holders) = (Replay::new(Some(&updates)), unseen(sites));
        for (id, replica) in
            sites.sites().filter_map(|(id, site)| Some((id, site.replicas.get(&fragment)?)))
        {
            let table = &replica.contents.table;
            if replay.at(table.version).is_some_and(|rows| rows != table.rows) {
                return Err(format!(
                    "{id}'s copy of {fragment:?} is not what its {} updates leave",
                    table.version
                ));
            }
            let pending = replica.pending().filter(|entry| matches!(entry, Entry::Update(..)));
            holders += usize::from(table.version + pending.count() as u64 >= version);
        }
        if holders < wanted {
            return Err(format!("{last} is on {holders} of {wanted} sites"));
        }
    }
    Ok(())
}

/// Each fragment is linearizable. Every answer names its version, so there is no order to search for.
pub(crate) fn fresh_reads(history: &[Operation<Database>]) -> Verdict {
    let updates = acknowledged(history)?;
    let mut replays = BTreeMap::new();
    let mut moments = Vec::new();
    for operation in history {
        moments.push((operation.timing.invoked.tick, false, operation));
        moments.extend(operation.timing.ended.map(|moment| (moment.tick, true, operation)));
    }
    moments.sort_unstable_by_key(|moment| moment.0);

    // By fragment: the updates called so far, and the highest version answered so far.
    let mut called = BTreeMap::<FragmentId, u64>::new();
    let mut latest = BTreeMap::<FragmentId, (u64, &Operation<Database>)>::new();
    for (_, has_ended, operation) in moments {
        let is_update = matches!(operation.request, Op::Update(..));
        if is_update && !has_ended {
            *called.entry(operation.request.fragments()[0]).or_default() += 1;
        }
        let Some(answer) = &operation.response else { continue };
        let seen =
            || operation.request.fragments().iter().copied().zip(answer.versions.iter().copied());
        for (fragment, version) in seen() {
            let earlier = latest.get(&fragment);
            if has_ended && version > called.get(&fragment).copied().unwrap_or(0) {
                return Err(format!(
                    "{operation} shows more updates to {fragment:?} than had been asked for"
                ));
            } else if has_ended && earlier.is_none_or(|earlier| earlier.0 < version) {
                latest.insert(fragment, (version, operation));
            } else if let Some((_, other)) =
                earlier.filter(|it| !has_ended && version < it.0 + u64::from(is_update))
            {
                return Err(format!(
                    "{operation} missed {other}, which had returned before it began"
                ));
            }
        }
        if has_ended {
            let mut rows = |(fragment, version)| {
                replays
                    .entry(fragment)
                    .or_insert_with(|| Replay::new(updates.get(&fragment)))
                    .at(version)
            };
            let Some(tables) = seen().map(&mut rows).collect::<Option<Vec<_>>>() else { continue };
            let is_asked =
                |row: u32| !matches!(operation.request, Op::Update(_, own, _) if own != row);
            let sum = |row: &u32| {
                tables.iter().try_fold(0i64, |sum, table| Some(sum.wrapping_add(*table.get(row)?)))
            };
            let expected =
                tables.iter().take(1).flatten().filter_map(|(row, _)| Some((*row, sum(row)?)));
            if !expected.filter(|row| is_asked(row.0)).eq(answer.rows.clone()) {
                return Err(format!("{operation} does not hold the rows of that version"));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use backstay_actors::history::{Moment, Status, Timing};
    use backstay_actors::{RequestId, Session, Time};

    use super::super::Answer;
    use super::*;

    /// Operations that follow each other, each with the version and the value of row 0 that it saw.
    fn judge(operations: &[(Op, u64, i64)]) -> Verdict {
        let moment = |tick| Moment { time: Time::ZERO, tick };
        let operation = |((request, version, value), sequence): (&(Op, u64, i64), u32)| Operation {
            timing: Timing {
                id: RequestId { session: Session { client: 0, lane: 0 }, sequence },
                invoked: moment(2 * u64::from(sequence)),
                ended: Some(moment(2 * u64::from(sequence) + 1)),
                status: Status::Ok,
            },
            request: request.clone(),
            response: Some(Answer { versions: vec![*version], rows: [(0, *value)].into() }),
        };
        fresh_reads(&operations.iter().zip(1..).map(operation).collect::<Vec<_>>())
    }

    #[test]
    fn a_stale_early_or_wrong_read_and_a_repeated_update_are_each_caught() {
        let (add, select) = (|| Op::Update(FragmentId(0), 0, 5), || Op::Select(FragmentId(0)));
        assert_eq!(judge(&[(add(), 1, 5), (add(), 2, 10), (select(), 2, 10)]), Ok(()));
        for (history, cause) in [
            (vec![(add(), 1, 5), (add(), 2, 10), (select(), 1, 5)], "missed"),
            (vec![(add(), 1, 5), (select(), 2, 10)], "more updates"),
            (vec![(add(), 2, 10)], "more updates"),
            (vec![(add(), 1, 5), (select(), 1, 6)], "rows of that version"),
            (vec![(add(), 1, 5), (add(), 1, 5)], "the same version"),
        ] {
            assert!(judge(&history).unwrap_err().contains(cause), "{cause}");
        }
    }
}
