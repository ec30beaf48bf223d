//! Checks on when clients get their answers.

use backstay_actors::history::{Status, Timing};
use backstay_actors::{Duration, Episode, Summary, Time};

use super::Verdict;
use super::finding::Finding;
use crate::outage::Outage;

type Timings<'a, 'b> = &'a mut dyn Iterator<Item = &'b Timing>;

pub(super) fn progress(summary: &Summary, timings: Timings) -> Finding {
    let Some(&first) = summary.stalled.first() else {
        return Finding::new(Verdict::Pass, "no client was left waiting");
    };
    let unanswered = timings
        .enumerate()
        .filter(|(_, timing)| timing.id.session.client == first && timing.status != Status::Ok);
    let who = match summary.stalled.len() - 1 {
        0 => format!("client{first} was"),
        others => format!("client{first} and {others} more were"),
    };
    let text = format!("{who} still without an answer at {}", summary.ended);
    Finding::new(Verdict::Fail, text)
        .about(unanswered.map(|(index, _)| index).last().into_iter().collect())
}

pub(super) fn outage_at_most(limit: Duration, summary: &Summary, timings: Timings) -> Finding {
    let Some(Outage { start, length }) = Outage::longest(&Outage::all(timings, summary)) else {
        return Finding::new(Verdict::Inconclusive, "no client made a request");
    };
    let text = format!("the longest outage is {}, from {start}", length.rounded(4));
    Finding::new(if length <= limit { Verdict::Pass } else { Verdict::Fail }, text)
}

/// A time from the end of all faults to the start of the next.
struct Calm {
    since: Time,
    until: Time,
    /// Whether a fault that never ends is active, so that recovery is welcome but not due.
    is_impaired: bool,
}

/// The calms after faults. A fault that never ends is followed by an impaired one.
fn calms(episodes: &[Episode]) -> Vec<Calm> {
    let mut calms = Vec::new();
    let (mut since, mut is_impaired) = (None, false);
    for episode in episodes.iter().filter(|episode| episode.has_struck()) {
        if let Some(since) = since.filter(|&since| since < episode.start) {
            calms.push(Calm { since, until: episode.start, is_impaired });
        }
        since = since.max(Some(episode.end.unwrap_or(episode.start)));
        is_impaired |= episode.end.is_none();
    }
    calms.push(Calm { since: since.unwrap_or(Time::ZERO), until: Time::NEVER, is_impaired });
    calms
}

pub(super) fn recovers_within(
    limit: Duration,
    clients: u32,
    summary: &Summary,
    timings: Timings,
) -> Finding {
    let mut by_client = vec![Vec::new(); clients as usize];
    timings.enumerate().for_each(|entry| by_client[entry.1.id.session.client as usize].push(entry));
    let calms = calms(&summary.episodes);
    let (mut slowest, mut doubt) = (None, None);

    for (client, operations) in by_client.iter().enumerate() {
        let mut answers: Vec<_> =
            operations.iter().filter_map(|entry| entry.1.completed()).collect();
        answers.sort_unstable();
        let mut remaining = operations.iter().peekable();
        for calm in &calms {
            let is_over = |timing: &Timing| timing.ended.is_some_and(|at| at.time < calm.since);
            while remaining.next_if(|entry| is_over(entry.1)).is_some() {}
            let Some(&&(index, next)) = remaining.peek() else { break };
            // A client that is idle when the calm begins waits from its next request.
            let mut start = calm.since.max(next.invoked.time);
            if next.invoked.time < calm.since
                && next.status != Status::Ok
                && let Some(ended) = next.ended.filter(|ended| ended.time <= start + limit)
            {
                // Nor does it wait between abandoning a request and making another.
                let Some((_, following)) = remaining.clone().nth(1) else { continue };
                start = start + (following.invoked.time.max(ended.time) - ended.time);
            }
            let answer = answers.get(answers.partition_point(|&time| time < start));
            // A reply that was already on its way is no recovery, if no other ever follows.
            let is_stuck = calm.until == Time::NEVER
                && summary.stalled.binary_search(&(client as u32)).is_ok();
            let answer = answer.filter(|_| !is_stuck);
            let deadline = start + limit;
            if let Some(&answer) = answer.filter(|&&time| time <= deadline.min(calm.until)) {
                slowest = slowest.max(Some(answer - start));
                continue;
            }
            if deadline > calm.until {
                continue;
            }
            let waited = match answer {
                Some(&answer) => format!("took {}", (answer - start).rounded(4)),
                None => "was left waiting".to_owned(),
            };
            let text = format!("from {start}, client{client} {waited} to complete an operation");
            if calm.is_impaired {
                doubt = Some(format!(
                    "{text}, but a fault never ends; `OutageAtMost` judges such runs"
                ));
            } else if deadline > summary.ended {
                doubt = Some(format!("{text}, but the run ended first; raise `recovery`"));
            } else {
                return Finding::new(Verdict::Fail, format!("with no fault active {text}"))
                    .about(vec![index]);
            }
        }
    }
    match (doubt, slowest) {
        (Some(doubt), _) => Finding::new(Verdict::Inconclusive, doubt),
        (None, None) => {
            Finding::new(Verdict::Inconclusive, "no client made a request after a fault")
        }
        (None, Some(time)) => Finding::new(
            Verdict::Pass,
            format!("the slowest client recovered in {}", time.rounded(4)),
        ),
    }
}
