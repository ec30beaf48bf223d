//! Sites apply updates in one order, and end in the state that this order leaves.

use backstay_actors::history::Status;
use backstay_actors::{Outcome, RequestId, Service, Site};
use rustc_hash::FxHashMap;

use super::Verdict;
use super::converged::difference;
use super::finding::Finding;

const UNREPORTED: &str = "no site reported an update's position through `Context::applied`";

pub(super) fn same_order<S: Site>(outcome: &Outcome<S>) -> Finding {
    let order = &outcome.summary.order;
    let Some((position, second)) = order.conflict else {
        return match order.places.len() {
            0 if acknowledged(outcome).next().is_some() => {
                Finding::new(Verdict::Inconclusive, UNREPORTED)
            }
            count => Finding::new(Verdict::Pass, format!("sites agree on all {count} positions")),
        };
    };
    let first = order.places[position as usize - 1].expect("a conflict is with an earlier report");
    let find = |id| outcome.history.iter().position(|operation| operation.timing.id == id);
    let text = format!(
        "position {position} went to {} on {}, but to {} on {}",
        first.request, first.site, second.request, second.site
    );
    Finding::new(Verdict::Fail, text)
        .about([first.request, second.request].into_iter().filter_map(find).collect())
}

pub(super) fn serial_replay<S: Site>(outcome: &Outcome<S>) -> Finding {
    let agreement = same_order(outcome);
    if agreement.verdict != Verdict::Pass {
        let explanation = format!("there is no one order to replay: {}", agreement.explanation);
        return Finding { explanation, ..agreement };
    }
    let (state, is_replayed) = match replay(outcome) {
        Ok(replayed) => replayed,
        Err(finding) => return finding,
    };
    // While a fault lasts, sites may be behind the order, or ahead of its settled part.
    let (shortfall, excuse) = match outcome.summary.episodes.iter().any(|it| it.end.is_none()) {
        true => (Verdict::Inconclusive, "; a fault never ended, so the sites may not have settled"),
        false => (Verdict::Fail, ""),
    };
    if let Some(lost) = acknowledged(outcome).find(|&index| !is_replayed[index]) {
        let text = format!("an acknowledged update has no position in the order{excuse}");
        return Finding::new(shortfall, text).about(vec![lost]);
    }
    let replicas = || outcome.running.iter().filter_map(|(id, site)| Some((id, site.replica()?)));
    if let Some((id, replica)) = replicas().find(|(_, replica)| **replica != state) {
        let [has, should] = difference(replica, &state);
        return Finding::new(
            shortfall,
            format!("{id} has {has}, but a replay has {should}{excuse}"),
        );
    }
    match (replicas().count(), outcome.summary.order.places.len()) {
        (0, _) => Finding::new(Verdict::Inconclusive, "no running site shows a replica"),
        (sites, count) => Finding::new(
            Verdict::Pass,
            format!("all {sites} running replicas equal a replay of {count} operations"),
        ),
    }
}

/// Whether the reported order explains every final state, and never puts an operation after one
/// that was called later than its answer. That spares `Durable` a search for such an order.
pub(super) fn explains_state_in_real_time<S: Site>(outcome: &Outcome<S>) -> bool {
    let places = &outcome.summary.order.places;
    if places.is_empty() || serial_replay(outcome).verdict != Verdict::Pass {
        return false;
    }
    let (indices, mut latest_call) = (indices(outcome), 0);
    places.iter().flatten().all(|placing| {
        let timing = outcome.history[indices[&placing.request]].timing;
        latest_call = timing.invoked.tick.max(latest_call);
        timing.status != Status::Ok || timing.ended.is_some_and(|end| end.tick > latest_call)
    })
}

fn indices<S: Site>(outcome: &Outcome<S>) -> FxHashMap<RequestId, usize> {
    outcome.history.iter().map(|operation| operation.timing.id).zip(0..).collect()
}

/// One copy of the service after the reported order, and which operations that order has.
fn replay<S: Site>(outcome: &Outcome<S>) -> Result<(S::Service, Vec<bool>), Finding> {
    let (history, indices) = (&outcome.history, indices(outcome));
    let (mut state, mut is_replayed) = (S::Service::default(), vec![false; history.len()]);
    for (position, place) in (1..).zip(&outcome.summary.order.places) {
        let Some(placing) = place else {
            let text = format!("no site reported position {position}");
            return Err(Finding::new(Verdict::Inconclusive, text));
        };
        let failure = |what: &str| {
            let text = format!("{} gave position {position} to {what}", placing.site);
            Finding::new(Verdict::Fail, text)
        };
        let &index = indices.get(&placing.request).ok_or_else(|| failure("no client's request"))?;
        if history[index].timing.status == Status::Failed {
            return Err(failure("a request that was refused").about(vec![index]));
        }
        if std::mem::replace(&mut is_replayed[index], true) {
            return Err(failure("a request that already had one").about(vec![index]));
        }
        state.apply(&history[index].request);
    }
    Ok((state, is_replayed))
}

fn acknowledged<S: Site>(outcome: &Outcome<S>) -> impl Iterator<Item = usize> {
    (0..outcome.history.len()).filter(|&index| {
        let operation = &outcome.history[index];
        operation.timing.status == Status::Ok && !S::Service::is_read(&operation.request)
    })
}
