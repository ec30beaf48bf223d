//! A storage server: its records, their replication, and the batches that it examines in turn.

use std::collections::BTreeMap;

use backstay_actors::{Context, RequestId, SiteId};
use rand::seq::IteratorRandom;
use serde::{Deserialize, Serialize};

use super::message::{Message, Pull, Timer};
use super::{Answer, Op, RangeScan, Row};

const FEWEST_BEFORE_COMPACTING: usize = 64;
const MOST_RESENT: usize = 1024;

/// A record on a site's disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// A record's new version and, at its master, the request that made it.
    Version(u32, Row, Option<RequestId>),
    /// A session's last write here, and its result.
    Session(RequestId, Row),
    /// The scheduler has started this many times.
    Started(u32),
}

impl RangeScan {
    pub(super) fn replay(&mut self, record: &Record) {
        self.records += 1;
        match *record {
            Record::Version(key, row, request) => {
                self.table.0.insert(key, row);
                self.sessions.extend(request.map(|id| (id.session, (id.sequence, row))));
                if self.config.master(key) == self.id {
                    let others = self.config.replicas(self.config.partition_of(key)).skip(1);
                    self.unapplied.extend(others.map(|site| ((site, key), self.ticks)));
                }
            }
            Record::Session(id, row) => _ = self.sessions.insert(id.session, (id.sequence, row)),
            Record::Started(count) => self.starts = count,
        }
    }

    pub(super) fn write(&mut self, record: Record, cx: &mut Context<Self>) {
        self.replay(&record);
        cx.write(record);
        let live = self.table.0.len() + self.sessions.len();
        if self.records > FEWEST_BEFORE_COMPACTING + 2 * live {
            let versions = self.table.0.iter().map(|(&key, &row)| Record::Version(key, row, None));
            let sessions = self.sessions.iter().map(|(&session, &(sequence, row))| {
                Record::Session(RequestId { session, sequence }, row)
            });
            cx.compact(versions.chain(sessions).chain([Record::Started(self.starts)]).collect());
            cx.sometimes("the disk is compacted");
            self.records = live;
        }
    }

    pub(super) fn serve(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        let key = match op {
            Op::Scan(scan) => return self.open_scan(id, *scan, cx),
            Op::Get(key) | Op::GetLatest(key) | Op::Set(key, _) | Op::Delete(key) => key,
        };
        let (replicas, master) =
            (self.config.replicas(self.config.partition_of(key)), self.config.master(key));
        let server = match op {
            Op::Get(_) if replicas.clone().any(|site| site == self.id) => self.id,
            Op::Get(_) => replicas.choose(cx.random()).unwrap_or(master),
            _ => master,
        };
        match op {
            _ if server != self.id => cx.send(server, Message::Forward(id, op)),
            Op::Set(_, value) => self.change(id, key, Some(value), cx),
            Op::Delete(_) => self.change(id, key, None, cx),
            _ => cx.reply(id, Answer::Row(self.table.get(key))),
        }
    }

    fn change(&mut self, id: RequestId, key: u32, value: Option<i64>, cx: &mut Context<Self>) {
        match self.sessions.get(&id.session) {
            Some(&(sequence, row)) if sequence == id.sequence => {
                cx.sometimes("a repeated write gets its first answer");
                cx.reply(id, Answer::Row(row));
            }
            Some(&(sequence, _)) if sequence > id.sequence => {}
            _ => {
                let row = self.table.next(key, value);
                self.write(Record::Version(key, row, Some(id)), cx);
                self.tap.made = Some((key, row, id));
                cx.reply(id, Answer::Row(row));
                for site in self.config.replicas(self.config.partition_of(key)).skip(1) {
                    cx.send(site, Message::Replicate(vec![(key, row)]));
                }
                self.note_if_settled(key);
            }
        }
    }

    pub(super) fn on_replicate(
        &mut self,
        master: SiteId,
        rows: &[(u32, Row)],
        cx: &mut Context<Self>,
    ) {
        for &(key, row) in rows {
            if row.version > self.table.get(key).version {
                self.write(Record::Version(key, row, None), cx);
            } else {
                cx.sometimes("a late version is ignored");
            }
        }
        cx.send(master, Message::Applied(rows.iter().map(|it| (it.0, it.1.version)).collect()));
    }

    pub(super) fn on_applied(&mut self, replica: SiteId, versions: &[(u32, u64)]) {
        for &(key, version) in versions {
            if version == self.table.get(key).version
                && self.unapplied.remove(&(replica, key)).is_some()
            {
                self.note_if_settled(key);
            }
        }
    }

    fn note_if_settled(&mut self, key: u32) {
        let mut replicas = self.config.replicas(self.config.partition_of(key));
        if replicas.all(|site| !self.unapplied.contains_key(&(site, key))) {
            self.tap.settled.push((key, self.table.get(key).version));
        }
    }

    pub(super) fn repair_replicas(&self, cx: &mut Context<Self>) {
        let mut overdue = BTreeMap::<_, Vec<_>>::new();
        for (&(site, key), _) in self.unapplied.iter().filter(|it| it.1 + 1 < self.ticks) {
            let rows = overdue.entry(site).or_default();
            if rows.len() < MOST_RESENT {
                rows.push((key, self.table.get(key)));
            }
        }
        overdue.into_iter().for_each(|(site, rows)| cx.send(site, Message::Replicate(rows)));
    }

    pub(super) fn on_pull(&mut self, router: SiteId, pull: Pull, cx: &mut Context<Self>) {
        if !self.pulls.contains(&(router, pull)) {
            self.pulls.push_back((router, pull));
            if self.pulls.len() == 1 {
                self.examine(cx);
            }
        }
    }

    fn examine(&self, cx: &mut Context<Self>) {
        if let Some((_, pull)) = self.pulls.front() {
            cx.set_timer(Timer::Examined, self.config.time_to_examine(pull.to - pull.from));
        }
    }

    pub(super) fn on_examined(&mut self, cx: &mut Context<Self>) {
        if let Some((router, Pull { scan, from, to, test })) = self.pulls.pop_front() {
            cx.send(router, Message::Batch { scan, from, rows: self.table.select(from, to, test) });
        }
        self.examine(cx);
    }
}
