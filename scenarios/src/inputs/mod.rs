//! Reading the files that users bring, and saying where they are wrong.

mod error;
mod json;
pub mod latency;
pub mod outages;
mod source;
pub mod table;
pub mod ycsb;

pub use error::{InputError, Place, suggest};
pub use source::Source;
