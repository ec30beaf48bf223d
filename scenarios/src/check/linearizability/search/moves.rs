//! Lists the moves from a node, likeliest first. The ranking affects speed, never the verdict.

use super::super::Model;
use super::calls::fingerprint;
use super::leads::Scout;
use super::position::Position;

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
    /// It leads from the current state to one that nothing else explains.
    Bridges,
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
    ranked: Vec<(Reason, u64, Move)>,
    scout: Scout,
}

impl Ranker {
    /// Appends the moves of pending calls to `moves`, and returns the steps taken.
    pub(super) fn pending_moves<M: Model>(
        &mut self,
        at: &Position<'_, M>,
        moves: &mut Vec<Move>,
    ) -> u64 {
        let Position { calls, node, .. } = at;
        self.scout.steps = node.pending.len() as u64;
        self.list_legal(at);
        let state = fingerprint(node.state);
        let may_drop = node.pending[0].is_optional() && !node.must_be_seen;
        let drops_first = may_drop && at.prefers_dropping(state);

        // While the state has one source and one heir, there is nothing to work out.
        let is_heir = |id: &u32| {
            let call = calls.get(*id);
            // A legal call with a known result is no orphan, whatever the model guessed it needs.
            call.required
                && ((call.source.is_some() && call.needs == Some(state))
                    || (call.is_orphan && at.model.leaves(call.op).is_some()))
        };
        let mut last_chance = self.legal.iter().copied().find(is_heir);
        let (mut lead, mut bridge) = (None, None);
        if last_chance.is_none() {
            lead = self.scout.lead(at).map(|lead| lead.call);
            if !drops_first && lead.is_none_or(|lead| calls.get(lead).needs != Some(state)) {
                let heirs = self.legal.iter().filter(|&&id| calls.get(id).needs == Some(state));
                let heir = heirs.min_by_key(|&&id| calls.get(id).held_until.max(at.due().returned));
                last_chance = heir.copied().filter(|_| at.is_scarce(state));
                if last_chance.is_none() {
                    bridge = self.scout.bridge(at, &self.legal);
                }
            }
        }
        for unknown in lead.into_iter().chain(bridge).filter(|&id| id >= calls.first_unknown) {
            self.legal.push(unknown);
        }

        for &id in &self.legal {
            let reason = match Some(id) {
                id if id == last_chance => Reason::LastChance,
                id if id == bridge => Reason::Bridges,
                id if id == lead => Reason::Leads,
                _ => Reason::Legal,
            };
            self.ranked.push((reason, id.into(), Move::place(id, reason != Reason::Legal)));
        }
        if may_drop {
            let reason = if drops_first { Reason::DropsDue } else { Reason::Legal };
            self.ranked.push((reason, 0, Move::DROP_DUE));
        }
        self.finish(moves);
        self.scout.steps
    }

    /// Appends the moves of unknown calls to `moves`, and returns the steps taken.
    pub(super) fn unknown_moves<M: Model>(
        &mut self,
        at: &Position<'_, M>,
        moves: &mut Vec<Move>,
    ) -> u64 {
        let Position { model, calls, node } = at;
        let mut steps = 1;
        let due = at.due();
        let previous = node.newly_used.map(|unknown| unknown + calls.first_unknown);
        let consider = |family: u32| {
            steps += 1;
            let Some(id) = at.next_of_family(family) else { return };
            let call = calls.get(id);
            let Some(after) = model.step(node.state, call.op) else { return };
            if !call.overwrites && after == *node.state {
                return;
            }
            steps += node.pending.len() as u64;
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
        let has_begun = |family: &u32| at.family_has_begun(*family);
        if node.must_be_seen {
            calls.dependent_families.iter().copied().take_while(has_begun).for_each(consider);
        } else {
            (0..calls.families.len() as u32).take_while(has_begun).for_each(consider);
        }
        self.finish(moves);
        steps
    }

    fn finish(&mut self, moves: &mut Vec<Move>) {
        self.ranked.sort_unstable_by_key(|&(reason, order, _)| (reason, order));
        moves.extend(self.ranked.drain(..).map(|(.., chosen)| chosen));
    }

    /// Lists the pending updates that may come next, leaving out all but the first of twins.
    fn list_legal<M: Model>(&mut self, at: &Position<'_, M>) {
        self.legal.clear();
        self.twins.clear();
        for pending in at.node.pending {
            let call = at.calls.get(pending.call());
            let kind = (call.twin, pending.is_optional());
            if at.allows(call) && (call.twin == pending.call() || !self.twins.contains(&kind)) {
                self.twins.push(kind);
                self.legal.push(pending.call());
            }
        }
    }
}
