use rustc_hash::FxHashSet;
use serde::Serialize;

use super::cell::{Cell, CellOp};
use super::events::Ending;
use super::meanings;
use super::operations::{self, Operation};
use super::services::{Function, Service};
use super::text::{Text, TextOp};
use super::values::Values;
use crate::check::linearizability::{
    Budget, Call, Outcome, RegisterOp, check_keyed, check_registers,
};
use crate::inputs::{InputError, Source};

/// A Jepsen history that is ready to check.
pub struct History {
    service: Service,
    counts: Counts,
    /// One for each call.
    operations: Vec<Operation>,
    values: Values,
    calls: Calls,
}

enum Calls {
    Cell(Keyed<CellOp>),
    Text(Text, Keyed<TextOp>),
    Register(Keyed<RegisterOp>),
}

type Keyed<Op> = Vec<Call<(u32, Op)>>;

/// How a history's operations ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Those that took effect.
    pub ok: usize,
    /// Those that had none.
    pub failed: usize,
    /// Those that timed out or never completed.
    pub unknown: usize,
}

/// One call, for a reader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Described {
    /// The process that made it.
    pub process: String,
    /// Its key, if the history has keys.
    pub key: Option<String>,
    /// Its request and result, such as `read -> 3`.
    pub operation: String,
    /// The line of its invocation.
    pub invoked_line: u32,
    /// The line of its return, unless its outcome is unknown.
    pub returned_line: Option<u32>,
}

impl History {
    /// Reads EDN, JSON or log lines, whichever the text is.
    pub fn read(source: &Source, service: Service) -> Result<Self, InputError> {
        let (mut operations, values) = operations::read(source, service)?;
        let count = |ending| operations.iter().filter(|it| it.ending == ending).count();
        let counts = Counts {
            ok: count(Ending::Ok),
            failed: count(Ending::Failed),
            unknown: count(Ending::Unknown),
        };
        operations.retain(|operation| match operation.ending {
            Ending::Ok => true,
            Ending::Unknown => !operation.function.is_read(),
            Ending::Failed => {
                (service, operation.function) == (Service::Backstay, Function::Cas)
                    && operation.result.is_some()
            }
        });
        if service != Service::Mutex {
            split_off_keys(&mut operations, &values);
        }

        let calls = match service {
            Service::CasRegister | Service::Mutex => {
                Calls::Cell(convert(source, &operations, |it| meanings::cell_op(it, &values))?)
            }
            Service::Backstay => Calls::Register(convert(source, &operations, |it| {
                meanings::register_op(it, &values)
            })?),
            Service::Kv => {
                let reads = operations.iter().filter(|it| it.function.is_read());
                let text =
                    Text::new(reads.flat_map(|it| meanings::text(it, &values)).map(Box::from));
                let calls = convert(source, &operations, |operation| {
                    let value = meanings::text(operation, &values)?;
                    Ok(match operation.function {
                        Function::Read => TextOp::Get(text.state_of(&value)),
                        Function::Write => TextOp::Put(text.state_of(&value)),
                        _ => TextOp::Append(value.into()),
                    })
                })?;
                Calls::Text(text, calls)
            }
        };
        Ok(Self { service, counts, operations, values, calls })
    }

    /// Checks it for linearizability. [`describe`](Self::describe) takes a violation's indices.
    pub fn check(&self, budget: Budget) -> Outcome {
        match &self.calls {
            Calls::Cell(calls) => check_keyed(&Cell, calls, budget),
            Calls::Text(text, calls) => check_keyed(text, calls, budget),
            Calls::Register(calls) => check_registers(calls, budget),
        }
    }

    /// How its operations ended.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// How many keys the checked calls act on.
    pub fn keys(&self) -> usize {
        self.operations.iter().map(|it| it.key).collect::<FxHashSet<_>>().len()
    }

    /// The call at an index.
    pub fn describe(&self, index: usize) -> Described {
        let call = &self.operations[index];
        let show = |id| self.values.show(id);
        let known = self.service.functions().iter().find(|it| it.1 == call.function);
        let name = known.expect("the reader took only the service's operations").0;
        let operation = match (call.function, call.result) {
            (Function::Acquire | Function::Release, _) => name.to_owned(),
            (Function::Read, _) => format!("{name} -> {}", show(call.value)),
            (_, None) => format!("{name} {}", show(call.value)),
            (_, Some(found)) if call.ending == Ending::Failed => {
                format!("{name} {} -> found {}", show(call.value), show(found))
            }
            (_, Some(result)) => format!("{name} {} -> {}", show(call.value), show(result)),
        };
        let returned = call.completed.filter(|_| call.ending != Ending::Unknown);
        Described {
            process: show(call.process),
            key: (call.key != Values::NIL).then(|| show(call.key)),
            operation,
            invoked_line: call.invoked.line,
            returned_line: returned.map(|position| position.line),
        }
    }
}

/// `jepsen.independent` writes every value as `[key value]`.
fn split_off_keys(operations: &mut [Operation], values: &Values) {
    let split = |operation: &Operation| {
        let [key, value] = values.pair(operation.value).filter(|_| operation.key == Values::NIL)?;
        let is_whole = match operation.function {
            Function::Cas => values.pair(value).is_some(),
            // A register that holds pairs is read without one.
            Function::Read => operation.asked_with_pair,
            _ => true,
        };
        is_whole.then_some((key, value))
    };
    if operations.iter().all(|operation| split(operation).is_some()) {
        for operation in operations {
            (operation.key, operation.value) = split(operation).expect("checked above");
        }
    }
}

fn convert<Op>(
    source: &Source,
    operations: &[Operation],
    to_op: impl Fn(&Operation) -> Result<Op, String>,
) -> Result<Keyed<Op>, InputError> {
    let mut calls = Vec::with_capacity(operations.len());
    for operation in operations {
        let returned = operation.completed.filter(|_| operation.ending != Ending::Unknown);
        let op = to_op(operation).map_err(|message| {
            let with_value = returned.filter(|_| operation.function.is_read());
            let at = with_value.unwrap_or(operation.invoked).offset as usize;
            source.error(at..at + 1, message)
        })?;
        calls.push(Call {
            invoked: operation.invoked.offset.into(),
            returned: returned.map(|position| position.offset.into()),
            op: (operation.key.0, op),
        });
    }
    Ok(calls)
}
