use std::fmt;

use backstay_actors::Check;
use serde::Serialize;

use super::Verdict;

/// One check's answer, with its reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Judgement {
    /// What was checked.
    pub check: Subject,
    /// The answer.
    pub verdict: Verdict,
    /// Why, in a sentence or two.
    pub explanation: String,
    /// The operations involved, by their position in the history.
    #[serde(skip)]
    pub operations: Vec<usize>,
    /// Those operations in words.
    pub evidence: Vec<String>,
}

/// An expectation of the scenario's, or a rule that holds for all scenarios.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// One of the scenario's `expect:`.
    Expected(Check),
    /// No handler panics.
    NoPanic,
    /// Time advances, and the world stays within the limits.
    Terminates,
    /// Every scripted fault starts.
    FaultsFire,
    /// Some operation is answered.
    OperationsComplete,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(check) => check.fmt(f),
            rule => write!(f, "{rule:?}"),
        }
    }
}

impl Serialize for Subject {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.check, self.verdict, self.explanation)?;
        self.evidence.iter().try_for_each(|line| write!(f, "\n    {line}"))
    }
}
