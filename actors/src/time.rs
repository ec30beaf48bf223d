//! Instants and lengths of time, in whole nanoseconds so that every platform agrees on them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The longest time that a file may name. Sums of a few dozen still fit in a [`Time`].
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// An instant, counted from the start of the run. A slow clock can read before the start.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(i64);

/// A length of time. Files spell it with a unit: `"10ms"`, `"1.5s"`, `"2h 30m"`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(u64);

/// How far a clock is ahead, or behind if negative: `"-250ms"`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(i64);

impl Time {
    /// The start of the run.
    pub const ZERO: Self = Self(0);
    /// Later than anything that happens.
    pub const NEVER: Self = Self(i64::MAX);

    /// The instant that many nanoseconds after the start.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the start.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// The time since the start.
    pub fn elapsed(self) -> Duration {
        self - Self::ZERO
    }

    /// How far this is ahead of `other`, or behind it.
    pub const fn offset_from(self, other: Self) -> Offset {
        Offset(self.0.saturating_sub(other.0))
    }
}

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// That many nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// That many microseconds.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros.saturating_mul(1_000))
    }

    /// That many milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// That many seconds.
    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    /// That many milliseconds, to the nearest nanosecond. A negative figure gives zero.
    pub fn from_millis_f64(millis: f64) -> Self {
        Self::from_millis(1).times(millis)
    }

    /// The length in nanoseconds.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The length in milliseconds.
    pub fn as_millis_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The length in seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// Whether this is no time at all.
    pub const fn is_zero(&self) -> bool {
        self.0 == 0
    }

    /// This length scaled by `factor`. A negative factor gives zero.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor + 0.5) as u64)
    }

    /// The nearest length with at most that many significant digits.
    #[must_use]
    pub fn rounded(self, digits: u32) -> Self {
        let unit = 10u64.pow((self.0.checked_ilog10().unwrap_or(0) + 1).saturating_sub(digits));
        Self(self.0.saturating_add(unit / 2) / unit * unit)
    }
}

impl Offset {
    /// A right clock.
    pub const ZERO: Self = Self(0);

    /// That many nanoseconds ahead.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds ahead.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// The size of the error, whichever its direction.
    pub const fn abs(self) -> Duration {
        Duration(self.0.unsigned_abs())
    }
}

impl Add<Duration> for Time {
    type Output = Self;
    #[inline]
    fn add(self, length: Duration) -> Self {
        Self(self.0.saturating_add(length.0.min(i64::MAX as u64) as i64))
    }
}

impl Add<Offset> for Time {
    type Output = Self;
    fn add(self, offset: Offset) -> Self {
        Self(self.0.saturating_add(offset.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;
    fn sub(self, length: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(length.0))
    }
}

/// The time from an earlier instant to a later one; zero if they are the other way round.
impl Sub for Time {
    type Output = Duration;
    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0).max(0) as u64)
    }
}

impl Add for Duration {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Duration {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// The difference, or zero if the second is the longer.
impl Sub for Duration {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u32> for Duration {
    type Output = Self;
    fn mul(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl Div<u32> for Duration {
    type Output = Self;
    fn div(self, parts: u32) -> Self {
        Self(self.0 / u64::from(parts))
    }
}

impl Add for Offset {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl From<std::time::Duration> for Duration {
    fn from(length: std::time::Duration) -> Self {
        Self(length.as_nanos().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Duration> for std::time::Duration {
    fn from(length: Duration) -> Self {
        Self::from_nanos(length.0)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.0.unsigned_abs() / 1_000;
        let sign = if self.0 < 0 { "-" } else { "" };
        write!(f, "{sign}{}.{:03}ms", micros / 1_000, micros % 1_000)
    }
}

/// Exact, so that what is written reads back the same.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, unit) = if self.0 >= 1_000_000_000 { (9, "s") } else { (6, "ms") };
        let scale = 10u64.pow(digits as u32);
        let figure = format!("{}.{:0digits$}", self.0 / scale, self.0 % scale);
        f.pad(&format!("{}{unit}", figure.trim_end_matches('0').trim_end_matches('.')))
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.0 < 0 { "-" } else { "" }, self.abs())
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.split(|it: char| !it.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!(
                "`{text}` could be minutes or months; write \"min\" or \"months\""
            ));
        }
        match humantime::parse_duration(&text.trim().to_ascii_lowercase()).map(Self::from) {
            Ok(length) if length <= LONGEST => Ok(length),
            Ok(_) | Err(humantime::DurationError::NumberOverflow) => {
                Err(format!("`{text}` is out of range; times go from 1ns to 3650days"))
            }
            Err(_) if text.trim().starts_with('-') => {
                Err(format!("`{text}` is negative; write a time of zero or more"))
            }
            Err(_) if text.trim().parse::<f64>().is_ok() => Err(needs_unit(text.trim())),
            Err(_) => Err(format!("`{text}` is not a time; write one like \"10ms\" or \"1.5s\"")),
        }
    }
}

impl FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let size: Duration = text.strip_prefix(['-', '+']).unwrap_or(text).parse()?;
        Ok(Self(size.0 as i64 * if text.starts_with('-') { -1 } else { 1 }))
    }
}

fn needs_unit(figure: impl fmt::Display) -> String {
    format!("the time `{figure}` has no unit; write \"{figure}ms\" or \"{figure}s\"")
}

struct Spelt<T>(PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for Spelt<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time such as \"10ms\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, figure: u64) -> Result<T, E> {
        Err(E::custom(needs_unit(figure)))
    }

    fn visit_f64<E: de::Error>(self, figure: f64) -> Result<T, E> {
        Err(E::custom(needs_unit(figure)))
    }
}

/// Text in files, and plain nanoseconds on the wire.
macro_rules! serde_as_text {
    ($($type:ident),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                if out.is_human_readable() { out.collect_str(self) } else { self.0.serialize(out) }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                if input.is_human_readable() {
                    input.deserialize_any(Spelt(PhantomData))
                } else {
                    Deserialize::deserialize(input).map(Self)
                }
            }
        }
    )*};
}
serde_as_text!(Duration, Offset);
crate::id::debug_as_display!(Time, Duration, Offset);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_duration_reads_back_the_same() {
        for nanos in [0, 1, 999, 10_000_000, 999_999_999, 1_000_000_001, 86_400_123_456_789] {
            let length = Duration::from_nanos(nanos);
            assert_eq!(length.to_string().parse(), Ok(length));
        }
    }

    #[test]
    fn a_bad_time_says_what_is_wrong_with_it() {
        for (text, cause) in [("5", "no unit"), ("-5s", "negative"), ("99years", "out of range")] {
            assert!(text.parse::<Duration>().unwrap_err().contains(cause));
        }
        assert_eq!("-2ms".parse(), Ok(Offset::from_nanos(-2_000_000)));
    }
}
