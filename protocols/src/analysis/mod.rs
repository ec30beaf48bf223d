//! Planning before anything is simulated: how many copies, where, and at what cost.
//!
//! These are the models of Alsberg and others (1976), as plain functions. Times are in seconds and
//! rates are for each second. Bad input gives a [`Problem`] whose path names the field at fault.

pub mod allocation;
pub mod availability;
pub mod cost;
pub mod outages;
pub mod query;
pub mod response;
pub mod units;

use std::collections::BTreeMap;

use backstay_actors::{Problem, require};

/// The largest cost, rate, size or time, which keeps every product of them finite.
pub const LARGEST: f64 = 1e18;

/// Refuses a figure that is negative, past [`LARGEST`] or not a number.
fn amount(path: &str, value: f64) -> Result<(), Problem> {
    let fault = match value {
        0.0..=LARGEST => return Ok(()),
        ..0.0 => format!("{value} is negative"),
        _ if value.is_nan() => "this is not a number".to_owned(),
        _ => format!("{value:e} is past the limit of {LARGEST:e}"),
    };
    Err(Problem::new(path, fault, "write a number from 0 to 1e18"))
}

fn positive(path: &str, value: f64) -> Result<(), Problem> {
    amount(path, value)?;
    require(value >= 1.0 / LARGEST, path, "this cannot be zero", "write a figure above zero")
}

/// Refuses a table that is not `size` by `size`, or that holds anything but amounts.
fn square(path: &str, rows: &[Vec<f64>], size: usize) -> Result<(), Problem> {
    let hint = "give a row and a column for each site, in the order of `sites`";
    if rows.len() != size {
        return Err(Problem::new(
            path,
            format!("there are {} rows for {size} sites", rows.len()),
            hint,
        ));
    }
    rows.iter()
        .enumerate()
        .try_for_each(|(at, row)| amounts(&format!("{path}[{at}]"), row, size, hint))
}

/// Refuses a row that does not have an amount for each site.
fn amounts(path: &str, row: &[f64], sites: usize, hint: &str) -> Result<(), Problem> {
    if row.len() != sites {
        return Err(Problem::new(
            path,
            format!("this row has {} figures for {sites} sites", row.len()),
            hint,
        ));
    }
    let bad = row.iter().position(|value| !(0.0..=LARGEST).contains(value));
    bad.map_or(Ok(()), |at| amount(&format!("{path}[{at}]"), row[at]))
}

/// The position of each name in a list that must not repeat any.
pub struct Names<'a> {
    noun: &'static str,
    positions: BTreeMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    /// The names of the list at `path`, which each name a `noun`.
    pub fn new(
        path: &str,
        noun: &'static str,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, Problem> {
        let mut positions = BTreeMap::new();
        for (at, name) in names.into_iter().enumerate() {
            if positions.insert(name, at).is_some() {
                let hint = format!("give each {noun} a name of its own");
                return Err(Problem::new(
                    format!("{path}[{at}]"),
                    format!("`{name}` is repeated"),
                    hint,
                ));
            }
        }
        require(
            !positions.is_empty(),
            path,
            "the list is empty",
            &format!("add at least one {noun}"),
        )?;
        Ok(Self { noun, positions })
    }

    /// The position of a name that is used at `path`.
    pub fn find(&self, path: &str, name: &str) -> Result<usize, Problem> {
        const LISTED: usize = 12;

        self.positions.get(name).copied().ok_or_else(|| {
            let known: Vec<_> =
                self.positions.keys().take(LISTED).map(|name| format!("`{name}`")).collect();
            let more = if self.positions.len() > LISTED { ", ..." } else { "" };
            let hint = format!("choose from {}{more}", known.join(", "));
            Problem::new(path, format!("unknown {} `{name}`", self.noun), hint)
        })
    }
}
