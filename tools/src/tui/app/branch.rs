//! What if: a branch is the scenario with one more fault, so saving it reproduces it exactly.

use std::sync::Arc;

use backstay_actors::fault::{Fault, FaultKind, Scripted, Tampering};
use backstay_actors::trace::{Filter, Loss, Recording};
use backstay_actors::{Duration, Time};
use backstay_scenarios::run::Timebase;

use super::movement::Goal;
use super::{App, READ_ONLY};
use crate::tui::command::WhatIf;
use crate::tui::session::Session;
use crate::{Plan, Refusal};

const INSTANT: Duration = Duration::from_nanos(1);

/// A branch that was left, and where the cursor was in it.
pub(in crate::tui) struct Ancestor {
    plan: Arc<Plan>,
    cursor: usize,
}

impl App {
    pub(super) fn branch(&mut self, what_if: &WhatIf) -> Result<(), String> {
        let plan = self.session.plan.clone().ok_or(READ_ONLY)?;
        let now = self.session.log.rows.get(self.cursor).ok_or("nothing has happened yet")?.time;
        let length = what_if.length.unwrap_or(self.usual_length());
        let site = |position: usize| what_if.sites[position].as_str().into();
        // Faults on sites and links follow all that happens in this instant.
        let lasting = |fault| Scripted::new(fault).at(now.elapsed() + INSTANT).lasting(length);
        let scripted = match what_if.kind {
            FaultKind::Crash => lasting(Fault::Crash(site(0))),
            FaultKind::PowerLoss => lasting(Fault::PowerLoss(site(0))),
            FaultKind::Wipe => lasting(Fault::Wipe(site(0))),
            FaultKind::Pause => lasting(Fault::Pause(site(0))),
            FaultKind::Isolate => lasting(Fault::Isolate(site(0))),
            FaultKind::Cut => lasting(Fault::Cut { from: site(0), to: site(1) }),
            FaultKind::Partition => {
                lasting(Fault::Partition(vec![(0..what_if.sites.len()).map(site).collect()]))
            }
            kind => {
                let (sent, which) = self.address_message(&plan)?;
                let late = Tampering { by: Some(length), ..which.clone() };
                let fault = match kind {
                    FaultKind::Drop => Fault::Drop(which),
                    FaultKind::Delay => Fault::Delay(late),
                    _ => Fault::Duplicate(late),
                };
                Scripted::new(fault).at(sent.elapsed())
            }
        };
        // A fault on one message ends as soon as that has left.
        let moment = if scripted.lasting.is_some() { "starts" } else { "ends" };
        let goal = Goal::Branching(
            Time::ZERO + scripted.at.unwrap_or_default(),
            format!("{} {moment}", scripted.fault),
        );
        let told = format!("now with {}; u undoes it, w saves it", scripted.fault);
        let branch = with_fault(&plan, scripted)?;
        self.ancestors.push(Ancestor { plan, cursor: self.cursor });
        self.switch(Arc::new(branch), goal);
        self.tell(told);
        Ok(())
    }

    /// When the chosen message was sent, and how a fault that starts then picks it out.
    fn address_message(&self, plan: &Plan) -> Result<(Time, Tampering), String> {
        let log = &self.session.log;
        let chosen =
            self.chosen_message().ok_or("move to a message, or pick one in flight with m")?;
        let sent_at = |row| log.cause(row).map(|cause| log.rows[cause].time);
        let (entry, sent) =
            (log.entry(chosen), sent_at(chosen).ok_or("this message has no cause")?);
        if entry.from == entry.site {
            return Err("a site's message to itself does not cross the network".into());
        }
        let which = Tampering {
            from: entry.from,
            to: entry.site,
            message: entry.kind,
            ..Default::default()
        };

        // Messages that leave together may arrive in any order. Dropping them all shows the true one.
        let (row, start) = (&log.rows[chosen], log.rows.partition_point(|row| row.time < sent));
        let is_alike = |&other: &usize| {
            let alike = &log.rows[other];
            alike.lanes().eq(row.lanes())
                && log.kind(alike) == log.kind(row)
                && sent_at(other) == Some(sent)
        };
        let by_arrival: Vec<_> = (start..log.rows.len()).filter(is_alike).collect();
        let mut position = by_arrival.iter().position(|&other| other == chosen);
        if by_arrival.len() > 1 || !self.session.is_complete() {
            let probe =
                Scripted::new(Fault::Drop(which.clone())).at(sent.elapsed()).lasting(INSTANT);
            let probe = with_fault(plan, probe)?;
            let find = || position_among_dropped(&probe, sent, &which, log.text(chosen));
            position =
                std::thread::scope(|scope| scope.spawn(find).join().ok().flatten()).or(position);
        }
        Ok((sent, Tampering { nth: Some(position.unwrap_or(0) as u32 + 1), ..which }))
    }

    pub(super) fn undo(&mut self) {
        match self.ancestors.pop() {
            Some(Ancestor { plan, cursor }) => self.switch(plan, Goal::Row(cursor)),
            None => self.warn("there is nothing to undo"),
        }
    }

    fn switch(&mut self, plan: Arc<Plan>, goal: Goal) {
        self.session = Session::start(plan);
        (self.cursor, self.goal, self.picked, self.playing) = (0, Some(goal), None, None);
        self.rows_on_screen.clear();
        self.reset_narrowing();
    }
}

/// No fault starts after the duration, so one that late extends it, unless that changes the past.
fn with_fault(plan: &Plan, fault: Scripted) -> Result<Plan, String> {
    let (start, old) = (fault.at.unwrap_or_default(), plan.scenario());
    let is_generated = plan.roster().clients() > 0 && old.workload.script.is_empty();
    let may_recur = |fault: &Scripted| fault.mtbf.is_some();
    if start >= old.duration && (is_generated || old.faults.iter().any(may_recur)) {
        let duration = old.duration;
        return Err(format!("no fault starts after {duration}; open with a longer `duration`"));
    }
    let branch = plan.with(|scenario| {
        scenario.duration = scenario.duration.max(start + INSTANT);
        scenario.faults.push(fault);
    });
    branch.map_err(|refusal| match refusal {
        Refusal::Scenario(problem) => format!("{problem}; {}", problem.hint),
        other => other.to_string(),
    })
}

fn position_among_dropped(
    probe: &Plan,
    sent: Time,
    which: &Tampering,
    text: &str,
) -> Option<usize> {
    let instant = Filter::all().between(sent.elapsed(), sent.elapsed() + INSTANT);
    let mut run =
        probe.start(Recording { trace: Some(instant), ..Default::default() }, Timebase::Virtual);
    while run.now() <= sent && run.advance() {}
    let mut dropped = run.take_trace();
    dropped.retain(|entry| {
        entry.lost == Some(Loss::Dropped)
            && (&entry.from, &entry.site, &entry.kind) == (&which.from, &which.to, &which.message)
    });
    dropped.iter().position(|entry| entry.text.starts_with(text))
}
