//! The services that a history can be checked against, and what their operations mean.

use std::borrow::Cow;
use std::fmt;

use super::cell::CellOp;
use super::operations::{Ending, Operation};
use super::values::{Value, ValueId, Values};
use crate::check::linearizability::{CasOutcome, RegisterOp};

/// The kind of object that a history acts on. There is one for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// A register of any values that starts as `nil`: `read`, `write` and `cas`.
    CasRegister,
    /// A string that starts empty: `get`, `put` and `append`.
    Kv,
    /// A lock that starts free: `acquire` and `release`.
    Mutex,
    /// The integer register of Backstay's own runs, which also has `add` and `multiply`.
    Backstay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Read,
    Write,
    Cas,
    Append,
    Acquire,
    Release,
    Add,
    Multiply,
}

impl Function {
    pub(super) fn is_read(self) -> bool {
        self == Self::Read
    }
}

impl Service {
    /// Every service.
    pub const ALL: [Self; 4] = [Self::CasRegister, Self::Kv, Self::Mutex, Self::Backstay];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::CasRegister => "cas-register",
            Self::Kv => "kv",
            Self::Mutex => "mutex",
            Self::Backstay => "backstay",
        }
    }

    pub(super) fn functions(self) -> &'static [(&'static str, Function)] {
        use Function::{Acquire, Add, Append, Cas, Multiply, Read, Release, Write};
        match self {
            Self::CasRegister => &[("read", Read), ("write", Write), ("cas", Cas)],
            Self::Kv => &[("get", Read), ("put", Write), ("append", Append)],
            Self::Mutex => &[("acquire", Acquire), ("release", Release)],
            Self::Backstay => &[
                ("read", Read),
                ("write", Write),
                ("cas", Cas),
                ("add", Add),
                ("multiply", Multiply),
            ],
        }
    }

    /// The first service with an operation of this name.
    pub(super) fn offering(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.functions().iter().any(|it| it.0 == name))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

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
