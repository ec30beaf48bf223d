//! What `model availability --outages` says about a log.

use std::path::Path;

use backstay_protocols::analysis::outages::{Comparison, Dispersion, Fit, Log, MeanTime, Outage};
use backstay_scenarios::inputs::InputError;
use backstay_scenarios::inputs::outages::OutageLog;
use serde_json::{Value, json};

use super::blame_option;
use crate::page::Page;
use crate::report::figures::{headed, labelled, number, percent, time};

/// Failures this close together count as simultaneous, in seconds.
const TOGETHER: f64 = 60.0;
/// A failure is a relapse if it follows a repair within this share of the mean time to failure.
const SOON: f64 = 0.01;

/// Adds the fit and the tests to the page.
pub(super) fn describe(
    page: &mut Page,
    path: &Path,
    fleet: Option<u32>,
) -> Result<(Fit, Value), InputError> {
    let OutageLog { hosts: named, outages, overlaps, span } = OutageLog::read(path)?;
    let (count, named) = (outages.len(), named.len());
    let hosts = fleet.map_or(named, |fleet| fleet as usize);
    let outages = outages.into_iter().map(|it| Outage { host: it.host, down: it.down, up: it.up });
    let log = Log::new(outages.collect(), hosts, span).map_err(blame_option)?;
    let fit = log.fit();

    let mut preface = format!("The log has {count} outages of {named} hosts in {}.", time(span));
    if overlaps > 0 {
        preface += &format!(" Rows joined to an overlapping one: {overlaps}.");
    }
    preface += &match fleet {
        Some(_) => format!("\nIt watched {hosts} hosts."),
        None => {
            "\nIf it also watched hosts that never failed, give the total as --fleet.".to_owned()
        }
    };
    page.prose(preface);
    let mean = |it: MeanTime| {
        format!("{} (95%: {} to {})", time(it.mean_s), time(it.low_s), time(it.high_s))
    };
    page.heading("Fit");
    page.table(
        2,
        labelled([
            ("mean time to failure", mean(fit.mtbf)),
            ("mean time to repair", mean(fit.mttr)),
            ("median repair", time(fit.median_repair_s)),
            ("90th percentile", time(fit.p90_repair_s)),
            (
                "variation of repairs",
                format!("{} (fixed is 0, exponential 1)", number(fit.repair_variation)),
            ),
        ]),
    );

    let (in_time, by_host) = (log.clustering_in_time(), log.clustering_by_host());
    page.heading("Clustering");
    page.table(
        2,
        headed(
            ["failures", "verdict", "variance / mean", "p"],
            [test("in time", in_time), test("by host", by_host)],
        ),
    );

    let soon = SOON * fit.mtbf.mean_s;
    let (pair, triple) = (log.all_down(2), log.all_down(3));
    let (close_pairs, relapses) = (log.close_pairs(TOGETHER), log.relapses(soon));
    let body = [
        pair.map(|it| compared("two given hosts are down", it, percent)),
        triple.map(|it| compared("three given hosts are down", it, percent)),
        pair.map(|_| {
            compared(&format!("pairs of hosts fail within {}", time(TOGETHER)), close_pairs, number)
        }),
        Some(compared(
            &format!("a host fails within {} of its repair", time(soon)),
            relapses,
            number,
        )),
    ];
    page.heading("How far independence is off");
    page.table(
        1,
        headed(["", "in the log", "if independent", "ratio"], body.into_iter().flatten()),
    );
    let json = json!({
        "count": count,
        "overlaps": overlaps,
        "hosts_named": named,
        "hosts": hosts,
        "span_s": span,
        "fit": fit,
        "clustering": { "in_time": in_time, "by_host": by_host },
        "independence": { "two_down": pair, "three_down": triple, "close_pairs": close_pairs, "relapses": relapses },
    });
    Ok((fit, json))
}

fn test(name: &str, test: Option<Dispersion>) -> [String; 4] {
    let Some(Dispersion { index, p_value, is_clustered }) = test else {
        return [name, "too few to tell", "", ""].map(str::to_owned);
    };
    let verdict = if is_clustered { "clustered" } else { "no sign of clusters" };
    let p_value = if p_value < 1e-4 { "< 0.0001".to_owned() } else { number(p_value) };
    [name.to_owned(), verdict.to_owned(), number(index), p_value]
}

fn compared(name: &str, figures: Comparison, show: fn(f64) -> String) -> [String; 4] {
    let Comparison { observed, independent } = figures;
    let ratio = Some(observed / independent).filter(|ratio| ratio.is_finite());
    [name.to_owned(), show(observed), show(independent), ratio.map(number).unwrap_or_default()]
}
