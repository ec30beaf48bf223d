//! Asks whether one copy of the service, run alone, could have produced a history.

use std::any::Any;
use std::marker::PhantomData;

use backstay_actors::Service;
use backstay_actors::history::{Operation, Status, Timing};
use backstay_actors::kv::{Answer, Op, Store};
use rustc_hash::FxHashMap;

use super::Verdict;
use super::finding::Finding;
use super::linearizability::{self, Budget, Call, Model, Outcome, RegisterOp};
use super::registers::{as_store_history, register_key, register_op};

/// The budget follows the history's length, so that one hard short run cannot hold up the explorer.
const BASE_STEPS: u64 = 20_000_000;
const STEPS_PER_OPERATION: u64 = 20_000;

/// What is to be explained.
#[derive(Clone, Copy)]
pub(super) enum Claim<'a, V> {
    /// Every answer.
    Answers,
    /// The answers to updates, and this state after them.
    UpdatesAndState(&'a V),
    /// This state after the updates, whatever their answers said.
    State(&'a V),
}

#[allow(clippy::ptr_arg, reason = "a slice cannot be downcast")]
pub(super) fn linearizable<V: Service>(history: &Vec<Operation<V>>) -> Finding {
    explain(history, Claim::Answers)
}

#[allow(clippy::ptr_arg, reason = "a slice cannot be downcast")]
pub(super) fn explain<V: Service>(history: &Vec<Operation<V>>, claim: Claim<V>) -> Finding {
    let (state, trusts_answers) = match claim {
        Claim::Answers => (None, true),
        Claim::UpdatesAndState(state) => (Some(state), true),
        Claim::State(state) => (Some(state), false),
    };
    let matters = |&index: &usize| {
        let Operation { timing, request, response } = &history[index];
        let is_idle_read = V::is_read(request) && (state.is_some() || response.is_none());
        timing.status != Status::Failed && !is_idle_read
    };
    let chosen: Vec<usize> = (0..history.len()).filter(matters).collect();
    let mut endings = Vec::new();
    let budget = Budget {
        steps: BASE_STEPS + STEPS_PER_OPERATION * chosen.len() as u64,
        ..Budget::default()
    };
    let are_registers = |operations: &&Vec<Operation<Store>>| {
        chosen.iter().all(|&index| register_key(&operations[index].request).is_some())
    };
    let outcome = match as_store_history(history).filter(are_registers) {
        Some(operations) => {
            let state = state.and_then(|state| (state as &dyn Any).downcast_ref());
            match register_calls(operations, &chosen, trusts_answers, state, &mut endings) {
                Ok(calls) => linearizability::check_registers(&calls, budget),
                Err(index) => {
                    let text = format!("{} has an answer of the wrong sort", history[index]);
                    return Finding::new(Verdict::Fail, text).about(vec![index]);
                }
            }
        }
        None => {
            let operations = chosen.iter().map(|&index| &history[index]);
            let calls = operations.map(|Operation { timing, request, response }| {
                call(timing, Act::Apply(request, response.as_ref().filter(|_| trusts_answers)))
            });
            let ending = state.map(|state| last_call(history.len(), 0, Act::End(state)));
            endings.push("the final state".to_owned());
            let calls: Vec<_> = calls.chain(ending).collect();
            linearizability::check(&OneCopy(PhantomData), &calls, budget)
        }
    };
    match outcome {
        Outcome::Linearizable => Finding::new(
            Verdict::Pass,
            format!("one order explains all {} operations", chosen.len()),
        ),
        Outcome::Inconclusive(exhausted) => {
            Finding::new(Verdict::Inconclusive, exhausted.to_string())
        }
        Outcome::Violated(violation) => {
            let name = |call: usize| match chosen.get(call) {
                Some(&index) => history[index].to_string(),
                None => endings[call - chosen.len()].clone(),
            };
            let operations = violation.calls.iter().filter_map(|&call| chosen.get(call).copied());
            Finding::new(Verdict::Fail, violation.reason(&name)).about(operations.collect())
        }
    }
}

fn call<T>(timing: &Timing, op: T) -> Call<T> {
    let returned = timing.ended.filter(|_| timing.status == Status::Ok);
    Call { invoked: timing.invoked.tick, returned: returned.map(|moment| moment.tick), op }
}

/// A call that follows all of a history's, each of which took at most two ticks.
fn last_call<T>(operations: usize, number: usize, op: T) -> Call<T> {
    let invoked = 2 * (operations + number) as u64 + 1;
    Call { invoked, returned: Some(invoked + 1), op }
}

/// The chosen operations, then a read of each key of `state`, which `endings` describes.
/// The error is an operation with an impossible answer.
fn register_calls(
    history: &[Operation<Store>],
    chosen: &[usize],
    trusts_answers: bool,
    state: Option<&Store>,
    endings: &mut Vec<String>,
) -> Result<Vec<Call<(u32, RegisterOp)>>, usize> {
    let mut keys = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut number = |key| {
        *numbers.entry(key).or_insert_with(|| {
            keys.push(key);
            keys.len() as u32 - 1
        })
    };
    let mut calls = Vec::with_capacity(chosen.len());
    for &index in chosen {
        let Operation { timing, request, response } = &history[index];
        let key = register_key(request).ok_or(index)?;
        let op = match (request, response) {
            (Op::Cas(.., new), Some(Answer::Done)) if !trusts_answers => {
                RegisterOp::Write(Some(*new))
            }
            // It changed nothing, which a read that never returned says best.
            (Op::Cas(..), Some(_)) if !trusts_answers => {
                let op = (number(key), RegisterOp::Read(None));
                calls.push(Call { returned: None, ..call(timing, op) });
                continue;
            }
            _ => register_op(request, response.as_ref().filter(|_| trusts_answers)).ok_or(index)?,
        };
        calls.push(call(timing, (number(key), op)));
    }
    if let Some(state) = state {
        state.0.keys().for_each(|key| _ = number(key));
        for (position, key) in keys.into_iter().enumerate() {
            let value = state.get(key);
            endings.push(format!("the final state ({key} = {:?})", Answer::from(value)));
            calls.push(last_call(
                history.len(),
                position,
                (position as u32, RegisterOp::Read(value)),
            ));
        }
    }
    Ok(calls)
}

/// The specification of a service that the checker has no model of its own for.
struct OneCopy<'a, V>(PhantomData<&'a V>);

enum Act<'a, V: Service> {
    Apply(&'a V::Request, Option<&'a V::Response>),
    End(&'a V),
}

impl<'a, V: Service> Model for OneCopy<'a, V> {
    type State = V;
    type Op = Act<'a, V>;

    fn initial(&self) -> V {
        V::default()
    }

    fn step(&self, state: &V, act: &Self::Op) -> Option<V> {
        let mut next = state.clone();
        let fits = match act {
            Act::Apply(request, seen) => {
                let response = next.apply(request);
                seen.is_none_or(|seen| *seen == response)
            }
            Act::End(last) => state == *last,
        };
        fits.then_some(next)
    }

    fn is_read(&self, act: &Self::Op) -> bool {
        match act {
            Act::Apply(request, _) => V::is_read(request),
            Act::End(_) => true,
        }
    }
}
