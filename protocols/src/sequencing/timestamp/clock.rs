//! Detects a bad clock by comparing it with the times on arriving beats, and corrects it.
//!
//! A beat's lag is its transit plus the difference between two clocks. The least lag in a window
//! is the least disturbed by queues. If most sites put this clock out the same way, the fault is
//! here. So it takes three sites, and a slow way in looks like a fast clock. A wrong correction
//! costs only order's likeness to real time, since stamps never go back.

use backstay_actors::{Duration, Offset, SiteId, Time};

const BEATS_PER_WINDOW: u32 = 4;

pub(super) struct Clock {
    pub(super) correction: Offset,
    /// The least lag of each site's beats in this window.
    lags: Vec<Option<i64>>,
    beats: u32,
}

impl Clock {
    pub(super) fn new(sites: u32) -> Self {
        Self { correction: Offset::ZERO, lags: vec![None; sites as usize], beats: 0 }
    }

    pub(super) fn read(&self, wall: Time) -> Time {
        wall + self.correction
    }

    pub(super) fn observe(&mut self, from: SiteId, sent: Time, wall: Time) {
        let lag = self.read(wall).offset_from(sent).as_nanos();
        let least = self.lags[from.index()].get_or_insert(lag);
        *least = lag.min(*least);
    }

    /// Counts a beat. At the end of a window, returns the correction that it made, if any.
    pub(super) fn review(&mut self, transit: Duration, tolerance: Duration) -> Option<Offset> {
        self.beats = (self.beats + 1) % BEATS_PER_WINDOW;
        if self.beats > 0 {
            return None;
        }
        // This site, and any that was not heard, vote for no change.
        let vote =
            |lag: &mut Option<i64>| lag.take().map_or(0, |lag| transit.as_nanos() as i64 - lag);
        let mut votes: Vec<i64> = self.lags.iter_mut().map(vote).collect();
        votes.sort_unstable();
        // Of two middle votes, the milder is the one that a majority supports.
        let change =
            Offset::from_nanos(0.clamp(votes[(votes.len() - 1) / 2], votes[votes.len() / 2]));
        (change.abs() > tolerance).then(|| {
            self.correction = self.correction + change;
            change
        })
    }
}
