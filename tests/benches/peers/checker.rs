//! The linearizability checker beside porcupine-rs, in operations checked a CPU-second.

use std::hint::black_box;

use backstay::scenarios::check::linearizability::{Budget, Outcome, check_registers};
use backstay_tests::histories::Recipe;
use backstay_tests::porcupine::for_porcupine;
use backstay_tests::timing::{side_by_side, wanted};

pub(crate) fn run() {
    compare("check-many-keys", 3, Recipe { keys: 100, ..Recipe::reads_and_writes(100_000) });
    compare("check-one-key", 3, Recipe::reads_and_writes(10_000));
    let repeated = Recipe {
        mix: [2, 1, 0, 0, 0, 1],
        values: Some(5),
        timeouts: 0.01,
        ..Recipe::reads_and_writes(1_000)
    };
    compare("check-repeated-values", 10, repeated);
}

/// Both sides get the same linearizable histories, already in their own types.
fn compare(name: &str, seeds: u64, recipe: Recipe) {
    if !wanted(name) {
        return;
    }
    let ours: Vec<_> = (0..seeds).map(|seed| recipe.generate(seed)).collect();
    let theirs: Vec<_> = ours.iter().map(for_porcupine).collect();
    let calls = seeds * recipe.calls as u64;
    side_by_side(
        name,
        || {
            for history in black_box(&ours) {
                assert_eq!(check_registers(history, Budget::default()), Outcome::Linearizable);
            }
            calls
        },
        || {
            assert!(black_box(&theirs).iter().all(|it| porcupine_rs::check_operations(it)));
            calls
        },
    );
}
