//! A set of numbers that mostly follow each other.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// In order, and neither empty nor touching.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Runs(Vec<Range<u32>>);

impl Runs {
    pub(crate) fn contains(&self, number: u32) -> bool {
        self.find(number).is_some()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    pub(crate) fn add(&mut self, new: Range<u32>) {
        match self.0.last_mut() {
            _ if new.is_empty() => {}
            Some(last) if last.end == new.start => last.end = new.end,
            _ => {
                let from = self.0.partition_point(|run| run.end < new.start);
                let to = self.0.partition_point(|run| run.start <= new.end);
                let join = |all: Range<u32>, run: &Range<u32>| {
                    all.start.min(run.start)..all.end.max(run.end)
                };
                let joined = self.0[from..to].iter().fold(new, join);
                self.0.splice(from..to, [joined]);
            }
        }
    }

    pub(crate) fn remove(&mut self, number: u32) {
        if let Some(at) = self.find(number) {
            let parts = [self.0[at].start..number, number + 1..self.0[at].end];
            self.0.splice(at..=at, parts.into_iter().filter(|part| !part.is_empty()));
        }
    }

    /// Fills the lowest gaps until no more than `most` are left.
    pub(crate) fn fill_gaps(&mut self, most: usize) {
        if let Some(filled @ 1..) = self.0.len().checked_sub(most + 1) {
            self.0[filled].start = self.0[0].start;
            self.0.drain(..filled);
        }
    }

    fn find(&self, number: u32) -> Option<usize> {
        let at = self.0.partition_point(|run| run.end <= number);
        self.0.get(at).is_some_and(|run| run.start <= number).then_some(at)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn it_holds_what_a_plain_set_does_in_the_fewest_runs() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut runs, mut set) = (Runs::default(), BTreeSet::new());
        for _ in 0..5000 {
            let number = random.random_range(0..40);
            if random.random_ratio(1, 3) {
                let new = number..number + random.random_range(0..5);
                set.extend(new.clone());
                runs.add(new);
            } else {
                assert_eq!(runs.contains(number), set.remove(&number));
                runs.remove(number);
            }
            assert!(runs.iter().eq(set.iter().copied()));
            assert_eq!(runs.0.len(), set.iter().filter(|&it| !set.contains(&(it + 1))).count());
        }
    }

    #[test]
    fn the_lowest_gaps_are_filled_first() {
        let mut runs = Runs(vec![1..2, 3..4, 5..6, 7..8]);
        runs.fill_gaps(1);
        assert_eq!(runs.0, [1..6, 7..8]);
    }
}
