//! Linearizability: can every call be given one instant, between its invocation and its return,
//! so that a sequential [`Model`] gives the results that were seen?
//!
//! ```
//! use backstay_scenarios::check::linearizability::{
//!     Budget, Call, Outcome, RegisterOp, check_registers,
//! };
//!
//! let call = |invoked, op| Call { invoked, returned: Some(invoked + 1), op: (0, op) };
//! let calls = [
//!     call(0, RegisterOp::Write(Some(1))),
//!     call(2, RegisterOp::Write(Some(2))),
//!     call(4, RegisterOp::Read(Some(1))),
//! ];
//! let Outcome::Violated(violation) = check_registers(&calls, Budget::default()) else {
//!     panic!("the read is stale");
//! };
//! assert_eq!(violation.calls, [0, 1, 2]);
//! ```

mod budget;
mod decide;
mod history;
mod model;
mod registers;
mod search;
mod suspects;
mod unique;
mod violation;
mod witness;

pub use budget::{Budget, Exhausted};
pub use history::Call;
pub use model::Model;
pub use registers::{CasOutcome, Register, RegisterOp};
pub use violation::Violation;

use super::Verdict;
use history::Entry;

/// The answer for one history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Some order explains every result.
    Linearizable,
    /// No order does.
    Violated(Violation),
    /// The budget ran out first.
    Inconclusive(Exhausted),
}

impl Outcome {
    /// The answer without its evidence.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Linearizable => Verdict::Pass,
            Self::Violated(_) => Verdict::Fail,
            Self::Inconclusive(_) => Verdict::Inconclusive,
        }
    }
}

/// Checks the calls made on one object.
pub fn check<M: Model>(model: &M, calls: &[Call<M::Op>], budget: Budget) -> Outcome {
    let entries = calls.iter().enumerate().map(|(index, call)| Entry::new(index, call, &call.op));
    decide::all_keys(model, [&mut entries.collect::<Vec<_>>()[..]], budget)
}

/// Checks calls on independent objects of one kind, each named by a key.
pub fn check_keyed<M: Model>(model: &M, calls: &[Call<(u32, M::Op)>], budget: Budget) -> Outcome {
    let mut entries = history::group_by_key(calls);
    let keys = entries.chunk_by_mut(|a, b| a.key == b.key);
    decide::all_keys(model, keys, budget)
}

/// Checks calls on integer registers, each named by a key.
pub fn check_registers(calls: &[Call<(u32, RegisterOp)>], budget: Budget) -> Outcome {
    check_keyed(&Register, calls, budget)
}
