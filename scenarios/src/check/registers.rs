//! Restates key-value operations for the checker's own model of a register.

use std::any::Any;

use backstay_actors::history::Operation;
use backstay_actors::kv::{Answer, Op, Store};
use backstay_actors::{Key, Service};

use super::linearizability::{CasOutcome, RegisterOp};

/// The history, if its service is the key-value store.
#[allow(clippy::ptr_arg, reason = "a slice cannot be downcast")]
pub(crate) fn as_store_history<V: Service>(
    history: &Vec<Operation<V>>,
) -> Option<&Vec<Operation<Store>>> {
    (history as &dyn Any).downcast_ref()
}

/// The key of an operation that the model of a register covers.
pub(crate) fn register_key(request: &Op) -> Option<&Key> {
    request.key().filter(|_| !matches!(request, Op::AddPercent(..)))
}

/// An operation with its answer, if known. `None` if no such request can have that answer.
pub(crate) fn register_op(request: &Op, answer: Option<&Answer>) -> Option<RegisterOp> {
    let value = match answer {
        Some(Answer::Value(value)) => Some(*value),
        _ => None,
    };
    Some(match (request, answer) {
        (Op::Get(_), None | Some(Answer::Value(_) | Answer::Missing)) => RegisterOp::Read(value),
        (Op::Put(_, new), None | Some(Answer::Done)) => RegisterOp::Write(Some(*new)),
        (Op::Delete(_), None | Some(Answer::Done)) => RegisterOp::Write(None),
        (&Op::Add(_, amount), None | Some(Answer::Value(_))) => {
            RegisterOp::Add { amount, result: value }
        }
        (&Op::Multiply(_, factor), None | Some(Answer::Value(_))) => {
            RegisterOp::Multiply { factor, result: value }
        }
        (&Op::Cas(_, expected, new), answer) => {
            let outcome = match answer {
                None => CasOutcome::Unknown,
                Some(Answer::Done) => CasOutcome::Swapped,
                Some(_) => CasOutcome::Found(value),
            };
            RegisterOp::Cas { expected, new, outcome }
        }
        _ => return None,
    })
}
