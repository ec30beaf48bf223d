//! Round trips from distance, and the table that gives each region a position.

use libm::{asin, cos, sin};

use super::LOCAL_ROUND_TRIP_MS;
use super::regions::Regions;
use crate::inputs::table::{Column, Table, Units};
use crate::inputs::{InputError, Source};

/// Latitude and longitude in degrees.
pub(super) type Position = (f64, f64);

const EARTH_RADIUS_KM: f64 = 6_371.0;
/// Light in glass, at two thirds of its speed in a vacuum.
const FIBRE_KM_PER_MS: f64 = 200.0;
/// How much longer cables are than the great circle.
const ROUTE_FACTOR: f64 = 1.5;

pub(super) const NORTH: Units = &[
    ("°", 1.0),
    ("n", 1.0),
    ("s", -1.0),
    ("°n", 1.0),
    ("°s", -1.0),
    ("deg", 1.0),
    ("degrees", 1.0),
];
pub(super) const EAST: Units = &[
    ("°", 1.0),
    ("e", 1.0),
    ("w", -1.0),
    ("°e", 1.0),
    ("°w", -1.0),
    ("deg", 1.0),
    ("degrees", 1.0),
];

const REGION: Column = Column::new(&["region", "name", "site", "label", "city", "location"]);
const LATITUDE: Column = Column::new(&["latitude", "lat"]).in_units(NORTH);
const LONGITUDE: Column = Column::new(&["longitude", "lon", "long", "lng"]).in_units(EAST);

/// The round trip between two points, each a latitude and a longitude in degrees: light in fibre
/// along 1.5 times the great circle, and at least 0.5 ms.
pub fn round_trip_ms_between(a: (f64, f64), b: (f64, f64)) -> f64 {
    fibre_round_trip_ms(a, b).max(LOCAL_ROUND_TRIP_MS)
}

pub(super) fn fibre_round_trip_ms(a: Position, b: Position) -> f64 {
    let haversine = |degrees: f64| {
        let half = sin(degrees.to_radians() / 2.0);
        half * half
    };
    let narrowing = cos(a.0.to_radians()) * cos(b.0.to_radians());
    let chord = (haversine(b.0 - a.0) + narrowing * haversine(b.1 - a.1)).clamp(0.0, 1.0).sqrt();
    let distance_km = 2.0 * EARTH_RADIUS_KM * asin(chord);
    2.0 * distance_km * ROUTE_FACTOR / FIBRE_KM_PER_MS
}

/// What is wrong with a position, if it is not on the globe.
pub(super) fn off_the_globe((latitude, longitude): Position) -> Option<String> {
    (latitude.abs() > 90.0 || longitude.abs() > 360.0)
        .then(|| format!("latitude {latitude} and longitude {longitude} are not on the globe"))
}

pub(super) fn fits(source: &Source) -> bool {
    Table::has_columns(source, &[LATITUDE, LONGITUDE])
}

pub(super) fn read(source: &Source, regions: &mut Regions) -> Result<Vec<Position>, InputError> {
    let table = Table::with_columns(source, &[REGION, LATITUDE, LONGITUDE])?;
    let name = table.require(REGION)?;
    let (latitude, longitude) = (table.require(LATITUDE)?, table.require(LONGITUDE)?);
    let mut positions = Vec::new();
    for row in table.rows() {
        let position = (row.get(latitude).number()?, row.get(longitude).number()?);
        if let Some(message) = off_the_globe(position) {
            return Err(row.get(latitude).error(message).hint("are the two swapped?"));
        }
        let name = row.get(name);
        match positions.get(regions.intern(name.name()?)) {
            None => positions.push(position),
            Some(&earlier) if earlier == position => {}
            Some(_) => {
                let message = format!("`{}` already has another position", name.text());
                return Err(name.error(message).hint("give the two regions different names"));
            }
        }
    }
    Ok(positions)
}
