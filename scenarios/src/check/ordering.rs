//! Asks whether one copy of the service, run alone, could have produced a history.

use std::any::Any;

use backstay_actors::history::{Operation, Status, Timing};
use backstay_actors::kv::{Answer, Op, Store};
use backstay_actors::{Order, Service};
use rustc_hash::FxHashMap;

use super::Verdict;
use super::certificate::{likely_orders, verify};
use super::finding::Finding;
use super::linearizability::{self, Budget, Call, Model, Outcome, Register, RegisterOp};
use super::one_copy::{Act, OneCopy};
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
pub(super) fn explain<V: Service>(
    history: &Vec<Operation<V>>,
    order: &Order,
    claim: Claim<V>,
) -> Finding {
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
    let mut orders = likely_orders(history, &chosen, order).into_iter();
    let outcome = match as_store_history(history).filter(are_registers) {
        Some(operations) => {
            let state = state.and_then(|state| (state as &dyn Any).downcast_ref());
            match register_calls(operations, &chosen, trusts_answers, state, &mut endings) {
                Ok(calls) if orders.any(|order| verify_on_registers(&calls, order)) => {
                    Outcome::Linearizable
                }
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
            let is_verified = orders.any(|order| {
                let mut copy = V::default();
                verify(&calls, order, Act::is_read, |act| act.fits(&mut copy))
            });
            match is_verified {
                true => Outcome::Linearizable,
                false => linearizability::check(&OneCopy::default(), &calls, budget),
            }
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

fn verify_on_registers(calls: &[Call<(u32, RegisterOp)>], order: Vec<usize>) -> bool {
    let keys = calls.iter().map(|call| call.op.0 as usize + 1).max();
    let mut values = vec![Register.initial(); keys.unwrap_or(0)];
    let apply = |(key, op): &(u32, RegisterOp)| {
        let value = &mut values[*key as usize];
        Register.step(value, op).map(|next| *value = next).is_some()
    };
    verify(calls, order, |(_, op)| Register.is_read(op), apply)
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
