//! Figures in the units and to the precision that people read.

use backstay_protocols::analysis::units::{DAY, HOUR, YEAR};

/// To three significant digits, or to the unit if it has more than three before the point.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-4..1e9 => trimmed(value, (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A cost, to three decimal places or else three significant digits.
pub(crate) fn amount(value: f64) -> String {
    if (0.1..1e15).contains(&value) { trimmed(value, 3) } else { number(value) }
}

/// A price, to two decimal places or else three significant digits.
pub(crate) fn money(value: f64) -> String {
    if (0.1..1e15).contains(&value) { format!("{value:.2}") } else { number(value) }
}

fn trimmed(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

fn in_units(value: f64, units: &[(f64, f64, &str)]) -> String {
    let fitting = units.iter().rfind(|&&(from, ..)| value >= from);
    let (_, size, name) = fitting.unwrap_or(&units[0]);
    format!("{} {name}", number(value / size))
}

pub(crate) fn time(seconds: f64) -> String {
    const UNITS: [(f64, f64, &str); 6] = [
        (0.0, 1e-3, "ms"),
        (1.0, 1.0, "s"),
        (60.0, 60.0, "min"),
        (HOUR, HOUR, "h"),
        (2.0 * DAY, DAY, "days"),
        (2.0 * YEAR, YEAR, "years"),
    ];
    if seconds.is_finite() { in_units(seconds, &UNITS) } else { "never".to_owned() }
}

pub(crate) fn size(bytes: f64) -> String {
    in_units(
        bytes,
        &[
            (0.0, 1.0, "B"),
            (1e3, 1e3, "kB"),
            (1e6, 1e6, "MB"),
            (1e9, 1e9, "GB"),
            (1e12, 1e12, "TB"),
        ],
    )
}

pub(crate) fn rate(each_second: f64) -> String {
    match each_second {
        1.0.. | 0.0 => format!("{}/s", number(each_second)),
        _ if each_second * HOUR >= 1.0 => format!("{}/h", number(each_second * HOUR)),
        _ => format!("{}/day", number(each_second * DAY)),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{}%", number(100.0 * share))
}

/// The share of time up, with enough nines to show the share that is `down`.
pub(crate) fn availability(down: f64) -> String {
    match down {
        ..1e-12 => "over 99.9999999999%".to_owned(),
        _ => {
            format!("{}%", trimmed(100.0 * (1.0 - down), (-down.log10().floor()).max(2.0) as usize))
        }
    }
}

pub(crate) fn rows<const N: usize>(
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<Vec<String>> {
    rows.into_iter().map(Vec::from).collect()
}

pub(crate) fn headed<const N: usize>(
    header: [&str; N],
    body: impl IntoIterator<Item = [String; N]>,
) -> Vec<Vec<String>> {
    rows([header.map(str::to_owned)].into_iter().chain(body))
}

/// Rows of a label and a figure.
pub(crate) fn labelled<const N: usize>(figures: [(&str, String); N]) -> Vec<Vec<String>> {
    rows(figures.map(|(label, figure)| [label.to_owned(), figure]))
}
