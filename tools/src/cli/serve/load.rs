//! `backstay client SCENARIO load`
//!
//! A key-value cluster need not be empty: its keys are read before the load, and enter the history
//! as writes. They are read again after it, so that a lost write shows.

use std::any::Any;
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use backstay_actors::history::{Operation, Status};
use backstay_actors::kv::{Answer, Mix, Op, Store};
use backstay_actors::{Check, Duration, Key, Time};
use backstay_scenarios::check::{Judgement, Subject};
use backstay_scenarios::run::History;
use backstay_scenarios::schema::{Part, StepSpec, WorkloadSpec};
use backstay_scenarios::statistics::Statistics;

use super::Failure;
use crate::output::{print_result, write_file};
use crate::serve::Cluster;
use crate::serve::line::{INTERRUPTED, Lines};
use crate::{InputError, Plan, Report, Scenario, Verdict, report};

const READERS: u32 = 64;
const MOST_KEYS: u32 = 1_000_000;

type Operations = Vec<Operation<Store>>;

pub(super) fn run(
    plan: &Plan,
    cluster: &Rc<Cluster>,
    timeout: Duration,
    history_file: Option<&Path>,
    is_json: bool,
) -> Result<Verdict, Failure> {
    let workload = &plan.scenario().workload;
    let keys: BTreeSet<Key> = match &workload.script[..] {
        [] => (0..workload.key_count().min(MOST_KEYS)).map(Key::numbered).collect(),
        script => script.iter().filter_map(|step| step.op.get::<Op>()?.key().cloned()).collect(),
    };
    let first_reading = reading(plan, &keys, timeout);
    if history_file.is_some() {
        if first_reading.is_none() {
            let message = "only a key-value protocol's history can be written as EDN";
            return Err(InputError::new(message).hint("leave out `--history`").into());
        }
        let mix = workload.mix.as_ref().and_then(Part::get::<Mix>);
        if mix.is_some_and(|mix| mix.add_percent > 0 || mix.predicate > 0) {
            let message = "`add_percent` and `predicate` have no form in a Jepsen history";
            return Err(InputError::new(message).hint("leave out `--history`").into());
        }
    }
    let _ = ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed));
    let run = |plan: &Plan| -> Result<Report, InputError> {
        let lines = Lines::open(cluster, plan.roster().clients())?.reached(cluster)?;
        Ok(plan.run_clients(Box::new(lines)))
    };

    let before = first_reading.as_ref().map(run).transpose()?.map(|it| operations(&it));
    if before.as_ref().is_some_and(|reads| !is_complete(reads, &keys)) {
        return Err(InputError::new("the cluster did not answer the reads that precede a load")
            .hint("see `client status`, or raise `--timeout`")
            .into());
    }
    let mut report = run(plan)?;
    let statistics = Statistics::new(plan, &report);
    let length = report.summary.ended.elapsed().as_secs_f64();
    let throughput = statistics.ok as f64 / length.max(1e-9);
    if INTERRUPTED.swap(false, Ordering::Relaxed) {
        report.judgements.retain(|it| it.check != Subject::Expected(Check::Progress));
    }

    // The verdict is printed even if the history cannot be written.
    let mut written = Ok(());
    if let Some(before) = before {
        let load = operations(&report);
        let touched: BTreeSet<Key> =
            load.iter().filter_map(|it| it.request.key().cloned()).collect();
        let after = reading(plan, &touched, timeout).and_then(|plan| run(&plan).ok());
        let after = after.map(|it| operations(&it)).unwrap_or_default();
        let is_read_back = is_complete(&after, &touched);
        let mut history: Operations = before.into_iter().filter_map(as_write).collect();
        [load, after].into_iter().for_each(|phase| append(&mut history, phase));
        if plan.expect().contains(&Check::Linearizable) {
            report.judgements.splice(0..0, judge(&history, &keys, is_read_back));
        }
        if let Some(path) = history_file {
            written = write_file(path, |out| history.write_edn(out));
        }
    }
    print_result(
        is_json,
        || report::load::json(plan, &report, &statistics, throughput),
        |out| report::load::write_text(out, plan, &report, &statistics, throughput),
    )?;
    written?;
    Ok(report.verdict())
}

fn judge(history: &Operations, read_first: &BTreeSet<Key>, is_read_back: bool) -> [Judgement; 2] {
    let mut linearizable = history.judge_linearizable();
    let was_read =
        |it: &Operation<Store>| it.request.key().is_some_and(|key| read_first.contains(key));
    // Keys are independent, unless a predicate update joins them.
    let is_start_known = history.iter().all(|it| it.request.key().is_some())
        && linearizable.operations.iter().all(|&index| was_read(&history[index]));
    if linearizable.verdict == Verdict::Fail && !is_start_known {
        linearizable.verdict = Verdict::Inconclusive;
        linearizable.explanation.insert_str(0, "it used keys whose first values are unknown: ");
    }
    let (verdict, explanation) = match linearizable.verdict {
        _ if !is_read_back => (Verdict::Inconclusive, "not every key could be read afterwards"),
        Verdict::Pass => (Verdict::Pass, "every key was read afterwards, and agrees"),
        _ => (Verdict::Inconclusive, "the history gives no values to expect"),
    };
    let (check, explanation) = (Subject::Expected(Check::Durable), explanation.into());
    let (operations, evidence) = Default::default();
    [linearizable, Judgement { check, verdict, explanation, operations, evidence }]
}

pub(super) fn end_after(scenario: &mut Scenario, time: Duration) {
    scenario.duration = time;
    (scenario.recovery, scenario.settle) = (Some(Duration::ZERO), Some(Duration::ZERO));
}

/// A plan that reads these keys, if the protocol is a key-value store.
fn reading(plan: &Plan, keys: &BTreeSet<Key>, timeout: Duration) -> Option<Plan> {
    let read = |(number, key): (u32, &Key)| StepSpec {
        at: None,
        client: number % READERS,
        via: None,
        op: Part::new(Op::Get(key.clone())),
    };
    let script: Vec<_> = (0..).zip(keys).map(read).collect();
    let plan = plan.with(|scenario| {
        end_after(scenario, timeout + plan.beat() * 2 * (keys.len() as u32 / READERS));
        (scenario.faults, scenario.focus) = (Vec::new(), None);
        let WorkloadSpec { keys, retry, .. } = scenario.workload;
        scenario.workload = WorkloadSpec { keys, retry, script, ..WorkloadSpec::default() };
    });
    plan.ok().filter(|_| !keys.is_empty())
}

fn operations(report: &Report) -> Operations {
    (&*report.history as &dyn Any).downcast_ref().cloned().unwrap_or_default()
}

fn is_complete(reads: &Operations, keys: &BTreeSet<Key>) -> bool {
    reads.iter().filter(|read| read.timing.status == Status::Ok).count() == keys.len()
}

fn as_write(read: Operation<Store>) -> Option<Operation<Store>> {
    let (Op::Get(key), Some(Answer::Value(value))) = (read.request, read.response) else {
        return None;
    };
    Some(Operation { request: Op::Put(key, value), response: Some(Answer::Done), ..read })
}

/// Adds a phase, whose ticks and times began at zero, after all that the history has.
fn append(history: &mut Operations, mut phase: Operations) {
    let moments = history.iter().map(|it| it.timing.ended.unwrap_or(it.timing.invoked));
    let (time, tick) = moments.max().map_or((Time::ZERO, 0), |last| (last.time, last.tick));
    for Operation { timing, .. } in &mut phase {
        for moment in [&mut timing.invoked].into_iter().chain(&mut timing.ended) {
            (moment.time, moment.tick) = (time + moment.time.elapsed(), tick + moment.tick);
        }
    }
    history.append(&mut phase);
}

#[cfg(test)]
mod tests {
    use backstay_actors::history::{Moment, Timing};
    use backstay_actors::{RequestId, Session};

    use super::*;

    /// A history of reads, one after another.
    fn reads(answers: [(&str, Answer); 2]) -> Operations {
        let read = |(sequence, (key, answer)): (u32, (&str, Answer))| {
            let at = |tick| Moment { time: Time::ZERO, tick: 2 * u64::from(sequence) + tick };
            let id = RequestId { session: Session { client: 0, lane: 0 }, sequence: sequence as _ };
            let timing = Timing { id, invoked: at(1), ended: Some(at(2)), status: Status::Ok };
            Operation { timing, request: Op::Get(key.into()), response: Some(answer) }
        };
        (0..).zip(answers).map(read).collect()
    }

    #[test]
    fn a_violation_is_inconclusive_only_on_a_key_that_was_not_read_first() {
        let verdicts = |on_known, on_new, is_read_back| {
            let history = reads([("known", on_known), ("new", on_new)]);
            judge(&history, &["known".into()].into(), is_read_back).map(|it| it.verdict)
        };
        let (sound, unwritten) = (Answer::Missing, Answer::Value(7));
        assert_eq!(verdicts(sound, sound, true), [Verdict::Pass; 2]);
        assert_eq!(verdicts(sound, sound, false), [Verdict::Pass, Verdict::Inconclusive]);
        assert_eq!(verdicts(unwritten, sound, true)[0], Verdict::Fail);
        assert_eq!(verdicts(sound, unwritten, true), [Verdict::Inconclusive; 2]);
    }
}
