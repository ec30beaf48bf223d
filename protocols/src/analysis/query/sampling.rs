//! What a random sample of a table says about the whole.

use backstay_actors::{Problem, require};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// The positions of `size` different rows among `rows`, or of all if there are no more.
pub fn draw(rows: usize, size: usize, seed: u64) -> Vec<usize> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    rand::seq::index::sample(&mut random, rows, size.min(rows)).into_vec()
}

/// How often an interval should cover the truth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence {
    /// In standard deviations.
    reach: f64,
}

impl Confidence {
    /// A level such as 0.95.
    pub fn new(level: f64) -> Result<Self, Problem> {
        let is_sound = (0.5..=0.999_999_999).contains(&level);
        require(
            is_sound,
            "confidence",
            "this is out of range",
            "write at least 50%, and less than 100%",
        )?;
        Ok(Self { reach: Normal::standard().inverse_cdf(0.5 + level / 2.0) })
    }

    /// The rows to sample from `rows` to know a fraction near `fraction` within `precision`.
    pub fn sample_size(self, fraction: f64, precision: f64, rows: usize) -> Result<usize, Problem> {
        let is_sound = (1e-9..1.0).contains(&precision);
        require(
            is_sound,
            "precision",
            "this is out of range",
            "write more than 0%, and less than 100%",
        )?;
        // A fraction that is too small to have been seen may still be as large as the precision.
        let least = precision.min(0.5);
        let fraction = fraction.clamp(least, 1.0 - least);
        let endless = (self.reach / precision).powi(2) * fraction * (1.0 - fraction);
        Ok(((endless / (1.0 + (endless - 1.0) / rows as f64)).ceil() as usize).min(rows))
    }
}

/// A range of fractions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// A count of the matches among rows drawn without replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sample {
    rows: usize,
    sampled: usize,
    matched: usize,
}

impl Sample {
    /// `matched` of `sampled` rows, from a table of `rows`.
    pub fn new(matched: usize, sampled: usize, rows: usize) -> Result<Self, Problem> {
        let is_sound = sampled > 0 && matched <= sampled && sampled <= rows;
        let hint = "sample at least one row, and no more than the table has";
        require(is_sound, "sample", "these counts cannot be", hint)?;
        Ok(Self { rows, sampled, matched })
    }

    /// The estimate of the selectivity.
    pub fn fraction(&self) -> f64 {
        self.matched as f64 / self.sampled as f64
    }

    /// Wilson's interval for a finite table. Unlike the report's, it holds for rare matches.
    pub fn interval(&self, confidence: Confidence) -> Interval {
        let (rows, sampled, fraction) = (self.rows as f64, self.sampled as f64, self.fraction());
        let unseen = (rows - sampled) / (rows - 1.0).max(1.0);
        let pull = confidence.reach.powi(2) * unseen / sampled;
        let centre = (fraction + pull / 2.0) / (1.0 + pull);
        let margin = (pull * fraction * (1.0 - fraction) + pull * pull / 4.0).sqrt() / (1.0 + pull);
        // The rows that were seen bound it too.
        let (least, most) =
            (self.matched as f64 / rows, (self.matched + self.rows - self.sampled) as f64 / rows);
        Interval {
            low: (centre - margin).min(fraction).max(least),
            high: (centre + margin).max(fraction).min(most),
        }
    }

    /// The report's interval, which is symmetric and is too narrow when matches are few.
    pub fn normal_interval(&self, confidence: Confidence) -> Interval {
        let (sampled, fraction) = (self.sampled as f64, self.fraction());
        let variance = fraction * (1.0 - fraction) / sampled * (1.0 - sampled / self.rows as f64);
        let margin = confidence.reach * variance.sqrt();
        Interval { low: (fraction - margin).max(0.0), high: (fraction + margin).min(1.0) }
    }
}

/// An estimate of the bytes that a selection yields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Volume {
    /// The estimate.
    pub bytes: f64,
    /// Its standard error.
    pub error_bytes: f64,
}

impl Volume {
    /// From the size of each sampled row and whether it matched, in a table of `rows`.
    pub fn estimate(sampled: &[(f64, bool)], rows: usize) -> Result<Self, Problem> {
        Sample::new(0, sampled.len(), rows)?;
        let (count, rows) = (sampled.len() as f64, rows as f64);
        let yields = || sampled.iter().map(|&(size, is_match)| if is_match { size } else { 0.0 });
        let mean = yields().sum::<f64>() / count;
        // One more row that matches and one that does not keep a uniform sample from seeming sure.
        let usual = sampled.iter().map(|row| row.0).sum::<f64>() / count;
        let squares: f64 = yields().chain([0.0, usual]).map(|bytes| (bytes - mean).powi(2)).sum();
        let variance = squares / (count + 1.0) / count * (1.0 - count / rows);
        Ok(Self { bytes: rows * mean, error_bytes: rows * variance.sqrt() })
    }
}

/// Which side of a join to send to the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Shipment {
    /// Whether the left side seems the smaller.
    pub ships_left: bool,
    /// The chance that the other side is really the smaller.
    pub chance_wrong: f64,
    /// The mean of the bytes shipped beyond the least possible, over right and wrong choices.
    pub expected_excess_bytes: f64,
}

impl Shipment {
    /// Ships the side that seems smaller, taking the error of the difference to be normal.
    pub fn choose(left: Volume, right: Volume) -> Self {
        let (lead, error) =
            ((left.bytes - right.bytes).abs(), left.error_bytes.hypot(right.error_bytes));
        let ships_left = left.bytes <= right.bytes;
        if error == 0.0 {
            return Self { ships_left, chance_wrong: 0.0, expected_excess_bytes: 0.0 };
        }
        let normal = Normal::standard();
        let chance_wrong = normal.sf(lead / error);
        let excess = error * normal.pdf(lead / error) - lead * chance_wrong;
        Self { ships_left, chance_wrong, expected_excess_bytes: excess.max(0.0) }
    }
}
