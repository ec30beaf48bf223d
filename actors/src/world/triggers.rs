//! Watches for the events that start faults.

use super::who::Who;
use super::{Chore, DIRECTOR, World};
use crate::fault::{MessagePattern, Target, Trigger};
use crate::{Site, SiteId};

/// Something that an actor has just done.
#[derive(Clone, Copy)]
pub(super) enum Sighting<'a> {
    Sent(SiteId, &'a str),
    Delivered(SiteId, &'a str),
    Note(&'a str),
    Role(&'a str),
    Syncing,
}

impl<S: Site> World<S> {
    #[inline(never)]
    pub(super) fn watch(&mut self, actor: SiteId, sighting: Sighting) {
        let mut position = 0;
        while let Some(&index) = self.faults.watching.get(position) {
            let scripted = &self.stage.faults[self.faults.slots[index].scripted];
            let trigger = scripted.when.as_ref().filter(|when| self.sees(when, actor, sighting));
            let slot = &mut self.faults.slots[index];
            slot.seen += u32::from(trigger.is_some());
            if trigger.is_none_or(|trigger| slot.seen < trigger.nth()) {
                position += 1;
                continue;
            }
            slot.site = self.stage.roster.home(actor);
            slot.cause = self.cause;
            self.faults.watching.remove(position);
            match scripted.after {
                Some(delay) => {
                    self.plan(self.now + delay, DIRECTOR, Chore::Strike { slot: index as u32 });
                }
                None => self.faults.ready.push(index),
            }
            self.review_watchers();
        }
    }

    fn sees(&self, trigger: &Trigger, actor: SiteId, sighting: Sighting) -> bool {
        let is = |target: &Option<Target>, actor: SiteId| match target {
            None => true,
            Some(target) => match target.strip_prefix('@') {
                Some(role) => self.roles.get(actor.index()).is_some_and(|held| held.0 == role),
                None => Who::covers(target, actor, &self.stage.roster),
            },
        };
        let is_message = |pattern: &MessagePattern, from, to, kind: &str| {
            pattern.message.as_ref().is_none_or(|wanted| wanted == kind)
                && is(&pattern.from, from)
                && is(&pattern.to, to)
        };
        match (trigger, sighting) {
            (Trigger::Sent(pattern), Sighting::Sent(to, kind)) => {
                is_message(pattern, actor, to, kind)
            }
            (Trigger::Delivered(pattern), Sighting::Delivered(from, kind)) => {
                is_message(pattern, from, actor, kind)
            }
            (Trigger::Note(pattern), Sighting::Note(text)) => {
                pattern.text.as_ref().is_none_or(|part| text.contains(part))
                    && is(&pattern.site, actor)
            }
            (Trigger::Role(pattern), Sighting::Role(role)) => {
                pattern.role.as_ref().is_none_or(|wanted| wanted == role)
                    && is(&pattern.site, actor)
            }
            (Trigger::Syncing(pattern), Sighting::Syncing) => is(&pattern.site, actor),
            _ => false,
        }
    }
}
