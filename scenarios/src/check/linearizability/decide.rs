//! Takes each key from the cheapest method to the dearest, and shares the budget among the keys.

use super::history::{Entry, sort_by_return};
use super::search::{Search, Stop};
use super::witness::Refuter;
use super::{Budget, Exhausted, Model, Outcome, suspects, unique};

/// The steps that a search may spend stuck at one call before a local proof is tried.
const FIRST_PATIENCE: u64 = 20_000;
/// The patience after which a key waits until the others have had their turn.
const FIRST_TURN: u64 = 1_000_000;
/// The steps for proving one suspect, which are enough with a few hundred calls open.
const SUSPECT_STEPS: u64 = 300_000;

pub(super) fn all_keys<'a, 'b: 'a, M: Model<Op: 'b>>(
    model: &M,
    keys: impl IntoIterator<Item = &'a mut [Entry<'b, M::Op>]>,
    budget: Budget,
) -> Outcome {
    let mut undecided = Vec::new();
    for entries in keys {
        sort_by_return(entries);
        if works_in_return_order(model, entries) {
            continue;
        }
        match unique::check(model, entries) {
            Some(Outcome::Linearizable) => {}
            Some(outcome) => return outcome,
            None => undecided.push(&*entries),
        }
    }

    // Turns grow, so that one hard key does not hide a plain violation on another.
    let mut left = budget;
    let mut turn = FIRST_TURN;
    let mut outcome = Outcome::Linearizable;
    while !undecided.is_empty() {
        let keys = std::mem::take(&mut undecided);
        for (place, entries) in keys.iter().enumerate() {
            let is_alone = undecided.is_empty() && place + 1 == keys.len();
            match search_key(model, entries, if is_alone { u64::MAX } else { turn }, &mut left) {
                Some(Outcome::Linearizable) => {}
                Some(Outcome::Inconclusive(limit)) => outcome = Outcome::Inconclusive(limit),
                Some(violated) => return violated,
                None if left.steps == 0 => {
                    return Outcome::Inconclusive(Exhausted::Steps(budget.steps));
                }
                None => undecided.push(*entries),
            }
        }
        turn = turn.saturating_mul(16);
    }
    outcome
}

fn works_in_return_order<M: Model>(model: &M, entries: &[Entry<'_, M::Op>]) -> bool {
    let mut required = entries.iter().filter(|entry| entry.required);
    required.try_fold(model.initial(), |state, entry| model.step(&state, entry.op)).is_some()
}

/// Searches one key. Gives `None` when its turn or the steps run out.
fn search_key<M: Model>(
    model: &M,
    entries: &[Entry<'_, M::Op>],
    turn: u64,
    left: &mut Budget,
) -> Option<Outcome> {
    let mut search = Search::new(model, entries, model.initial());
    let first_patience = FIRST_PATIENCE + 4 * entries.len() as u64;
    let mut patience = first_patience;
    let mut last_stuck_at = None;
    loop {
        let stop = search.run(patience, left);
        if stop == Stop::Found {
            return Some(Outcome::Linearizable);
        }
        let stuck_at = search.stuck_at();
        if stop != Stop::Paused {
            let patience = patience.max(search.steps());
            // Its memory is better spent on the proof.
            drop(search);
            let mut refuter = Refuter::new(model, entries, stuck_at, patience, *left);
            let violation = match stop {
                Stop::Impossible => Some(refuter.explain()),
                _ => refuter.refute(),
            };
            left.steps = refuter.steps_left();
            let out_of_memory = Outcome::Inconclusive(Exhausted::Memory(left.memory_bytes));
            return Some(violation.map_or(out_of_memory, Outcome::Violated));
        }
        if left.steps == 0 {
            return None;
        }
        let trials = if last_stuck_at.is_none() { suspects::find(model, entries) } else { vec![] };
        if last_stuck_at.replace(stuck_at) != Some(stuck_at) {
            patience = first_patience;
        }
        let memory_bytes = left.memory_bytes.saturating_sub(search.memory_bytes());
        let mut attempt = |culprit, suspect: Option<&suspects::Suspect>| {
            let spare = Budget { memory_bytes, ..*left };
            let allowance =
                first_patience.max(if suspect.is_some() { SUSPECT_STEPS } else { patience / 4 });
            let mut refuter = Refuter::new(model, entries, culprit, allowance, spare);
            let violation = match suspect {
                Some(suspect) => refuter.refute_loosely(suspect.rival),
                None => refuter.refute(),
            };
            left.steps = refuter.steps_left();
            violation
        };
        let violation = attempt(stuck_at, None)
            .or_else(|| trials.iter().find_map(|suspect| attempt(suspect.entry, Some(suspect))));
        if violation.is_some() || patience > turn {
            return violation.map(Outcome::Violated);
        }
        patience = patience.saturating_mul(4);
    }
}
