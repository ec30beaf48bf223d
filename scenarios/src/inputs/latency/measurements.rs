//! Measured round trips, whatever shape their file had.

/// Figures as they are read, with repeats.
#[derive(Default)]
pub(super) struct Samples(Vec<((u32, u32), f64)>);

/// One figure for each directed pair that has any, sorted by pair.
#[derive(Debug)]
pub(super) struct Measurements(Vec<((u32, u32), f64)>);

impl Samples {
    /// Zero is no figure: files use it for the diagonal and for pairs that were not measured.
    pub(super) fn add(&mut self, from: usize, to: usize, round_trip_ms: f64) {
        if round_trip_ms > 0.0 {
            self.0.push(((from as u32, to as u32), round_trip_ms));
        }
    }

    pub(super) fn medians(mut self) -> Measurements {
        self.0.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let median = |repeats: &[((u32, u32), f64)]| {
            let (low, high) = (repeats[(repeats.len() - 1) / 2], repeats[repeats.len() / 2]);
            (low.0, low.1.midpoint(high.1))
        };
        Measurements(self.0.chunk_by(|a, b| a.0 == b.0).map(median).collect())
    }
}

impl Measurements {
    pub(super) fn get(&self, from: usize, to: usize) -> Option<f64> {
        let at = self.0.binary_search_by_key(&(from as u32, to as u32), |entry| entry.0).ok()?;
        Some(self.0[at].1)
    }
}
