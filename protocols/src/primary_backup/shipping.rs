//! Shipping the log from the primary to its backups.

use backstay_actors::{Context, RequestId, Service, Session, SiteId, Time};
use rustc_hash::FxHashMap;

use super::log::{Entry, Log, Reign};
use super::message::{Batch, Message, Record, Timer};
use super::{Ack, PrimaryBackup, Role, marks};

const MOST_IN_ONE_MESSAGE: usize = 256;

/// More early batches than this are dropped. Asking again for each would bring a flood of repeats.
const MOST_EARLY: usize = 1 << 14;

/// What a site knows while it is the primary.
pub(super) struct Lead {
    pub(super) reign: Reign,
    /// By site. In its own place only `matched` and `heard` count.
    backups: Vec<Backup>,
    /// How many of the backups have entries that are not applied.
    ahead: usize,
    /// Each session's latest request in the log.
    latest: FxHashMap<Session, u32>,
}

/// What the primary knows of one backup.
#[derive(Clone, Copy)]
pub(super) struct Backup {
    sent: usize,
    matched: usize,
    heard: Time,
}

impl Lead {
    pub(super) fn new<V: Service>(reign: Reign, log: &Log<V>, sites: u32, now: Time) -> Self {
        let backup = Backup { sent: log.entries.len(), matched: 0, heard: now };
        let latest = log.pending().map(|id| (id.session, id.sequence)).collect();
        Self { reign, backups: vec![backup; sites as usize], ahead: 0, latest }
    }

    /// Whether a request is later than all of its session in the log, which it is then to join.
    pub(super) fn admit(&mut self, id: RequestId) -> bool {
        let latest = self.latest.entry(id.session).or_default();
        std::mem::replace(latest, id.sequence.max(*latest)) < id.sequence
    }
}

impl Backup {
    /// It has the first `length` entries.
    pub(super) fn confirm(&mut self, length: usize) {
        (self.matched, self.sent) = (self.matched.max(length), self.sent.max(length));
    }

    /// It needs those after them.
    pub(super) fn rewind(&mut self, length: usize) {
        self.sent = self.sent.min(length);
    }
}

impl<V: Service> PrimaryBackup<V> {
    pub(super) fn append(
        &mut self,
        request: Option<(RequestId, V::Request)>,
        cx: &mut Context<Self>,
    ) {
        let Role::Primary(Lead { reign, .. }) = self.role else { return };
        let entry = Entry(reign, request);
        cx.write(Record::Entry(self.log.entries.len(), entry.clone()));
        self.log.entries.push(entry);
        self.commit(cx);
        cx.peers().for_each(|peer| self.ship(peer, cx));
    }

    fn ship(&mut self, to: SiteId, cx: &mut Context<Self>) {
        let Role::Primary(Lead { reign, backups, .. }) = &mut self.role else { return };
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
        let Role::Primary(Lead { backups, .. }) = &mut self.role else { return };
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
        if batch.after > self.log.entries.len() && !batch.entries.is_empty() {
            if self.early.len() < MOST_EARLY {
                self.early.insert(batch.after, batch);
            }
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

    pub(super) fn on_answer(
        &mut self,
        from: SiteId,
        reign: Reign,
        learn: impl FnOnce(&mut Backup),
        cx: &mut Context<Self>,
    ) {
        let Role::Primary(lead) = &mut self.role else { return };
        if lead.reign != reign {
            return;
        }
        let backup = &mut lead.backups[from.index()];
        let was_ahead = backup.matched > self.log.applied;
        learn(backup);
        backup.heard = cx.monotonic();
        lead.ahead += usize::from(!was_ahead && backup.matched > self.log.applied);
        if backup.sent < self.log.entries.len() {
            self.ship(from, cx);
        }
        self.commit(cx);
    }

    fn commit(&mut self, cx: &mut Context<Self>) {
        let Role::Primary(Lead { reign, backups, ahead, .. }) = &mut self.role else { return };
        let needed = match self.config.ack {
            Ack::Primary => 1,
            Ack::Majority => backups.len() / 2 + 1,
            Ack::All => backups.len(),
        };
        // Most answers commit nothing, and must not each cost a pass over all the backups.
        if *ahead + 1 < needed || self.log.applied == self.log.entries.len() {
            return;
        }
        backups[cx.id().index()].matched = self.log.entries.len();
        let mut lengths: Vec<_> = backups.iter().map(|backup| backup.matched).collect();
        let length = *lengths.select_nth_unstable(backups.len() - needed).1;
        if self.log.reign_at(length) == Some(*reign) {
            self.log.apply(length, |id, request, response| {
                V::stamp_of(request).inspect(|&stamp| cx.stamped(id, stamp));
                cx.reply(id, response.clone());
            });
            *ahead =
                cx.peers().filter(|peer| backups[peer.index()].matched > self.log.applied).count();
        }
    }
}
