//! Delays that depend on where the two ends are.

use std::path::Path;

use backstay_actors::network::Regions;
use backstay_actors::{Duration, Problem, Roster, SiteId};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::validate::unknown;
use super::{Refusal, sites};
use crate::inputs::InputError;
use crate::inputs::latency::{LatencyTable, round_trip_ms_between};
use crate::schema::{Latency, Scenario};

const MOST_REGIONS: usize = 2_000;
const LOCAL_ROUND_TRIP: Duration = Duration::from_micros(500);
const LATENCY: &str = "network.latency";

/// A region in use, and the field that first names it.
struct Place {
    name: SmolStr,
    path: String,
    location: Option<(f64, f64)>,
}

/// The region of each site and then each client. A site without one is its own.
pub(super) fn of_actors(scenario: &Scenario, roster: &Roster) -> Vec<SmolStr> {
    let sites = (0..).map(SiteId).zip(sites::entries(&scenario.sites));
    let mut regions: Vec<_> = sites
        .map(|(id, (_, spec))| spec.region.clone().unwrap_or_else(|| roster.name(id)))
        .collect();
    let placed = scenario.workload.regions.as_deref().unwrap_or_default();
    for client in 0..roster.clients() {
        let home = &regions[roster.home(roster.client(client)).index()];
        regions.push(placed.get(client as usize % placed.len().max(1)).unwrap_or(home).clone());
    }
    regions
}

/// The delays between regions, if latency goes by region. A file's figures replace its name.
pub(super) fn resolve(
    scenario: &mut Scenario,
    roster: &Roster,
    folder: &Path,
) -> Result<Option<Regions>, Refusal> {
    let is_located = scenario.sites.iter().any(|site| site.location.is_some());
    let latency = match &scenario.network.latency {
        Some(latency) if latency.distribution().is_none() => latency,
        None if is_located => &Latency::Coordinates,
        _ => return Ok(None),
    };
    let (places, of_actor) = places(scenario, roster)?;
    let round_trips = match latency {
        Latency::RoundTrips(figures) => listed(figures, &places)?,
        Latency::File(path) | Latency::OneWayFile(path) => {
            let is_one_way = matches!(latency, Latency::OneWayFile(_));
            let round_trips = from_file(&folder.join(path), is_one_way, &places)?;
            let rows = places.iter().zip(&round_trips);
            let figures = rows.flat_map(|(from, row)| {
                places.iter().zip(row).map(|(to, &time)| (from.name.clone(), to.name.clone(), time))
            });
            scenario.network.latency = Some(Latency::RoundTrips(figures.collect()));
            round_trips
        }
        _ => by_distance(&places)?,
    };
    let halve = |row: Vec<Duration>| row.into_iter().map(|round_trip| round_trip / 2).collect();
    Ok(Some(Regions { of_actor, delays: round_trips.into_iter().map(halve).collect() }))
}

fn places(scenario: &Scenario, roster: &Roster) -> Result<(Vec<Place>, Vec<u32>), Problem> {
    let mut places: Vec<Place> = Vec::new();
    let mut numbers = FxHashMap::default();
    let mut entries = sites::entries(&scenario.sites);
    let mut of_actor = Vec::new();
    for name in of_actors(scenario, roster) {
        let entry = entries.next();
        let location = entry.and_then(|(_, spec)| spec.location);
        let path = || match entry {
            Some((position, spec)) if spec.region.is_some() => format!("sites[{position}].region"),
            Some((position, _)) => format!("sites[{position}].name"),
            None => "workload.regions".to_owned(),
        };
        let number = *numbers.entry(name.clone()).or_insert_with(|| {
            places.push(Place { name: name.clone(), path: path(), location });
            places.len() - 1
        });
        if places.len() > MOST_REGIONS {
            let message = format!("there are more regions than the limit of {MOST_REGIONS}");
            return Err(Problem::new("sites", message, "give sites that are close one `region`"));
        }
        let known = &mut places[number].location;
        if location.is_some_and(|location| *known.get_or_insert(location) != location) {
            let message = format!("the region `{name}` has two locations");
            return Err(Problem::new(path(), message, "give these sites regions of their own"));
        }
        of_actor.push(number as u32);
    }
    Ok((places, of_actor))
}

fn table<E>(
    count: usize,
    mut figure: impl FnMut(usize, usize) -> Result<Duration, E>,
) -> Result<Vec<Vec<Duration>>, E> {
    (0..count).map(|from| (0..count).map(|to| figure(from, to)).collect()).collect()
}

fn listed(
    figures: &[(SmolStr, SmolStr, Duration)],
    places: &[Place],
) -> Result<Vec<Vec<Duration>>, Problem> {
    let mut by_pair = FxHashMap::default();
    for (position, (from, to, time)) in figures.iter().enumerate() {
        if by_pair.insert((from, to), *time).is_some() {
            let message = format!("the round trip from `{from}` to `{to}` is given twice");
            return Err(Problem::new(format!("{LATENCY}[0][{position}]"), message, "remove one"));
        }
    }
    let names = || figures.iter().flat_map(|(from, to, _)| [from, to]);
    table(places.len(), |from, to| {
        let ends = [&places[from], &places[to]];
        let (from, to) = (&ends[0].name, &ends[1].name);
        match by_pair.get(&(from, to)).or_else(|| by_pair.get(&(to, from))) {
            Some(time) if from != to || !time.is_zero() => Ok(*time),
            _ if from == to => Ok(LOCAL_ROUND_TRIP),
            _ => Err(match ends.iter().find(|end| names().all(|name| *name != end.name)) {
                Some(end) => {
                    let known: std::collections::BTreeSet<_> = names().collect();
                    unknown(&end.path, "region", &end.name, known)
                }
                None => Problem::new(
                    LATENCY,
                    format!("there is no round trip between `{from}` and `{to}`"),
                    format!("add one, as in `({from:?}, {to:?}, \"80ms\")`"),
                ),
            }),
        }
    })
}

fn from_file(
    path: &Path,
    is_one_way: bool,
    places: &[Place],
) -> Result<Vec<Vec<Duration>>, Refusal> {
    let blame = |path: &str, error: InputError| {
        let hint = error.hint.as_deref().unwrap_or("paths are relative to the scenario file");
        Problem::new(path, error.message, hint)
    };
    let file = LatencyTable::read(path).map_err(|error| Refusal::of_file(LATENCY, error))?;
    if is_one_way && !file.is_measured() {
        let message = "this file gives distances, and not one-way delays";
        return Err(Problem::new(LATENCY, message, "use `File`").into());
    }
    let find = |place: &Place| {
        file.find(&place.name).map_err(|error| blame(&place.path, error).at_text(&*place.name))
    };
    let rows: Vec<_> = places.iter().map(find).collect::<Result<_, _>>()?;
    table(places.len(), |from, to| {
        let figure = file.round_trip_ms(rows[from], rows[to]).map_err(|error| {
            let later = &places[from.max(to)];
            blame(&later.path, error).at_text(&*later.name)
        })?;
        let time = Duration::from_millis_f64(figure);
        let is_default = rows[from] == rows[to] && time == LOCAL_ROUND_TRIP;
        Ok(if is_one_way && !is_default { time * 2 } else { time })
    })
}

fn by_distance(places: &[Place]) -> Result<Vec<Vec<Duration>>, Problem> {
    let locate = |place: &Place| {
        let hint = "give it one in degrees, as in `location: (51.5, -0.1)`";
        let problem = |message| Problem::new(&*place.path, message, hint).at_text(&*place.name);
        match place.location {
            Some(point) if point.0.abs() <= 90.0 && point.1.abs() <= 180.0 => Ok(point),
            Some(_) => Err(problem(format!("the location of `{}` is not on Earth", place.name))),
            None => Err(problem(format!("`{}` has no location", place.name))),
        }
    };
    let points: Vec<_> = places.iter().map(locate).collect::<Result<_, _>>()?;
    table(places.len(), |from, to| {
        Ok(Duration::from_millis_f64(round_trip_ms_between(points[from], points[to])))
    })
}
