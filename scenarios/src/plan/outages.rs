//! Replays an outage log as faults.

use std::cmp::Reverse;
use std::path::Path;

use backstay_actors::fault::{Fault, FaultKind, Scripted};
use backstay_actors::{Duration, Problem, Roster, SiteId, require};
use smol_str::SmolStr;

use super::Refusal;
use super::validate::unknown;
use crate::inputs::outages::OutageLog;
use crate::schema::{OutageSpec, Scenario};

/// Puts the outages that start during the run among the faults, in place of the log's name.
pub(super) fn resolve(
    scenario: &mut Scenario,
    roster: &Roster,
    folder: &Path,
) -> Result<(), Refusal> {
    let Some(spec) = scenario.outages.take() else { return Ok(()) };
    let log = OutageLog::read(&folder.join(&spec.file))
        .map_err(|error| Refusal::of_file("outages.file", error))?;
    let faults = replay(&spec, &log, roster, scenario.duration);
    scenario.faults.extend(faults.map_err(|problem| problem.within("outages"))?);
    Ok(())
}

fn replay(
    spec: &OutageSpec,
    log: &OutageLog,
    roster: &Roster,
    duration: Duration,
) -> Result<Vec<Scripted>, Problem> {
    let fault: fn(SmolStr) -> Fault = match spec.fault.unwrap_or(FaultKind::Crash) {
        FaultKind::Crash => Fault::Crash,
        FaultKind::PowerLoss => Fault::PowerLoss,
        FaultKind::Wipe => Fault::Wipe,
        FaultKind::Pause => Fault::Pause,
        FaultKind::Isolate => Fault::Isolate,
        _ => {
            let hint = "choose from `Crash`, `PowerLoss`, `Wipe`, `Pause`, `Isolate`";
            return Err(Problem::new("fault", "this cannot stand for an outage", hint));
        }
    };
    let speedup = spec.speedup.unwrap_or(1.0);
    let hint = "write a number above zero: 3600 replays an hour in a second";
    require(speedup > 0.0 && speedup.is_finite(), "speedup", "this is not a speed", hint)?;
    let since = spec.since.unwrap_or_default().as_secs_f64();
    let in_run = |time: f64| {
        Duration::from_millis_f64(1e3 * (time - since).max(0.0) / speedup).min(duration)
    };

    let sites = sites(spec, log, roster)?;
    let mut faults = Vec::new();
    for outage in &log.outages {
        let (start, end) = (in_run(outage.down), outage.up.map_or(duration, in_run));
        if let Some(site) = sites[outage.host].filter(|_| start < end) {
            faults.push(Scripted::new(fault(roster.name(site))).at(start).lasting(end - start));
        }
    }
    let hint = match ((log.span - since) / duration.as_secs_f64()).ceil() {
        fitting @ 1.0..f64::INFINITY => {
            format!("`speedup: {fitting}` fits the log into the run's duration")
        }
        _ => "the log ends before `since`".to_owned(),
    };
    require(!faults.is_empty(), "file", "no outage of these hosts falls within the run", &hint)
        .map(|()| faults)
}

/// The site that stands for each host of the log, if any does.
fn sites(
    spec: &OutageSpec,
    log: &OutageLog,
    roster: &Roster,
) -> Result<Vec<Option<SiteId>>, Problem> {
    let mut sites = vec![None; log.hosts.len()];
    if let Some(hosts) = &spec.hosts {
        let is_few = hosts.len() <= roster.sites() as usize;
        require(
            is_few,
            "hosts",
            "there are more hosts than sites",
            "list one for each site, in order",
        )?;
        for (site, name) in (0..).map(SiteId).zip(hosts) {
            let host = log.hosts.binary_search_by(|host| host.as_str().cmp(name));
            let host = host.map_err(|_| unknown("hosts", "host", name, &log.hosts))?;
            let is_new = sites[host].replace(site).is_none();
            require(is_new, "hosts", &format!("`{name}` is repeated"), "list each host once")?;
        }
        return Ok(sites);
    }
    for (site, name) in sites.iter_mut().zip(&log.hosts) {
        *site = roster.find(name).filter(|site| site.0 < roster.sites());
    }
    if sites.iter().all(Option::is_none) {
        let mut counts: Vec<_> = (0..log.hosts.len()).map(|host| (0, host)).collect();
        log.outages.iter().for_each(|outage| counts[outage.host].0 += 1);
        counts.sort_by_key(|&(count, _)| Reverse(count));
        for (site, (_, host)) in (0..roster.sites()).map(SiteId).zip(counts) {
            sites[host] = Some(site);
        }
    }
    Ok(sites)
}
