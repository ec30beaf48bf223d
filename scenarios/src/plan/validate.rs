//! Checks that several parts of a scenario need.

use backstay_actors::trace::Filter;
use backstay_actors::{Duration, Problem, Roster, SiteId, require};

use crate::Protocol;
use crate::inputs::suggest;

pub(super) fn filter(filter: &Filter, roster: &Roster, protocol: &Protocol) -> Result<(), Problem> {
    if let Some(name) = filter.sites.iter().find(|name| roster.find(name).is_none()) {
        return Err(unknown(
            "sites",
            "site",
            name,
            roster.actors().map(|actor| roster.name(actor)),
        ));
    }
    let known = [protocol.kinds(), backstay_actors::trace::Category::names()].concat();
    filter.kinds.iter().try_for_each(|kind| known_word("kinds", "message kind", kind, &known))?;
    let is_empty = filter.until.is_some_and(|until| until <= filter.since);
    require(!is_empty, "until", "the window ends before it begins", "put `until` after `since`")
}

pub(super) fn unknown(
    path: &str,
    noun: &str,
    word: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Problem {
    Problem::new(path, format!("unknown {noun} `{word}`"), suggest(word, known)).at_text(word)
}

pub(super) fn known_word(
    path: &str,
    noun: &str,
    word: &str,
    known: &[&str],
) -> Result<(), Problem> {
    if known.contains(&word) { Ok(()) } else { Err(unknown(path, noun, word, known)) }
}

pub(super) fn probability(path: &str, value: Option<f64>) -> Result<(), Problem> {
    match value {
        Some(value) if !(0.0..=1.0).contains(&value) => {
            let hint = "write a fraction from 0 to 1, such as 0.015 for 1.5%";
            Err(Problem::new(path, format!("{value} is not a probability"), hint))
        }
        _ => Ok(()),
    }
}

pub(super) fn positive(path: &str, time: Option<Duration>) -> Result<(), Problem> {
    require(time != Some(Duration::ZERO), path, "this time cannot be zero", "make it longer")
}

/// The one site of that name.
pub(super) fn site_named(path: &str, name: &str, roster: &Roster) -> Result<SiteId, Problem> {
    let sites = (0..roster.sites()).map(|site| roster.name(SiteId(site)));
    let site = roster.find(name).filter(|site| site.0 < roster.sites());
    site.ok_or_else(|| unknown(path, "site", name, sites))
}
