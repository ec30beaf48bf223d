//! Single values, in the forms that people give them.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, Expected, Unexpected, Visitor};

use crate::inputs::table::{Units, letters, parse_quantity};

/// What a type asks for.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Text,
    Truth,
    Whole,
    Number(Units),
}

/// Gives a visitor the kind of value that it wants, from any that can only mean one such.
pub(super) struct Scalar<V>(pub(super) V, pub(super) Wanted);

impl<'de, V: Visitor<'de>> Visitor<'de> for Scalar<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Wanted::Text => f.write_str("text in quotes"),
            Wanted::Truth => f.write_str("true or false"),
            Wanted::Whole => f.write_str("a whole number"),
            Wanted::Number(_) => f.write_str("a number"),
        }
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        match self.1 {
            Wanted::Truth => self.0.visit_bool(value),
            _ => Err(E::invalid_type(Unexpected::Bool(value), &self)),
        }
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<V::Value, E> {
        match self.1 {
            Wanted::Text => self.0.visit_str(&value.to_string()),
            Wanted::Truth if value <= 1 => self.0.visit_bool(value == 1),
            _ => self.0.visit_u64(value),
        }
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<V::Value, E> {
        match self.1 {
            Wanted::Text => self.0.visit_str(&value.to_string()),
            _ => self.visit_f64(value as f64),
        }
    }

    fn visit_u128<E: Error>(self, value: u128) -> Result<V::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        match self.1 {
            Wanted::Number(_) => self.0.visit_f64(value),
            // The parser has lost its spelling: 1.10 would become the name 1.1.
            Wanted::Text => Err(E::custom("a name like this needs quotes")),
            Wanted::Whole if value as u64 as f64 == value => self.0.visit_u64(value as u64),
            _ => Err(E::custom(format_args!("`{value}` is not {}", &self as &dyn Expected))),
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        let number = |units| parse_quantity(text, units).map_err(|error| E::custom(error.message));
        match self.1 {
            Wanted::Text => self.0.visit_str(text.trim()),
            Wanted::Whole => self.visit_f64(number(&[])?),
            Wanted::Number(units) => self.0.visit_f64(number(units)?),
            Wanted::Truth => match letters(text).as_str() {
                "true" | "yes" => self.0.visit_bool(true),
                "false" | "no" => self.0.visit_bool(false),
                _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
            },
        }
    }
}

/// Reads the name of a field or a variant as one of these, and also says which.
pub(super) struct Name<S>(pub(super) S, pub(super) &'static [&'static str]);

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Name<S> {
    type Value = (S::Value, &'static str);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Name<S> {
    type Value = (S::Value, &'static str);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        let known = self.1.iter().copied().find(|&name| name == text).or_else(|| {
            let wanted = letters(text);
            self.1.iter().copied().find(|name| letters(name) == wanted)
        });
        let value = self.0.deserialize(StrDeserializer::new(known.unwrap_or(text)))?;
        Ok((value, known.unwrap_or_default()))
    }
}
