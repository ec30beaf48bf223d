//! Conditions on the rows of a table, such as `rank=major|colonel` and `age<50`.

use std::cmp::Ordering;
use std::str::FromStr;

use backstay_scenarios::inputs::table::{Cell, DateStyle, Row, Table, parse_quantity};
use backstay_scenarios::inputs::{InputError, suggest};

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Equal,
    Unequal,
    Contains,
    /// The cell is on this side of the value, or with `true` equal to it.
    Beyond(Ordering, bool),
}

/// Longer signs come before those that they start with.
const SIGNS: [(&str, Relation); 9] = [
    ("<=", Relation::Beyond(Ordering::Less, true)),
    (">=", Relation::Beyond(Ordering::Greater, true)),
    ("!=", Relation::Unequal),
    ("<>", Relation::Unequal),
    ("==", Relation::Equal),
    ("<", Relation::Beyond(Ordering::Less, false)),
    (">", Relation::Beyond(Ordering::Greater, false)),
    ("=", Relation::Equal),
    ("~", Relation::Contains),
];

/// A column, a sign, and one or more values.
#[derive(Clone)]
pub(in crate::cli) struct Condition {
    column: String,
    relation: Relation,
    /// Each in lower case, and as a number if it is one.
    values: Vec<(String, Option<f64>)>,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let starts =
            |(at, _)| SIGNS.iter().find(|it| text[at..].starts_with(it.0)).map(|it| (at, *it));
        let (at, (sign, relation)) = text
            .char_indices()
            .find_map(starts)
            .ok_or("write a column, one of = != < <= > >= ~, and a value, as in 'age>=30'")?;
        let bare = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let value = |text| {
            let text = bare(text).to_lowercase();
            let number = parse_quantity(&text, &[]).ok();
            (text, number)
        };
        let values: Vec<_> = text[at + sign.len()..].split('|').map(value).collect();
        let is_orderable =
            matches!(&values[..], [(text, number)] if number.is_some() || is_iso_date(text));
        if matches!(relation, Relation::Beyond(..)) && !is_orderable {
            return Err(format!(
                "`{sign}` needs one number, or a date such as 2024-03-31; give each condition on its own"
            ));
        }
        if values
            .iter()
            .any(|(text, _)| text.contains(" and ") && text.contains(['=', '<', '>', '~']))
        {
            return Err("give each condition on its own; all of them must hold".to_owned());
        }
        Ok(Self { column: bare(&text[..at]), relation, values })
    }
}

/// Such dates sort as their text does.
fn is_iso_date(text: &str) -> bool {
    let shape = |(at, byte): (usize, &u8)| {
        if at == 4 || at == 7 { *byte == b'-' } else { byte.is_ascii_digit() }
    };
    text.as_bytes().get(..10).is_some_and(|date| date.iter().enumerate().all(shape))
}

/// A day includes all of its times, and either mark may stand before a time.
fn compare_dates(cell: &str, date: &str) -> Ordering {
    let plain = |byte| if byte == b't' { b' ' } else { byte };
    cell.bytes().take(date.len()).map(plain).cmp(date.bytes().map(plain))
}

impl Condition {
    /// How a column writes its dates, if it is compared with one and does not put the year first.
    fn dates(&self, table: &Table, column: usize) -> Result<Option<DateStyle>, InputError> {
        let has_date =
            self.relation != Relation::Contains && self.values.iter().any(|it| is_iso_date(&it.0));
        let is_other = || {
            let first = table.rows().map(|row| row.cell(column)).find(|cell| !cell.is_missing());
            first.is_some_and(|cell| !is_iso_date(cell.text()))
        };
        (has_date && is_other()).then(|| table.date_style(column)).transpose()
    }

    fn holds(&self, cell: Cell, dates: Option<DateStyle>) -> Result<bool, InputError> {
        let rewritten = dates.and_then(|style| style.to_iso(cell));
        let text = rewritten.as_deref().unwrap_or(cell.text()).to_lowercase();
        let is_equal = |(value, number): &(String, Option<f64>)| {
            *value == text
                || (is_iso_date(value) && compare_dates(&text, value).is_eq())
                || (number.is_some() && cell.number().ok() == *number)
        };
        Ok(match self.relation {
            Relation::Equal => self.values.iter().any(is_equal),
            Relation::Unequal => !self.values.iter().any(is_equal),
            Relation::Contains => self.values.iter().any(|(value, _)| text.contains(value)),
            Relation::Beyond(..) if cell.is_missing() => false,
            Relation::Beyond(side, or_equal) => {
                let order = match &self.values[0] {
                    (_, Some(number)) => {
                        cell.number()?.partial_cmp(number).expect("both are finite")
                    }
                    (date, None) if is_iso_date(&text) => compare_dates(&text, date),
                    _ => {
                        let error = cell
                            .error(format!("`{}` is not a date such as 2024-03-31", cell.text()));
                        return Err(error.hint("write the column's dates with the year first"));
                    }
                };
                order == side || (or_equal && order.is_eq())
            }
        })
    }
}

/// Conditions that must all hold, each with the position of its column in one table.
pub(super) struct Filter<'a>(Vec<(usize, &'a Condition, Option<DateStyle>)>);

impl<'a> Filter<'a> {
    pub(super) fn new(table: &Table, conditions: &'a [Condition]) -> Result<Self, InputError> {
        let header = table.header();
        let names: Vec<_> = header.cells().map(Cell::text).collect();
        // Other marks count, since `c++` is not `c#`.
        let plain = |name: &str| name.to_lowercase().replace([' ', '_', '-'], "");
        let locate = |condition: &'a Condition| {
            let wanted = &condition.column;
            let mut found: Vec<_> =
                (0..names.len()).filter(|&at| plain(names[at]) == plain(wanted)).collect();
            if found.iter().any(|&at| names[at] == wanted) {
                found.retain(|&at| names[at] == wanted);
            }
            match found[..] {
                [at] => Ok((at, condition, condition.dates(table, at)?)),
                [] => Err(header
                    .cell(0)
                    .error(format!("the header has no `{wanted}` column"))
                    .hint(suggest(wanted, &names))),
                [_, second, ..] => Err(header
                    .cell(second)
                    .error(format!("two columns could be `{wanted}`"))
                    .hint("rename one")),
            }
        };
        conditions.iter().map(locate).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn matches(&self, row: Row) -> Result<bool, InputError> {
        self.0.iter().try_fold(true, |all, &(at, condition, dates)| {
            Ok(condition.holds(row.cell(at), dates)? && all)
        })
    }
}
