//! Finds the place of a field in RON text, by a path such as `faults[2].lasting`.
//!
//! Values are borrowed from the text one level at a time, so no tree of the whole is built.

use std::fmt;
use std::ops::Range;

use ron::value::RawValue;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use super::tokens::tokens;

/// How far a path leads into a document.
pub(super) struct Reach<'p> {
    /// The value at the end of the path, or the last one on the way.
    pub(super) span: Range<usize>,
    /// The steps that could not be taken.
    pub(super) rest: Vec<&'p str>,
    /// If that value is a struct, where a new field can go and what must precede it.
    pub(super) opening: Option<(usize, &'static str)>,
}

/// The values directly inside another, each with its name if it is a field.
type Members<'a> = Vec<(Option<String>, &'a RawValue)>;

/// Follows `path`, and then looks for the string `text` within. `None` if the source is not RON.
pub(super) fn follow<'p>(source: &str, path: &'p str, text: Option<&str>) -> Option<Reach<'p>> {
    // A raw value may not end inside a line comment.
    let source = &format!("{source}\n");
    let body = ron::Deserializer::from_str(source).ok()?.remainder().len();
    let mut value = RawValue::from_ron(&source[source.len() - body..]).ok()?.trim();
    let mut rest: Vec<_> = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    let mut inside = members(value);
    while let Some(inner) = rest.first().and_then(|step| member(&inside, step)) {
        value = inner.trim();
        inside = members(value);
        rest.remove(0);
    }
    let span_of = |value: &RawValue| {
        let start = value.get_ron().as_ptr().addr() - source.as_ptr().addr();
        start..start + value.get_ron().len()
    };
    let opening = match inside.last() {
        _ if !value.get_ron().ends_with(')') => None,
        Some((Some(_), last)) => Some((span_of(last.trim()).end, ",")),
        Some((None, _)) => None,
        None => {
            let brackets = tokens(value.get_ron()).filter(|it| &value.get_ron()[it.clone()] == "(");
            brackets.last().map(|bracket| (span_of(value).start + bracket.end, ""))
        }
    };
    let found = text.and_then(|text| string(value, text)).map(RawValue::trim);
    Some(Reach { span: span_of(found.unwrap_or(value)), rest, opening })
}

/// Whether the text is one whole RON value.
pub(super) fn is_value(text: &str) -> bool {
    RawValue::from_ron(text).is_ok()
}

fn members(value: &RawValue) -> Members<'_> {
    let input = ron::Deserializer::from_str(value.get_ron()).ok();
    input.and_then(|mut input| input.deserialize_any(Splitter).ok()).unwrap_or_default()
}

fn member<'a>(members: &Members<'a>, step: &str) -> Option<&'a RawValue> {
    let found = match step.parse::<usize>() {
        Ok(position) => members.get(position),
        Err(_) => members
            .iter()
            .find(|(name, _)| name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(step))),
    };
    found.map(|&(_, value)| value)
}

fn string<'a>(value: &'a RawValue, text: &str) -> Option<&'a RawValue> {
    match value.into_rust::<String>() {
        Ok(literal) => (literal == text).then_some(value),
        Err(_) => members(value).into_iter().find_map(|(_, inner)| string(inner, text)),
    }
}

struct Splitter;

impl<'de> Visitor<'de> for Splitter {
    type Value = Members<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with others inside it")
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Self::Value, D::Error> {
        inner.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|it| Ok((None, it?))).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((name, value)) = fields.next_entry::<ron::Value, _>()? {
            members.push((name.into_rust().ok(), value));
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"#![enable(implicit_some)] // (
        Scenario(a: Some((b: [1, /* ) */ Two("x", "y") , (), ])), c: Named(/* ( */) /* ) */, // )
        ) // end"#;

    #[test]
    fn a_path_leads_through_options_lists_variants_and_comments() {
        let at = |path, text| &TEXT[follow(TEXT, path, text).unwrap().span];
        assert_eq!(at("a.b[1]", None), r#"Two("x", "y")"#);
        assert_eq!(at("a.b[1][0]", None), r#""x""#);
        assert_eq!(at("a", Some("y")), r#""y""#);
        assert!(at("missing", None).starts_with("Scenario("));
    }

    #[test]
    fn only_a_struct_has_room_for_a_field() {
        let with_field = |path| {
            let (at, comma) = follow(TEXT, path, None).unwrap().opening?;
            Some(format!("{}{comma}new: 7{}", &TEXT[..at], &TEXT[at..]))
        };
        for path in ["new", "a.new", "a.b[2].new", "c.new"] {
            let text = with_field(path).unwrap();
            assert_eq!(&text[follow(&text, path, None).unwrap().span], "7", "{path}");
        }
        assert_eq!([with_field("a.b.new"), with_field("a.b[1].new")], [None, None]);
    }
}
