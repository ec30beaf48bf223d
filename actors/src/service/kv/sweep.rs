//! Predicate updates: those that choose their records by what the records hold.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Store;
use crate::Key;

/// Changes every record whose `field` passes `test`.
///
/// The key `smith.rank` is the field `rank` of the record `smith`. A key without a dot is a record
/// of one nameless field, which is the one meant when `field` is left out.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    /// The field to look at. Records without it are passed over.
    #[serde(default)]
    pub field: Option<Key>,
    /// What it must hold.
    pub test: Test,
    /// The field to change, if it is another.
    #[serde(default)]
    pub update: Option<Key>,
    /// The change.
    pub change: Change,
}

/// A condition on a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Test {
    Is(i64),
    AtLeast(i64),
    Below(i64),
}

/// A change to a value, as the operation of the same name makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Change {
    Put(i64),
    Add(i64),
    AddPercent(i64),
}

impl Sweep {
    /// The keys that it would change.
    pub fn targets(&self, store: &Store) -> Vec<Key> {
        let target = |(key, &value): (&Key, &i64)| {
            let parts = key.as_str().rsplit_once('.');
            let is_chosen = self.test.passes(value)
                && parts.map(|(_, field)| field) == self.field.as_ref().map(Key::as_str);
            let record = parts.map_or(key.as_str(), |(record, _)| record);
            is_chosen.then(|| match &self.update {
                Some(field) => Key::from(&*format!("{record}.{}", field.as_str())),
                None => key.clone(),
            })
        };
        store.0.iter().filter_map(target).collect()
    }
}

impl Test {
    /// Whether the value meets it.
    pub fn passes(self, value: i64) -> bool {
        match self {
            Self::Is(wanted) => value == wanted,
            Self::AtLeast(bound) => value >= bound,
            Self::Below(bound) => value < bound,
        }
    }
}

impl Change {
    pub(super) fn of(self, value: i64) -> i64 {
        match self {
            Self::Put(new) => new,
            Self::Add(amount) => value.wrapping_add(amount),
            Self::AddPercent(percent) => {
                value.wrapping_add((i128::from(value) * i128::from(percent) / 100) as i64)
            }
        }
    }
}

/// `rank Is(3): pay Add(2000)`
impl fmt::Debug for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.field.iter().try_for_each(|field| write!(f, "{field} "))?;
        write!(f, "{:?}: ", self.test)?;
        self.update.iter().try_for_each(|field| write!(f, "{field} "))?;
        self.change.fmt(f)
    }
}
