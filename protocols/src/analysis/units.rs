//! Quantities as people write them: `20h`, `600/min`, `1.5GB` and `99.9%`.

use std::str::FromStr;

use serde::Serialize;
use serde_with::DeserializeFromStr;

/// Seconds in an hour.
pub const HOUR: f64 = 3_600.0;
/// Seconds in a day.
pub const DAY: f64 = 24.0 * HOUR;
/// Seconds in a year of 365.25 days.
pub const YEAR: f64 = 365.25 * DAY;
/// Seconds in a month, as `1 month` is read.
pub(super) const MONTH: f64 = 30.44 * DAY;
/// Bytes in a gigabyte.
pub(super) const GIGABYTE: f64 = 1e9;

/// A length of time, such as `20h`, `1.5 days` or `1h 30min`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, DeserializeFromStr)]
pub struct Seconds(pub f64);

/// Events a second, such as `10/s`, `600/min` or `3/2h`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, DeserializeFromStr)]
pub struct Rate(pub f64);

/// A size, such as `200B`, `4KiB` or `1.5 GB`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, DeserializeFromStr)]
pub struct Bytes(pub f64);

/// A fraction from 0 to 1, such as `0.999` or `99.9%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Share(pub f64);

fn unsigned(text: &str) -> Result<&str, String> {
    match text.trim() {
        text if text.starts_with(['-', '−']) => Err(format!("`{text}` is negative")),
        text => Ok(text),
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (0.0..=super::LARGEST).contains(number))
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser takes `M` for months, and so would make `30M` very long.
        let time = humantime::parse_duration(&unsigned(text)?.to_lowercase());
        let time =
            time.map_err(|_| format!("`{text}` is not a time such as 250ms, 30min or 20h"))?;
        Ok(Self(time.as_secs_f64()))
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (count, period) = unsigned(text)?.split_once('/').unwrap_or((text, "s"));
        let period = period.trim();
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        let period = format!("{one}{period}").parse::<Seconds>().ok().filter(|time| time.0 > 0.0);
        let rate = number(count).zip(period).map(|(count, period)| Self(count / period.0));
        rate.ok_or_else(|| format!("`{text}` is not a rate such as 10/s, 600/min or 5000/day"))
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = unsigned(text)?.parse::<bytesize::ByteSize>();
        let size =
            size.map_err(|_| format!("`{text}` is not a size such as 200B, 4KiB or 1.5GB"))?;
        Ok(Self(size.as_u64() as f64))
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = match unsigned(text)?.strip_suffix('%') {
            Some(percent) => number(percent).map(|percent| percent / 100.0),
            None => number(text),
        };
        let share = share.filter(|&share| share <= 1.0).map(Self);
        share.ok_or_else(|| format!("`{text}` is not a share such as 0.95 or 95%"))
    }
}
