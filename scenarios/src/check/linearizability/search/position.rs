use super::super::Model;
use super::calls::{Calls, Facts};
use super::nodes::View;

/// A node, with what is needed to make sense of it.
pub(super) struct Position<'a, M: Model> {
    pub model: &'a M,
    pub calls: &'a Calls<'a, M::Op>,
    pub node: View<'a, M::State>,
}

impl<'a, M: Model> Position<'a, M> {
    pub(super) fn due(&self) -> &'a Facts<'a, M::Op> {
        self.calls.get(self.node.pending[0].call())
    }

    /// Whether this update may come next.
    pub(super) fn allows(&self, call: &Facts<'_, M::Op>) -> bool {
        if call.overwrites {
            return !self.node.must_be_seen;
        }
        !call.is_read && self.model.step(self.node.state, call.op).is_some()
    }

    pub(super) fn family_has_begun(&self, family: u32) -> bool {
        self.calls.get(self.calls.families[family as usize][0]).invoked <= self.due().returned
    }

    /// The first call of a family that the node has not used, if it has begun.
    pub(super) fn next_of_family(&self, family: u32) -> Option<u32> {
        let family = &self.calls.families[family as usize];
        let used = family.partition_point(|id| self.node.has_used(id - self.calls.first_unknown));
        family.get(used).copied().filter(|&id| self.calls.get(id).invoked <= self.due().returned)
    }
}
