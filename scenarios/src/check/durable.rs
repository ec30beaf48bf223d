//! Every acknowledged update is in the final state or, if the cluster has stalled, on a disk.

use backstay_actors::fault::FaultKind;
use backstay_actors::history::{Operation, Status};
use backstay_actors::{Episode, Outcome, Service, Site, SiteId, Time};

use super::Verdict;
use super::finding::Finding;
use super::ordering::{Claim, explain};
use super::sequence::explains_state_in_real_time;

/// How many different final states are tried, where replicas disagree.
const MOST_STATES: usize = 16;
const MOST_EVIDENCE: usize = 3;

pub(super) fn check<S: Site>(outcome: &Outcome<S>) -> Finding {
    let history = &outcome.history;
    let is_acknowledged = |&index: &usize| {
        history[index].timing.status == Status::Ok && !S::Service::is_read(&history[index].request)
    };
    let updates: Vec<usize> = (0..history.len()).filter(is_acknowledged).collect();
    if updates.is_empty() {
        return Finding::new(Verdict::Pass, "no update was acknowledged");
    }
    if explains_state_in_real_time(outcome) {
        return passed(updates.len(), "in the final state");
    }
    let in_final_state = in_final_state(outcome, &updates);
    if in_final_state.verdict == Verdict::Pass || !has_stalled(outcome) {
        return in_final_state;
    }

    let disks = &outcome.restored;
    if disks.iter().all(|(_, site)| site.holds(history[updates[0]].timing.id).is_none()) {
        return by_state(outcome, updates.len(), disks, "on a disk; the cluster has stalled");
    }
    let is_lost = |&index: &usize| {
        disks.iter().all(|(_, site)| site.holds(history[index].timing.id) != Some(true))
    };
    match updates.iter().copied().filter(is_lost).collect::<Vec<_>>() {
        lost if lost.is_empty() => passed(updates.len(), "on a disk; the cluster has stalled"),
        lost => failed(lost, updates.len(), "on no disk"),
    }
}

/// Whether the cluster has served nothing since the last fault began or ended, or only reads while
/// clients were left waiting.
fn has_stalled<S: Site>(outcome: &Outcome<S>) -> bool {
    // With no client left waiting, only the lasting loss of a site can have stalled it unseen.
    let could_stall = |episode: &&Episode| {
        let kind = episode.fault.kind();
        !outcome.summary.stalled.is_empty()
            || kind == FaultKind::Wipe
            || (kind.kills() && episode.end.is_none())
    };
    let faults = outcome.summary.episodes.iter().filter(could_stall);
    let changes = faults.map(|fault| fault.end.unwrap_or(fault.start));
    let last_change = changes.max().unwrap_or(Time::ZERO);
    let later = outcome.history.iter().rev();
    let mut later = later.take_while(|operation| operation.timing.invoked.time > last_change);
    let shows_progress = |operation: &Operation<S::Service>| {
        operation.timing.status == Status::Ok
            && (outcome.summary.stalled.is_empty() || !S::Service::is_read(&operation.request))
    };
    !outcome.restored.is_empty() && !later.any(shows_progress)
}

fn in_final_state<S: Site>(outcome: &Outcome<S>, updates: &[usize]) -> Finding {
    let (history, sites) = (&outcome.history, &outcome.running);
    if sites.is_empty() {
        return Finding::new(Verdict::Fail, "no site is running");
    }
    // A deposed replica may hold what the sites that serve now have lost.
    let latest = history.iter().rfind(|operation| operation.timing.status == Status::Ok);
    let serves = |site: &S| latest.is_some_and(|last| site.holds(last.timing.id) == Some(true));
    let any_serves = sites.iter().any(|(_, site)| site.replica().is_some() && serves(site));
    let is_current = |site: &S| site.replica().is_some() && (!any_serves || serves(site));
    // Values alone cannot show the loss of an update that was overwritten later.
    let mut fewest: Option<(SiteId, Vec<usize>)> = None;
    for (id, site) in sites.iter().filter(|(_, site)| is_current(site)) {
        let lacks = |&index: &usize| site.holds(history[index].timing.id) == Some(false);
        let lost: Vec<_> = updates.iter().copied().filter(lacks).collect();
        if fewest.as_ref().is_none_or(|(_, fewest)| lost.len() < fewest.len()) {
            fewest = Some((*id, lost));
        }
        if fewest.as_ref().is_some_and(|(_, lost)| lost.is_empty()) {
            break;
        }
    }
    match fewest {
        Some((id, lost)) if !lost.is_empty() => {
            failed(lost, updates.len(), &format!("not in the final state, even on {id}"))
        }
        _ => by_state(outcome, updates.len(), sites, "in the final state"),
    }
}

/// Passes if some replica's contents are what the updates, in some order, would leave.
fn by_state<S: Site>(
    outcome: &Outcome<S>,
    updates: usize,
    sites: &[(SiteId, S)],
    place: &str,
) -> Finding {
    let (history, order) = (&outcome.history, &outcome.summary.order);
    let mut tried = Vec::new();
    let mut best = None;
    for (id, state) in sites.iter().filter_map(|(id, site)| Some((id, site.replica()?))) {
        if tried.contains(&state) {
            continue;
        }
        if tried.len() == MOST_STATES {
            return Finding::new(
                Verdict::Inconclusive,
                "the replicas are in too many states to try",
            );
        }
        tried.push(state);
        // Answers make the search short, but wrong answers are no loss of data.
        let mut finding = explain(history, order, Claim::UpdatesAndState(state));
        if finding.verdict == Verdict::Fail {
            finding = explain(history, order, Claim::State(state));
        }
        if finding.verdict == Verdict::Pass {
            return passed(updates, place);
        }
        if best.as_ref().is_none_or(|best: &Finding| finding.verdict < best.verdict) {
            let explanation =
                format!("{id} does not hold what the updates leave: {}", finding.explanation);
            best = Some(if finding.verdict == Verdict::Fail {
                Finding { explanation, ..finding }
            } else {
                finding
            });
        }
    }
    best.unwrap_or_else(|| Finding::new(Verdict::Inconclusive, "no site shows a replica"))
}

fn passed(updates: usize, place: &str) -> Finding {
    Finding::new(Verdict::Pass, format!("all {updates} acknowledged updates are {place}"))
}

fn failed(mut lost: Vec<usize>, updates: usize, place: &str) -> Finding {
    let verb = if lost.len() == 1 { "is" } else { "are" };
    let text = format!("{} of {updates} acknowledged updates {verb} {place}", lost.len());
    lost.truncate(MOST_EVIDENCE);
    Finding::new(Verdict::Fail, text).about(lost)
}
