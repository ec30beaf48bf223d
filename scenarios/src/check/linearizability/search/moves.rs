//! Lists the moves from a node, likeliest first. The ranking affects speed, never the verdict.

use super::super::Model;
use super::calls::{Calls, Facts, Fingerprint, fingerprint};
use super::nodes::View;

/// How many states back from the due call a way to it is looked for.
const LONGEST_WAY: usize = 24;
/// How many calls that have not begun are asked which state they need.
const LOOKAHEAD: usize = 12;

/// Places a call, or drops the optional one that is due.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Move(u32);

impl Move {
    const DROP_DUE: Self = Self(u32::MAX);

    #[inline]
    fn place(call: u32, is_promising: bool) -> Self {
        Self(call << 1 | u32::from(is_promising))
    }

    #[inline]
    pub(super) fn call(self) -> Option<u32> {
        (self != Self::DROP_DUE).then_some(self.0 >> 1)
    }

    /// Whether there is a reason for it, beyond its being legal.
    #[inline]
    pub(super) fn is_promising(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Why a move is tried, from the best reason to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// It needs the current state, which may not come again.
    LastChance,
    /// It starts a lineage that has to be over before the lead's is.
    Shorter,
    DropsDue,
    /// It is the due call, or the first on a way to it.
    Leads,
    Legal,
}

/// Buffers that are kept from node to node.
#[derive(Default)]
pub(super) struct Ranker {
    legal: Vec<u32>,
    twins: Vec<(u32, bool)>,
    wanted: Vec<Fingerprint>,
    ranked: Vec<(Reason, u64, Move)>,
    steps: u64,
}

impl Ranker {
    /// Appends the moves of pending calls to `moves`, and returns the steps taken.
    pub(super) fn pending_moves<M: Model>(
        &mut self,
        model: &M,
        calls: &Calls<'_, M::Op>,
        node: &View<'_, M::State>,
        moves: &mut Vec<Move>,
    ) -> u64 {
        self.steps = node.pending.len() as u64;
        self.list_legal(model, calls, node);
        let due = node.pending[0];
        let may_drop = due.is_optional() && !node.must_be_seen;
        let lead = if self.legal.first() == Some(&due.call()) {
            Some(due.call())
        } else if due.is_optional() {
            None
        } else {
            self.find_lead(model, calls, node, false)
                .or_else(|| self.find_lead(model, calls, node, true))
        };
        if let Some(lead) = lead.filter(|lead| !self.legal.contains(lead)) {
            self.legal.push(lead);
        }
        if let ([only], false) = (&self.legal[..], may_drop) {
            moves.push(Move::place(*only, lead.is_some() || calls.get(*only).needs.is_some()));
            return self.steps;
        }

        let state = fingerprint(node.state);
        let drops_first = may_drop && prefers_dropping(calls, node, state);
        let overwriting_lead = lead.map(|id| calls.get(id)).filter(|call| call.overwrites);
        let lead_lineage = overwriting_lead.and_then(|call| call.lineage);
        let may_come_again =
            || node.pending.iter().any(|pending| calls.get(pending.call()).leaves == Some(state));
        let is_last_chance = |call: &Facts<'_, M::Op>| {
            call.needs == Some(state)
                && (call.source.is_some()
                    || (overwriting_lead.is_some() && !drops_first && !may_come_again()))
        };
        for &id in &self.legal {
            let call = calls.get(id);
            let (reason, order) = match (call.lineage, lead_lineage) {
                _ if call.required && is_last_chance(call) => (Reason::LastChance, id.into()),
                _ if Some(id) == lead => (Reason::Leads, 0),
                (Some(own), Some(lead))
                    if call.overwrites && own.first_return < lead.last_invocation =>
                {
                    (Reason::Shorter, own.last_invocation)
                }
                _ => (Reason::Legal, id.into()),
            };
            self.ranked.push((reason, order, Move::place(id, reason != Reason::Legal)));
        }
        if may_drop {
            let reason = if drops_first { Reason::DropsDue } else { Reason::Legal };
            self.ranked.push((reason, 0, Move::DROP_DUE));
        }
        self.finish(moves)
    }

    /// Appends the moves of unknown calls to `moves`, and returns the steps taken.
    pub(super) fn unknown_moves<M: Model>(
        &mut self,
        model: &M,
        calls: &Calls<'_, M::Op>,
        node: &View<'_, M::State>,
        moves: &mut Vec<Move>,
    ) -> u64 {
        self.steps = 1;
        let due = calls.get(node.pending[0].call());
        let previous = node.newly_used.map(|unknown| unknown + calls.first_unknown);
        let mut consider = |family: u32| {
            self.steps += 1;
            let Some(id) = next_of_family(calls, node, family) else { return };
            let call = calls.get(id);
            let Some(after) = model.step(node.state, call.op) else { return };
            if !call.overwrites && after == *node.state {
                return;
            }
            self.steps += node.pending.len() as u64;
            let state = Some(fingerprint(&after));
            let wanted_by = node.pending.iter().position(|it| calls.get(it.call()).needs == state);
            let suits_due =
                || model.step(node.state, due.op).is_none() && model.step(&after, due.op).is_some();
            // Unknown calls tend to take effect soon after they begin, and in that order.
            let (reason, order) = match (wanted_by, previous) {
                (Some(place), _) => (Reason::Leads, place as u32),
                _ if suits_due() => (Reason::Leads, 0),
                (_, Some(previous)) if id > previous => (Reason::Legal, id - previous),
                _ => (Reason::Legal, u32::MAX - id),
            };
            self.ranked.push((reason, order.into(), Move::place(id, reason == Reason::Leads)));
        };
        let has_begun =
            |family: &u32| calls.get(calls.families[*family as usize][0]).invoked <= due.returned;
        if node.must_be_seen {
            calls.dependent_families.iter().copied().take_while(has_begun).for_each(&mut consider);
        } else {
            (0..calls.families.len() as u32).take_while(has_begun).for_each(&mut consider);
        }
        self.finish(moves)
    }

    fn finish(&mut self, moves: &mut Vec<Move>) -> u64 {
        self.ranked.sort_unstable();
        moves.extend(self.ranked.drain(..).map(|(.., chosen)| chosen));
        self.steps
    }

    /// Lists the pending updates that may come next, leaving out all but the first of twins.
    fn list_legal<M: Model>(
        &mut self,
        model: &M,
        calls: &Calls<'_, M::Op>,
        node: &View<'_, M::State>,
    ) {
        self.legal.clear();
        self.twins.clear();
        for pending in node.pending {
            let call = calls.get(pending.call());
            if call.is_read
                || (call.overwrites && node.must_be_seen)
                || model.step(node.state, call.op).is_none()
            {
                continue;
            }
            let kind = (call.twin, pending.is_optional());
            if call.twin == pending.call() || !self.twins.contains(&kind) {
                self.twins.push(kind);
                self.legal.push(pending.call());
            }
        }
    }

    /// Works back from the state that the due call needs, to a call that can be placed now.
    fn find_lead<M: Model>(
        &mut self,
        model: &M,
        calls: &Calls<'_, M::Op>,
        node: &View<'_, M::State>,
        with_unknown: bool,
    ) -> Option<u32> {
        self.wanted.clear();
        self.wanted.push(calls.get(node.pending[0].call()).needs?);
        for depth in 0..LONGEST_WAY {
            let state = *self.wanted.get(depth)?;
            let families = with_unknown.then(|| calls.families_leaving.get(&state)).flatten();
            let families = families.map_or(&[][..], |families| families);
            self.steps += (node.pending.len() + families.len()) as u64;
            let unknown = families.iter().filter_map(|&it| next_of_family(calls, node, it));
            for id in node.pending[1..].iter().map(|pending| pending.call()).chain(unknown) {
                let call = calls.get(id);
                if call.leaves != Some(state) || (call.overwrites && node.must_be_seen) {
                    continue;
                }
                let after = model.step(node.state, call.op);
                if after.is_some_and(|after| fingerprint(&after) == state) {
                    return Some(id);
                }
                self.wanted.extend(call.needs.filter(|needs| !self.wanted.contains(needs)));
            }
        }
        None
    }
}

/// The first call of a family that the node has not used, if it has begun.
fn next_of_family<Op, State>(
    calls: &Calls<'_, Op>,
    node: &View<'_, State>,
    family: u32,
) -> Option<u32> {
    let family = &calls.families[family as usize];
    let id = *family.get(family.partition_point(|id| node.has_used(id - calls.first_unknown)))?;
    (calls.get(id).invoked <= calls.get(node.pending[0].call()).returned).then_some(id)
}

/// Whether the calls to come would rather find `state` than what the optional due call leaves.
fn prefers_dropping<Op, State>(
    calls: &Calls<'_, Op>,
    node: &View<'_, State>,
    state: Fingerprint,
) -> bool {
    let due = calls.get(node.pending[0].call());
    if !due.overwrites || due.lineage.is_some() {
        return !due.overwrites;
    }
    let coming = calls.by_invocation[node.begun as usize..].iter().copied().take(LOOKAHEAD);
    let pending = node.pending.iter().map(|pending| pending.call());
    let mut needs = pending.chain(coming).filter_map(|id| calls.get(id).needs);
    needs.find(|&needs| needs == state || Some(needs) == due.leaves) == Some(state)
}
