//! The checks on settings that many protocols make, so that all refuse in the same words.

use std::fmt::Display;
use std::ops::RangeInclusive;

use backstay_actors::{Duration, Problem};

/// "`copies` cannot be 9", with the range that it may be in.
pub(crate) fn within<T: PartialOrd + Display>(
    path: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Problem> {
    if range.contains(&value) {
        return Ok(());
    }
    let hint = format!("write a number from {} to {}", range.start(), range.end());
    Err(cannot_be(path, value, hint))
}

pub(crate) fn at_least(path: &str, value: u32, least: u32) -> Result<(), Problem> {
    if value >= least {
        return Ok(());
    }
    Err(cannot_be(path, value, format!("write at least {least}")))
}

pub(crate) fn share(path: &str, value: f64) -> Result<(), Problem> {
    within(path, value, 0.0..=1.0)
}

/// `harm` says what a time of zero would do.
pub(crate) fn nonzero(path: &str, time: Option<Duration>, harm: &str) -> Result<(), Problem> {
    if time != Some(Duration::ZERO) {
        return Ok(());
    }
    let hint = "write a time above zero, or leave it out";
    Err(cannot_be(path, format_args!("zero: {harm}"), hint.into()))
}

/// `harm` says what a shorter time would do.
pub(crate) fn long_enough(
    path: &str,
    time: Duration,
    least: Duration,
    harm: &str,
) -> Result<(), Problem> {
    if time >= least {
        return Ok(());
    }
    Err(cannot_be(path, format_args!("{time}: {harm}"), format!("make it at least {least}")))
}

pub(crate) fn site_limit(protocol: &str, sites: u32, most: u32) -> Result<(), Problem> {
    limit("sites", protocol, "sites", sites, most)
}

/// `nouns` is what the protocol makes of the workload's `keys`.
pub(crate) fn key_limit(protocol: &str, nouns: &str, keys: u32, most: u32) -> Result<(), Problem> {
    limit("workload.keys", protocol, nouns, keys, most)
}

pub(crate) fn known_site(path: &str, site: u32, sites: u32) -> Result<(), Problem> {
    known(path, "site", site, sites, "")
}

/// `noun` is what the protocol makes of one of the workload's `keys`.
pub(crate) fn known_key(path: &str, noun: &str, key: u32, keys: u32) -> Result<(), Problem> {
    known(path, noun, key, keys, "; see `keys`")
}

fn cannot_be(path: &str, value: impl Display, hint: String) -> Problem {
    let field = path.trim_start_matches("config.");
    Problem::new(path, format!("`{field}` cannot be {value}"), hint)
}

fn limit(path: &str, protocol: &str, nouns: &str, count: u32, most: u32) -> Result<(), Problem> {
    if count <= most {
        return Ok(());
    }
    Err(Problem::new(path, format!("{protocol} takes at most {most} {nouns}"), "use fewer"))
}

fn known(path: &str, noun: &str, number: u32, count: u32, more: &str) -> Result<(), Problem> {
    if number < count {
        return Ok(());
    }
    let hint = format!("{noun}s are numbered from 0 to {}{more}", count - 1);
    Err(Problem::new(path, format!("there is no {noun} {number}"), hint))
}
