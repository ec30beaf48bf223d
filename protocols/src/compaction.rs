//! When a site replaces its records with a copy of its state.

const USUAL_FEWEST: usize = 64;

/// Waiting for as many records as the copy has items keeps the cost for each record constant.
pub(crate) struct Compaction {
    records: usize,
    fewest: usize,
}

impl Compaction {
    /// For a disk that has this many records already.
    pub(crate) fn new(records: usize) -> Self {
        Self { records, fewest: USUAL_FEWEST }
    }

    /// For an empty disk, which is never compacted within this many records.
    pub(crate) fn after(fewest: usize) -> Self {
        Self { records: 0, fewest }
    }

    /// The records since the last copy.
    pub(crate) fn records(&self) -> usize {
        self.records
    }

    pub(crate) fn count_record(&mut self) {
        self.records += 1;
    }

    /// Whether a state of this many items is to be copied now. If so, the count starts again.
    pub(crate) fn begin_if_due(&mut self, items: usize) -> bool {
        let is_due = self.records > items.max(self.fewest);
        if is_due {
            self.records = 0;
        }
        is_due
    }
}
