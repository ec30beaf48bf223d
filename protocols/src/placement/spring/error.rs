//! Why a problem has no plan.

/// A snapshot that is malformed, or whose constraints cannot be met.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The cause, or the constraint that fails.
    pub message: String,
    /// The way to the value at fault in the snapshot; empty if no one value is.
    pub path: Vec<Key>,
    /// A name that the snapshot uses and does not define.
    pub unknown: Option<Unknown>,
}

/// One step into a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// A field, by name.
    Field(&'static str),
    /// An item of a list, from 0.
    Item(usize),
}

/// A name without a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// It should be a site.
    Site(String),
    /// It should be a fragment.
    Fragment(String),
}

impl Error {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: Vec::new(), unknown: None }
    }

    /// The same error, seen from the value that has this field.
    pub(super) fn in_field(mut self, field: &'static str) -> Self {
        self.path.insert(0, Key::Field(field));
        self
    }

    /// The same error, seen from the list that has this item.
    pub(super) fn in_item(mut self, index: usize) -> Self {
        self.path.insert(0, Key::Item(index));
        self
    }
}
