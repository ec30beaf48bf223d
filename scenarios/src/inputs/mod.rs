//! Reading the files that users bring, and saying where they are wrong.

pub mod data;
mod error;
pub mod latency;
pub mod outages;
mod source;
pub mod table;
mod title;
pub(crate) mod ycsb;

pub use error::{InputError, Place, suggest};
pub use source::Source;
