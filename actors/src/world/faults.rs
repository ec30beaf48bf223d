//! Starts and ends faults.

use super::link_faults::LinkFaults;
use super::phases::Phase;
use super::who::Who;
use super::{Chore, DIRECTOR, World, limits};
use crate::fault::{Fault, TRIGGER_SITE, Target};
use crate::random::{self, Purpose, Random};
use crate::trace::{Category, FaultChange};
use crate::{Episode, Site, SiteId, Time};

#[derive(Default)]
pub(super) struct Faults {
    pub(super) slots: Vec<Slot>,
    /// Slots that wait for their trigger.
    pub(super) watching: Vec<usize>,
    /// Slots that start when the present event has been handled.
    pub(super) ready: Vec<usize>,
    /// Slots that are due, but aim at a role that no site has.
    pub(super) awaiting_role: Vec<usize>,
    pub(super) on_links: LinkFaults,
    /// The slot of each episode, and when it is to end.
    episodes: Vec<(usize, Option<Time>)>,
}

/// The progress of one scripted fault or, where it recurs on every site, of one site's share.
pub(super) struct Slot {
    pub(super) scripted: usize,
    /// The site whose share this is, or where the trigger matched.
    pub(super) site: SiteId,
    is_share: bool,
    pub(super) seen: u32,
    pub(super) cause: u32,
}

impl Faults {
    #[inline]
    pub(super) fn concern_messages(&self) -> bool {
        !self.on_links.is_empty() | !self.watching.is_empty()
    }

    /// When the last fault that has an end runs out.
    pub(super) fn last_end(&self, episodes: &[Episode]) -> Option<Time> {
        let active = self.episodes.iter().zip(episodes).filter(|pair| pair.1.end.is_none());
        active.filter_map(|((_, end), _)| *end).max()
    }
}

/// The one target of a fault that can strike each of several sites on its own.
fn sole_target(fault: &mut Fault) -> Option<&mut Target> {
    let is_divisible = fault.victim().is_some() || matches!(fault, Fault::Isolate(_));
    fault.targets_mut().pop().filter(|_| is_divisible)
}

impl<S: Site> World<S> {
    pub(super) fn plan_faults(&mut self) {
        for scripted in 0..self.stage.faults.len() {
            let entry = &mut self.stage.faults[scripted];
            let start = Time::ZERO + entry.at.unwrap_or_default();
            let shares = sole_target(&mut entry.fault)
                .filter(|target| entry.mtbf.is_some() && !target.starts_with('@'))
                .map(|target| Who::named(target, &self.stage.roster).members(&self.stage.roster));
            let is_share = shares.is_some();
            for site in shares.unwrap_or_else(|| vec![SiteId(0)]) {
                let slot = self.faults.slots.len() as u32;
                self.faults.slots.push(Slot { scripted, site, is_share, seen: 0, cause: 0 });
                self.plan(start, DIRECTOR, Chore::Arm { slot });
            }
        }
    }

    /// Begins the wait for a fault: for its trigger, for its next recurrence, or none at all.
    pub(super) fn arm(&mut self, slot: usize) {
        let scripted = &self.stage.faults[self.faults.slots[slot].scripted];
        if self.phase > Phase::Faulting {
        } else if let Some(mtbf) = scripted.mtbf {
            let uptime = random::exponential(&mut self.recurrence(slot, 0), mtbf);
            if self.now + uptime <= Time::ZERO + self.stage.duration {
                self.plan(self.now + uptime, DIRECTOR, Chore::Strike { slot: slot as u32 });
            }
        } else if scripted.when.is_some() {
            self.faults.watching.push(slot);
            self.review_watchers();
        } else {
            self.faults.ready.push(slot);
        }
    }

    fn recurrence(&self, slot: usize, index: u32) -> Random {
        let Slot { scripted, site, .. } = self.faults.slots[slot];
        self.seed.keyed(Purpose::Recurrence, (scripted as u32, site.0), self.now, index)
    }

    #[inline(always)]
    pub(super) fn strike_ready(&mut self) {
        while !self.faults.ready.is_empty() {
            self.strike_each_ready();
        }
    }

    #[cold]
    fn strike_each_ready(&mut self) {
        for slot in std::mem::take(&mut self.faults.ready) {
            if self.phase <= Phase::Faulting {
                match self.aim(slot) {
                    Some(fault) => self.strike(slot, fault),
                    None => self.faults.awaiting_role.push(slot),
                }
            }
        }
    }

    /// The slot's fault with names in place of roles, unless a role is vacant.
    fn aim(&self, slot: usize) -> Option<Fault> {
        let Slot { scripted, site, is_share, .. } = self.faults.slots[slot];
        let mut fault = self.stage.faults[scripted].fault.clone();
        for target in fault.targets_mut() {
            if is_share || target == TRIGGER_SITE {
                *target = self.stage.roster.name(site);
            } else if let Some(role) = target.strip_prefix('@') {
                let holders = (0..).map(SiteId).zip(&self.roles).filter(|(_, held)| held.0 == role);
                *target = self.stage.roster.name(holders.max_by_key(|(_, held)| held.1)?.0);
            }
        }
        Some(fault)
    }

    fn victims(&self, fault: &Fault) -> Option<Vec<SiteId>> {
        let roster = &*self.stage.roster;
        let mut victims = Who::named(fault.victim()?, roster).members(roster);
        victims.retain(|victim| victim.0 < roster.sites());
        Some(victims)
    }

    fn strike(&mut self, slot: usize, fault: Fault) {
        let episode = self.summary.episodes.len();
        self.limit(episode, limits::EPISODES, "faults");
        let Slot { scripted, cause, .. } = self.faults.slots[slot];
        let entry = &self.stage.faults[scripted];
        let repair_time = |mttr| random::exponential(&mut self.recurrence(slot, 1), mttr);
        let end = entry.lasting.or(entry.mttr.map(repair_time)).map(|length| self.now + length);

        self.cause = cause;
        self.cause = self.record_fault(&fault, episode, true);
        let victims = self.victims(&fault);
        if victims.is_none() {
            self.faults.on_links.start(episode, &fault, &self.stage.roster);
            self.review_watchers();
        }
        self.faults.episodes.push((slot, end));
        let start = self.now;
        let record = Episode { scripted, fault, start, end: None, hits: 0, records_lost: 0 };
        self.summary.episodes.push(record);
        if let Some(end) = end {
            self.plan(end, DIRECTOR, Chore::Repair { episode: episode as u32 });
        }
        for victim in victims.unwrap_or_default() {
            self.afflict(victim, episode);
        }
    }

    fn record_fault(&mut self, fault: &Fault, episode: usize, starts: bool) -> u32 {
        let verb = if starts { "starts" } else { "ends" };
        let id = self.record(Category::Fault, None, format_args!("{fault} {verb}"));
        let kept = self.recorder.as_mut().and_then(|recorder| recorder.entries.last_mut());
        if let Some(entry) = kept.filter(|entry| entry.id == id) {
            let roster = &self.stage.roster;
            let names = |target: &Target| match Who::named(target, roster) {
                Who::Many(sites) => sites.into_iter().map(|site| roster.name(site)).collect(),
                Who::All | Who::One(_) => vec![target.clone()],
            };
            let groups = match fault {
                Fault::Partition(sides) => {
                    sides.iter().map(|side| side.iter().flat_map(names).collect()).collect()
                }
                other => {
                    other.clone().targets_mut().into_iter().map(|target| names(target)).collect()
                }
            };
            entry.fault =
                Some(Box::new(FaultChange { episode, starts, kind: fault.kind(), groups }));
        }
        id
    }

    pub(super) fn repair(&mut self, episode: usize) {
        let record = &mut self.summary.episodes[episode];
        if record.end.is_some() {
            return;
        }
        record.end = Some(self.now);
        let fault = record.fault.clone();
        let cause = self.record_fault(&fault, episode, false);
        match self.victims(&fault) {
            Some(victims) => victims.into_iter().for_each(|victim| {
                self.cause = cause;
                self.relieve(victim, episode);
            }),
            None => {
                self.faults.on_links.end(episode, &fault, &self.stage.roster);
                self.review_watchers();
                self.wake_streams();
            }
        }
        let slot = self.faults.episodes[episode].0;
        if self.stage.faults[self.faults.slots[slot].scripted].mtbf.is_some() {
            self.arm(slot);
        }
    }
}
