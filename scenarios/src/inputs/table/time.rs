//! Columns of times. The whole column settles how its dates are written.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::{Cell, Field, Table, Units};
use crate::inputs::InputError;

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
        let mut agreed: Option<Vec<Option<f64>>> = None;
        let mut furthest_failure = 0;
        for style in
            [Style::Number, Style::Iso, Style::TimeOfDay].into_iter().chain(DATES.map(Style::Date))
        {
            let read = |(at, cell): (usize, Cell)| match cell.is_missing() {
                true => Ok(None),
                false => style.read(cell).map(Some).ok_or(at),
            };
            let cells = self.cells_of(fields).enumerate();
            let times: Vec<_> = match cells.map(read).collect() {
                Ok(times) => times,
                Err(at) => {
                    furthest_failure = furthest_failure.max(at);
                    continue;
                }
            };
            let start = times.iter().flatten().copied().min().unwrap_or_default();
            let since = |time: SignedDuration| time.saturating_sub(start).as_secs_f64();
            let times: Vec<_> = times.into_iter().map(|time| time.map(since)).collect();
            let agreed = agreed.get_or_insert_with(|| times.clone());
            if let Some(at) = agreed.iter().zip(&times).position(|(one, other)| one != other) {
                return Err(self.time_error(
                    fields,
                    at,
                    "could have its day, month and year in more than one order",
                ));
            }
        }
        agreed.ok_or_else(|| {
            self.time_error(
                fields,
                furthest_failure,
                "is not a time, or not written like those above",
            )
        })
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
            .hint("write times as 2015-09-12T14:30:00Z, or in seconds")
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
