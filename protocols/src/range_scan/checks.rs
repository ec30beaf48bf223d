//! The guarantees as invariants. Answers are held to each record's true timeline.

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::history::Operation;
use backstay_actors::{Cluster, Invariant, RequestId, SiteId, Time};

use super::{Answer, Config, Op, RangeScan, Row, Table};
use crate::invariants::Verdict;

type Sites<'a> = Cluster<'a, RangeScan>;

/// What a master's last handler did.
#[derive(Default)]
pub(super) struct Tap {
    pub(super) made: Option<(u32, Row, RequestId)>,
    /// Versions that it now knows to be on every replica.
    pub(super) settled: Vec<(u32, u64)>,
}

pub(super) fn all(config: &Config) -> Vec<Box<dyn Invariant<RangeScan>>> {
    let check = |name, judge| -> Box<dyn Invariant<_>> {
        let timelines = Timelines { config: config.clone(), records: BTreeMap::new() };
        Box::new(Check { name, timelines, judge, unsynced: BTreeMap::new() })
    };
    vec![
        check("record timelines", |timelines, sites| timelines.are_followed(sites.history())),
        check("each record once", |timelines, sites| timelines.are_scanned_once(sites.history())),
        check("replicas agree", Timelines::have_spread),
    ]
}

struct Check {
    name: &'static str,
    timelines: Timelines,
    judge: fn(&Timelines, &Sites) -> Verdict,
    /// By master. A lone copy is settled at once, but a power loss can still take it back.
    unsynced: BTreeMap<SiteId, Vec<(u32, u64)>>,
}

struct Timelines {
    config: Config,
    records: BTreeMap<u32, Timeline>,
}

#[derive(Default)]
struct Timeline {
    /// From version 1, each with when and by what it was made.
    versions: Vec<(Row, Time, RequestId)>,
    settled: Vec<(Time, u64)>,
}

impl Invariant<RangeScan> for Check {
    fn name(&self) -> &'static str {
        self.name
    }

    fn check(&mut self, sites: &Sites) -> Verdict {
        let (id, now) = (sites.changed(), sites.now());
        let Some(site) = sites.site(id) else {
            self.unsynced.remove(&id);
            return Ok(());
        };
        site.tap.made.iter().for_each(|&made| self.timelines.extend(made, now));
        if !site.tap.settled.is_empty() {
            self.unsynced.entry(id).or_default().extend(&site.tap.settled);
        }
        if site.gate.is_clean() {
            let synced = self.unsynced.remove(&id).into_iter().flatten();
            synced.for_each(|settled| self.timelines.settle(settled, now));
        }
        Ok(())
    }

    fn check_at_end(&mut self, sites: &Sites) -> Verdict {
        (self.judge)(&self.timelines, sites)
    }
}

impl Timelines {
    fn extend(&mut self, (key, row, request): (u32, Row, RequestId), now: Time) {
        let versions = &mut self.records.entry(key).or_default().versions;
        // A power loss can take back versions. If anyone saw them, the answers will not fit.
        versions.truncate(row.version as usize - 1);
        versions.push((row, now, request));
    }

    fn settle(&mut self, (key, version): (u32, u64), now: Time) {
        self.records.entry(key).or_default().settled.push((now, version));
    }

    /// The versions that a read may return: from the last that every replica had when it began, to
    /// the last that was made before it ended.
    fn visible(&self, key: u32, read: &Operation<Table>) -> impl Iterator<Item = Row> {
        let (versions, settled) =
            self.records.get(&key).map_or((&[][..], &[][..]), |it| (&it.versions, &it.settled));
        let before = &settled[..settled.partition_point(|it| it.0 < read.timing.invoked.time)];
        let (oldest, ended) =
            (before.last().map_or(0, |it| it.1) as usize, read.timing.completed());
        let later = versions
            .iter()
            .skip(oldest.saturating_sub(1))
            .take_while(move |it| Some(it.1) <= ended);
        (oldest == 0).then(|| Row::first(key)).into_iter().chain(later.map(|it| it.0))
    }

    /// Each write makes one version, and each read returns one that it may.
    fn are_followed(&self, history: &[Operation<Table>]) -> Verdict {
        let mut writers = BTreeSet::new();
        let mut versions = self.records.values().flat_map(|it| &it.versions);
        if let Some((.., request)) = versions.find(|it| !writers.insert(it.2)) {
            return Err(format!("{request} took effect twice"));
        }
        let mut answered: Vec<_> = history.iter().filter(|it| it.response.is_some()).collect();
        answered.sort_unstable_by_key(|it| it.timing.ended);
        // By record, the rising versions that its master has answered with.
        let mut known = BTreeMap::<u32, Vec<(u64, &Operation<Table>)>>::new();
        for operation in answered {
            let (key, row) = match (&operation.request, &operation.response) {
                (Op::Scan(_), Some(Answer::Rows(rows))) => {
                    rows.iter().try_for_each(|&(key, row)| self.check_read(key, row, operation))?;
                    continue;
                }
                (&Op::Get(key), &Some(Answer::Row(row))) => {
                    self.check_read(key, row, operation)?;
                    continue;
                }
                (
                    &(Op::GetLatest(key) | Op::Set(key, _) | Op::Delete(key)),
                    &Some(Answer::Row(row)),
                ) => (key, row),
                _ => return Err(format!("{operation} has the wrong sort of answer")),
            };
            let made = self
                .records
                .get(&key)
                .and_then(|it| it.versions.get((row.version as usize).checked_sub(1)?));
            let is_own = |value| {
                made.is_some_and(|it| (it.0, it.2) == (row, operation.timing.id))
                    && row.value == value
            };
            match operation.request {
                Op::Set(_, value) if is_own(Some(value)) => {}
                Op::Delete(_) if is_own(None) => {}
                Op::GetLatest(_) => self.check_read(key, row, operation)?,
                _ => return Err(format!("{operation} is not on the timeline of record {key}")),
            }
            let known = known.entry(key).or_default();
            let before =
                known.partition_point(|it| it.1.timing.ended < Some(operation.timing.invoked));
            if let Some((_, other)) = known[..before].last().filter(|it| it.0 > row.version) {
                return Err(format!(
                    "{operation} missed {other}, which had returned before it began"
                ));
            }
            if known.last().is_none_or(|last| last.0 < row.version) {
                known.push((row.version, operation));
            }
        }
        Ok(())
    }

    fn check_read(&self, key: u32, row: Row, read: &Operation<Table>) -> Verdict {
        match self.visible(key, read).any(|visible| visible == row) {
            true => Ok(()),
            false => Err(format!("{read} has {row:?} of record {key}, which no replica had then")),
        }
    }

    /// A scan returns only matching records, none twice, and all that matched throughout.
    fn are_scanned_once(&self, history: &[Operation<Table>]) -> Verdict {
        for operation in history {
            let (Op::Scan(scan), Some(Answer::Rows(rows))) =
                (&operation.request, &operation.response)
            else {
                continue;
            };
            let keys = scan.from..scan.to.unwrap_or(self.config.records);
            let (mut is_returned, mut lasts) = (vec![false; keys.len()], BTreeMap::new());
            for &(key, row) in rows {
                let fault = if !keys.contains(&key) || !row.matches(scan.test) {
                    "which does not match"
                } else if std::mem::replace(&mut is_returned[(key - keys.start) as usize], true) {
                    "twice"
                } else if lasts.insert(self.config.partition_of(key), key) > Some(key) {
                    "out of order"
                } else {
                    continue;
                };
                return Err(format!("{operation} returned record {key} {fault}"));
            }
            let mut omitted = keys.zip(is_returned).filter(|it| !it.1).map(|it| it.0);
            if let Some(key) =
                omitted.find(|&key| self.visible(key, operation).all(|row| row.matches(scan.test)))
            {
                return Err(format!("{operation} left out record {key}"));
            }
        }
        Ok(())
    }

    /// Once all is quiet, every replica that is up has its master's version.
    fn have_spread(&self, sites: &Sites) -> Verdict {
        for &key in self.records.keys() {
            let Some(master) = sites.site(self.config.master(key)) else { continue };
            let latest = master.table.get(key);
            for id in self.config.replicas(self.config.partition_of(key)) {
                if let Some(row) =
                    sites.site(id).map(|it| it.table.get(key)).filter(|&row| row != latest)
                {
                    return Err(format!(
                        "{id} has {row:?} of record {key}, and its master {latest:?}"
                    ));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use backstay_actors::history::{Moment, Status, Timing};
    use backstay_actors::{Duration, Session, Setting};

    use super::super::Scan;
    use super::*;

    /// Judges a scan of records 0 to 2, made after record 1 was set and that had spread.
    fn judge(rows: &[(u32, Row)]) -> Verdict {
        let id = |sequence| RequestId { session: Session { client: 0, lane: 0 }, sequence };
        let moment = |tick| Moment { time: Time::from_nanos(tick as i64), tick };
        let (mut config, mut setting) = (Config::default(), Setting::new(1, Duration::ZERO));
        setting.keys = 100;
        config.fit(&setting).unwrap();
        let mut timelines = Timelines { config, records: BTreeMap::new() };
        timelines.extend((1, SET, id(1)), Time::ZERO);
        timelines.settle((1, 1), Time::ZERO);
        let history = [Operation {
            timing: Timing {
                id: id(2),
                invoked: moment(1),
                ended: Some(moment(2)),
                status: Status::Ok,
            },
            request: Op::Scan(Box::new(Scan { to: Some(3), ..Scan::default() })),
            response: Some(Answer::Rows(rows.to_vec())),
        }];
        timelines.are_followed(&history).and(timelines.are_scanned_once(&history))
    }

    const SET: Row = Row { version: 1, value: Some(5) };

    #[test]
    fn a_missing_repeated_stale_stray_or_misplaced_record_is_caught() {
        let ([zero, stale, two, stray], one) =
            ([0, 1, 2, 3].map(|key| (key, Row::first(key))), (1, SET));
        assert_eq!(judge(&[zero, one, two]), Ok(()));
        for (rows, cause) in [
            (&[zero, two][..], "left out record 1"),
            (&[zero, one, one, two], "record 1 twice"),
            (&[zero, stale, two], "no replica had then"),
            (&[zero, one, two, stray], "does not match"),
            (&[one, zero, two], "out of order"),
        ] {
            assert!(judge(rows).unwrap_err().contains(cause), "{cause}");
        }
    }
}
