//! A table with one measurement a row.

use rustc_hash::FxHashMap;

use super::measurements::{Measurements, Samples};
use super::regions::Regions;
use crate::inputs::table::{Column, MILLISECONDS, Table};
use crate::inputs::{InputError, Source};

const FROM: Column =
    Column::new(&["from", "from_region", "source", "source_region", "src", "origin"]);
const TO: Column =
    Column::new(&["to", "to_region", "destination", "destination_region", "dst", "dest", "target"]);
const ROUND_TRIP: Column =
    Column::new(&["rtt", "avg_rtt", "median_rtt", "round_trip", "latency", "ping", "p50", "ms"])
        .in_units(MILLISECONDS);
const FROM_CLOUD: Column = Column::new(&["from_cloud"]);
const TO_CLOUD: Column = Column::new(&["to_cloud"]);

pub(super) fn fits(source: &Source) -> bool {
    Table::has_columns(source, &[FROM, TO])
}

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Measurements, InputError> {
    let table = Table::with_columns(source, &[FROM, TO, ROUND_TRIP])?;
    let from = (table.require(FROM)?, table.optional(FROM_CLOUD)?);
    let to = (table.require(TO)?, table.optional(TO_CLOUD)?);
    let round_trip = table.require(ROUND_TRIP)?;

    let mut samples = Samples::default();
    let mut clouds = FxHashMap::default();
    for row in table.rows() {
        let mut region = |(name, cloud)| {
            let cell = row.get(name);
            let index = regions.intern(cell.name()?);
            if let Some(cloud) = row.filled(cloud).map(|cloud| cloud.text()) {
                let first = *clouds.entry(index).or_insert(cloud);
                if !first.eq_ignore_ascii_case(cloud) {
                    let message = format!("`{}` is in both {first} and {cloud}", cell.text());
                    return Err(cell.error(message).hint("give the two regions different names"));
                }
            }
            Ok(index)
        };
        let (from, to) = (region(from)?, region(to)?);
        if !row.get(round_trip).is_missing() {
            samples.add(from, to, row.get(round_trip).amount()?);
        }
    }
    Ok(samples.medians())
}
