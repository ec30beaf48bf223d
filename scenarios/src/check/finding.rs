use super::Verdict;

/// A check's answer, before it is matched with its subject.
pub(super) struct Finding {
    pub(super) verdict: Verdict,
    pub(super) explanation: String,
    pub(super) operations: Vec<usize>,
}

impl Finding {
    pub(super) fn new(verdict: Verdict, explanation: impl Into<String>) -> Self {
        Self { verdict, explanation: explanation.into(), operations: Vec::new() }
    }

    pub(super) fn about(self, operations: Vec<usize>) -> Self {
        Self { operations, ..self }
    }
}
