//! A scan's client, which takes records from a bounded buffer at its own pace and measures that.

use backstay_actors::random::normal;
use backstay_actors::{Context, Duration, RequestId, Time};

use super::{RangeScan, Row, Sample, Scan, Timer};

/// The client takes this share of a window's records at a time, which bounds the error in a sample.
const BITE: f64 = 0.005;

/// How a scan went, as its client saw it.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The request.
    pub request: RequestId,
    /// The time until the first record arrived, if one did.
    pub first_result: Option<Duration>,
    /// The time until the last was consumed.
    pub completion: Duration,
    /// Its whole windows.
    pub samples: Vec<Sample>,
}

pub(super) struct Consumer {
    pub(super) rows: Vec<(u32, Row)>,
    pub(super) profile: Profile,
    /// The window in progress.
    pub(super) sample: Sample,
    /// The records that have arrived and are not yet consumed.
    pub(super) buffered: u32,
    /// How many of those it is consuming.
    taken: u32,
    started: Time,
    /// This window's share of the client's rate.
    mood: f64,
}

impl Consumer {
    pub(super) fn new(request: RequestId, now: Time) -> Self {
        let profile = Profile {
            request,
            first_result: None,
            completion: Duration::ZERO,
            samples: Vec::new(),
        };
        let (rows, sample) = Default::default();
        Self { rows, profile, sample, buffered: 0, taken: 0, started: now, mood: 1.0 }
    }

    pub(super) fn deliver(&mut self, rows: Vec<(u32, Row)>, examined: u32, now: Time) {
        if !rows.is_empty() {
            self.profile.first_result.get_or_insert(now - self.started);
        }
        self.buffered += rows.len() as u32;
        self.sample.arrived += rows.len() as u32;
        self.sample.examined += examined;
        self.rows.extend(rows);
    }

    /// Starts on the next records, unless it is busy or there are none.
    pub(super) fn take(&mut self, scan: &Scan, window: Duration, cx: &mut Context<RangeScan>) {
        let elapsed = cx.monotonic() - self.started;
        self.profile.completion = elapsed;
        if self.taken > 0 || self.buffered == 0 {
            return;
        }
        let changed = scan.then.iter().rfind(|change| change.0 <= elapsed).map(|change| change.1);
        let Some(rate) = changed.or(scan.rate).map(|rate| rate * self.mood) else {
            self.taken = self.buffered;
            return self.finish();
        };
        self.taken = ((rate * window.as_secs_f64() * BITE) as u32).clamp(1, self.buffered);
        let time = Duration::from_secs(self.taken.into()).times(1.0 / rate);
        cx.set_timer(Timer::Consumed(self.profile.request), time);
    }

    pub(super) fn finish(&mut self) {
        self.sample.consumed += self.taken;
        self.buffered -= std::mem::take(&mut self.taken);
    }

    /// Ends the window in progress, and returns it.
    pub(super) fn close_window(&mut self, scan: &Scan, cx: &mut Context<RangeScan>) -> Sample {
        self.mood = (1.0 + scan.noise * normal(cx.random())).max(0.1);
        let sample = Sample { buffered: self.buffered, ..std::mem::take(&mut self.sample) };
        self.profile.samples.push(sample);
        sample
    }
}
