mod reach;

use std::hash::Hash;

use super::Model;
use reach::Reach;

/// The model of one integer that is absent at first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Register;

/// A call on a [`Register`]. Arithmetic takes an absent value as 0, and wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterOp {
    /// Saw this value.
    Read(Option<i64>),
    /// Stores this value; `None` deletes.
    Write(Option<i64>),
    /// Adds to the value.
    Add {
        /// What it adds.
        amount: i64,
        /// The new value, if known.
        result: Option<i64>,
    },
    /// Multiplies the value.
    Multiply {
        /// What it multiplies by.
        factor: i64,
        /// The new value, if known.
        result: Option<i64>,
    },
    /// Compare and set.
    Cas {
        /// The value that it must find to swap.
        expected: Option<i64>,
        /// What it then stores.
        new: i64,
        /// What happened.
        outcome: CasOutcome,
    },
}

/// How a compare-and-set ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CasOutcome {
    /// It found the expected value and stored the new one.
    Swapped,
    /// It found this other value and changed nothing.
    Found(Option<i64>),
    /// It may have done either.
    Unknown,
}

impl Model for Register {
    type State = Option<i64>;
    type Op = RegisterOp;

    fn initial(&self) -> Option<i64> {
        None
    }

    #[inline]
    fn step(&self, &value: &Option<i64>, op: &RegisterOp) -> Option<Option<i64>> {
        let giving = |new, result: Option<i64>| (result.unwrap_or(new) == new).then_some(Some(new));
        let number = value.unwrap_or(0);
        match *op {
            RegisterOp::Read(seen) => (seen == value).then_some(value),
            RegisterOp::Write(new) => Some(new),
            RegisterOp::Add { amount, result } => giving(number.wrapping_add(amount), result),
            RegisterOp::Multiply { factor, result } => giving(number.wrapping_mul(factor), result),
            RegisterOp::Cas { expected, new, outcome } => match (outcome, value == expected) {
                (CasOutcome::Swapped | CasOutcome::Unknown, true) => Some(Some(new)),
                (CasOutcome::Unknown, false) => Some(value),
                (CasOutcome::Found(seen), false) if seen == value => Some(value),
                _ => None,
            },
        }
    }

    #[inline]
    fn is_read(&self, op: &RegisterOp) -> bool {
        matches!(op, RegisterOp::Read(_) | RegisterOp::Cas { outcome: CasOutcome::Found(_), .. })
    }

    #[inline]
    fn overwrites(&self, op: &RegisterOp) -> bool {
        matches!(op, RegisterOp::Write(_))
    }

    #[inline]
    fn needs(&self, op: &RegisterOp) -> Option<Option<i64>> {
        // Arithmetic on 0 is more often on an absent value.
        let operand = |number: i64| (number != 0).then_some(number);
        match *op {
            RegisterOp::Read(seen) | RegisterOp::Cas { outcome: CasOutcome::Found(seen), .. } => {
                Some(seen)
            }
            RegisterOp::Write(_) => None,
            RegisterOp::Add { amount, result } => Some(operand(result?.wrapping_sub(amount))),
            RegisterOp::Multiply { factor, result } => result?.checked_div(factor).map(operand),
            RegisterOp::Cas { expected, .. } => Some(expected),
        }
    }

    #[inline]
    fn leaves(&self, op: &RegisterOp) -> Option<Option<i64>> {
        match *op {
            RegisterOp::Read(value) | RegisterOp::Write(value) => Some(value),
            RegisterOp::Add { result, .. } | RegisterOp::Multiply { result, .. } => {
                result.map(Some)
            }
            RegisterOp::Cas { new, outcome, .. } => match outcome {
                CasOutcome::Swapped => Some(Some(new)),
                CasOutcome::Found(seen) => Some(seen),
                CasOutcome::Unknown => None,
            },
        }
    }

    /// Arithmetic with unknown results reaches only a few narrow bands of values.
    fn rules_out(&self, start: &Option<i64>, others: &[&RegisterOp], goal: &RegisterOp) -> bool {
        let seen = match *goal {
            RegisterOp::Read(seen) | RegisterOp::Cas { outcome: CasOutcome::Found(seen), .. } => {
                seen.unwrap_or(0)
            }
            RegisterOp::Cas { expected, outcome: CasOutcome::Swapped, .. } => expected.unwrap_or(0),
            RegisterOp::Add { amount, result: Some(result) } => result.wrapping_sub(amount),
            _ => return false,
        };
        Reach::new(start.unwrap_or(0), others).is_some_and(|reach| !reach.may_include(seen))
    }

    #[inline]
    fn signature(&self, op: &RegisterOp) -> Option<impl Eq + Hash> {
        Some(*op)
    }
}
