//! The linearizability checker and Jepsen histories.

use std::collections::HashSet;

use backstay::scenarios::check::linearizability::{
    Budget, Call, CasOutcome, Model, Outcome, Register, RegisterOp, check, check_registers,
};
use backstay_tests::histories::{History, Recipe, for_porcupine};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const EVERY_KIND: [u32; 6] = [6, 3, 1, 2, 1, 2];

/// Tries every order of the calls on each key. Those not `required` may also be left out.
fn brute_force(history: &History, required: &dyn Fn(usize) -> bool) -> bool {
    type Seen = HashSet<(u32, Option<i64>)>;
    fn extend(calls: &[(Call<RegisterOp>, bool)], at: (u32, Option<i64>), seen: &mut Seen) -> bool {
        let (done, state) = at;
        let left = || (0..calls.len()).filter(|call| done >> call & 1 == 0);
        let first_return = left().filter_map(|call| calls[call].0.returned).min();
        left().all(|call| !calls[call].1)
            || seen.insert(at)
                && left().any(|next| {
                    let (call, is_required) = calls[next];
                    let done = done | 1 << next;
                    let placed = Register
                        .step(&state, &call.op)
                        .filter(|_| first_return.is_none_or(|tick| call.invoked <= tick));
                    placed.is_some_and(|state| extend(calls, (done, state), seen))
                        || (!is_required
                            && call.returned.is_some()
                            && call.returned == first_return
                            && extend(calls, (done, state), seen))
                })
    }
    (0..2).all(|key| {
        let calls = history.iter().enumerate().filter(|(_, call)| call.op.0 == key);
        let calls = calls.map(|(index, &Call { invoked, returned, op: (_, op) })| {
            (Call { invoked, returned, op }, returned.is_some() && required(index))
        });
        extend(&calls.collect::<Vec<_>>(), (0, None), &mut Seen::new())
    })
}

/// A few calls, with some results or times changed so that many histories have no order.
fn small_history(seed: u64) -> History {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let mixes = [[1, 1, 0, 0, 0, 0], [4, 3, 1, 0, 0, 0], [2, 1, 0, 0, 0, 2], [1, 1, 0, 3, 2, 0]];
    let recipe = Recipe {
        calls: rng.random_range(1..15),
        clients: rng.random_range(1..8),
        keys: if rng.random_bool(0.9) { 1 } else { 2 },
        mix: *mixes.get(rng.random_range(0..6)).unwrap_or(&EVERY_KIND),
        values: rng.random_bool(0.6).then(|| rng.random_range(2..5)),
        timeouts: [0.0, 0.1, 0.4][rng.random_range(0..3)],
    };
    let mut history = recipe.generate(seed);
    for _ in 0..rng.random_range(0..5) {
        let other = history[rng.random_range(0..history.len())];
        let value = Register.leaves(&other.op.1).flatten();
        let call = &mut history[rng.random_range(0..recipe.calls)];
        match (&mut call.op.1, rng.random_range(0..4)) {
            _ if call.returned.is_none() => {}
            (_, 0) => call.returned = Some(call.invoked + 2 * rng.random_range(0..9) + 1),
            (RegisterOp::Read(seen), _) => *seen = value,
            (RegisterOp::Add { result, .. } | RegisterOp::Multiply { result, .. }, change) => {
                *result = value.filter(|_| change == 1);
            }
            (RegisterOp::Cas { outcome, .. }, change) => {
                let outcomes = [CasOutcome::Swapped, CasOutcome::Found(value), CasOutcome::Unknown];
                *outcome = outcomes[change - 1];
            }
            (RegisterOp::Write(_), _) => call.returned = None,
        }
    }
    history
}

/// A register that tells the checker nothing beyond its steps.
struct Plain;

impl Model for Plain {
    type State = [Option<i64>; 2];
    type Op = (u32, RegisterOp);

    fn initial(&self) -> Self::State {
        [None; 2]
    }

    fn step(&self, state: &Self::State, (key, op): &Self::Op) -> Option<Self::State> {
        let mut state = *state;
        state[*key as usize] = Register.step(&state[*key as usize], op)?;
        Some(state)
    }
}

/// `BACKSTAY_HISTORIES` sets how many, for a longer hunt.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("BACKSTAY_HISTORIES").map_or(20_000, |count| count.parse().unwrap())
}

#[test]
fn verdicts_and_witnesses_agree_with_brute_force() {
    let mut violated = 0;
    for seed in seeds() {
        let mut history = small_history(seed);
        if seed % 4 == 0 {
            for call in &mut history {
                (call.invoked, call.returned) = (call.invoked / 5, call.returned.map(|at| at / 5));
            }
        }
        let has_order = brute_force(&history, &|_| true);
        let budget = Budget::default();
        for outcome in [check_registers(&history, budget), check(&Plain, &history, budget)] {
            match outcome {
                Outcome::Linearizable => assert!(has_order, "seed {seed}"),
                Outcome::Violated(violation) => {
                    let in_witness = |index| violation.calls.contains(&index);
                    assert!(!brute_force(&history, &in_witness), "seed {seed}: {violation:?}");
                }
                Outcome::Inconclusive(limit) => panic!("seed {seed}: {limit}"),
            }
        }
        violated += u64::from(!has_order);
    }
    assert!(violated > seeds().end / 8, "only {violated} histories had no order");
}

#[test]
fn verdicts_agree_with_porcupine() {
    for seed in 0..seeds().end / 10 {
        let history = small_history(seed);
        let passes = check_registers(&history, Budget::default()) == Outcome::Linearizable;
        assert_eq!(passes, porcupine_rs::check_operations(&for_porcupine(&history)), "seed {seed}");
    }
}
