//! Latency files: round trips between named regions, in whichever shape the content has.

mod coordinates;
mod json;
mod matrix;
mod measurements;
mod pairs;
mod regions;
mod topology;

use std::path::Path;

pub use coordinates::round_trip_ms_between;

use super::{InputError, Source, data};
use coordinates::Position;
use measurements::Measurements;
use regions::Regions;
use topology::Topology;

/// The round trip within a region, when the file gives none.
const LOCAL_ROUND_TRIP_MS: f64 = 0.5;

const LIMIT_MIB: u64 = 128;

/// The round trips between the regions of one file.
#[derive(Debug)]
pub struct LatencyTable {
    file: String,
    regions: Regions,
    figures: Figures,
}

#[derive(Debug)]
enum Figures {
    Measured(Measurements),
    Positions(Vec<Position>),
    Topology(Topology),
}

impl LatencyTable {
    /// Reads a matrix, a list of pairs, a list of coordinates, nested JSON or GraphML.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&Source::read(path, LIMIT_MIB)?)
    }

    /// As [`LatencyTable::read`], for text that is already in memory.
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        let mut regions = Regions::default();
        let figures = if source.text.trim_start().starts_with('<') {
            Figures::Topology(Topology::read(source, &mut regions)?)
        } else if data::is_json(source) {
            Figures::Measured(json::read(source, &mut regions)?)
        } else if pairs::fits(source) {
            Figures::Measured(pairs::read(source, &mut regions)?)
        } else if coordinates::fits(source) {
            Figures::Positions(coordinates::read(source, &mut regions)?)
        } else {
            Figures::Measured(matrix::read(source, &mut regions)?)
        };
        if regions.names().is_empty() {
            return Err(source.error(0..0, "the file names no region"));
        }
        Ok(Self { file: source.name.clone(), regions, figures })
    }

    /// The regions, in the file's order. Those of a matrix without labels are `0`, `1` and so on.
    pub fn regions(&self) -> &[String] {
        self.regions.names()
    }

    /// The index of a region: by its exact name, or else ignoring letter case and spacing.
    pub fn find(&self, name: &str) -> Result<usize, InputError> {
        self.regions.find(name, &self.file)
    }

    /// The round trip from one region to another, in milliseconds.
    ///
    /// # Panics
    ///
    /// If an index is not one of [`LatencyTable::regions`].
    pub fn round_trip_ms(&self, from: usize, to: usize) -> Result<f64, InputError> {
        let (file, names) = (&self.file, self.regions());
        let (one, other) = (&names[from], &names[to]);
        match &self.figures {
            Figures::Measured(figures) => figures
                .get(from, to)
                .or_else(|| figures.get(to, from))
                .or((from == to).then_some(LOCAL_ROUND_TRIP_MS))
                .ok_or_else(|| {
                    InputError::new(format!("{file} has no latency between `{one}` and `{other}`"))
                        .hint("add a figure above zero in either direction, or use another region")
                }),
            _ if from == to => Ok(LOCAL_ROUND_TRIP_MS),
            Figures::Positions(at) => Ok(round_trip_ms_between(at[from], at[to])),
            Figures::Topology(topology) => {
                if let Some(node) = [from, to].into_iter().find(|&node| !topology.is_located(node))
                {
                    let name = &names[node];
                    return Err(InputError::new(format!("`{name}` has no coordinates in {file}"))
                        .hint("give it a `Latitude` and a `Longitude`, or use another node"));
                }
                topology.round_trip_ms(from, to).ok_or_else(|| {
                    InputError::new(format!("{file} has no path between `{one}` and `{other}`"))
                        .hint("add an edge that joins them, or use another node")
                })
            }
        }
    }

    /// Whether the figures are the file's own, and not derived from distance.
    pub fn is_measured(&self) -> bool {
        matches!(self.figures, Figures::Measured(_))
    }
}
