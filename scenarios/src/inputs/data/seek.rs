//! Finding a value again, after the file has been read.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::inputs::table::letters;

pub(super) const FOUND: &str = "the value at fault";

/// Walks down a path, and fails with [`FOUND`] at its end.
pub(super) struct Seek<'a>(pub(super) &'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FOUND)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let [wanted, rest @ ..] = self.0 {
            while let Some(field) = map.next_key::<String>()? {
                if letters(&field) == letters(wanted) {
                    return map.next_value_seed(Seek(rest));
                }
                map.next_value::<IgnoredAny>()?;
            }
        }
        Err(de::Error::custom(FOUND))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let [wanted, rest @ ..] = self.0
            && let Ok(wanted) = wanted.parse::<usize>()
        {
            for _ in 0..wanted {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom(FOUND))
    }
}
