//! `backstay study availability`: the figures of the 1976 report, worked out again.

use std::ops::RangeInclusive;

use backstay_actors::Problem;
use backstay_protocols::analysis::availability::{Host, Repair};
use backstay_protocols::analysis::query::{Confidence, Sample};
use backstay_protocols::analysis::units::{DAY, HOUR, YEAR};
use serde::Serialize;

use super::Answer;
use crate::page::Page;
use crate::report::figures::{headed, number};

const PREFACE: &str = "\
Alsberg and others (1976) take 20 h between failures and 2 h to repair. Where they speak of two
hours down a day, a host is down 1/12 of the time, and those rows use that. A figure agrees if ours
is within a tenth of theirs, or of their range.";

const NOTES: &str = "\
(1) The report assumes a gain of 5%. Ours is a hot backup that fails independently.
(2) The report's distribution of repair times is in another report. Neither a fixed nor an
    exponential time comes near its 0.7, and its month follows only from that figure.
(3) The report does not give the length of the critical phase. Centuries need it to be under 0.82 s.
(4) For errors 1 to 4 h apart. The report's own failure and repair rates are in another report.

These cannot be reproduced at all, as the report lacks their data: that a backup on tape gains
nothing (`model availability --ready` shows when that is so), and the trial of 22 sampled queries.";

#[derive(Serialize)]
struct Claim {
    claim: &'static str,
    published: RangeInclusive<f64>,
    ours: RangeInclusive<f64>,
    agreement: &'static str,
}

fn claim(claim: &'static str, published: RangeInclusive<f64>, ours: RangeInclusive<f64>) -> Claim {
    let is_near = |figure: &f64| (published.start() * 0.9..=published.end() * 1.1).contains(figure);
    let overlaps = ours.start() <= published.end() && published.start() <= ours.end();
    let agreement = match is_near(ours.start()) && is_near(ours.end()) {
        true => "agrees",
        false if overlaps => "overlaps",
        false => "not reproduced",
    };
    Claim { claim, published, ours, agreement }
}

fn point(name: &'static str, published: f64, ours: f64) -> Claim {
    claim(name, published..=published, ours..=ours)
}

fn claims() -> Result<Vec<Claim>, Problem> {
    let host = |mtbf, repair| Host::new(mtbf * HOUR, 2.0 * HOUR, repair);
    let (usual, daily) = (host(20.0, Repair::Fixed)?, host(22.0, Repair::Fixed)?);
    let fixed = usual.double_failure(HOUR / 2.0);
    let exponential = host(20.0, Repair::Exponential)?.double_failure(HOUR / 2.0);
    let too_late = exponential.third_copy_too_late..=fixed.third_copy_too_late;
    let useful_every = fixed.every_s / (1.0 - fixed.third_copy_too_late);
    let years = |window| usual.integrity_interval(2, window).map(|time| time / YEAR);
    let degraded = |hosts| -> Result<_, Problem> {
        let days =
            |hours: f64| daily.resilience(2, hosts).undetected_error_interval(hours * HOUR / DAY);
        Ok(days(1.0)?..=days(4.0)?)
    };
    let interval = Sample::new(50, 500, 100_000)?.normal_interval(Confidence::new(0.95)?);
    Ok(vec![
        point("One copy: availability", 0.917, 1.0 - daily.down()),
        point("With a backup: minutes down a day (1)", 54.0, daily.copies_down(2, 0.0) * 1_440.0),
        point("The backup fails during a repair: chance", 0.1, fixed.chance),
        point("Hours up between such failures", 200.0, 20.0 / fixed.chance),
        point("Hours that both are then down", 1.0, fixed.repair_left_s / HOUR),
        claim("The primary beats a third copy: chance (2)", 0.7..=1.0, too_late),
        point("Days between uses of a third copy (2)", 30.0, useful_every / DAY),
        claim(
            "Two-host resiliency: years between failures (3)",
            100.0..=1_000.0,
            years(1.0)?..=years(0.1)?,
        ),
        point(
            "Three hosts: minutes a day with fewer than two",
            30.0,
            daily.fewer_up(2, 3) * 1_440.0,
        ),
        claim("Degraded, two hosts: days between errors (4)", 1.0..=2.0, degraded(2)?),
        claim("Degraded, three hosts (4)", 3.0..=9.0, degraded(3)?),
        claim("Degraded, four hosts (4)", 30.0..=30.0, degraded(4)?),
        claim(
            "50 matches in 500 of 100,000 rows: 95% interval",
            0.074..=0.126,
            interval.low..=interval.high,
        ),
    ])
}

pub(super) fn run() -> Answer {
    let claims = claims().expect("the report's parameters are sound");
    let shown = |range: &RangeInclusive<f64>| match range.start() == range.end() {
        true => number(*range.start()),
        false => format!("{} to {}", number(*range.start()), number(*range.end())),
    };
    let row = |it: &Claim| {
        [it.claim.to_owned(), shown(&it.published), shown(&it.ours), it.agreement.to_owned()]
    };
    let mut page = Page::new("Availability", None);
    page.prose(PREFACE);
    page.heading("The report's figures");
    page.table(4, headed(["", "published", "ours", ""], claims.iter().map(row)));
    page.prose(NOTES);
    Answer { page, json: serde_json::json!({ "study": "availability", "claims": claims }) }
}
