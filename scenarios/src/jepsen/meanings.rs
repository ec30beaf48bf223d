//! Restates a history's operations for the checker's models.

use std::borrow::Cow;

use super::cell::CellOp;
use super::events::Ending;
use super::operations::Operation;
use super::services::Function;
use super::values::{Value, ValueId, Values};
use crate::check::linearizability::{CasOutcome, RegisterOp};

/// An operation of a register or a lock.
pub(super) fn cell_op(operation: &Operation, values: &Values) -> Result<CellOp, String> {
    const HELD: ValueId = ValueId(u32::MAX);

    Ok(match operation.function {
        Function::Read => CellOp::Read(operation.value),
        Function::Acquire => CellOp::Swap([Values::NIL, HELD]),
        Function::Release => CellOp::Swap([HELD, Values::NIL]),
        Function::Cas => CellOp::Swap(cas_pair(operation, values)?),
        _ => CellOp::Write(operation.value),
    })
}

/// The text that a `kv` operation reads or stores.
pub(super) fn text<'a>(operation: &Operation, values: &'a Values) -> Result<Cow<'a, str>, String> {
    match values.get(operation.value) {
        Value::Nil => Ok("".into()),
        Value::Text(text) => Ok(text.as_str().into()),
        Value::Integer(number) => Ok(number.to_string().into()),
        _ => Err(format!("the kv model takes strings, not {}", values.show(operation.value))),
    }
}

pub(super) fn register_op(operation: &Operation, values: &Values) -> Result<RegisterOp, String> {
    let wrong = |id| format!("the backstay model needs an integer here, not {}", values.show(id));
    let optional = |id| match *values.get(id) {
        Value::Nil => Ok(None),
        Value::Integer(number) => Ok(Some(number)),
        _ => Err(wrong(id)),
    };
    let integer = |id| optional(id)?.ok_or_else(|| wrong(id));
    let Operation { value, result, ending, .. } = *operation;
    let new_value = || result.map_or(Ok(None), optional);
    Ok(match operation.function {
        Function::Read => RegisterOp::Read(optional(value)?),
        Function::Add => RegisterOp::Add { amount: integer(value)?, result: new_value()? },
        Function::Multiply => {
            RegisterOp::Multiply { factor: integer(value)?, result: new_value()? }
        }
        Function::Cas => {
            let [expected, new] = cas_pair(operation, values)?;
            let outcome = match (ending, result) {
                (Ending::Ok, None) => CasOutcome::Swapped,
                (Ending::Failed, Some(found)) => CasOutcome::Found(optional(found)?),
                _ => CasOutcome::Unknown,
            };
            RegisterOp::Cas { expected: optional(expected)?, new: integer(new)?, outcome }
        }
        _ => RegisterOp::Write(optional(value)?),
    })
}

fn cas_pair(operation: &Operation, values: &Values) -> Result<[ValueId; 2], String> {
    let value = operation.value;
    values
        .pair(value)
        .ok_or_else(|| format!("cas takes [expected new], not {}", values.show(value)))
}
