//! Every schedule with at most K deviations from the plain run.
//!
//! A deviation changes all that follows it, so the next one is chosen among the openings of the
//! run that it leads to. Taking them in order visits each schedule once.

use backstay_actors::fault::{
    Fault, FaultKind, MessagePattern, Scripted, SyncPattern, Tampering, Trigger,
};
use backstay_actors::trace::{Act, Opening, Recording};
use backstay_actors::{Check, Duration, Problem};
use rustc_hash::FxHashMap;

use super::searched::{Depths, Searched};
use super::tally::Tally;
use super::{Search, Status, allowed_kinds, properties};
use crate::run::Timebase;
use crate::shard::Shard;
use crate::{Plan, Refusal, pool};

const DEVIATIONS: [FaultKind; 5] = [
    FaultKind::Drop,
    FaultKind::Delay,
    FaultKind::Duplicate,
    FaultKind::Crash,
    FaultKind::PowerLoss,
];
/// The length of a deviation by default, in beats: long enough for timeouts to pass.
const USUAL_LENGTH: u32 = 12;
/// A search that is estimated to be larger is refused, unless it has a budget.
const MOST_SCHEDULES: f64 = 1e9;

struct Deviation {
    /// Its order among a run's openings. A message's fate comes before its sender's crash.
    place: usize,
    fault: Scripted,
}

struct Walk<'a> {
    search: &'a Search<'a>,
    kinds: Vec<FaultKind>,
    length: Duration,
}

pub(super) fn search(
    search: &Search,
    plan: &Plan,
    asked: u32,
    watch: &mut dyn FnMut(Status),
) -> Result<Searched, Refusal> {
    let explorer = search.explorer;
    let plain = plan.run();
    let checks = properties(plan, plain.summary.episodes.iter().all(|fault| fault.end.is_some()));
    let base = plan.with(|scenario| scenario.expect = Some(checks.clone()))?;
    let kinds: Vec<_> =
        DEVIATIONS.into_iter().filter(|kind| allowed_kinds(plan).contains(kind)).collect();
    let length = plan.scenario().explore.longest.unwrap_or(plan.beat() * USUAL_LENGTH);
    let walk = Walk { search, kinds: kinds.clone(), length };

    let firsts = walk.deviations(&base, None);
    let estimate: f64 = (1..=asked.min(64)).map(|k| firsts.len() as f64 / f64::from(k)).product();
    if estimate > MOST_SCHEDULES && explorer.time.is_none() && explorer.runs == u64::MAX {
        let message = format!("{} deviations give about {estimate:.0e} schedules", firsts.len());
        let hint = "shorten the duration, allow fewer deviations, or bound the search's time";
        return Err(Problem::new("duration", message, hint).into());
    }

    let repeated = base.with(|scenario| {
        scenario.expect.iter_mut().for_each(|all| all.push(Check::Deterministic))
    })?;
    let (shard, mut levels) = (explorer.shard.unwrap_or(Shard::WHOLE), vec![Tally::default()]);
    if shard.is_first() {
        levels[0].count(&repeated, &repeated.run());
    }
    let share = shard.share(firsts.len() as u64);
    let firsts = &firsts[share.start as usize..share.end as usize];
    let mut is_partial = false;
    for depth in 1..=asked {
        let before: u64 = levels.iter().map(|level| level.runs).sum();
        let failed_before: u64 = levels.iter().map(Tally::failed).sum();
        let budget = explorer.runs.saturating_sub(before);
        if budget == 0 || (explorer.fail_fast && failed_before > 0) {
            break;
        }
        let subtree = |first: u64| {
            let mut tally = Tally::default();
            let is_whole = walk.descend(&base, &firsts[first as usize], depth, budget, &mut tally);
            (tally, is_whole)
        };
        let (mut level, mut finished) = (Tally::default(), 0);
        let take = |(tally, is_whole)| {
            level.append(tally);
            finished += usize::from(is_whole);
            let share = finished as f64 / firsts.len() as f64;
            watch(search.status(share, before + level.runs, failed_before + level.failed()));
            level.runs < budget && !(explorer.fail_fast && level.failed() > 0)
        };
        let should_stop = || search.is_out_of_time();
        pool::in_order(explorer.threads, firsts.len() as u64, &should_stop, subtree, take);
        is_partial = finished < firsts.len();
        let is_last = is_partial || level.runs == 0;
        levels.push(level);
        if is_last {
            break;
        }
    }
    let depths = Some(Depths { asked, is_partial, length });
    Ok(Searched { levels, checks, kinds, fail_fast: explorer.fail_fast, depths })
}

impl Walk<'_> {
    /// Runs every schedule that adds `next` and `depth - 1` later deviations to `plan`.
    /// Returns whether it got through them all.
    fn descend(
        &self,
        plan: &Plan,
        next: &Deviation,
        depth: u32,
        budget: u64,
        tally: &mut Tally,
    ) -> bool {
        let has_found = self.search.explorer.fail_fast && tally.failed() > 0;
        if self.search.is_out_of_time() || tally.runs >= budget || has_found {
            return false;
        }
        let plan = plan.with(|scenario| scenario.faults.push(next.fault.clone()));
        let plan = plan.expect("a deviation names only what the plan has");
        if depth == 1 {
            tally.count(&plan, &plan.run());
            return true;
        }
        let later = self.deviations(&plan, Some(next.place));
        later.iter().all(|deviation| self.descend(&plan, deviation, depth - 1, budget, tally))
    }

    fn deviations(&self, plan: &Plan, after: Option<usize>) -> Vec<Deviation> {
        let mut run =
            plan.start(Recording { openings: true, ..Default::default() }, Timebase::Virtual);
        let duration = plan.scenario().duration;
        while run.now().elapsed() < duration && run.advance() {}
        let mut openings = run.take_openings();
        openings.retain(|opening| opening.time.elapsed() < duration);

        let mut counts = FxHashMap::default();
        let mut deviations = Vec::new();
        for (position, opening) in openings.iter().enumerate() {
            let nth =
                *counts.entry((opening.actor, opening.act)).and_modify(|n| *n += 1).or_insert(1);
            let same_handler =
                |next: &Opening| (next.actor, next.handler) == (opening.actor, opening.handler);
            let ends_handler = opening.actor.0 < plan.roster().sites()
                && !openings.get(position + 1).is_some_and(same_handler);
            for &kind in &self.kinds {
                let place = 2 * position + usize::from(kind.kills());
                if Some(place) > after && (ends_handler || !kind.kills()) {
                    let fault = self.fault(plan, opening, nth, kind);
                    deviations.extend(fault.map(|fault| Deviation { place, fault }));
                }
            }
        }
        deviations
    }

    fn fault(&self, plan: &Plan, opening: &Opening, nth: u32, kind: FaultKind) -> Option<Scripted> {
        let name = |actor| Some(plan.roster().name(actor));
        let pattern = |from, to, kind: &str| MessagePattern {
            from: name(from),
            to: name(to),
            message: Some(kind.into()),
            nth: Some(nth),
        };
        let actor = opening.actor;
        let trigger = match opening.act {
            Act::Sent(to, kind) => Trigger::Sent(pattern(actor, to, kind)),
            Act::Handled(from, kind) => Trigger::Delivered(pattern(from, actor, kind)),
            Act::Syncing => Trigger::Syncing(SyncPattern { site: name(actor), nth: Some(nth) }),
        };
        if kind.kills() {
            let kill = if kind == FaultKind::Crash { Fault::Crash } else { Fault::PowerLoss };
            return Some(Scripted::new(kill(name(actor)?)).when(trigger).lasting(self.length));
        }
        let Trigger::Sent(MessagePattern { from, to, message, nth }) = trigger else { return None };
        let which = Tampering { from, to, message, nth, ..Default::default() };
        let late = Tampering { by: Some(self.length), ..which.clone() };
        Some(Scripted::new(match kind {
            FaultKind::Drop => Fault::Drop(which),
            FaultKind::Delay => Fault::Delay(late),
            _ => Fault::Duplicate(late),
        }))
    }
}
