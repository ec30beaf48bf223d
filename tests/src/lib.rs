//! What the end-to-end tests and the benchmarks share.

pub mod histories;
pub mod planted;
#[cfg(feature = "peers")]
pub mod porcupine;
pub mod screen;
pub mod timing;
pub mod workloads;

use std::path::PathBuf;

/// The folder of public data, for the `#[ignore]`d tests that read it.
///
/// # Panics
///
/// If `BACKSTAY_DATA` does not name a folder.
pub fn data_folder() -> PathBuf {
    let folder = PathBuf::from(std::env::var_os("BACKSTAY_DATA").expect("BACKSTAY_DATA is set"));
    assert!(folder.is_dir(), "BACKSTAY_DATA names no folder: {}", folder.display());
    folder
}

/// Compiles and runs the Rust in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/sites.md")]
#[doc = include_str!("../../docs/tutorial.md")]
struct Manual;
