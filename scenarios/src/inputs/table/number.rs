//! Numbers as people write them: `12 ms`, `0,5`, `1,234.5`, `1 234`.

use std::borrow::Cow;

use crate::inputs::InputError;

/// The spellings of some units in lower case, each with its size in the base unit.
pub type Units = &'static [(&'static str, f64)];

/// Units of time, as milliseconds.
pub const MILLISECONDS: Units = &[
    ("ms", 1.0),
    ("s", 1e3),
    ("us", 1e-3),
    ("ns", 1e-6),
    ("µs", 1e-3),
    ("μs", 1e-3),
    ("msec", 1.0),
    ("sec", 1e3),
    ("milliseconds", 1.0),
    ("seconds", 1e3),
    ("microseconds", 1e-3),
];

/// Units of time, as seconds.
pub const SECONDS: Units = &[
    ("s", 1.0),
    ("ms", 1e-3),
    ("h", 3_600.0),
    ("d", 86_400.0),
    ("min", 60.0),
    ("us", 1e-6),
    ("ns", 1e-9),
    ("utc", 1.0),
    ("sec", 1.0),
    ("seconds", 1.0),
    ("minutes", 60.0),
    ("hours", 3_600.0),
    ("days", 86_400.0),
];

/// Units of data, as kilobytes of 1,000 bytes.
pub const KILOBYTES: Units = &[
    ("kb", 1.0),
    ("mb", 1e3),
    ("gb", 1e6),
    ("b", 1e-3),
    ("bytes", 1e-3),
    ("kib", 1.024),
    ("mib", 1_048.576),
    ("gib", 1_073_741.824),
];

/// Marks that can only group thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark of those numbers that can be read in only one way, if they all have the same.
    pub(super) fn agreed<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut marks = cells.filter_map(|cell| {
            let (digits, unit) = split_unit(cell);
            match (Self::Point.read(digits), Self::Comma.read(digits)) {
                _ if !unit.chars().all(char::is_alphabetic) => None,
                (Some(_), None) => Some(Self::Point),
                (None, Some(_)) => Some(Self::Comma),
                _ => None,
            }
        });
        let first = marks.next()?;
        marks.all(|mark| mark == first).then_some(first)
    }

    /// The value, if the digits are well formed with this mark and the other between thousands.
    fn read(self, digits: &str) -> Option<f64> {
        let (mark, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' && mark == '.') {
            return digits.parse().ok();
        }
        let (sign, digits) = match digits.strip_prefix(['-', '−']) {
            Some(rest) => ("-", rest),
            None => ("", digits),
        };
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split(|c| c == grouping || SPACERS.contains(&c)).collect();
        if let [first, _, ..] = groups[..] {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            if !leads || groups[1..].iter().any(|group| group.len() != 3) {
                return None;
            }
        }
        let point = if digits.contains(mark) { "." } else { "" };
        format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok()
    }
}

/// A number that stands alone, with no table around it to settle its decimal mark.
pub fn parse_quantity(text: &str, units: Units) -> Result<f64, InputError> {
    parse_with(text.trim(), units, 1.0, || None)
}

/// A number in the base unit. One without a unit of its own is multiplied by `scale`.
pub(super) fn parse_with(
    text: &str,
    units: Units,
    scale: f64,
    usual_mark: impl FnOnce() -> Option<DecimalMark>,
) -> Result<f64, InputError> {
    let narrow = narrowed(text);
    let (digits, unit) = split_unit(&narrow);
    let value = match (DecimalMark::Point.read(digits), DecimalMark::Comma.read(digits)) {
        (None, None) if text.is_empty() => return Err(InputError::new("a number is missing here")),
        (None, None) => {
            let shown = &text[..text.floor_char_boundary(60)];
            return Err(InputError::new(format!("`{shown}` is not a number")));
        }
        (Some(value), None) | (None, Some(value)) => value,
        (Some(point), Some(comma)) if point == comma => point,
        (Some(point), Some(comma)) => match usual_mark() {
            Some(DecimalMark::Point) => point,
            Some(DecimalMark::Comma) => comma,
            None if digits.contains('.') => point,
            None => {
                return Err(InputError::new(format!("`{digits}` could be {comma} or {point}"))
                    .hint(format!("write `{comma}` or `{point}`")));
            }
        },
    };
    let scale = if unit.is_empty() { scale } else { unit_size(unit, units)? };
    Some(value * scale)
        .filter(|value| value.is_finite())
        .ok_or_else(|| InputError::new("this number is too large"))
}

pub(super) fn looks_numeric(text: &str) -> bool {
    let narrow = narrowed(text);
    let (digits, unit) = split_unit(&narrow);
    DecimalMark::Point.read(digits).or_else(|| DecimalMark::Comma.read(digits)).is_some()
        && (unit.is_empty() || unit_size(unit, MILLISECONDS).is_ok())
}

/// East Asian keyboards give wide digits, which lie at a fixed distance from ASCII's.
fn narrowed(text: &str) -> Cow<'_, str> {
    let narrow = |it| match it {
        '！'..='～' => char::from((u32::from(it) - u32::from('！')) as u8 + b'!'),
        _ => it,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(narrow).collect() }
}

pub(super) fn unit_size(unit: &str, units: Units) -> Result<f64, InputError> {
    const LISTED: usize = 4;

    let known = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
    known.map(|&(_, size)| size).ok_or_else(|| {
        let names: Vec<_> = units.iter().take(LISTED).map(|&(name, _)| name).collect();
        let hint = match names[..] {
            [] => "write the number alone".to_owned(),
            _ => format!("use one of {}", names.join(", ")),
        };
        InputError::new(format!("`{unit}` is not a unit of this column")).hint(hint)
    })
}

/// Cuts after the last digit or decimal point.
fn split_unit(text: &str) -> (&str, &str) {
    let end = text.rfind(|c: char| c.is_ascii_digit() || c == '.').map_or(0, |at| at + 1);
    (&text[..end], text[end..].trim_start())
}
