//! Reading the files that users bring, and saying where they are wrong.

mod error;
mod source;

pub use error::{InputError, Place, suggest};
pub use source::Source;
