//! Finds the place of a field in RON text, by a path such as `faults[2].lasting`.

use std::ops::Range;

use ron2::ast::{Expr, StructBody, StructField, parse_document};

/// How far a path leads into a document.
pub(super) struct Reach<'p> {
    /// The value at the end of the path, or the last one on the way.
    pub(super) span: Range<usize>,
    /// The steps that could not be taken.
    pub(super) rest: Vec<&'p str>,
    /// Where a new field can go, if that value is a struct: just inside its opening bracket.
    pub(super) opening: Option<usize>,
}

/// Follows `path`, and then looks for the string `text` within. `None` if the source is not RON.
pub(super) fn follow<'p>(source: &str, path: &'p str, text: Option<&str>) -> Option<Reach<'p>> {
    let document = parse_document(source).ok()?;
    let mut value = document.value.as_ref()?;
    let mut rest: Vec<_> = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    while let Some(inner) = rest.first().and_then(|step| child(value, step)) {
        value = inner;
        rest.remove(0);
    }
    let value = text.and_then(|text| string(value, text)).unwrap_or(value);
    let span = value.span().start_offset..value.span().end_offset;
    let is_struct = fields(value).is_some() || matches!(value, Expr::Unit(_));
    let opening =
        source[span.clone()].find('(').filter(|_| is_struct).map(|at| span.start + at + 1);
    Some(Reach { span, rest, opening })
}

/// Whether the text is one whole RON value.
pub(super) fn is_value(text: &str) -> bool {
    parse_document(text).is_ok_and(|document| document.value.is_some())
}

fn fields<'a>(value: &'a Expr) -> Option<&'a [StructField<'a>]> {
    match value {
        Expr::AnonStruct(body) => Some(&body.fields),
        Expr::Struct(named) => match &named.body {
            Some(StructBody::Fields(body)) => Some(&body.fields),
            _ => None,
        },
        _ => None,
    }
}

fn children<'a>(value: &'a Expr) -> Vec<&'a Expr<'a>> {
    match value {
        Expr::Seq(list) => list.items.iter().map(|item| &item.expr).collect(),
        Expr::Tuple(tuple) => tuple.elements.iter().map(|item| &item.expr).collect(),
        Expr::Option(option) => option.value.iter().map(|some| &some.expr).collect(),
        Expr::Struct(named) if let Some(StructBody::Tuple(body)) = &named.body => {
            body.elements.iter().map(|item| &item.expr).collect()
        }
        other => fields(other).into_iter().flatten().map(|field| &field.value).collect(),
    }
}

fn child<'a>(value: &'a Expr, step: &str) -> Option<&'a Expr<'a>> {
    match (value, step.parse::<usize>()) {
        (Expr::Option(option), _) => child(&option.value.as_ref()?.expr, step),
        (_, Ok(position)) => children(value).get(position).copied(),
        _ => fields(value)?.iter().find(|field| field.name.name == step).map(|field| &field.value),
    }
}

fn string<'a>(value: &'a Expr, text: &str) -> Option<&'a Expr<'a>> {
    match value {
        Expr::String(literal) => (literal.value == text).then_some(value),
        _ => children(value).into_iter().find_map(|inner| string(inner, text)),
    }
}
