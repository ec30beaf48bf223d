//! A primary and its backups, with the choices that real stores offer.
//!
//! **Guarantee.** With the defaults it is linearizable and loses no acknowledged update, and it
//! serves while a majority can talk. It is then Raft (Ongaro and Ousterhout, 2014) with a trial vote.
//! Each other setting gives up some of that for speed or availability, as some real store does.
//!
//! **Assumes** that no disk is wiped. The log is never compacted, and the sites never change.
//!
//! ```text
//! client -> primary -Append-> backups        backup -Canvass-> all
//! client <- primary <-Appended-'             backup <--Vote--- a majority
//! ```

mod config;
mod election;
mod log;
mod message;
mod shipping;

use std::collections::{BTreeMap, BTreeSet};

use backstay_actors::kv::Store;
use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Problem, RequestId, Service, Setting, Site,
    SiteId, Time, WriteAhead, invariant,
};

pub use config::{Ack, Config, Promote, Reads, Restart, Syncing};

use log::Reign;
use message::{Ballot, Batch, Message, Record, Timer};
use shipping::Lead;

mod marks {
    pub(super) const DEPOSED: &str = "a primary steps down";
    pub(super) const STALE_CANDIDATE: &str = "a candidate is refused for its log";
    pub(super) const BEHIND: &str = "a backup is behind";
    pub(super) const DISCARDED: &str = "a backup discards requests";
    pub(super) const RETRIED: &str = "a retry is answered from memory";
}

/// A site that replicates the service `V`.
pub struct PrimaryBackup<V: Service = Store> {
    config: Config,
    epoch: u32,
    voted: Option<SiteId>,
    role: Role,
    log: log::Log<V>,
    /// Batches that arrived before those that they follow.
    early: BTreeMap<usize, Batch<V::Request>>,
    gate: WriteAhead<Self>,
    /// Whether this handler wrote something that must be synced whatever `config.sync` says.
    has_promised: bool,
}

enum Role {
    /// Its primary, and when it last heard from that.
    Backup(Option<(SiteId, Time)>),
    Candidate(Ballot, BTreeSet<SiteId>),
    Primary(Lead),
}

impl<V: Service> PrimaryBackup<V> {
    fn heartbeat(&self) -> Duration {
        self.config.timeout() / 4
    }

    fn write_durably(&mut self, record: Record<V::Request>, cx: &mut Context<Self>) {
        cx.write(record);
        self.has_promised = true;
    }

    fn conclude(&mut self, cx: &mut Context<Self>) {
        let must_wait = std::mem::take(&mut self.has_promised) || !self.gate.is_clean();
        if must_wait || self.config.sync == Syncing::BeforeAck {
            self.gate.guard(cx);
        }
    }

    fn serve(&mut self, id: RequestId, mut request: V::Request, cx: &mut Context<Self>) {
        let has_caught_up = matches!(&self.role, Role::Primary(lead)
            if self.log.reign_at(self.log.applied) == Some(lead.reign));
        let reads_here = match self.config.reads {
            Reads::Logged => false,
            Reads::Primary => has_caught_up,
            Reads::Anywhere => true,
        };
        if reads_here && V::is_read(&request) {
            return cx.reply(id, self.log.service.apply(&request));
        }
        if let Some(response) = self.log.sessions.response(id) {
            cx.sometimes(marks::RETRIED);
            return cx.reply(id, response.clone());
        }
        match &mut self.role {
            Role::Primary(lead) => {
                if !self.log.sessions.has_passed(id) && lead.admit(id) {
                    V::stamp(&mut request, cx.now());
                    self.append(Some((id, request)), cx);
                }
            }
            &mut Role::Backup(Some((primary, _))) => {
                cx.send(primary, Message::Forward(id, request));
                if self.config.reads != Reads::Anywhere {
                    cx.refer(id, primary);
                }
            }
            Role::Backup(None) | Role::Candidate(..) => {}
        }
    }
}

impl<V: Service> Site for PrimaryBackup<V> {
    type Config = Config;
    type Service = V;
    type Message = Message<V::Request>;
    type Timer = Timer;
    type Record = Record<V::Request>;

    const ROLES: &'static [&'static str] = &["primary", "backup"];
    const SOMETIMES: &'static [&'static str] =
        &[marks::DEPOSED, marks::STALE_CANDIDATE, marks::BEHIND, marks::DISCARDED, marks::RETRIED];

    fn start(config: &Config, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        // An empty disk says that the first site leads the first epoch.
        let is_first = cx.id() == SiteId(0);
        let (mut vote, mut led, mut entries) =
            ((1, Some(SiteId(0))), u32::from(is_first), Vec::new());
        for record in disk {
            match record {
                &Record::Vote { epoch, voted } => vote = (epoch, voted),
                &Record::Led(epoch) => led = epoch,
                Record::Entry(index, entry) => {
                    entries.truncate(*index);
                    entries.push(entry.clone());
                }
            }
        }
        let mut site = Self {
            config: config.clone(),
            epoch: vote.0,
            voted: vote.1,
            role: Role::Backup(None),
            log: log::Log::new(entries),
            early: BTreeMap::new(),
            gate: WriteAhead::new(disk, Timer::Synced),
            has_promised: false,
        };
        match config.restart {
            Restart::Resume if led == site.epoch => site.lead(cx),
            _ if is_first && disk.is_empty() => site.stand(cx),
            _ => site.await_primary(cx),
        }
        if let Syncing::Every(period) = config.sync {
            cx.set_timer(Timer::Flush, period);
        }
        site.conclude(cx);
        site
    }

    fn on_request(&mut self, id: RequestId, request: V::Request, cx: &mut Context<Self>) {
        self.serve(id, request, cx);
        self.conclude(cx);
    }

    fn on_message(&mut self, from: SiteId, message: Self::Message, cx: &mut Context<Self>) {
        match message {
            Message::Forward(id, request) if matches!(self.role, Role::Primary(_)) => {
                self.serve(id, request, cx);
            }
            Message::Append(batch) => self.on_append(from, batch, cx),
            Message::Appended { reign, length } => {
                self.on_answer(from, reign, |backup| backup.confirm(length), cx)
            }
            Message::Behind { reign, length } => {
                self.on_answer(from, reign, |backup| backup.rewind(length), cx)
            }
            Message::Canvass { epoch, newness, ballot } => {
                self.on_canvass(from, epoch, newness, ballot, cx);
            }
            Message::Vote { epoch, ballot } => self.on_vote(from, epoch, ballot, cx),
            Message::Outdated { epoch } if epoch > self.epoch => self.enter(epoch, None, cx),
            Message::Forward(..) | Message::Outdated { .. } => {}
        }
        self.conclude(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match (timer, self.config.sync) {
            (Timer::Synced, _) => return self.gate.synced(cx),
            (Timer::Election, _) => self.stand(cx),
            (Timer::Heartbeat, _) => self.on_heartbeat(cx),
            (Timer::Flush, _) => cx.sync(Timer::Flushed),
            (Timer::Flushed, Syncing::Every(period)) => cx.set_timer(Timer::Flush, period),
            (Timer::Flushed, Syncing::BeforeAck) => {}
        }
        self.conclude(cx);
    }

    fn role(&self) -> &'static str {
        if matches!(self.role, Role::Primary(_)) { "primary" } else { "backup" }
    }

    fn replica(&self) -> Option<&V> {
        Some(&self.log.service)
    }

    fn holds(&self, request: RequestId) -> Option<bool> {
        Some(self.log.sessions.is_done(request) || self.log.pending().rev().any(|id| id == request))
    }

    fn state(&self) -> Vec<(&'static str, String)> {
        let log::Log { entries, applied, service, .. } = &self.log;
        vec![
            ("epoch", self.epoch.to_string()),
            ("applied", format!("{applied} of {}", entries.len())),
            ("pending", format!("{:?}", Vec::from_iter(entries[*applied..].iter().take(20)))),
            ("service", format!("{service:?}")),
        ]
    }

    fn is_idle(&self) -> bool {
        self.log.applied == self.log.entries.len() && self.log.applied > 0
    }

    fn configure(config: &mut Config, setting: &Setting) -> Result<(), Problem> {
        config.fit(setting)
    }

    fn patience(config: &Config) -> Duration {
        config.timeout() * 2
    }

    /// These are what users of any store expect, so an unsafe setting shows as a failure.
    fn guarantees(_: &Config) -> Vec<Check> {
        vec![Check::Linearizable, Check::Durable, Check::Converged]
    }

    fn invariants(config: &Config) -> Vec<Box<dyn Invariant<Self>>> {
        let Some(most) = config.most_promotions else { return Vec::new() };
        let mut reigns: Vec<Reign> = Vec::new();
        vec![invariant("few-promotions", move |cluster: &Cluster<Self>| {
            if let Some(Self { role: Role::Primary(Lead { reign, .. }), .. }) =
                cluster.site(cluster.changed())
                && !reigns.contains(reign)
            {
                reigns.push(*reign);
            }
            match reigns.len() > most as usize {
                true => Err(format!("{} is promoted, after {most} promotions", cluster.changed())),
                false => Ok(()),
            }
        })]
    }

    fn on_behalf_of(message: &Self::Message) -> Option<u32> {
        if let Message::Forward(id, _) = message { Some(id.session.client) } else { None }
    }
}
