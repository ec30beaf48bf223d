//! Choosing a primary. Sites wait in the order of the scenario's list, so the first that can win does.

use std::collections::BTreeSet;

use backstay_actors::random::between;
use backstay_actors::{Context, Duration, Service, SiteId};
use rand::RngExt;

use super::log::Reign;
use super::message::{Ballot, Message, Record, Timer};
use super::shipping::Lead;
use super::{PrimaryBackup, Promote, Role, marks};

/// A timeout has turns for at most this many sites. In shorter turns, many would stand at once and
/// split the vote. The sites after these share turns, twice as many in each further timeout.
const TURNS: u32 = 8;

impl<V: Service> PrimaryBackup<V> {
    pub(super) fn await_primary(&self, cx: &mut Context<Self>) {
        let (timeout, rank) = (self.config.timeout(), cx.id().0);
        let slot = timeout / cx.site_count().min(TURNS);
        let doublings = (rank / TURNS).max(1).ilog2();
        let turn = doublings * TURNS + (rank >> doublings);
        let wait = timeout + slot * turn + between(cx.random(), Duration::ZERO, slot / 2);
        cx.set_timer(Timer::Election, wait);
    }

    pub(super) fn enter(&mut self, epoch: u32, voted: Option<SiteId>, cx: &mut Context<Self>) {
        (self.epoch, self.voted) = (epoch, voted);
        self.step_down(cx);
        self.write_durably(Record::Vote { epoch, voted }, cx);
    }

    pub(super) fn step_down(&mut self, cx: &mut Context<Self>) {
        if let Role::Primary(_) = std::mem::replace(&mut self.role, Role::Backup(None)) {
            cx.sometimes(marks::DEPOSED);
            self.await_primary(cx);
        }
    }

    pub(super) fn stand(&mut self, cx: &mut Context<Self>) {
        self.canvass(if self.config.trial_vote { Ballot::Trial } else { Ballot::Real }, cx);
    }

    fn canvass(&mut self, ballot: Ballot, cx: &mut Context<Self>) {
        self.await_primary(cx);
        if self.config.promote == Promote::Nobody && cx.id() != SiteId(0) {
            return;
        }
        let epoch = self.epoch + 1;
        if ballot == Ballot::Real {
            self.enter(epoch, Some(cx.id()), cx);
        }
        self.role = Role::Candidate(ballot, BTreeSet::new());
        cx.broadcast(Message::Canvass { epoch, newness: self.log.newness(), ballot });
        self.on_vote(cx.id(), epoch, ballot, cx);
    }

    pub(super) fn on_canvass(
        &mut self,
        from: SiteId,
        epoch: u32,
        newness: (u32, usize),
        ballot: Ballot,
        cx: &mut Context<Self>,
    ) {
        let is_fit = self.config.promote == Promote::First || newness >= self.log.newness();
        if !is_fit {
            cx.sometimes(marks::STALE_CANDIDATE);
        }
        if ballot == Ballot::Trial {
            let is_led = match self.role {
                Role::Primary(_) => true,
                Role::Backup(Some((_, heard))) => cx.monotonic() - heard < self.config.timeout(),
                _ => false,
            };
            if is_fit && !is_led && epoch > self.epoch {
                cx.send(from, Message::Vote { epoch, ballot });
            } else if epoch <= self.epoch {
                cx.send(from, Message::Outdated { epoch: self.epoch });
            }
            return;
        }
        if epoch > self.epoch {
            self.enter(epoch, None, cx);
        }
        if is_fit && epoch == self.epoch && self.voted.is_none_or(|voted| voted == from) {
            self.enter(epoch, Some(from), cx);
            self.await_primary(cx);
            cx.send(from, Message::Vote { epoch, ballot });
        }
    }

    pub(super) fn on_vote(
        &mut self,
        from: SiteId,
        epoch: u32,
        ballot: Ballot,
        cx: &mut Context<Self>,
    ) {
        let Role::Candidate(held, voters) = &mut self.role else { return };
        let sought = self.epoch + u32::from(*held == Ballot::Trial);
        if (*held, sought) == (ballot, epoch)
            && voters.insert(from)
            && voters.len() > cx.site_count() as usize / 2
        {
            match ballot {
                Ballot::Trial => self.canvass(Ballot::Real, cx),
                Ballot::Real => self.lead(cx),
            }
        }
    }

    pub(super) fn lead(&mut self, cx: &mut Context<Self>) {
        let reign = Reign { epoch: self.epoch, tag: cx.random().random() };
        self.role = Role::Primary(Lead::new(reign, &self.log, cx.site_count(), cx.monotonic()));
        self.write_durably(Record::Led(self.epoch), cx);
        cx.cancel_timer(Timer::Election);
        cx.set_timer(Timer::Heartbeat, self.heartbeat());
        // Entries of earlier reigns can be committed only along with one of this.
        self.append(None, cx);
    }
}
