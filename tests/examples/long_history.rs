//! Prints a history of a million operations on one key, to measure `backstay check` with.
//!
//! It is half reads and half writes of unique values, from ten clients. The argument `mixed` adds
//! the other kinds of operation and some timeouts, and `stale` plants one stale read.

use std::io::{self, BufWriter, Write};

use backstay::scenarios::jepsen::write_edn;
use backstay_tests::histories::{Recipe, for_export, plant_stale_read};

fn main() -> io::Result<()> {
    let is_asked = |word| std::env::args().any(|argument| argument == word);
    let mut recipe = Recipe::reads_and_writes(1_000_000);
    if is_asked("mixed") {
        recipe = Recipe { mix: [6, 3, 1, 2, 1, 2], timeouts: 0.0001, ..recipe };
    }
    let mut history = recipe.generate(0);
    if is_asked("stale") {
        plant_stale_read(&mut history, 1_000);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    write_edn(&mut out, &for_export(&history, &["x"]))?;
    out.flush()
}
