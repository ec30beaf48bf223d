//! Guesses at the call to place next. A wrong guess costs time, and never changes the verdict.

use super::super::Model;
use super::calls::{Facts, Fingerprint, fingerprint};
use super::position::Position;

/// How many states back from a call a way to it is looked for.
const LONGEST_WAY: usize = 24;
/// How many calls that have not begun are asked which state they need.
const LOOKAHEAD: usize = 12;
/// How many states, and kinds of call, a bridge is looked for among.
const BRIDGE_STATES: usize = 200;
const BRIDGE_KINDS: usize = 24;

/// The first call on a way to some pending call.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub call: u32,
    /// Once on this way, nothing may overwrite the state before this tick.
    pub held_until: u64,
}

/// Buffers that are kept from node to node, and the steps taken with them.
#[derive(Default)]
pub(super) struct Scout {
    wanted: Vec<(Fingerprint, u64)>,
    orphans: Vec<Fingerprint>,
    free: Vec<u32>,
    pub steps: u64,
}

impl Scout {
    /// A way to the due call, or first to a call that would fall due while that way holds the state.
    pub(super) fn lead<M: Model>(&mut self, at: &Position<'_, M>) -> Option<Lead> {
        let due = at.node.pending[0];
        if due.is_optional() && !at.allows(at.due()) {
            return None;
        }
        let mut lead = self.way_to(at, due.call())?;
        if at.calls.get(lead.call).source.is_some() {
            return Some(lead);
        }
        for pending in &at.node.pending[1..] {
            let call = at.calls.get(pending.call());
            if call.returned >= lead.held_until {
                break;
            }
            let needs_room = call.is_source || !(call.overwrites || pending.is_optional());
            if needs_room && call.held_until < lead.held_until {
                let other = self.way_to(at, pending.call());
                lead = other.filter(|other| other.held_until < lead.held_until).unwrap_or(lead);
            }
        }
        Some(lead)
    }

    fn way_to<M: Model>(&mut self, at: &Position<'_, M>, goal: u32) -> Option<Lead> {
        let call = at.calls.get(goal);
        if at.allows(call) {
            return Some(Lead { call: goal, held_until: call.held_until });
        }
        let with_pending = self.work_back(at, goal, false);
        with_pending.or_else(|| self.work_back(at, goal, true))
    }

    /// Works back from the state that `goal` needs, to a call that can be placed now.
    fn work_back<M: Model>(
        &mut self,
        at: &Position<'_, M>,
        goal: u32,
        with_unknown: bool,
    ) -> Option<Lead> {
        let Position { model, calls, node } = at;
        self.wanted.clear();
        self.wanted.push((calls.get(goal).needs?, calls.get(goal).held_until));
        for depth in 0..LONGEST_WAY {
            let (state, held_until) = *self.wanted.get(depth)?;
            let families = with_unknown.then(|| calls.families_leaving.get(&state)).flatten();
            let families = families.map_or(&[][..], |families| families);
            self.steps += (node.pending.len() + families.len()) as u64;
            let unknown = families.iter().filter_map(|&family| at.next_of_family(family));
            for id in node.pending.iter().map(|pending| pending.call()).chain(unknown) {
                let call = calls.get(id);
                if call.leaves != Some(state)
                    || id == goal
                    || (call.overwrites && node.must_be_seen)
                {
                    continue;
                }
                let held_until = held_until.max(call.held_until);
                if model.step(node.state, call.op).is_some_and(|it| fingerprint(&it) == state) {
                    return Some(Lead { call: id, held_until });
                }
                let is_new = |needs: &Fingerprint| self.wanted.iter().all(|it| it.0 != *needs);
                self.wanted.extend(call.needs.filter(is_new).map(|needs| (needs, held_until)));
            }
        }
        None
    }

    /// The first of a few calls with unknown results that lead from the current state to one that
    /// a call needs and no call is known to leave.
    pub(super) fn bridge<M: Model>(&mut self, at: &Position<'_, M>, legal: &[u32]) -> Option<u32> {
        let Position { model, calls, node } = at;
        if !calls.has_orphans {
            return None;
        }
        self.orphans.clear();
        self.orphans.extend(at.upcoming().filter(|it| it.is_orphan).filter_map(|it| it.needs));
        if self.orphans.is_empty() {
            return None;
        }
        let families = &calls.free_families;
        let begun = families.partition_point(|&family| at.family_has_begun(family));
        let recent = families[..begun].iter().rev().take(4 * BRIDGE_KINDS);
        let pending = legal.iter().copied().filter(|&id| calls.get(id).leaves.is_none());
        self.free.clear();
        self.free.extend(pending.chain(recent.filter_map(|&family| at.next_of_family(family))));
        self.free.truncate(BRIDGE_KINDS);

        let mut reached = vec![(node.state.clone(), None)];
        for from in 0..BRIDGE_STATES {
            for &id in &self.free {
                self.steps += 1;
                let (state, first) = reached.get(from)?;
                let Some(after) = model.step(state, calls.get(id).op) else { continue };
                let first = first.unwrap_or(id);
                if after == *state {
                    continue;
                } else if self.orphans.contains(&fingerprint(&after)) {
                    return Some(first);
                } else if reached.len() == BRIDGE_STATES {
                    return None;
                }
                reached.push((after, Some(first)));
            }
        }
        None
    }
}

impl<'a, M: Model> Position<'a, M> {
    /// The pending calls, and the next few to begin.
    fn upcoming(&self) -> impl Iterator<Item = &'a Facts<'a, M::Op>> {
        let coming = self.calls.by_invocation[self.node.begun as usize..].iter().take(LOOKAHEAD);
        let pending = self.node.pending.iter().map(|pending| pending.call());
        pending.chain(coming.copied()).map(|id| self.calls.get(id))
    }

    /// Whether more pending updates start from `state` than lead to it.
    pub(super) fn is_scarce(&self, state: Fingerprint) -> bool {
        let pending = self.node.pending.iter().map(|pending| self.calls.get(pending.call()));
        let balance = pending.filter(|call| !call.is_read).map(|call| {
            i32::from(call.needs == Some(state)) - i32::from(call.leaves == Some(state))
        });
        balance.sum::<i32>() > 0
    }

    /// Whether the calls to come would rather find `state` than what the optional due call leaves.
    pub(super) fn prefers_dropping(&self, state: Fingerprint) -> bool {
        let due = self.due();
        if !due.overwrites || due.is_source {
            return !due.overwrites;
        }
        let mut needs = self.upcoming().filter_map(|call| call.needs);
        needs.find(|&needs| needs == state || Some(needs) == due.leaves) == Some(state)
    }
}
