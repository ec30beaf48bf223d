//! The kinds of a message enum, read off its serde derives so that it needs no derive of ours.

use std::fmt::{self, Display};

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde::ser::{self, Impossible, Serialize, Serializer};

/// The names of an enum's variants, in order. Any other type has one kind, `Message`.
pub fn variant_names<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut names: &[&str] = &["Message"];
    let _ = T::deserialize(NameProbe(&mut names));
    names
}

/// The position of this value's variant in [`variant_names`].
#[inline]
pub fn variant_index(value: &impl Serialize) -> usize {
    value.serialize(IndexProbe).err().map_or(0, |Stop(index)| index as usize)
}

/// Ends a probe at its first call, so the optimiser reduces it to a look at the discriminant.
#[derive(Debug)]
struct Stop(u32);

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "variant {}", self.0)
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self(0)
    }
}

impl de::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self(0)
    }
}

struct NameProbe<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for NameProbe<'_> {
    type Error = Stop;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Stop> {
        Err(Stop(0))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Stop> {
        *self.0 = variants;
        Err(Stop(0))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct IndexProbe;

type Never = Impossible<(), Stop>;

macro_rules! stop_at {
    ($($method:ident $(<$any:ident>)? ($($name:tt: $type:ty),*) -> $ok:ty = $index:expr;)*) => {$(
        #[inline]
        fn $method$(<$any: ?Sized + Serialize>)?(self, $($name: $type),*) -> Result<$ok, Stop> {
            Err(Stop($index))
        }
    )*};
}

impl Serializer for IndexProbe {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    stop_at! {
        serialize_unit_variant(_: &str, index: u32, _: &str) -> () = index;
        serialize_newtype_variant<T>(_: &str, index: u32, _: &str, _: &T) -> () = index;
        serialize_tuple_variant(_: &str, index: u32, _: &str, _: usize) -> Never = index;
        serialize_struct_variant(_: &str, index: u32, _: &str, _: usize) -> Never = index;
        serialize_bool(_: bool) -> () = 0;
        serialize_i8(_: i8) -> () = 0;
        serialize_i16(_: i16) -> () = 0;
        serialize_i32(_: i32) -> () = 0;
        serialize_i64(_: i64) -> () = 0;
        serialize_u8(_: u8) -> () = 0;
        serialize_u16(_: u16) -> () = 0;
        serialize_u32(_: u32) -> () = 0;
        serialize_u64(_: u64) -> () = 0;
        serialize_f32(_: f32) -> () = 0;
        serialize_f64(_: f64) -> () = 0;
        serialize_char(_: char) -> () = 0;
        serialize_str(_: &str) -> () = 0;
        serialize_bytes(_: &[u8]) -> () = 0;
        serialize_none() -> () = 0;
        serialize_some<T>(_: &T) -> () = 0;
        serialize_unit() -> () = 0;
        serialize_unit_struct(_: &str) -> () = 0;
        serialize_newtype_struct<T>(_: &str, _: &T) -> () = 0;
        serialize_seq(_: Option<usize>) -> Never = 0;
        serialize_tuple(_: usize) -> Never = 0;
        serialize_tuple_struct(_: &str, _: usize) -> Never = 0;
        serialize_map(_: Option<usize>) -> Never = 0;
        serialize_struct(_: &str, _: usize) -> Never = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Serialize, serde::Deserialize)]
    enum Shapes {
        Unit,
        Newtype(u8),
        Tuple(u8, u8),
        Fields { value: u8 },
    }

    #[test]
    fn every_shape_of_variant_has_its_name() {
        let values =
            [Shapes::Unit, Shapes::Newtype(1), Shapes::Tuple(1, 2), Shapes::Fields { value: 1 }];
        let names = values.map(|value| variant_names::<Shapes>()[variant_index(&value)]);
        assert_eq!(names, ["Unit", "Newtype", "Tuple", "Fields"]);
        assert_eq!(variant_names::<(u8, u8)>()[variant_index(&(3, 4))], "Message");
    }
}
