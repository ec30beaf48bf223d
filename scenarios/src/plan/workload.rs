//! The clients: where they are and how they pace themselves.

use std::path::Path;

use backstay_actors::setup::{Arrivals, Pace};
use backstay_actors::{
    Duration, Popularity, Problem, Roster, Setting, Shares, SiteId, limits, require,
};

use super::validate::{positive, site_named};
use super::{Refusal, sites};
use crate::Protocol;
use crate::inputs::ycsb::Ycsb;
use crate::schema::{ArrivalSpec, Scenario, WorkloadSpec};

const USUAL_CLIENTS: u32 = 3;
const SHORTEST_USUAL_RETRY: Duration = Duration::from_millis(100);

/// Writes what a YCSB file says into the workload. Returns whether there was one.
pub(super) fn inline_ycsb(
    spec: &mut WorkloadSpec,
    protocol: &Protocol,
    folder: &Path,
) -> Result<bool, Refusal> {
    let Some(file) = spec.ycsb.take() else { return Ok(false) };
    let is_alone = spec.mix.is_none() && spec.popularity.is_none() && spec.script.is_empty();
    let hint = "remove `mix`, `popularity` and `script`";
    require(is_alone, "workload.ycsb", "the requests are given twice", hint)?;
    let ycsb = Ycsb::read(&folder.join(&file))
        .map_err(|error| Refusal::of_file("workload.ycsb", error))?;
    spec.keys = spec.keys.or(ycsb.records);
    let shares = Shares { records: spec.key_count(), ..ycsb.shares };
    spec.mix = Some(protocol.mix_of(shares).ok_or_else(|| {
        let message = format!("{} does not have the operations of {file}", protocol.name());
        let hint = "scans need range-scan, and read-modify-writes a key-value store";
        Problem::new("workload.ycsb", message, hint)
    })?);
    spec.popularity = Some(ycsb.popularity);
    spec.clients = spec.clients.or(ycsb.threads);
    spec.rate = spec.rate.or(ycsb.target.filter(|_| spec.think.is_none()).map(f64::from));
    Ok(true)
}

pub(super) fn homes(spec: &WorkloadSpec, roster: &Roster) -> Result<Vec<SiteId>, Problem> {
    let scripted = spec.script.iter().map(|step| step.client.saturating_add(1)).max();
    let listed =
        [&spec.homes, &spec.regions].into_iter().flatten().map(|list| list.len() as u32).max();
    let clients = spec.clients.or(scripted).or(listed).unwrap_or(USUAL_CLIENTS);
    if clients > limits::CLIENTS {
        let message = format!("there are more clients than the limit of {}", limits::CLIENTS);
        return Err(Problem::new("workload.clients", message, "use fewer, at a higher `rate`"));
    }
    for (path, list) in [("workload.homes", &spec.homes), ("workload.regions", &spec.regions)] {
        require(
            list.as_ref().is_none_or(|list| !list.is_empty()),
            path,
            "the list is empty",
            "leave it out",
        )?;
        list.iter()
            .flatten()
            .try_for_each(|name| sites::validate_name(name))
            .map_err(|p| p.within(path))?;
    }
    let home = |client: u32| match &spec.homes {
        Some(names) => site_named("workload.homes", &names[client as usize % names.len()], roster),
        None => Ok(SiteId(client % roster.sites())),
    };
    (0..clients).map(home).collect()
}

pub(super) fn pace(
    scenario: &Scenario,
    roster: &Roster,
    setting: &Setting,
    answer_time: Duration,
) -> Result<Pace, Problem> {
    positive("duration", Some(scenario.duration))?;
    let spec = &scenario.workload;
    validate(spec, scenario.duration, roster).map_err(|problem| problem.within("workload"))?;
    let usual_retry = (setting.round_trip * 3).max(SHORTEST_USUAL_RETRY).max(answer_time);
    let retry = spec.retry.unwrap_or(usual_retry);
    let Some(rate) = spec.rate else {
        let arrivals = Arrivals::ClosedLoop(spec.think.unwrap_or_default());
        let in_flight = spec.in_flight.unwrap_or(1);
        return Ok(Pace { arrivals, retry, give_up: spec.give_up, in_flight });
    };
    let gap = Duration::from_secs(roster.clients().into()).times(1.0 / rate);
    let arrivals = match spec.arrivals {
        Some(ArrivalSpec::Poisson) => Arrivals::Poisson(gap),
        Some(ArrivalSpec::Regular) | None => Arrivals::Every(gap),
    };
    let in_flight = spec.in_flight.unwrap_or(room(retry, gap));
    Ok(Pace { arrivals, retry, give_up: spec.give_up, in_flight })
}

/// The pace of a flooding client, among others that keep to `usual`.
pub(super) fn flood(spec: &WorkloadSpec, usual: Pace) -> Option<Pace> {
    let gap = Duration::from_secs(1).times(1.0 / spec.flood?);
    Some(Pace { arrivals: Arrivals::Every(gap), in_flight: room(usual.retry, gap), ..usual })
}

/// Room for a retry of every request, so that only an outage makes a client shed any.
fn room(retry: Duration, gap: Duration) -> u32 {
    ((retry * 2).as_nanos() / gap.as_nanos().max(1)).clamp(16, 1 << 16) as u32
}

fn validate(spec: &WorkloadSpec, duration: Duration, roster: &Roster) -> Result<(), Problem> {
    positive("retry", spec.retry)?;
    positive("give_up", spec.give_up)?;
    require(spec.keys != Some(0), "keys", "there are no keys", "use at least one")?;
    require(
        spec.in_flight != Some(0),
        "in_flight",
        "no request could be sent",
        "use at least one",
    )?;
    if let Some(Popularity::Zipf(exponent) | Popularity::Latest(exponent)) = spec.popularity {
        let hint = "write one from 0 to 10; 0.99 is usual";
        require(
            (0.0..=10.0).contains(&exponent),
            "popularity",
            "the exponent is out of range",
            hint,
        )?;
    }
    for (field, rate) in [("rate", spec.rate), ("flood", spec.flood)] {
        let Some(rate) = rate else { continue };
        let hint = "write requests a second, above 0 and up to 100000000";
        require(rate > 0.0 && rate <= 1e8, field, "this is not a rate", hint)?;
        let message = format!("the run would pass the limit of {} operations", limits::OPERATIONS);
        let is_modest = rate * duration.as_secs_f64() <= limits::OPERATIONS as f64;
        require(is_modest, field, &message, "lower the rate or the duration")?;
    }

    let (is_scripted, has_rate) = (!spec.script.is_empty(), spec.rate.is_some());
    let with_script = "beside a script";
    let idle_fields = [
        ("think", spec.think.is_some() && has_rate, "at a fixed rate"),
        ("arrivals", spec.arrivals.is_some() && !has_rate, "without a rate"),
        ("in_flight", spec.in_flight.is_some() && !has_rate && !is_scripted, "without a rate"),
        ("rate", has_rate && is_scripted, with_script),
        ("flood", spec.flood.is_some() && is_scripted, with_script),
        ("think", spec.think.is_some() && is_scripted, with_script),
        ("mix", spec.mix.is_some() && is_scripted, with_script),
        ("popularity", spec.popularity.is_some() && is_scripted, with_script),
    ];
    if let Some((field, _, where_)) = idle_fields.into_iter().find(|field| field.1) {
        return Err(Problem::new(field, format!("`{field}` has no effect {where_}"), "remove it"));
    }
    for (position, step) in spec.script.iter().enumerate() {
        let check = || {
            let hint = "clients are numbered from 0; raise `clients`, or leave it out";
            require(step.client < roster.clients(), "client", "there is no such client", hint)?;
            let is_in_time = step.at.is_none_or(|at| at <= duration);
            require(is_in_time, "at", "this is after the run's duration", "raise `duration`")?;
            step.via.iter().try_for_each(|site| site_named("via", site, roster).map(drop))
        };
        check().map_err(|problem| problem.within(&format!("script[{position}]")))?;
    }
    Ok(())
}
