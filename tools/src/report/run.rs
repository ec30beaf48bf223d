//! The report of one run.

use std::io::{self, Write};

use backstay_actors::fault::Fault;
use backstay_actors::{Duration, Episode, Time};
use backstay_scenarios::statistics::{Latencies, Statistics};
use serde_json::{Value, json};

use super::{counted, write_judgements, write_wrapped};
use crate::output::{printable, write_table};
use crate::{Plan, Report};

/// Longer tables are cut, so that the report fits a screen.
const MOST_ROWS: usize = 8;
const PERCENTILES: [(&str, f64); 4] = [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("max", 100.0)];

pub(crate) fn write_text(
    out: &mut dyn Write,
    plan: &Plan,
    report: &Report,
    statistics: &Statistics,
) -> io::Result<()> {
    let summary = &report.summary;
    writeln!(out, "{}: {}  ({})\n", printable(plan.name()), report.verdict(), outline(plan))?;
    write_judgements(out, &report.judgements)?;

    if plan.roster().clients() > 0 {
        writeln!(out, "\n  Operations    {}", operations(statistics))?;
        writeln!(out, "  Availability  {}\n", availability(statistics))?;
        write_cut(out, 1, latency_rows(statistics), "regions")?;
    }
    if !summary.episodes.is_empty() {
        writeln!(out)?;
        write_cut(out, 4, fault_rows(plan, &summary.episodes), "faults")?;
    }

    let mut traffic: Vec<_> = summary.traffic.iter().collect();
    traffic.sort_by_key(|(_, traffic)| std::cmp::Reverse(traffic.sent));
    let kinds: Vec<_> =
        traffic.iter().map(|(kind, traffic)| format!("{kind}={}", traffic.sent)).collect();
    let (sent, lost) =
        traffic.iter().fold((0, 0), |sum, (_, kind)| (sum.0 + kind.sent, sum.1 + kind.lost));
    writeln!(out)?;
    write_wrapped(
        out,
        "  Messages      ",
        &format!("{sent} sent, {lost} lost: {}", kinds.join(" ")),
    )?;
    writeln!(out, "  Events        {}; digest {}", summary.events, digest(report))
}

pub(crate) fn outline(plan: &Plan) -> String {
    let (scenario, roster) = (plan.scenario(), plan.roster());
    let (sites, clients) =
        (counted(roster.sites().into(), "site"), counted(roster.clients().into(), "client"));
    format!(
        "{}, {sites}, {clients}, {}, seed {}",
        printable(&scenario.protocol),
        scenario.duration,
        scenario.seed
    )
}

pub(crate) fn operations(Statistics { ok, failed, unknown, .. }: &Statistics) -> String {
    format!("{ok} ok, {failed} failed, {unknown} unknown")
}

pub(crate) fn availability(statistics: &Statistics) -> String {
    let outage = statistics.longest_outage.map_or_else(String::new, |outage| {
        format!("; longest outage {}, from {}", outage.length.rounded(3), at(outage.start))
    });
    format!("{:.2}%{outage}", (statistics.availability * 1e4).floor() / 100.0)
}

fn write_cut(
    out: &mut dyn Write,
    text_columns: usize,
    mut rows: Vec<Vec<String>>,
    noun: &str,
) -> io::Result<()> {
    let hidden = rows.len().saturating_sub(MOST_ROWS + 1);
    rows.truncate(MOST_ROWS + 1);
    write_table(out, text_columns, &rows)?;
    if hidden > 0 {
        writeln!(out, "  and {hidden} more {noun}; `--json` has all")?;
    }
    Ok(())
}

pub(crate) fn latency_rows(statistics: &Statistics) -> Vec<Vec<String>> {
    let row = |name: &str, latencies: &Latencies| {
        let figure = |(_, percent)| {
            latencies.percentile(percent).map_or("-".into(), |time| time.to_string())
        };
        [name.to_owned(), latencies.count().to_string()]
            .into_iter()
            .chain(PERCENTILES.map(figure))
            .collect()
    };
    let heading = ["Latency", "answers"].into_iter().chain(PERCENTILES.map(|(name, _)| name));
    let mut rows = vec![heading.map(str::to_owned).collect(), row("all", &statistics.latency)];
    if statistics.latency_by_region.len() > 1 {
        rows.extend(
            statistics.latency_by_region.iter().map(|(name, latencies)| row(name, latencies)),
        );
    }
    rows
}

/// A row for each scripted fault that fired, however often.
pub(crate) fn fault_rows(plan: &Plan, episodes: &[Episode]) -> Vec<Vec<String>> {
    let mut sorted: Vec<_> = episodes.iter().collect();
    sorted.sort_by_key(|episode| episode.scripted);
    let mut groups: Vec<_> = sorted.chunk_by(|a, b| a.scripted == b.scripted).collect();
    groups.sort_by_key(|group| group[0].start);
    let row = |group: &[&Episode]| {
        let first = group[0];
        let (fault, end) = match group.len() {
            1 => (first.fault.to_string(), first.end.map_or("never".into(), at)),
            times => (
                format!("{}, {times} times", plan.scenario().faults[first.scripted].fault),
                "-".into(),
            ),
        };
        let hits = group.iter().map(|episode| episode.hits).sum();
        let mut hit = vec![match &first.fault {
            Fault::Skew { .. } => "its clock".to_owned(),
            Fault::Slow(slow) if slow.disk.is_some() => counted(hits, "sync"),
            _ => counted(hits, "message"),
        }];
        let records = group.iter().map(|episode| episode.records_lost).sum();
        hit.extend((records > 0).then(|| counted(records, "record")));
        vec![
            textwrap::wrap(&fault, 60).swap_remove(0).into_owned(),
            at(first.start),
            end,
            hit.join(", "),
        ]
    };
    let heading = ["Fault", "from", "until", "hit"].map(str::to_owned).to_vec();
    std::iter::once(heading).chain(groups.into_iter().map(row)).collect()
}

pub(crate) fn at(time: Time) -> String {
    time.elapsed().rounded(5).to_string()
}

fn digest(report: &Report) -> String {
    report.summary.digest.map_or_else(String::new, |digest| format!("{digest:016x}"))
}

pub(crate) fn json(plan: &Plan, report: &Report, statistics: &Statistics) -> Value {
    let millis = |time: Time| time.elapsed().as_millis_f64();
    let percentiles = |latencies: &Latencies| {
        let figure = |percent| latencies.percentile(percent).map(Duration::as_millis_f64);
        Value::from_iter(PERCENTILES.map(|(name, percent)| (name, figure(percent))))
    };
    let fault = |episode: &Episode| {
        json!({
            "index": episode.scripted,
            "fault": episode.fault.to_string(),
            "start_ms": millis(episode.start),
            "end_ms": episode.end.map(millis),
            "hits": episode.hits,
            "records_lost": episode.records_lost,
        })
    };
    let summary = &report.summary;
    let regions = statistics.latency_by_region.iter();
    let traffic = summary.traffic.iter();
    json!({
        "scenario": plan.name(),
        "protocol": plan.scenario().protocol,
        "seed": plan.scenario().seed,
        "verdict": report.verdict(),
        "checks": report.judgements,
        "digest": digest(report),
        "events": summary.events,
        "ended_ms": millis(summary.ended),
        "operations": {"ok": statistics.ok, "failed": statistics.failed, "unknown": statistics.unknown},
        "latency_ms": percentiles(&statistics.latency),
        "latency_ms_by_region": Value::from_iter(regions.map(|(name, all)| (name.as_str(), percentiles(all)))),
        "availability": statistics.availability,
        "longest_outage_ms": statistics.longest_outage.map(|outage| outage.length.as_millis_f64()),
        "messages": Value::from_iter(traffic.map(|(&kind, all)| (kind, json!({"sent": all.sent, "lost": all.lost})))),
        "faults": summary.episodes.iter().map(fault).collect::<Vec<_>>(),
        "sometimes": summary.marks,
    })
}
