//! Stands between a parser and a type, so that every value in a file is read as a [`Scalar`] and
//! every field's name as a [`Name`]. The parser still fails in place, so errors keep their position.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Visitor};

use super::scalars::{Name, Scalar, Wanted};
use crate::inputs::table::{KILOBYTES, MILLISECONDS, SECONDS, Units};

/// Any of serde's parts, wrapped so that all the parts which it leads to are too.
pub(super) struct Lenient<T> {
    inner: T,
    /// Those of the field that this is in.
    units: Units,
    /// The fields of a struct, or the variants of an enum.
    names: &'static [&'static str],
}

impl<T> Lenient<T> {
    pub(super) fn new(inner: T) -> Self {
        within(inner, &[])
    }
}

fn within<T>(inner: T, units: Units) -> Lenient<T> {
    Lenient { inner, units, names: &[] }
}

fn units_of(field: &str) -> Units {
    match field {
        _ if field.ends_with("_ms") || field.ends_with("_ms_per_kb") => MILLISECONDS,
        _ if field.ends_with("kb") => KILOBYTES,
        _ if field.ends_with("_s") => SECONDS,
        _ => &[],
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Lenient<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(within(deserializer, self.units))
    }
}

macro_rules! scalars {
    ($wanted:expr => $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.deserialize_any(Scalar(visitor, $wanted(self.units)))
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($argument:ident: $type:ty),*) $names:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* inner: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($argument,)* Lenient { inner, units: self.units, names: $names })
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Lenient<D> {
    type Error = D::Error;

    scalars!(|_| Wanted::Text => deserialize_str deserialize_string);
    scalars!(|_| Wanted::Truth => deserialize_bool);
    scalars!(|_| Wanted::Whole => deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    scalars!(Wanted::Number => deserialize_f32 deserialize_f64);
    containers! {
        deserialize_any() &[];
        deserialize_option() &[];
        deserialize_seq() &[];
        deserialize_map() &[];
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) fields;
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) variants;
    }

    // The JSON parser's own way to ignore a value takes no trailing commas.
    serde::forward_to_deserialize_any! {
        ignored_any i8 i16 i32 i64 char bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier
    }
}

macro_rules! unchanged {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Lenient<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    unchanged! {
        visit_bool(value: bool) visit_i64(value: i64) visit_u64(value: u64) visit_f64(value: f64)
        visit_str(value: &str) visit_none() visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(within(deserializer, self.units))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.inner.visit_seq(within(items, self.units))
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Lenient { inner, units: self.units, names: self.names })
    }

    fn visit_enum<A: EnumAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(Lenient { inner, units: self.units, names: self.names })
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Lenient<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(within(seed, self.units))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Lenient<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        if self.names.is_empty() {
            return self.inner.next_key_seed(Lenient::new(seed));
        }
        let (key, field) = self.inner.next_key_seed(Name(seed, self.names))?.unzip();
        self.units = units_of(field.unwrap_or_default());
        Ok(key)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(within(seed, self.units))
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for Lenient<A> {
    type Error = A::Error;
    type Variant = A::Variant;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, A::Variant), A::Error> {
        let ((variant, _), contents) = self.inner.variant_seed(Name(seed, self.names))?;
        Ok((variant, contents))
    }
}
