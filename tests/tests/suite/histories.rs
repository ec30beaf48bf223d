//! The linearizability checker and Jepsen histories.

use std::collections::HashSet;

use backstay::scenarios::check::Verdict;
use backstay::scenarios::check::linearizability::{
    Budget, Call, CasOutcome, Exhausted, Model, Outcome, Register, RegisterOp, check,
    check_registers,
};
use backstay::scenarios::inputs::Source;
use backstay::scenarios::jepsen::{self, Service};
use backstay_tests::histories::{History, Recipe, for_export, plant_stale_read};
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
    for call in &mut history {
        if let RegisterOp::Add { amount: by, result: None }
        | RegisterOp::Multiply { factor: by, result: None } = &mut call.op.1
            && rng.random_bool(0.2)
        {
            *by = [-1, 0, 1, i64::MAX, i64::MIN][rng.random_range(0..5)];
        }
    }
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
#[cfg(feature = "peers")]
fn verdicts_agree_with_porcupine() {
    use backstay_tests::porcupine::for_porcupine;

    for seed in 0..seeds().end / 10 {
        let history = small_history(seed);
        let passes = check_registers(&history, Budget::default()) == Outcome::Linearizable;
        assert_eq!(passes, porcupine_rs::check_operations(&for_porcupine(&history)), "seed {seed}");
    }
}

fn verdict(history: &History) -> Verdict {
    check_registers(history, Budget::default()).verdict()
}

#[test]
fn a_stale_read_is_named_with_the_writes_that_it_conflicts_with() {
    for mix in [[1, 1, 0, 0, 0, 0], EVERY_KIND] {
        let mut history = Recipe { mix, ..Recipe::reads_and_writes(20_000) }.generate(1);
        assert_eq!(verdict(&history), Verdict::Pass);
        let read = plant_stale_read(&mut history, 5_000);
        let Outcome::Violated(violation) = check_registers(&history, Budget::default()) else {
            panic!("the stale read was missed");
        };
        assert_eq!(violation.culprit, read);
        assert!(violation.calls.len() <= 6, "{violation:?}");
        let RegisterOp::Read(value) = history[read].op.1 else { unreachable!() };
        let write = history.iter().position(|it| it.op.1 == RegisterOp::Write(value)).unwrap();
        let reason = violation.reason(&|index| format!("<{index}>"));
        assert!([read, write].iter().all(|index| reason.contains(&format!("<{index}>"))));
    }
}

#[test]
fn hundreds_of_calls_open_across_an_outage_get_a_verdict() {
    for seed in 0..5 {
        let recipe = Recipe { mix: EVERY_KIND, ..Recipe::reads_and_writes(1_000) };
        let mut history = recipe.generate_with_outage(300, seed);
        assert_eq!(verdict(&history), Verdict::Pass, "seed {seed}");
        plant_stale_read(&mut history, 500);
        assert_eq!(verdict(&history), Verdict::Fail, "seed {seed}");
    }
}

#[test]
fn a_counter_that_falls_is_caught_among_many_timeouts() {
    let recipe =
        Recipe { mix: [1, 0, 0, 1, 0, 0], timeouts: 0.05, ..Recipe::reads_and_writes(5_000) };
    let mut history = recipe.generate(1);
    assert_eq!(verdict(&history), Verdict::Pass);
    history.push(Call {
        invoked: 1 << 40,
        returned: Some(1 << 41),
        op: (0, RegisterOp::Read(Some(99))),
    });
    assert_eq!(verdict(&history), Verdict::Fail);
}

#[test]
fn a_stale_read_is_caught_among_timeouts_of_every_kind() {
    let recipe =
        Recipe { mix: [6, 3, 1, 2, 1, 2], timeouts: 0.005, ..Recipe::reads_and_writes(20_000) };
    let mut history = recipe.generate(0);
    let read = plant_stale_read(&mut history, 1_000);
    let budget = Budget { steps: 20_000_000, ..Budget::default() };
    let Outcome::Violated(violation) = check_registers(&history, budget) else {
        panic!("there is no proof");
    };
    assert_eq!(violation.culprit, read);
}

#[test]
fn a_spent_budget_gives_no_verdict() {
    let history = Recipe { mix: EVERY_KIND, ..Recipe::reads_and_writes(1_000) }.generate(1);
    let few_steps = check_registers(&history, Budget { steps: 100, ..Budget::default() });
    assert_eq!(few_steps, Outcome::Inconclusive(Exhausted::Steps(100)));
    let few_bytes = check_registers(&history, Budget { memory_bytes: 999, ..Budget::default() });
    assert_eq!(few_bytes, Outcome::Inconclusive(Exhausted::Memory(999)));
}

#[test]
fn an_exported_history_reads_back_to_the_same_verdict() {
    for seed in 0..seeds().end / 10 {
        let history = small_history(seed);
        let mut exported = for_export(&history, &["x", "a \"key\"\n\\"]);
        for it in exported.iter_mut().filter(|it| it.call.returned.is_some()) {
            it.refused = seed % 3 == 0 && it.call.invoked % 5 == 0;
        }
        let mut edn = Vec::new();
        jepsen::write_edn(&mut edn, &exported).unwrap();
        let source = Source::new("run.edn", String::from_utf8(edn).unwrap());
        let read_back = jepsen::History::read(&source, Service::Backstay).unwrap();
        let kept = history.iter().zip(&exported).filter(|(_, it)| !it.refused).map(|it| *it.0);
        let expected = verdict(&kept.collect());
        assert_eq!(read_back.check(Budget::default()).verdict(), expected, "{}", source.text);
    }
}

#[test]
#[ignore = "reads BACKSTAY_DATA"]
fn public_histories_get_their_known_verdicts() {
    let folder = backstay_tests::data_folder().join("histories");
    let table = std::fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    assert!(table.lines().count() > 100);
    for row in table.lines().skip(1) {
        let [file, model, is_linearizable] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a row has three cells: {row}");
        };
        let service = Service::ALL.into_iter().find(|it| it.name() == model).unwrap();
        let source = Source::read(&folder.join(file), 64).unwrap();
        let outcome = jepsen::History::read(&source, service).unwrap().check(Budget::default());
        let expected = if is_linearizable == "true" { Verdict::Pass } else { Verdict::Fail };
        assert_eq!(outcome.verdict(), expected, "{file}");
    }
}
