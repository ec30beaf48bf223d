use std::hash::Hash;

/// What a service does when calls reach it one at a time.
///
/// Only [`initial`](Self::initial) and [`step`](Self::step) are needed. The other methods make
/// checks faster and their explanations shorter. The checker trusts them, so where in doubt keep
/// the default.
pub trait Model {
    /// All that the service remembers.
    type State: Clone + Eq + Hash;
    /// A request, together with its result if that is known.
    type Op;

    /// The state before any call.
    fn initial(&self) -> Self::State;

    /// The state after `op`, or `None` if `op` cannot have its result in `state`.
    fn step(&self, state: &Self::State, op: &Self::Op) -> Option<Self::State>;

    /// Whether `op` never changes the state.
    fn is_read(&self, _op: &Self::Op) -> bool {
        false
    }

    /// Whether `op` is possible in every state, and leaves the same state whichever it found.
    fn overwrites(&self, _op: &Self::Op) -> bool {
        false
    }

    /// The state that `op` most likely found. This only guides the search, and may be wrong.
    fn needs(&self, _op: &Self::Op) -> Option<Self::State> {
        None
    }

    /// The state after `op`, if its request and result allow just one.
    fn leaves(&self, _op: &Self::Op) -> Option<Self::State> {
        None
    }

    /// Whether `goal` stays impossible from `start`, whichever of `others` come first, in any
    /// order and each at most once.
    fn rules_out(&self, _start: &Self::State, _others: &[&Self::Op], _goal: &Self::Op) -> bool {
        false
    }

    /// A value that is equal only for operations that act alike in every state.
    fn signature(&self, _op: &Self::Op) -> Option<impl Eq + Hash> {
        None::<()>
    }
}
