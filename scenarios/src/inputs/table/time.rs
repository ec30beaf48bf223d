//! Columns of times. The whole column settles how its dates are written.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::{Cell, Field, Table};
use crate::inputs::InputError;

const DATES: [&str; 12] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%Y.%m.%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%B %d, %Y",
];
const CLOCKS: [&str; 5] = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];

/// How one column writes its dates.
#[derive(Clone, Copy)]
pub struct DateStyle(Style);

impl DateStyle {
    /// A cell of that column in the form `2024-03-31T14:30:00`, unless it is missing.
    pub fn to_iso(self, cell: Cell) -> Option<String> {
        let time = Timestamp::from_duration(self.0.read(cell)?).ok()?;
        Some(Offset::UTC.to_datetime(time).to_string())
    }
}

/// One way to write times.
#[derive(Clone, Copy)]
enum Style {
    Number,
    Iso,
    TimeOfDay,
    Date(&'static str),
}

impl Table<'_> {
    /// For each cell of these columns, row by row, the seconds since the earliest. A time is a
    /// date, a time of day, or a number in the column's units. Without a zone it is in UTC.
    pub fn seconds_from_start(&self, fields: &[Field]) -> Result<Vec<Option<f64>>, InputError> {
        self.refuse_serial_dates(fields)?;
        let styles = [Style::Number, Style::Iso, Style::TimeOfDay].into_iter();
        let from_start = |times: Vec<Option<SignedDuration>>| {
            let start = times.iter().flatten().copied().min().unwrap_or_default();
            let since = |time: SignedDuration| time.saturating_sub(start).as_secs_f64();
            times.into_iter().map(|time| time.map(since)).collect()
        };
        Ok(self.agree(fields, styles.chain(DATES.map(Style::Date)), from_start)?.1)
    }

    /// How the column at this position writes its dates.
    pub fn date_style(&self, column: usize) -> Result<DateStyle, InputError> {
        let styles = std::iter::once(Style::Iso).chain(DATES.map(Style::Date));
        Ok(DateStyle(self.agree(&[Field::at(column)], styles, |times| times)?.0))
    }

    /// A style that reads every cell, and what it makes of them. All such styles must agree.
    fn agree<T: PartialEq>(
        &self,
        fields: &[Field],
        styles: impl Iterator<Item = Style>,
        meaning: impl Fn(Vec<Option<SignedDuration>>) -> Vec<T>,
    ) -> Result<(Style, Vec<T>), InputError> {
        let (mut agreed, mut furthest_failure) = (None::<(Style, Vec<T>)>, 0);
        for style in styles {
            let read = |(at, cell): (usize, Cell)| match cell.is_missing() {
                true => Ok(None),
                false => style.read(cell).map(Some).ok_or(at),
            };
            let times = self.cells_of(fields).enumerate().map(read).collect::<Result<_, _>>();
            match (times.map(&meaning), &agreed) {
                (Err(at), _) => furthest_failure = furthest_failure.max(at),
                (Ok(times), None) => agreed = Some((style, times)),
                (Ok(times), Some((_, first))) => {
                    if let Some(at) = first.iter().zip(&times).position(|(a, b)| a != b) {
                        let fault = "could have its day, month and year in more than one order";
                        return Err(self.time_error(fields, at, fault));
                    }
                }
            }
        }
        let fault = "is not a time, or not written like those above";
        agreed.ok_or_else(|| self.time_error(fields, furthest_failure, fault))
    }

    /// Dates can be saved as days since 1900, or as 20240331, and both look like seconds.
    fn refuse_serial_dates(&self, fields: &[Field]) -> Result<(), InputError> {
        const RECENT_DATES: [std::ops::Range<f64>; 2] = [30_000.0..60_000.0, 1.98e7..2.07e7];

        let is_serial = |cell: Cell| {
            !cell.field.has_unit
                && !cell.text().contains(char::is_alphabetic)
                && cell
                    .number()
                    .is_ok_and(|number| RECENT_DATES.iter().any(|it| it.contains(&number)))
        };
        let times = || self.cells_of(fields).filter(|cell| !cell.is_missing());
        match times().next().filter(|_| times().all(is_serial)) {
            Some(cell) => Err(cell
                .error(format!("`{}` could be a date, or a number of seconds", cell.text()))
                .hint("write dates as 2024-03-31, or give the header a unit, as in `time (s)`")),
            None => Ok(()),
        }
    }

    fn cells_of(&self, fields: &[Field]) -> impl Iterator<Item = Cell<'_>> {
        self.rows().flat_map(move |row| fields.iter().map(move |&field| row.get(field)))
    }

    fn time_error(&self, fields: &[Field], at: usize, fault: &str) -> InputError {
        let cell = self.cells_of(fields).nth(at).expect("that cell was read");
        cell.error(format!("`{}` {fault}", cell.text()))
            .hint("write times with the year first, as in 2015-09-12 or 2015-09-12T14:30:00Z")
    }
}

impl Style {
    fn read(self, cell: Cell) -> Option<SignedDuration> {
        let text = cell.text();
        let in_utc =
            |time: DateTime| Offset::UTC.to_timestamp(time).ok().map(Timestamp::as_duration);
        match self {
            Self::Number => {
                SignedDuration::try_from_secs_f64(unix_seconds(cell.number().ok()?)).ok()
            }
            // The basic form of a date, 20150912, is left to be a number.
            Self::Iso if !text.contains(['-', 'T']) => None,
            Self::Iso => match text.parse::<Timestamp>() {
                Ok(time) => Some(time.as_duration()),
                Err(_) => in_utc(text.trim_end_matches(" UTC").parse().ok()?),
            },
            Self::TimeOfDay => CLOCKS.iter().find_map(|clock| {
                let time = strtime::parse(clock.trim_start(), text).ok()?.to_time().ok()?;
                Some(time.duration_since(jiff::civil::Time::midnight()))
            }),
            Self::Date(date) => CLOCKS.iter().find_map(|clock| {
                in_utc(strtime::parse(format!("{date}{clock}"), text).ok()?.to_datetime().ok()?)
            }),
        }
    }
}

/// A count of seconds past the year 5000 can only be a Unix time in a finer unit.
fn unix_seconds(mut number: f64) -> f64 {
    while number > 1e11 {
        number /= 1e3;
    }
    number
}
