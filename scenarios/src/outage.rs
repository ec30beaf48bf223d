use backstay_actors::history::{Status, Timing};
use backstay_actors::{Duration, Summary, Time};

/// A time in which clients waited and none was answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outage {
    /// When it began.
    pub start: Time,
    /// How long it lasted.
    pub length: Duration,
}

impl Outage {
    /// Every outage of a run, however short.
    pub(crate) fn all<'a>(
        timings: impl Iterator<Item = &'a Timing>,
        summary: &Summary,
    ) -> Vec<Self> {
        let mut moments = Vec::new();
        for timing in timings {
            moments.push((timing.invoked, None));
            moments.extend(timing.ended.map(|moment| (moment, Some(timing.status))));
        }
        moments.sort_unstable_by_key(|(moment, _)| moment.tick);
        let between = |start: Time, end: Time| Self { start, length: end - start };
        let (mut outages, mut open, mut since) = (Vec::new(), 0u64, None);
        let (mut previous, mut idle) = (Time::ZERO, None);
        for &(moment, ending) in &moments {
            if open == 0 && since.is_some() && previous < moment.time {
                idle = Some((previous, moment.time));
            }
            let mut start = *since.get_or_insert(moment.time);
            open = if ending.is_some() { open - 1 } else { open + 1 };
            if ending == Some(Status::Ok) {
                // Nobody asked between the last failure and this request, so nobody waited.
                if let Some((failed, asked)) = idle.take() {
                    outages.push(between(std::mem::replace(&mut start, asked), failed));
                }
                outages.push(between(start, moment.time));
                since = (open > 0).then_some(moment.time);
            }
            previous = moment.time;
        }
        // While a run settles no client starts a request, so silence then shows nothing.
        let end = if open > 0 { summary.stopped } else { previous.min(summary.stopped) };
        outages.extend(since.filter(|&start| start <= end).map(|start| between(start, end)));
        outages
    }

    /// The longest of them; the first, if several are as long.
    pub(crate) fn longest(outages: &[Self]) -> Option<Self> {
        outages.iter().rev().max_by_key(|outage| outage.length).copied()
    }
}
