//! A storage server: its records, their replication, and the batches that it examines in turn.

use std::collections::BTreeMap;

use backstay_actors::{Context, RequestId, SiteId};
use rand::seq::IteratorRandom;

use super::message::{Message, Pull, Timer};
use super::storage::Record;
use super::{Answer, Op, RangeScan, Row};
use crate::sessions::Recall;

const MOST_RESENT: usize = 1024;

impl RangeScan {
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
        match self.sessions.recall(id) {
            Recall::Latest(&row) => {
                cx.sometimes("a repeated write gets its first answer");
                cx.reply(id, Answer::Row(row));
            }
            Recall::Outrun => {}
            Recall::New => {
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
