//! The page of one run.

use std::collections::{BTreeMap, VecDeque};

use backstay_actors::Time;
use backstay_actors::history::Timing;
use backstay_actors::trace::{Entry, Filter, Recording};
use backstay_scenarios::check::Judgement;
use backstay_scenarios::run::Timebase;
use backstay_scenarios::statistics::{Latencies, Statistics};
use maud::html;

use super::charts::{Bar, Plot, Series, bars};
use super::{Page, badge};
use crate::output::printable;
use crate::report::run as text;
use crate::{Plan, Report, diagram};

/// The plot of latency over time keeps the slowest and the fastest operation of each such slice.
const SLICES: f64 = 500.0;
const MOST_SERIES: usize = 8;
const MOST_ROWS: usize = 200;
const DIAGRAM_ENTRIES: usize = 80;
const MOST_BYSTANDERS: usize = 16;

pub(crate) fn page(
    plan: &Plan,
    report: &Report,
    statistics: &Statistics,
    timebase: Timebase,
) -> Page {
    let mut page = Page::new(plan.name(), Some(report.verdict()));
    page.prose(format!("{}.", text::outline(plan)));
    page.heading("Checks");
    page.figure(html! { table { @for judgement in &report.judgements {
        tr { td { (badge(judgement.verdict)) } td { b { (printable(&judgement.check.to_string())) } } td { (printable(&judgement.explanation)) } }
    } } });

    let accusing = report.judgements.iter().find(|judgement| !judgement.operations.is_empty());
    let violation = accusing.map(|judgement| add_history(&mut page, report, judgement));
    let violation =
        violation.or(report.summary.violations.values().map(|violation| violation.0).min());

    if plan.roster().clients() > 0 {
        page.heading("Latency over time");
        page.prose(format!(
            "Operations: {}. Availability: {}.",
            text::operations(statistics),
            text::availability(statistics)
        ));
        page.figure(over_time(plan, report).html());
        page.heading("Distribution of latency");
        page.figure(distribution(statistics).html());
        page.table(1, text::latency_rows(statistics));
    }
    if !report.summary.episodes.is_empty() {
        page.heading("Faults");
        page.table(
            4,
            text::fault_rows(plan, &report.summary.episodes).into_iter().take(MOST_ROWS).collect(),
        );
    }
    page.heading("Messages");
    let traffic = report.summary.traffic.iter();
    let bar = |(&kind, all): (&&str, &backstay_actors::Traffic)| {
        Bar::of(kind, all.sent as f64, format!("{} sent, {} lost", all.sent, all.lost))
    };
    page.figure(bars("", &traffic.map(bar).collect::<Vec<_>>()));

    page.heading("Space-time diagram");
    if timebase != Timebase::Virtual {
        page.prose("A live run cannot be replayed. `--trace FILE.svg` draws one as it goes.");
    } else {
        let (what, entries) = window(plan, report, violation);
        page.prose(format!("{what} Time runs down, and a shaded lane is down or cut off."));
        page.figure(diagram::svg(&entries));
    }
    page
}

/// Draws the operations that a check names among those around them. Returns when the last ended.
fn add_history(page: &mut Page, report: &Report, judgement: &Judgement) -> Time {
    let is_named = |index: &usize| judgement.operations.contains(index);
    let end = |timing: &Timing| timing.completed().unwrap_or(report.summary.ended);
    let named = || {
        report.history.timings().enumerate().filter(|entry| is_named(&entry.0)).map(|entry| entry.1)
    };
    let since = named().map(|timing| timing.invoked.time).min().unwrap_or_default();
    let until = named()
        .map(|timing| timing.completed().unwrap_or(timing.invoked.time))
        .max()
        .unwrap_or(since);

    let mut bystanders = 0..MOST_BYSTANDERS;
    let shown = report.history.timings().enumerate().filter(|(index, timing)| {
        is_named(index)
            || (timing.invoked.time <= until && end(timing) >= since && bystanders.next().is_some())
    });
    let millis = |time: Time| time.clamp(since, until).elapsed().as_millis_f64();
    let bar = |(index, timing): (usize, &Timing)| Bar {
        label: report.history.describe(index),
        span: millis(timing.invoked.time)..millis(end(timing)),
        margin: None,
        figure: format!(
            "{} to {}",
            text::at(timing.invoked.time),
            timing.completed().map_or("never".into(), text::at)
        ),
        is_alert: is_named(&index),
    };
    page.heading("The history around the violation");
    page.prose("Each bar runs from a call to its answer. The check names the red ones.");
    page.figure(bars("", &shown.take(MOST_ROWS).map(bar).collect::<Vec<_>>()));
    until
}

fn over_time(plan: &Plan, report: &Report) -> Plot<'static> {
    let mut regions = plan.client_regions();
    if regions.iter().collect::<std::collections::BTreeSet<_>>().len() > MOST_SERIES {
        regions.fill("all".into());
    }
    let seconds = |time: Time| time.elapsed().as_secs_f64();
    let slice_length = seconds(report.summary.ended).max(1e-9) / SLICES;
    let mut slices: BTreeMap<_, BTreeMap<u64, [(f64, f64); 2]>> = BTreeMap::new();
    for timing in report.history.timings() {
        let Some(latency) = timing.latency() else { continue };
        let point = (seconds(timing.invoked.time), latency.as_millis_f64());
        let region = slices.entry(&regions[timing.id.session.client as usize]).or_default();
        let [fastest, slowest] =
            region.entry((point.0 / slice_length) as u64).or_insert([point; 2]);
        if point.1 < fastest.1 {
            *fastest = point;
        } else if point.1 > slowest.1 {
            *slowest = point;
        }
    }
    let series = slices.into_iter().map(|(name, slices)| {
        let mut points: Vec<_> = slices.into_values().flatten().collect();
        points.dedup();
        Series { name: name.to_string(), points }
    });

    let mut faults: Vec<std::ops::Range<f64>> = Vec::new();
    for episode in &report.summary.episodes {
        let (start, end) =
            (seconds(episode.start), seconds(episode.end.unwrap_or(report.summary.ended)));
        match faults.last_mut() {
            Some(last) if start <= last.end + slice_length => last.end = last.end.max(end),
            _ => faults.push(start..end.max(start + slice_length)),
        }
    }
    let (x_label, y_label) = ("time of the call (s)", "latency (ms)");
    Plot {
        x_label,
        y_label,
        is_y_logarithmic: true,
        is_scattered: true,
        series: series.collect(),
        faults,
        ..Plot::default()
    }
}

fn distribution(statistics: &Statistics) -> Plot<'static> {
    let regions = &statistics.latency_by_region;
    let mut series: Vec<_> = regions
        .iter()
        .map(|(name, all)| Series { name: name.to_string(), points: curve(all) })
        .collect();
    if !(1..=MOST_SERIES).contains(&series.len()) {
        series = vec![Series { name: "all".into(), points: curve(&statistics.latency) }];
    }
    Plot { series, ..distribution_axes() }
}

pub(super) fn distribution_axes() -> Plot<'static> {
    Plot {
        x_label: "latency (ms)",
        y_label: "% answered by then",
        is_x_logarithmic: true,
        ..Plot::default()
    }
}

/// The cumulative distribution, at every half percent.
pub(super) fn curve(latencies: &Latencies) -> Vec<(f64, f64)> {
    let point = |percent: f64| Some((latencies.percentile(percent)?.as_millis_f64(), percent));
    (0..=200).filter_map(|half| point(f64::from(half) / 2.0)).collect()
}

/// Replays the part of the run that matters most, and says which that is.
fn window(plan: &Plan, report: &Report, violation: Option<Time>) -> (&'static str, Vec<Entry>) {
    let first_fault = report.summary.episodes.first().map(|episode| episode.start);
    let is_story = !plan.scenario().workload.script.is_empty() && plan.scenario().focus.is_some();
    let mut filter = Filter::kinds(["message", "operation", "role", "note"]);
    let (what, pivot, before) = match (violation, first_fault) {
        _ if is_story => {
            filter = plan.focus();
            ("The events in the scenario's focus.", Time::ZERO, 0)
        }
        (Some(time), _) => ("The last events up to the violation.", time, DIAGRAM_ENTRIES),
        (None, Some(time)) => ("The events around the first fault.", time, DIAGRAM_ENTRIES / 4),
        (None, None) => ("The first events.", Time::ZERO, 0),
    };
    let mut run =
        plan.start(Recording { trace: Some(filter), ..Recording::default() }, Timebase::Virtual);
    let mut entries = VecDeque::new();
    loop {
        let has_more = run.advance();
        for entry in run.take_trace() {
            if entry.time <= pivot && before > 0 && entries.len() == before {
                entries.pop_front();
            } else if entries.len() == DIAGRAM_ENTRIES
                || (entry.time > pivot && before == DIAGRAM_ENTRIES)
            {
                return (what, entries.into());
            }
            entries.push_back(entry);
        }
        if !has_more {
            return (what, entries.into());
        }
    }
}
