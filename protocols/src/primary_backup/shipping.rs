//! Shipping the log from the primary to its backups.

use backstay_actors::{Context, RequestId, Service, SiteId, Time};
use serde::{Deserialize, Serialize};

use super::log::{Entry, Reign};
use super::{Ack, Message, PrimaryBackup, Record, Role, Timer, marks};

const MOST_IN_ONE_MESSAGE: usize = 256;

const MOST_EARLY: usize = 4096;

/// Entries for a backup's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch<R> {
    reign: Reign,
    /// How many entries come before these, and the reign of the last of those.
    after: usize,
    previous: Reign,
    entries: Vec<Entry<R>>,
    commit: usize,
}

/// What the primary knows of one backup.
#[derive(Clone, Copy)]
pub(super) struct Backup {
    pub(super) sent: usize,
    pub(super) matched: usize,
    pub(super) heard: Time,
}

impl<V: Service> PrimaryBackup<V> {
    pub(super) fn append(
        &mut self,
        request: Option<(RequestId, V::Request)>,
        cx: &mut Context<Self>,
    ) {
        let Role::Primary { reign, .. } = self.role else { return };
        let entry = Entry(reign, request);
        cx.write(Record::Entry(self.log.entries.len(), entry.clone()));
        self.log.entries.push(entry);
        self.commit(cx);
        cx.peers().for_each(|peer| self.ship(peer, cx));
    }

    fn ship(&mut self, to: SiteId, cx: &mut Context<Self>) {
        let Role::Primary { reign, backups } = &mut self.role else { return };
        let (after, log) = (backups[to.index()].sent, &self.log);
        let entries: Vec<_> =
            log.entries[after..].iter().take(MOST_IN_ONE_MESSAGE).cloned().collect();
        backups[to.index()].sent += entries.len();
        let (reign, previous) = (*reign, log.reign_at(after).unwrap_or_default());
        cx.send(
            to,
            Message::Append(Batch { reign, after, previous, entries, commit: log.applied }),
        );
    }

    pub(super) fn on_heartbeat(&mut self, cx: &mut Context<Self>) {
        let Role::Primary { backups, .. } = &mut self.role else { return };
        let now = cx.monotonic();
        backups[cx.id().index()].heard = now;
        let heard = backups.iter().filter(|it| now - it.heard <= self.config.timeout()).count();
        if self.config.step_down && heard <= backups.len() / 2 {
            cx.note("hears from too few, and steps down");
            return self.step_down(cx);
        }
        cx.set_timer(Timer::Heartbeat, self.heartbeat());
        cx.peers().for_each(|peer| self.ship(peer, cx));
    }

    pub(super) fn on_append(
        &mut self,
        from: SiteId,
        batch: Batch<V::Request>,
        cx: &mut Context<Self>,
    ) {
        let reign = batch.reign;
        if reign.epoch < self.epoch {
            return cx.send(from, Message::Outdated { epoch: self.epoch });
        } else if reign.epoch > self.epoch {
            self.enter(reign.epoch, None, cx);
        }
        self.role = Role::Backup(Some((from, cx.monotonic())));
        self.await_primary(cx);
        // One that overtook another waits. If the other was lost, the next heartbeat shows the gap.
        let is_early = batch.after > self.log.entries.len() && !batch.entries.is_empty();
        if is_early && self.early.len() < MOST_EARLY {
            self.early.insert(batch.after, batch);
            return;
        }
        self.accept(from, batch, cx);
        while let Some(next) =
            self.early.first_entry().filter(|it| *it.key() <= self.log.entries.len())
        {
            let batch = next.remove();
            if batch.reign == reign {
                self.accept(from, batch, cx);
            }
        }
    }

    fn accept(&mut self, from: SiteId, batch: Batch<V::Request>, cx: &mut Context<Self>) {
        let Batch { reign, after, previous, entries, commit } = batch;
        let own = self.log.reign_at(after);
        if own != Some(previous) {
            // Where the logs differ, the whole of that reign is in doubt.
            let held = &self.log.entries[..after.min(self.log.entries.len())];
            let length = held.iter().rposition(|it| Some(it.0) != own).map_or(0, |at| at + 1);
            cx.sometimes(marks::BEHIND);
            return cx.send(from, Message::Behind { reign, length });
        }
        let length = after + entries.len();
        for (index, entry) in (after..).zip(entries) {
            if self.log.reign_at(index + 1) != Some(entry.0) {
                let mut lost = self.log.entries[index..].iter().filter(|it| it.1.is_some());
                if let Some(first) = lost.next() {
                    match lost.count() {
                        0 => cx.note(format_args!("discards {first:?}")),
                        more => cx.note(format_args!("discards {first:?} and {more} more")),
                    }
                    cx.sometimes(marks::DISCARDED);
                }
                self.log.truncate(index);
                cx.write(Record::Entry(index, entry.clone()));
                self.log.entries.push(entry);
            }
        }
        self.log.apply(commit.min(length), |_, _, _| {});
        cx.send(from, Message::Appended { reign, length });
    }

    /// A backup has the first `length` entries, or needs those after them.
    pub(super) fn on_answer(
        &mut self,
        from: SiteId,
        of: Reign,
        length: usize,
        is_behind: bool,
        cx: &mut Context<Self>,
    ) {
        let Role::Primary { reign, backups } = &mut self.role else { return };
        if *reign != of {
            return;
        }
        let backup = &mut backups[from.index()];
        backup.heard = cx.monotonic();
        if is_behind {
            backup.sent = backup.sent.min(length);
        } else {
            (backup.matched, backup.sent) = (backup.matched.max(length), backup.sent.max(length));
        }
        if backup.sent < self.log.entries.len() {
            self.ship(from, cx);
        }
        self.commit(cx);
    }

    fn commit(&mut self, cx: &mut Context<Self>) {
        let Role::Primary { reign, backups } = &mut self.role else { return };
        backups[cx.id().index()].matched = self.log.entries.len();
        let mut lengths: Vec<_> = backups.iter().map(|backup| backup.matched).collect();
        let may_lack = match self.config.ack {
            Ack::Primary => lengths.len() - 1,
            Ack::Majority => (lengths.len() - 1) / 2,
            Ack::All => 0,
        };
        let length = *lengths.select_nth_unstable(may_lack).1;
        if self.log.reign_at(length) == Some(*reign) {
            self.log.apply(length, |id, request, response| {
                V::stamp_of(request).inspect(|&stamp| cx.stamped(id, stamp));
                cx.reply(id, response.clone());
            });
        }
    }
}
