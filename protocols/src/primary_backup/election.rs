//! Choosing a primary. Sites wait in the order of the scenario's list, so the first that can win does.

use backstay_actors::random::between;
use backstay_actors::{Context, Duration, Service, SiteId};
use rand::RngExt;

use super::log::Reign;
use super::shipping::Backup;
use super::{Message, PrimaryBackup, Promote, Record, Role, Timer, marks};

impl<V: Service> PrimaryBackup<V> {
    pub(super) fn await_primary(&self, cx: &mut Context<Self>) {
        let (timeout, rank) = (self.config.timeout(), cx.id().0);
        let slot = timeout / cx.site_count();
        let wait = timeout + slot * rank + between(cx.random(), Duration::ZERO, slot / 2);
        cx.set_timer(Timer::Election, wait);
    }

    pub(super) fn enter(&mut self, epoch: u32, voted: Option<SiteId>, cx: &mut Context<Self>) {
        (self.epoch, self.voted) = (epoch, voted);
        self.step_down(cx);
        self.write_durably(Record::Vote { epoch, voted }, cx);
    }

    pub(super) fn step_down(&mut self, cx: &mut Context<Self>) {
        if let Role::Primary { .. } = std::mem::replace(&mut self.role, Role::Backup(None)) {
            cx.sometimes(marks::DEPOSED);
            self.await_primary(cx);
        }
    }

    pub(super) fn canvass(&mut self, is_trial: bool, cx: &mut Context<Self>) {
        self.await_primary(cx);
        if self.config.promote == Promote::Nobody && cx.id() != SiteId(0) {
            return;
        }
        let epoch = self.epoch + 1;
        if !is_trial {
            self.enter(epoch, Some(cx.id()), cx);
        }
        self.role = Role::Candidate { is_trial, voters: Vec::new() };
        cx.broadcast(Message::Canvass { epoch, newness: self.log.newness(), is_trial });
        self.on_vote(cx.id(), epoch, is_trial, cx);
    }

    pub(super) fn on_canvass(
        &mut self,
        from: SiteId,
        epoch: u32,
        newness: (u32, usize),
        is_trial: bool,
        cx: &mut Context<Self>,
    ) {
        let is_fit = self.config.promote == Promote::First || newness >= self.log.newness();
        if !is_fit {
            cx.sometimes(marks::STALE_CANDIDATE);
        }
        if is_trial {
            let is_led = match self.role {
                Role::Primary { .. } => true,
                Role::Backup(Some((_, heard))) => cx.monotonic() - heard < self.config.timeout(),
                _ => false,
            };
            if is_fit && !is_led && epoch > self.epoch {
                cx.send(from, Message::Vote { epoch, is_trial });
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
            cx.send(from, Message::Vote { epoch, is_trial });
        }
    }

    pub(super) fn on_vote(
        &mut self,
        from: SiteId,
        epoch: u32,
        was_trial: bool,
        cx: &mut Context<Self>,
    ) {
        let Role::Candidate { is_trial, voters } = &mut self.role else { return };
        if (*is_trial, self.epoch + u32::from(*is_trial)) != (was_trial, epoch)
            || voters.contains(&from)
        {
            return;
        }
        voters.push(from);
        match voters.len() > cx.site_count() as usize / 2 {
            true if was_trial => self.canvass(false, cx),
            true => self.lead(cx),
            false => {}
        }
    }

    pub(super) fn lead(&mut self, cx: &mut Context<Self>) {
        let reign = Reign { epoch: self.epoch, tag: cx.random().random() };
        let backup = Backup { sent: self.log.entries.len(), matched: 0, heard: cx.monotonic() };
        self.role = Role::Primary { reign, backups: vec![backup; cx.site_count() as usize] };
        self.write_durably(Record::Led(self.epoch), cx);
        cx.cancel_timer(Timer::Election);
        cx.set_timer(Timer::Heartbeat, self.heartbeat());
        // Entries of earlier reigns can be committed only along with one of this.
        self.append(None, cx);
    }
}
