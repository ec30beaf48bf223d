//! One run under the debugger: its trace as it is recorded, its sites' state, and its verdicts.

use std::sync::Arc;

use backstay_actors::trace::{Category, Entry, Filter, Recording};
use backstay_scenarios::check::Judgement;
use backstay_scenarios::run::Timebase;
use crossbeam_channel::{Receiver, Select, Sender};

use super::log::{Log, MOST_ROWS};
use super::states::States;
use crate::{Plan, Verdict};

pub(super) struct Session {
    /// Absent for a trace that was read from a file.
    pub(super) plan: Option<Arc<Plan>>,
    pub(super) log: Log,
    pub(super) states: Option<States>,
    /// The kinds of message.
    pub(super) kinds: Vec<String>,
    pub(super) judgements: Vec<Judgement>,
    /// The calls and answers of the operations that a check names, in order.
    pub(super) marked: Vec<usize>,
    /// Something that the user must hear about the recording.
    pub(super) mishap: Option<String>,
    /// Present until the whole trace is here.
    recording: Option<Receiver<News>>,
}

enum News {
    Entries(Vec<Entry>),
    /// The verdicts, and the ticks of the operations that they name.
    Judged(Vec<Judgement>, Vec<u64>),
}

impl Session {
    pub(super) fn start(plan: Arc<Plan>) -> Self {
        let (outbox, recording) = crossbeam_channel::bounded(2);
        let recorded = plan.clone();
        std::thread::spawn(move || record(&recorded, &outbox));
        Self {
            log: Log::for_roster(plan.roster()),
            states: Some(States::new(plan.clone())),
            kinds: plan.protocol().kinds().iter().map(|&kind| kind.to_owned()).collect(),
            recording: Some(recording),
            plan: Some(plan),
            ..Self::of_log(Log::default())
        }
    }

    pub(super) fn of_log(log: Log) -> Self {
        let kinds = log.kinds().map(|kind| kind.to_string()).collect();
        let (judgements, marked) = Default::default();
        Self {
            plan: None,
            log,
            states: None,
            kinds,
            judgements,
            marked,
            mishap: None,
            recording: None,
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.recording.is_none()
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        self.judgements.iter().map(|judgement| judgement.verdict).max()
    }

    /// Adds the threads that may have news to a wait.
    pub(super) fn watch<'a>(&'a self, select: &mut Select<'a>) {
        self.recording.iter().for_each(|news| _ = select.recv(news));
        self.states.iter().for_each(|states| _ = select.recv(&states.answers));
    }

    /// Takes a little of what the threads have ready, so that keys are never kept waiting.
    pub(super) fn absorb(&mut self) {
        if let Some(states) = &mut self.states {
            match states.answers.try_recv() {
                Ok(page) => states.receive(page),
                Err(error) if error.is_empty() => {}
                Err(_) => {
                    (self.states, self.mishap) =
                        (None, Some("the replay of the sites' state failed".into()))
                }
            }
        }
        match self.recording.as_ref().map(Receiver::try_recv) {
            Some(Ok(News::Entries(entries))) => {
                entries.into_iter().for_each(|entry| self.log.push(entry));
                if self.log.is_full() {
                    let mishap = format!(
                        "the trace is cut after about {MOST_ROWS} entries, and is not judged"
                    );
                    (self.recording, self.mishap) = (None, Some(mishap));
                }
            }
            Some(Ok(News::Judged(judgements, ticks))) => {
                let row =
                    |tick: u64| self.log.operations.get(tick as usize - 1).map(|&row| row as usize);
                self.marked = ticks.into_iter().filter_map(row).collect();
                (self.judgements, self.recording) = (judgements, None);
            }
            Some(Err(error)) if error.is_disconnected() => {
                (self.recording, self.mishap) =
                    (None, Some("the run failed before it was judged".into()));
            }
            _ => {}
        }
    }

    /// Where the run goes wrong: the last operation that a check names, or else the first violation
    /// of an invariant, or else the end of a run that fails.
    pub(super) fn violation(&self) -> Option<usize> {
        let invariant = || self.log.rows.iter().position(|row| row.category == Category::Violation);
        let end =
            || self.log.rows.len().checked_sub(1).filter(|_| self.verdict() == Some(Verdict::Fail));
        self.marked.last().copied().or_else(invariant).or_else(end)
    }
}

fn record(plan: &Plan, outbox: &Sender<News>) -> Option<()> {
    let mut run = plan
        .start(Recording { trace: Some(Filter::all()), ..Default::default() }, Timebase::Virtual);
    loop {
        let has_more = run.advance();
        outbox.send(News::Entries(run.take_trace())).ok()?;
        if !has_more {
            break;
        }
    }
    let report = run.finish();
    let accusing = report.judgements.iter().find(|judgement| !judgement.operations.is_empty());
    let named = accusing.map_or(&[][..], |judgement| &judgement.operations);
    let timings = report.history.timings().enumerate().filter(|(index, _)| named.contains(index));
    let moments = timings.flat_map(|(_, timing)| [Some(timing.invoked), timing.ended]);
    let mut ticks: Vec<_> = moments.flatten().map(|moment| moment.tick).collect();
    ticks.sort_unstable();
    outbox.send(News::Judged(report.judgements, ticks)).ok()
}
