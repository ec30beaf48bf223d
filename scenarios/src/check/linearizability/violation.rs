use super::history::Entry;

/// Evidence that a history is not linearizable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Indices into the history, in invocation order, of calls that cannot be ordered, whichever
    /// of the other calls are taken to have happened.
    pub calls: Vec<usize>,
    /// The one among them whose result no order explains.
    pub culprit: usize,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Nothing produces the value that the culprit read.
    Unwritten,
    /// The culprit returned before the only write of its value began.
    Early { write: usize },
    /// The value of `source`, or else the initial one, was replaced before the culprit read it.
    Stale { source: Option<usize>, overwriter: usize },
    /// No order leads from the state after `anchor`, or else the initial one, to the culprit's
    /// result. `source` is the last call to leave the state that the culprit needs.
    Unreachable { anchor: Option<usize>, source: Option<usize> },
}

impl Violation {
    pub(super) fn new<'a, 'b: 'a, Op: 'b>(
        culprit: &'a Entry<'b, Op>,
        others: impl IntoIterator<Item = &'a Entry<'b, Op>>,
        cause: Cause,
    ) -> Self {
        let entries = others.into_iter().chain([culprit]);
        let mut calls: Vec<_> = entries.map(|entry| (entry.invoked, entry.index)).collect();
        calls.sort_unstable();
        calls.dedup();
        let calls = calls.into_iter().map(|(_, index)| index).collect();
        Self { calls, culprit: culprit.index, cause }
    }

    /// Why the calls cannot be ordered, in a sentence or two. `name` renders the call at an index.
    pub fn reason(&self, name: &dyn Fn(usize) -> String) -> String {
        let culprit = name(self.culprit);
        match self.cause {
            Cause::Unwritten => format!("{culprit} saw a value that no call wrote."),
            Cause::Early { write } => format!(
                "{culprit} returned before {}, the only write of that value, began.",
                name(write)
            ),
            Cause::Stale { source, overwriter } => format!(
                "{culprit} saw {}, but {} had replaced it by then.",
                source.map_or_else(
                    || "the initial value".to_owned(),
                    |source| format!("the value of {}", name(source))
                ),
                name(overwriter)
            ),
            Cause::Unreachable { anchor, source } => {
                let start = anchor.map_or_else(
                    || "from the initial state".to_owned(),
                    |anchor| format!("after {}, which had returned before it began", name(anchor)),
                );
                let source = source.map_or_else(String::new, |source| {
                    format!(" The last call to leave the value it needs was {}.", name(source))
                });
                format!("No order of the calls gives {culprit} its result {start}.{source}")
            }
        }
    }
}
