//! Makes a failing scenario smaller, for as long as it fails in the same way.

use backstay_actors::fault::{Fault, Scripted};
use backstay_actors::{Duration, Time};

use super::tally::Symptom;
use crate::schema::{Scenario, StepSpec, WorkloadSpec};
use crate::{Plan, Report};

/// The work allowed for one scenario, in events, so that the result does not depend on the machine.
const BUDGET: u64 = 12_000_000;
/// Clients that wait for answers shift in time with any change, so a change that loses the
/// violation gets this many other seeds to find it again.
const OTHER_SEEDS: u64 = 24;
const MOST_SCRIPTED: usize = 5_000;

pub(super) struct Shrinker<'a> {
    pub(super) plan: Plan,
    pub(super) report: Report,
    symptom: &'a str,
    spent: u64,
    should_stop: &'a dyn Fn() -> bool,
}

impl<'a> Shrinker<'a> {
    pub(super) fn shrink(plan: Plan, symptom: &'a str, should_stop: &'a dyn Fn() -> bool) -> Self {
        let mut shrinker = Self { report: plan.run(), plan, symptom, spent: 0, should_stop };
        shrinker.drop_unfired_faults();
        shrinker.remove_faults(0);
        shrinker.simplify_world();
        shrinker.remove_faults(OTHER_SEEDS);
        shrinker.shorten_run();
        shrinker.pin_faults();
        shrinker.write_script();
        for _ in 0..3 {
            let before = shrinker.size();
            shrinker.remove_steps();
            shrinker.remove_faults(OTHER_SEEDS / 4);
            shrinker.tidy_faults();
            if shrinker.size() == before {
                break;
            }
        }
        shrinker.tidy_script();
        shrinker.shorten_run();
        shrinker.drop_unfired_faults();
        shrinker
    }

    /// Faults count first, then operations.
    pub(super) fn size(&self) -> (usize, usize) {
        (self.scenario().faults.len(), self.report.history.timings().count())
    }

    fn scenario(&self) -> &Scenario {
        self.plan.scenario()
    }

    /// Keeps a change if the violation survives it.
    fn attempt(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        self.spent < BUDGET && !(self.should_stop)() && self.attempt_regardless(change)
    }

    fn attempt_regardless(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        let Ok(plan) = self.plan.with(change) else { return false };
        let report = plan.run();
        self.spent += report.summary.events + 200;
        let still_fails = Symptom::all(&report).any(|(symptom, _)| symptom.name() == self.symptom);
        if still_fails {
            (self.plan, self.report) = (plan, report);
        }
        still_fails
    }

    fn attempt_with_seeds(&mut self, seeds: u64, change: impl Fn(&mut Scenario)) -> bool {
        self.attempt(&change)
            || (1..=seeds).any(|seed| {
                self.attempt(|scenario| {
                    change(scenario);
                    scenario.seed = seed;
                })
            })
    }

    /// `run` fails a scenario with such a fault, so this is done whatever is left of the budget.
    fn drop_unfired_faults(&mut self) {
        let struck = self.report.summary.episodes.iter().filter(|fault| fault.has_struck());
        let fired: Vec<_> = struck.map(|fault| fault.scripted).collect();
        let mut positions = 0..;
        self.attempt_regardless(|scenario| {
            scenario.faults.retain(|_| positions.next().is_some_and(|at| fired.contains(&at)));
        });
    }

    /// Removes ever smaller runs of a list's items, from its end, since they affect least.
    fn remove_items<T>(
        &mut self,
        list: fn(&mut Scenario) -> &mut Vec<T>,
        fewest: usize,
        seeds: u64,
    ) {
        let length = |shrinker: &Self| list(&mut shrinker.scenario().clone()).len();
        let mut chunk = length(self).next_power_of_two();
        while chunk > 0 {
            let (mut total, mut end) = (length(self), length(self));
            while end > 0 {
                let start = end.saturating_sub(chunk);
                let seeds = if chunk == 1 { seeds } else { 0 };
                if total - (end - start) >= fewest
                    && self
                        .attempt_with_seeds(seeds, |scenario| _ = list(scenario).drain(start..end))
                {
                    total -= end - start;
                }
                end = start;
            }
            chunk /= 2;
        }
    }

    fn remove_faults(&mut self, seeds: u64) {
        self.remove_items(|scenario| &mut scenario.faults, 0, seeds);
    }

    fn remove_steps(&mut self) {
        self.remove_items(|scenario| &mut scenario.workload.script, 1, 0);
    }

    fn simplify_world(&mut self) {
        let seeds = OTHER_SEEDS / 4;
        let network = &self.scenario().network;
        if network.loss.is_some() || network.duplicate.is_some() {
            self.attempt_with_seeds(seeds, |scenario| {
                (scenario.network.loss, scenario.network.duplicate) = (None, None);
            });
        }
        if !self.scenario().workload.script.is_empty() {
            return;
        }
        self.attempt_with_seeds(seeds, |scenario| scenario.workload.keys = Some(1));
        loop {
            let clients = self.plan.roster().clients();
            let mut fewer = [clients / 2, clients.saturating_sub(1)].into_iter().filter(|&n| n > 0);
            if !fewer.any(|n| self.attempt_with_seeds(seeds, |all| all.workload.clients = Some(n)))
            {
                break;
            }
        }
    }

    /// Bisects for the shortest duration in which every fault still starts.
    fn shorten_run(&mut self) {
        let starts = self.report.summary.episodes.iter().map(|fault| fault.start.elapsed());
        let steps = self.scenario().workload.script.iter().filter_map(|step| step.at);
        let mut too_short = starts.chain(steps).max().unwrap_or_default();
        let mut next = too_short + self.plan.beat();
        for _ in 0..8 {
            let shorter = (next + next / 20).rounded(2);
            if shorter >= self.scenario().duration {
                break;
            }
            if !self.attempt(|scenario| scenario.duration = shorter) {
                too_short = shorter;
            }
            next = (too_short + self.scenario().duration) / 2;
        }
    }

    /// Gives each fault the time and the names that it had, which are easier to read and to edit.
    fn pin_faults(&mut self) {
        for position in (0..self.scenario().faults.len()).rev() {
            let episodes =
                self.report.summary.episodes.iter().filter(|one| one.scripted == position);
            let pinned: Vec<_> = episodes
                .map(|episode| Scripted {
                    lasting: episode.end.map(|end| end - episode.start).filter(|_| {
                        self.scenario().faults[position].lasting.is_some()
                            || self.scenario().faults[position].mttr.is_some()
                    }),
                    ..Scripted::new(episode.fault.clone()).at(episode.start.elapsed())
                })
                .collect();
            // A triggered fault follows its handler, and a timed one comes before it.
            for delay in [Duration::ZERO, Duration::from_micros(1)] {
                let later =
                    |fault: &Scripted| fault.clone().at(fault.at.unwrap_or_default() + delay);
                let replacement = pinned.iter().map(later);
                if self.attempt(|scenario| {
                    _ = scenario.faults.splice(position..=position, replacement)
                }) {
                    break;
                }
            }
        }
        self.attempt(|scenario| scenario.faults.sort_by_key(|fault| fault.at));
    }

    /// Replaces a generated workload with the very requests that it made, so that each can go.
    fn write_script(&mut self) {
        let history = &self.report.history;
        if !self.scenario().workload.script.is_empty() || history.timings().count() > MOST_SCRIPTED
        {
            return;
        }
        let step = |(index, timing): (usize, &backstay_actors::history::Timing)| StepSpec {
            at: Some(timing.invoked.time.elapsed()),
            client: timing.id.session.client,
            via: None,
            op: history.request(index),
        };
        let script: Vec<_> = history.timings().enumerate().map(step).collect();
        let last = history.timings().last().map_or(Time::ZERO, |timing| timing.invoked.time);
        let (clients, pace) = (self.plan.roster().clients(), self.plan.stage.pace);
        self.attempt(|scenario| {
            let WorkloadSpec { homes, regions, retry, give_up, keys, .. } =
                std::mem::take(&mut scenario.workload);
            let (clients, in_flight) =
                (Some(clients), Some(pace.in_flight).filter(|&open| open > 1));
            scenario.workload = WorkloadSpec {
                clients,
                homes,
                regions,
                retry,
                give_up,
                keys,
                in_flight,
                script,
                ..Default::default()
            };
            scenario.duration =
                scenario.duration.max((last.elapsed() + last.elapsed() / 10).rounded(2));
        });
    }

    /// Tries rounder figures for a time, the roundest first.
    fn round(&mut self, time: impl Fn(&mut Scenario) -> Option<&mut Duration>) {
        let Some(exact) = time(&mut self.scenario().clone()).copied() else { return };
        let mut rounder =
            (1..=6).map(|digits| exact.rounded(digits)).take_while(|&new| new != exact);
        rounder.any(|new| {
            self.attempt(|scenario| time(scenario).into_iter().for_each(|old| *old = new))
        });
    }

    fn tidy_faults(&mut self) {
        for position in 0..self.scenario().faults.len() {
            let simplifications: [fn(&mut Fault) -> bool; 3] = [
                |fault| tampering(fault).is_some_and(|which| which.chance.take().is_some()),
                |fault| {
                    let Fault::Skew { drift, .. } = fault else { return false };
                    std::mem::take(drift) != 0.0
                },
                |fault| {
                    let Fault::PowerLoss(site) = fault else { return false };
                    *fault = Fault::Crash(site.clone());
                    true
                },
            ];
            for simplify in simplifications {
                let mut fault = self.scenario().faults[position].fault.clone();
                if simplify(&mut fault) {
                    self.attempt(|scenario| scenario.faults[position].fault = fault);
                }
            }
            while let Some(length) = self.scenario().faults[position].lasting
                && length > self.plan.beat()
                && self.attempt(|scenario| scenario.faults[position].lasting = Some(length / 2))
            {
            }
            self.round(|scenario| scenario.faults[position].at.as_mut());
            self.round(|scenario| scenario.faults[position].lasting.as_mut());
            self.round(|scenario| tampering(&mut scenario.faults[position].fault)?.by.as_mut());
        }
    }

    fn tidy_script(&mut self) {
        const MOST_TIDIED: usize = 40;

        let steps = self.scenario().workload.script.len();
        for position in (0..steps).filter(|_| steps <= MOST_TIDIED) {
            let client = self.scenario().workload.script[position].client;
            (0..client.min(3))
                .any(|lower| self.attempt(|all| all.workload.script[position].client = lower));
            self.round(|scenario| scenario.workload.script[position].at.as_mut());
        }
        if steps > 0 {
            self.attempt(|scenario| scenario.workload.clients = None);
            self.attempt(|scenario| scenario.workload.keys = None);
        }
    }
}

fn tampering(fault: &mut Fault) -> Option<&mut backstay_actors::fault::Tampering> {
    match fault {
        Fault::Drop(which) | Fault::Delay(which) | Fault::Duplicate(which) => Some(which),
        _ => None,
    }
}
