//! The values in a history, each stored once and known by a number.

use std::fmt::{self, Write};

use clojure_reader::edn::Edn;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

const DEEPEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ValueId(pub u32);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Nil,
    Integer(i64),
    Text(SmolStr),
    /// A vector or a list, which Clojure holds equal.
    Sequence(Box<[ValueId]>),
    /// Anything else, as EDN.
    Other(SmolStr),
}

#[derive(Debug)]
pub(super) struct Values(IndexSet<Value, FxBuildHasher>);

impl Values {
    pub(super) const NIL: ValueId = ValueId(0);

    pub(super) fn new() -> Self {
        Self([Value::Nil].into_iter().collect())
    }

    pub(super) fn insert(&mut self, edn: &Edn<'_>) -> Result<ValueId, String> {
        if is_deeper(edn, DEEPEST) {
            return Err(format!("this value is nested past the limit of {DEEPEST} levels"));
        }
        let value = match edn {
            Edn::Nil => return Ok(Self::NIL),
            Edn::Int(number) => Value::Integer(*number),
            Edn::Str(text) => Value::Text(text.as_ref().into()),
            Edn::Vector(items) | Edn::List(items) => {
                Value::Sequence(items.iter().map(|it| self.insert(it)).collect::<Result<_, _>>()?)
            }
            other => Value::Other(other.to_string().into()),
        };
        Ok(ValueId(self.0.insert_full(value).0 as u32))
    }

    pub(super) fn get(&self, id: ValueId) -> &Value {
        &self.0[id.0 as usize]
    }

    pub(super) fn pair(&self, id: ValueId) -> Option<[ValueId; 2]> {
        let Value::Sequence(items) = self.get(id) else { return None };
        items[..].try_into().ok()
    }

    /// The value as EDN, with the middle of a long one left out.
    pub(super) fn show(&self, id: ValueId) -> String {
        let mut shown = String::new();
        self.write(&mut shown, id).expect("a string takes any text");
        abridge(&shown)
    }

    fn write(&self, out: &mut String, id: ValueId) -> fmt::Result {
        match self.get(id) {
            Value::Nil => out.write_str("nil"),
            Value::Integer(number) => write!(out, "{number}"),
            Value::Text(text) => write!(out, "{}", Edn::Str(text.as_str().into())),
            Value::Other(edn) => out.write_str(edn),
            Value::Sequence(items) => {
                out.push('[');
                for (place, &item) in items.iter().enumerate() {
                    out.push_str(if place == 0 { "" } else { " " });
                    self.write(out, item)?;
                }
                out.write_char(']')
            }
        }
    }
}

pub(super) fn abridge(text: &str) -> String {
    const END_BYTES: usize = 30;

    if text.len() <= 2 * END_BYTES + 3 {
        return text.to_owned();
    }
    let (head, tail) = (END_BYTES, text.len() - END_BYTES);
    format!(
        "{}...{}",
        &text[..text.floor_char_boundary(head)],
        &text[text.ceil_char_boundary(tail)..]
    )
}

fn is_deeper(edn: &Edn<'_>, levels: usize) -> bool {
    let inner = |item| levels == 0 || is_deeper(item, levels - 1);
    match edn {
        Edn::Vector(items) | Edn::List(items) => items.iter().any(inner),
        Edn::Set(items) => items.iter().any(inner),
        Edn::Map(items) => items.iter().any(|(key, value)| inner(key) || inner(value)),
        Edn::Tagged(_, item) => inner(item),
        _ => false,
    }
}
