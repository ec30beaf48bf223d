use crate::{Duration, Offset, Time};

/// A site's clocks. The monotonic one drifts; the wall clock is that plus an offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    /// The true time of the last change of rate, and the monotonic reading then.
    since: Time,
    reading: Time,
    drift: f64,
    offset: Offset,
}

impl Clock {
    pub(crate) const PERFECT: Self =
        Self { since: Time::ZERO, reading: Time::ZERO, drift: 0.0, offset: Offset::ZERO };

    pub(crate) fn monotonic(&self, now: Time) -> Time {
        let passed = now - self.since;
        self.reading + passed + Offset::from_nanos((passed.as_nanos() as f64 * self.drift) as i64)
    }

    pub(crate) fn wall(&self, now: Time) -> Time {
        self.monotonic(now) + self.offset
    }

    /// How long it really takes for this clock to advance by `length`.
    #[inline]
    pub(crate) fn true_length(&self, length: Duration) -> Duration {
        if self.drift == 0.0 { length } else { length.times(1.0 / (1.0 + self.drift)) }
    }

    /// Sets the error from now on. Returns the factor by which waits in progress grow.
    pub(crate) fn set(&mut self, now: Time, offset: Offset, drift: f64) -> f64 {
        // Several slow faults together must not stop the clock or turn it back.
        let drift = drift.max(-0.999);
        let stretch = (1.0 + self.drift) / (1.0 + drift);
        *self = Self { since: now, reading: self.monotonic(now), drift, offset };
        stretch
    }
}
