//! A backup: it stores what it is relayed, answers the client if it completes the pair, and asks
//! the primary for what it missed.

use std::collections::BTreeMap;

use backstay_actors::{Context, Service};

use super::log::{Entry, Index, Transfer, View};
use super::message::{Message, Relay, Timer};
use super::{Role, Rules, TwoHost};

/// More early relays than this are dropped, and fetched from the primary later.
const MOST_EARLY_RELAYS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Backup<V: Service> {
    /// Whether the promised view is known to have begun.
    pub(super) has_primary: bool,
    /// Relays that overtook one before them.
    early: BTreeMap<Index, Relay<V>>,
    /// The index that the gap timer waits for, while it is set.
    awaited: Option<Index>,
    /// The end of this log at the last heartbeat, if it was short of the primary's.
    lagged_at: Option<Index>,
}

impl<V: Service, R: Rules> TwoHost<V, R> {
    /// Follows the primary of `view`, unless a promise or a blank disk forbids it.
    fn follow(&mut self, view: View, cx: &mut Context<Self>) -> bool {
        if matches!(self.role, Role::Blank(_)) || view.primary == cx.id() {
            return false;
        }
        if view < self.promised {
            if !R::KEEPS_PROMISES && view == self.log_view {
                return true;
            }
            self.refuse(view, cx);
            return false;
        }
        if view > self.promised {
            self.step_back(view, cx);
        }
        if let Role::Backup(backup) = &mut self.role
            && !std::mem::replace(&mut backup.has_primary, true)
        {
            self.break_silence(cx);
        }
        true
    }

    pub(super) fn refuse(&self, view: View, cx: &mut Context<Self>) {
        cx.sometimes("an old view is refused");
        cx.send(view.primary, Message::Stale { promised: self.promised });
    }

    /// Promises another host's view, and waits for it to begin.
    pub(super) fn step_back(&mut self, view: View, cx: &mut Context<Self>) {
        if matches!(self.role, Role::Candidate(_)) {
            cx.sometimes("a candidate loses to another");
        }
        self.promise(view, cx);
        (self.role, self.poll, self.silence) = (Role::Backup(Backup::default()), None, 0);
    }

    pub(super) fn on_relay(&mut self, relay: Relay<V>, cx: &mut Context<Self>) {
        if !self.follow(relay.view, cx) {
            return;
        }
        let (view, next) = (relay.view, self.log.end().index.next());
        if view == self.log_view && relay.index <= next {
            self.store(relay, cx);
            self.store_early_relays(cx);
        } else if let Role::Backup(backup) = &mut self.role
            && backup.early.len() < MOST_EARLY_RELAYS
        {
            cx.sometimes("a relay arrives early");
            backup.early.insert(relay.index, relay);
            self.await_gap(cx);
        }
    }

    /// Takes the next entry, or one that it has, and plays its part for it.
    fn store(&mut self, relay: Relay<V>, cx: &mut Context<Self>) {
        let Relay { view, index, id, .. } = relay;
        if index <= self.log.end().index {
            return;
        }
        self.append(Entry { view, id, op: relay.op.clone() }, cx);
        let (holders, acks) = (relay.holders + 1, self.config.acks);
        if holders >= acks {
            let answered = if holders == acks { self.log.commit().index } else { index };
            self.commit(index, answered, cx);
        }
        if holders == acks || (holders < acks && relay.next.len() == 0) {
            self.acknowledge(cx);
        }
        self.pass_on(Relay { holders, ..relay }, cx);
    }

    fn store_early_relays(&mut self, cx: &mut Context<Self>) {
        while let Role::Backup(backup) = &mut self.role
            && let Some(first) = backup.early.first_entry()
            && first.get().view == self.log_view
            && *first.key() <= self.log.end().index.next()
        {
            let relay = first.remove();
            self.store(relay, cx);
        }
    }

    fn await_gap(&mut self, cx: &mut Context<Self>) {
        if let Role::Backup(backup) = &mut self.role
            && backup.awaited.is_none()
            && let Some((&last, _)) = backup.early.last_key_value()
        {
            backup.awaited = Some(last);
            cx.set_timer(Timer::Gap, self.config.heartbeat() / 2);
        }
    }

    pub(super) fn on_gap(&mut self, cx: &mut Context<Self>) {
        let Role::Backup(backup) = &mut self.role else { return };
        let Some(awaited) = backup.awaited.take() else { return };
        if self.log_view != self.promised || self.log.end().index < awaited {
            // The next early relay or heartbeat asks again, so a dead primary is left in peace.
            self.ask_for_log(self.promised, cx);
        } else {
            self.await_gap(cx);
        }
    }

    pub(super) fn ask_for_log(&self, view: View, cx: &mut Context<Self>) {
        // Across views, only the applied entries are sure to be in the primary's log.
        let after = if view == self.log_view { self.log.end() } else { self.log.commit() };
        cx.send(view.primary, Message::Missing { view, after });
    }

    fn acknowledge(&self, cx: &mut Context<Self>) {
        let (view, end, commit) = (self.log_view, self.log.end().index, self.log.commit().index);
        cx.send(view.primary, Message::Ack { view, end, commit });
    }

    pub(super) fn on_heartbeat(
        &mut self,
        view: View,
        end: Index,
        commit: Index,
        supported: bool,
        cx: &mut Context<Self>,
    ) {
        if !self.follow(view, cx) {
            return;
        }
        // A primary that hears nobody must not keep the others from replacing it.
        if supported && view == self.promised {
            self.break_silence(cx);
        }
        if view != self.log_view {
            return self.ask_for_log(view, cx);
        }
        self.commit(commit, Index::MAX, cx);
        self.acknowledge(cx);
        // Entries may still be coming down the chain, so only a log that stands still is behind.
        let lags_at = Some(self.log.end().index).filter(|&own| own < end);
        if let Role::Backup(backup) = &mut self.role
            && std::mem::replace(&mut backup.lagged_at, lags_at) == lags_at
            && lags_at.is_some()
        {
            self.ask_for_log(view, cx);
        }
    }

    pub(super) fn on_catch_up(
        &mut self,
        view: View,
        commit: Index,
        log: Transfer<V>,
        cx: &mut Context<Self>,
    ) {
        let (end, has_snapshot) = (self.log.end(), log.snapshot.is_some());
        let is_taken = if matches!(self.role, Role::Blank(_)) {
            self.rejoin(view, log, cx)
        } else if !self.follow(view, cx) || (view == self.log_view && log.end() <= end.index) {
            false
        } else if view == self.log_view && log.contains(end) {
            cx.sometimes("a backup catches up from the log");
            log.into_entries_after(end.index).for_each(|entry| self.append(entry, cx));
            true
        } else {
            self.adopt(view, log, cx)
        };
        if !is_taken {
            return;
        }
        if has_snapshot {
            cx.sometimes("a backup catches up from a snapshot");
        }
        // The primary and this host now have the whole log, which for a pair is enough.
        let acknowledged = if self.config.acks == 2 { self.log.end().index } else { commit };
        self.commit(acknowledged, commit, cx);
        self.acknowledge(cx);
        self.store_early_relays(cx);
    }
}
