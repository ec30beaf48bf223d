//! Makes up fault schedules.
//!
//! Each run turns on only a few kinds of fault, because one kind often hides what another would
//! show. Most bugs need two faults in a narrow window, so later faults are aimed at what earlier
//! ones cause: changes of role, rare messages and syncs.

use backstay_actors::fault::{
    EVERY_SITE, Fault, FaultKind, MessagePattern, RolePattern, Scripted, Slowness, SyncPattern,
    TRIGGER_SITE, Tampering, Target, Trigger,
};
use backstay_actors::random::{self, Purpose, Random, Seed};
use backstay_actors::{Check, Duration, Offset, SiteId, Time};
use rand::RngExt;
use rand::seq::IndexedRandom;
use smol_str::format_smolstr;

use super::{allowed_kinds, properties};
use crate::{Plan, Refusal};

const USUAL_MAX_FAULTS: u32 = 8;
/// The longest fault by default, in beats: time for several timeouts in a row.
const USUAL_LONGEST: u32 = 40;
/// One run in this many is repeated, to check that it is deterministic.
const REPEAT_EVERY: u64 = 512;
/// Beyond this many sites, a partition splits off a few and not a random half.
const MOST_LISTED: u32 = 64;

pub(super) struct Generator {
    /// The scenario with its own faults, which is the first run.
    as_written: Plan,
    base: Plan,
    pub(super) kinds: Vec<FaultKind>,
}

/// The draws for one run.
struct Draft<'a> {
    plan: &'a Plan,
    random: Random,
    longest: Duration,
    /// The times at which earlier faults were to start and end.
    landmarks: Vec<Duration>,
}

impl Generator {
    pub(super) fn new(plan: &Plan) -> Result<Self, Refusal> {
        let own_checks = properties(plan, false);
        let as_written = plan.with(|scenario| scenario.expect = Some(own_checks))?;
        let base = plan.with(|scenario| {
            scenario.expect = Some(properties(plan, true));
            scenario.faults.clear();
        })?;
        let mut kinds = allowed_kinds(plan);
        let needs_two = [FaultKind::Partition, FaultKind::Cut];
        kinds.retain(|kind| plan.roster().sites() > 1 || !needs_two.contains(kind));
        Ok(Self { as_written, base, kinds })
    }

    pub(super) fn checks(&self) -> &[Check] {
        self.base.expect()
    }

    pub(super) fn plan(&self, number: u64) -> Plan {
        if number == 0 {
            return self.as_written.clone();
        }
        let scenario = self.base.scenario();
        let halves = ((number >> 32) as u32, number as u32);
        let mut draft = Draft {
            plan: &self.base,
            random: Seed::new(scenario.seed).keyed(Purpose::Explorer, halves, Time::ZERO, 0),
            longest: scenario.explore.longest.unwrap_or(self.base.beat() * USUAL_LONGEST),
            landmarks: Vec::new(),
        };
        let is_scripted = !scenario.workload.script.is_empty();
        let duration = match (is_scripted, draft.random.random_range(0..32)) {
            (true, _) => scenario.duration,
            (false, 0) => draft.beats(40.0, 400.0).min(scenario.duration),
            (false, _) => draft.beats(16.0, 48.0).min(scenario.duration),
        };
        let faults = draft.faults(&self.kinds, duration);
        // Idle moments let timers and heartbeats act alone, which a constant load never does.
        let may_think =
            !is_scripted && scenario.workload.rate.is_none() && scenario.workload.think.is_none();
        let think = (may_think && draft.chance(0.3)).then(|| draft.beats(0.2, 4.0));
        let seed = draft.random.random::<u32>().into();
        let plan = self.base.with(|scenario| {
            (scenario.seed, scenario.duration, scenario.faults) = (seed, duration, faults);
            scenario.workload.think = scenario.workload.think.or(think);
            if number % REPEAT_EVERY == 1 || number == 2 {
                scenario.expect.iter_mut().for_each(|checks| checks.push(Check::Deterministic));
            }
        });
        plan.expect("generated faults name only what the plan has")
    }
}

impl Draft<'_> {
    fn chance(&mut self, probability: f64) -> bool {
        random::chance(&mut self.random, probability)
    }

    /// A number of beats in this range, with each order of magnitude as likely as another.
    fn beats(&mut self, low: f64, high: f64) -> Duration {
        let beats = low * libm::pow(high / low, self.random.random());
        self.plan.beat().times(beats).rounded(3)
    }

    fn length(&mut self, low: f64, high: f64) -> Duration {
        self.beats(low, high).min(self.longest)
    }

    fn faults(&mut self, kinds: &[FaultKind], duration: Duration) -> Vec<Scripted> {
        let bounds = &self.plan.scenario().explore;
        let mut enabled: Vec<_> = kinds.iter().copied().filter(|_| self.chance(0.3)).collect();
        enabled.extend(kinds.choose(&mut self.random));
        let mut wipes_left = bounds.max_wipes.unwrap_or(1);
        let mut faults = Vec::new();
        for _ in 0..self.random.random_range(1..=bounds.max_faults.unwrap_or(USUAL_MAX_FAULTS)) {
            enabled.retain(|&kind| kind != FaultKind::Wipe || wipes_left > 0);
            let Some(&kind) = enabled.choose(&mut self.random) else { break };
            wipes_left -= u32::from(kind == FaultKind::Wipe);
            faults.push(self.scripted(kind, duration));
        }
        faults.sort_by_key(|fault| fault.at);
        faults
    }

    fn scripted(&mut self, kind: FaultKind, duration: Duration) -> Scripted {
        let landmark =
            self.landmarks.choose(&mut self.random).copied().filter(|_| self.chance(0.6));
        let when =
            self.chance(if landmark.is_some() { 0.55 } else { 0.25 }).then(|| self.trigger());
        let at = match landmark {
            Some(time) if when.is_some() || self.chance(0.3) => time,
            Some(time) => time + self.beats(0.05, 10.0),
            None => random::between(&mut self.random, Duration::ZERO, duration.times(0.7)),
        };
        let at = at.rounded(4).min(duration);
        let lasting = match self.chance(0.6) {
            true => self.longest.times(0.1 + 0.6 * self.random.random::<f64>()).rounded(3),
            false if self.chance(0.1) => self.longest,
            false => self.length(0.02, 8.0),
        };
        self.landmarks.extend([at, at, at + lasting]);
        let after = (when.is_some() && self.chance(0.4)).then(|| self.beats(0.05, 2.0));
        let fault = self.fault(kind, when.is_some());
        Scripted { when, after, ..Scripted::new(fault).at(at).lasting(lasting) }
    }

    fn trigger(&mut self) -> Trigger {
        let nth = self.chance(0.3).then(|| self.random.random_range(2..=4));
        let roles = self.plan.protocol().roles();
        match self.random.random_range(0..10) {
            0..4 if !roles.is_empty() => {
                Trigger::Role(RolePattern { site: None, role: Some(self.role().into()), nth })
            }
            4 => Trigger::Syncing(SyncPattern { site: None, nth }),
            // Every kind is as likely as another, which favours the rare ones.
            choice => {
                let pattern = MessagePattern { message: self.message(), nth, ..Default::default() };
                if choice % 2 == 0 { Trigger::Sent(pattern) } else { Trigger::Delivered(pattern) }
            }
        }
    }

    /// A protocol's first role is the one that matters most.
    fn role(&mut self) -> &'static str {
        let roles = self.plan.protocol().roles();
        roles[if self.chance(0.6) { 0 } else { self.random.random_range(0..roles.len()) }]
    }

    fn message(&mut self) -> Option<Target> {
        self.plan.protocol().kinds().choose(&mut self.random).map(|&kind| Target::new_static(kind))
    }

    fn site(&mut self) -> Target {
        self.plan.roster().name(SiteId(self.random.random_range(0..self.plan.roster().sites())))
    }

    fn target(&mut self, is_triggered: bool) -> Target {
        if is_triggered && self.chance(0.55) {
            TRIGGER_SITE.into()
        } else if !self.plan.protocol().roles().is_empty() && self.chance(0.4) {
            format_smolstr!("@{}", self.role())
        } else {
            self.site()
        }
    }

    fn fault(&mut self, kind: FaultKind, is_triggered: bool) -> Fault {
        let target = self.target(is_triggered);
        match kind {
            FaultKind::Crash | FaultKind::PowerLoss => {
                let victim = if self.chance(0.08) { EVERY_SITE.into() } else { target };
                if kind == FaultKind::Crash {
                    Fault::Crash(victim)
                } else {
                    Fault::PowerLoss(victim)
                }
            }
            FaultKind::Wipe => Fault::Wipe(target),
            FaultKind::Pause => Fault::Pause(target),
            FaultKind::Isolate => Fault::Isolate(target),
            FaultKind::Partition => self.partition(),
            FaultKind::Cut => {
                let other = Some(self.site()).filter(|other| *other != target && self.chance(0.6));
                let other = other.unwrap_or(EVERY_SITE.into());
                let (from, to) = if self.chance(0.5) { (target, other) } else { (other, target) };
                Fault::Cut { from, to }
            }
            FaultKind::Drop => Fault::Drop(self.tampering(target, false)),
            FaultKind::Delay => Fault::Delay(self.tampering(target, true)),
            FaultKind::Duplicate => Fault::Duplicate(self.tampering(target, true)),
            FaultKind::Slow => {
                let mut slow = Slowness { by: Some(self.length(0.1, 8.0)), ..Default::default() };
                let Slowness { site, disk, from, to, .. } = &mut slow;
                let subjects = [site, disk, from, to];
                *subjects[self.random.random_range(0..subjects.len())] = Some(target);
                Fault::Slow(slow)
            }
            FaultKind::Skew => {
                let sign = if self.chance(0.5) { 1 } else { -1 };
                let jump = self.length(0.1, USUAL_LONGEST.into()).as_nanos().max(1) as i64;
                let drift =
                    *[0.0, 0.0, -0.5, -0.05, 0.05, 1.0].choose(&mut self.random).unwrap_or(&0.0);
                Fault::Skew { site: target, offset: Offset::from_nanos(sign * jump), drift }
            }
        }
    }

    fn partition(&mut self) -> Fault {
        let roster = self.plan.roster();
        let mut sites: Vec<_> = match roster.sites() {
            few if few <= MOST_LISTED => (0..few).map(|site| roster.name(SiteId(site))).collect(),
            _ => (0..MOST_LISTED).map(|_| self.site()).collect(),
        };
        sites.sort();
        sites.dedup();
        rand::seq::SliceRandom::shuffle(&mut sites[..], &mut self.random);
        let mut groups = vec![sites.split_off(self.random.random_range(1..sites.len()))];
        if sites.len() > 1 && self.chance(0.2) {
            groups.push(sites.split_off(self.random.random_range(1..sites.len())));
        }
        groups.push(sites);
        groups.iter_mut().for_each(|group| group.sort());
        groups.sort();
        Fault::Partition(groups)
    }

    fn tampering(&mut self, target: Target, takes_time: bool) -> Tampering {
        let mut which = Tampering {
            message: self.message().filter(|_| self.chance(0.6)),
            by: takes_time.then(|| self.length(0.2, 20.0)),
            ..Default::default()
        };
        match self.random.random_range(0..3) {
            0 => which.from = Some(target),
            1 => which.to = Some(target),
            _ => {}
        }
        match self.random.random_range(0..5) {
            0 => which.count = Some(self.random.random_range(1..=3)),
            1 | 2 => which.chance = Some(f64::from(self.random.random_range(1..=7u32)) / 10.0),
            _ => {}
        }
        which
    }
}
