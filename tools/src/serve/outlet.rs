//! Where a served site's effects go: to queues, to the disk's thread and to the trace.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;
use std::sync::{Weak, mpsc};
use std::time::{Instant, SystemTime};

use backstay_actors::serve::{Answer, Clocks, Outlet, Sight, Token};
use backstay_actors::{Duration, RequestId, SiteId, Time};

use super::Cluster;
use super::link::Queue;
use super::store::Batch;
use super::trace::{Cause, Tracer};
use super::wire::{Head, Sessions};

const PEER_QUEUE_BYTES: usize = 8 << 20;
/// With more than this on its way to the disk, the site stops reading from its connections.
const DISK_BACKLOG_BYTES: usize = 32 << 20;

pub(super) struct Effects {
    pub(super) own: SiteId,
    pub(super) peers: Vec<Rc<Queue>>,
    cluster: Rc<Cluster>,
    clients: Vec<(Sessions, Weak<Queue>)>,
    to_itself: VecDeque<(Cause, Vec<u8>)>,
    alarms: Vec<(Time, Cause, Token)>,
    disk: mpsc::Sender<Batch>,
    unsent: Batch,
    /// How many batches the disk has been given, and how many of them are durable.
    sent: u64,
    durable: u64,
    backlog_bytes: usize,
    /// Each sync, with the number of batches that must be durable for it.
    syncs: VecDeque<(u64, Cause, Token)>,
    tracer: Option<Tracer>,
    cause: Cause,
    /// The monotonic clock starts from the wall clock, so that it goes on across restarts.
    started: (Instant, Time),
}

/// An input that need not wait.
pub(super) enum Ready {
    Own(Vec<u8>),
    Synced(Token),
}

fn wall_clock() -> Time {
    Time::ZERO + Duration::from(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

impl Effects {
    pub(super) fn new(
        cluster: Rc<Cluster>,
        own: SiteId,
        disk: mpsc::Sender<Batch>,
        tracer: Option<Tracer>,
    ) -> Self {
        Self {
            own,
            peers: cluster.sites().map(|_| Rc::new(Queue::new(PEER_QUEUE_BYTES))).collect(),
            cluster,
            clients: Vec::new(),
            to_itself: VecDeque::new(),
            alarms: Vec::new(),
            disk,
            unsent: Batch::default(),
            sent: 0,
            durable: 0,
            backlog_bytes: 0,
            syncs: VecDeque::new(),
            tracer,
            cause: 0,
            started: (Instant::now(), wall_clock()),
        }
    }

    fn monotonic(&self) -> Time {
        self.started.1 + Duration::from(self.started.0.elapsed())
    }

    /// Readies for a handler, and gives its time.
    pub(super) fn begin(&mut self, cause: Cause) -> Clocks {
        self.cause = cause;
        Clocks { monotonic: self.monotonic(), wall: wall_clock() }
    }

    pub(super) fn add_clients(&mut self, sessions: Sessions, queue: Weak<Queue>) {
        self.clients.retain(|(_, queue)| queue.strong_count() > 0);
        self.clients.push((sessions, queue));
    }

    pub(super) fn next_ready(&mut self) -> Option<(Cause, Ready)> {
        if let Some((cause, message)) = self.to_itself.pop_front() {
            return Some((cause, Ready::Own(message)));
        }
        let (_, cause, token) = self.syncs.pop_front_if(|sync| sync.0 <= self.durable)?;
        Some((cause, Ready::Synced(token)))
    }

    /// The timers that were set, each with its wait.
    pub(super) fn take_alarms(&mut self) -> Vec<(std::time::Duration, Cause, Token)> {
        let alarms = std::mem::take(&mut self.alarms).into_iter();
        alarms.map(|(at, cause, token)| ((at - self.monotonic()).into(), cause, token)).collect()
    }

    pub(super) fn commit_if_wanted(&mut self) {
        if self.syncs.back().is_some_and(|sync| sync.0 > self.sent) {
            self.commit();
        }
    }

    fn commit(&mut self) {
        if !self.unsent.is_empty() {
            self.sent += 1;
            self.backlog_bytes += self.unsent.bytes.len();
            // If the disk's thread has failed, its reason is in the mail.
            let _ = self.disk.send(std::mem::take(&mut self.unsent));
        }
    }

    pub(super) fn committed(&mut self, batches: u64, bytes: usize) {
        self.durable += batches;
        self.backlog_bytes -= bytes;
    }

    pub(super) fn is_disk_behind(&self) -> bool {
        self.backlog_bytes + self.unsent.bytes.len() > DISK_BACKLOG_BYTES
    }

    pub(super) fn flush(&mut self) {
        if self.sent == self.durable || self.syncs.is_empty() {
            self.commit();
        }
        self.tracer.iter_mut().for_each(Tracer::flush);
    }
}

impl Outlet for Effects {
    fn send(&mut self, to: SiteId, message: &[u8]) {
        if to == self.own {
            self.to_itself.push_back((self.cause, message.to_vec()));
        } else {
            self.peers[to.index()].push(Head::Message { cause: self.cause }, message);
        }
    }

    fn answer(&mut self, id: RequestId, answer: Answer) {
        let (head, rest) = Head::of_answer(id, answer);
        let mut theirs = self.clients.iter().rev().filter(|it| it.0.inward(id).is_some());
        if let Some(queue) = theirs.find_map(|(_, queue)| queue.upgrade()) {
            queue.push(head, rest);
        }
    }

    fn wake(&mut self, at: Time, token: Token) {
        self.alarms.push((at, self.cause, token));
    }

    fn write(&mut self, record: &[u8]) {
        let bytes = &mut self.unsent.bytes;
        postcard::to_io(&record.len(), &mut *bytes).expect("a length is plain data");
        bytes.extend_from_slice(record);
    }

    fn clear(&mut self) {
        self.unsent = Batch { clears: true, bytes: Vec::new() };
    }

    fn sync(&mut self, token: Token) {
        let needed = self.sent + u64::from(!self.unsent.is_empty());
        self.syncs.push_back((needed, self.cause, token));
    }

    fn observe(&mut self, sight: Sight, text: fmt::Arguments) {
        let roster = &self.cluster.roster;
        let line = || format!("{} {}", roster.name(self.own), roster.spell(&text.to_string()));
        match sight {
            Sight::Role => tracing::info!("{}", line()),
            Sight::Note => tracing::debug!("{}", crate::output::printable(&line())),
            _ => {}
        }
        let entry = self.tracer.as_mut().map_or(0, |tracer| {
            tracer.record(roster, self.own, (wall_clock(), self.cause), sight, text)
        });
        if !matches!(sight, Sight::Answer(..) | Sight::Role | Sight::Note) {
            self.cause = entry;
        }
    }
}
