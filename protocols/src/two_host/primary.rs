//! The primary: it orders requests, starts each down the chain, and repairs backups.

use std::collections::BTreeMap;

use backstay_actors::{Context, RequestId, Service, Session, SiteId};

use super::hosts::Hosts;
use super::log::{Entry, Index, Log, Position, View};
use super::message::{Message, Relay};
use super::{Role, Rules, TwoHost};

/// A backup that has not answered for this many ticks is spliced out of the chain.
pub(super) const MISSED_HEARTBEATS: u32 = 3;
/// Beyond this many unacknowledged entries, requests are ignored until clients retry.
const LONGEST_BACKLOG: usize = 1 << 17;

pub(super) struct Primary {
    /// By host; its own place is unused.
    backups: Vec<Progress>,
    /// The backups that answer.
    chain: Hosts,
    /// Each session's latest request in the log.
    latest: BTreeMap<Session, u32>,
    /// False after a restart, until a backup shows that the view still stands.
    pub(super) is_confirmed: bool,
}

#[derive(Clone, Copy)]
struct Progress {
    end: Index,
    /// Ticks since its last acknowledgement.
    silence: u32,
}

impl Primary {
    pub(super) fn elected<V: Service>(log: &Log<V>, hosts: u32, voters: Hosts) -> Self {
        let progress = |host| {
            let has_voted = voters.contains(SiteId(host));
            Progress {
                end: Index::default(),
                silence: if has_voted { 0 } else { MISSED_HEARTBEATS },
            }
        };
        Self {
            backups: (0..hosts).map(progress).collect(),
            chain: voters,
            latest: log.unapplied().map(|entry| (entry.id.session, entry.id.sequence)).collect(),
            is_confirmed: true,
        }
    }

    pub(super) fn resumed<V: Service, R: Rules>(log: &Log<V>, cx: &Context<TwoHost<V, R>>) -> Self {
        Self { is_confirmed: false, ..Self::elected(log, cx.site_count(), cx.peers().collect()) }
    }

    fn heard_within(&self, ticks: u32, peers: impl Iterator<Item = SiteId>) -> Hosts {
        peers.filter(|peer| self.backups[peer.index()].silence < ticks).collect()
    }
}

impl<V: Service, R: Rules> TwoHost<V, R> {
    /// Gives a request the next place in the log, and sends it to the partner.
    pub(super) fn sequence(&mut self, id: RequestId, mut op: V::Request, cx: &mut Context<Self>) {
        let Role::Primary(primary) = &mut self.role else { return };
        if !R::LOGS_READS && V::is_read(&op) {
            return cx.reply(id, self.log.state.service.apply(&op));
        }
        let index = self.log.end().index.next();
        let latest = primary.latest.entry(id.session).or_default();
        if (R::DEDUPLICATES && *latest >= id.sequence)
            || index.since(self.log.commit().index) > LONGEST_BACKLOG
        {
            return;
        }
        *latest = id.sequence;
        if V::stamp_of(&op).is_some() {
            V::stamp(&mut op, cx.now());
        }
        let (view, chain) = (self.log_view, primary.chain);
        self.append(Entry { view, id, op: op.clone() }, cx);
        self.pass_on(Relay { view, index, id, op, holders: 1, next: chain }, cx);
        if self.acks_needed() == 1 {
            self.count_holders(cx);
        }
    }

    /// Sends a relay to the next backup on its way, if there is one.
    pub(super) fn pass_on(&self, relay: Relay<V>, cx: &mut Context<Self>) {
        if let Some(backup) = relay.next.after(cx.id()) {
            cx.send(backup, Message::Relay(Relay { next: relay.next.without(backup), ..relay }));
        }
    }

    pub(super) fn on_ack(
        &mut self,
        from: SiteId,
        view: View,
        end: Index,
        commit: Index,
        cx: &mut Context<Self>,
    ) {
        let Role::Primary(primary) = &mut self.role else { return };
        if view != self.log_view {
            return;
        }
        let was_out = primary.backups[from.index()].silence >= MISSED_HEARTBEATS;
        primary.backups[from.index()] = Progress { end, silence: 0 };
        if !std::mem::replace(&mut primary.is_confirmed, true) {
            cx.sometimes("a primary resumes after a restart");
        }
        if was_out {
            self.rechain(cx);
        }
        self.commit(commit, Index::MAX, cx);
        if end > self.log.commit().index {
            self.count_holders(cx);
        }
    }

    /// Commits what enough hosts have, where no backup could tell, and answers its clients.
    fn count_holders(&mut self, cx: &mut Context<Self>) {
        let Role::Primary(primary) = &self.role else { return };
        let needed = self.acks_needed();
        let mut ends: Vec<_> = cx.peers().map(|peer| primary.backups[peer.index()].end).collect();
        ends.push(self.log.end().index);
        ends.sort_unstable();
        let (held, answered) = (ends[ends.len() - needed as usize], self.log.commit().index);
        if held > answered && needed < self.config.acks {
            cx.note(format_args!("acknowledges up to {held:?} in degraded mode"));
        }
        self.commit(held, answered, cx);
    }

    fn acks_needed(&self) -> u32 {
        match &self.role {
            Role::Primary(primary) if self.config.degraded => {
                self.config.acks.min(primary.chain.len() + 1)
            }
            _ => self.config.acks,
        }
    }

    /// Whether this host is a primary that hears from enough backups to serve.
    pub(super) fn is_supported(&self, cx: &Context<Self>) -> bool {
        let Role::Primary(primary) = &self.role else { return false };
        let ticks = self.config.patience().max(MISSED_HEARTBEATS) + 1;
        primary.heard_within(ticks, cx.peers()).len() + 1 >= self.acks_needed()
    }

    pub(super) fn on_missing(
        &mut self,
        from: SiteId,
        view: View,
        after: Position,
        cx: &mut Context<Self>,
    ) {
        if matches!(self.role, Role::Primary(_)) && view == self.log_view {
            let log = Box::new(self.log.transfer_after(after));
            cx.send(from, Message::CatchUp { view, commit: self.log.commit().index, log });
        }
    }

    pub(super) fn tick_primary(&mut self, cx: &mut Context<Self>) {
        let Role::Primary(primary) = &mut self.role else { return };
        for backup in &mut primary.backups {
            backup.silence = backup.silence.saturating_add(1);
        }
        self.rechain(cx);
        if self.acks_needed() < self.config.acks || self.config.acks == 1 {
            if let Role::Primary(primary) = &mut self.role {
                primary.is_confirmed = true;
            }
            self.count_holders(cx);
        }
        self.send_heartbeats(cx);
    }

    pub(super) fn send_heartbeats(&self, cx: &mut Context<Self>) {
        let (end, commit) = (self.log.end().index, self.log.commit().index);
        let supported = self.is_supported(cx);
        cx.broadcast(Message::Heartbeat { view: self.log_view, end, commit, supported });
    }

    /// Any backup that answers can be the partner, so replacing one needs no new view.
    fn rechain(&mut self, cx: &mut Context<Self>) {
        let Role::Primary(primary) = &mut self.role else { return };
        let old_partner = primary.chain.after(cx.id());
        primary.chain = primary.heard_within(MISSED_HEARTBEATS, cx.peers());
        match primary.chain.after(cx.id()) {
            same if same == old_partner => {}
            Some(partner) => {
                cx.sometimes("the partner changes");
                cx.note(format_args!("pairs with {partner}"));
            }
            None => cx.note("has no partner"),
        }
    }
}
