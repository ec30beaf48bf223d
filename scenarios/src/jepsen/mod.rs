//! Histories in Jepsen's formats.

mod export;

pub use export::{Exported, write_edn};
