//! Allocation problems in RON or JSON.

use std::path::{Path, PathBuf};

use backstay_actors::{Problem, require};
use backstay_protocols::analysis::Names;
use backstay_protocols::analysis::allocation::{Formula, MOST_SITES, Network, Site};
use backstay_protocols::analysis::units::Seconds;
use backstay_scenarios::inputs::latency::LatencyTable;
use backstay_scenarios::inputs::{InputError, Source, data};
use serde::Deserialize;

const SHAPE: &str = "a problem has `sites`, each with `name`, `queries`, `updates` and `storage`, \
                     and either `costs` or `latency`; for an OR-Library file add `--format orlib`";

#[derive(Deserialize)]
#[serde(rename = "Allocation", deny_unknown_fields)]
struct File {
    sites: Vec<SiteEntry>,
    costs: Option<Vec<Vec<f64>>>,
    latency: Option<PathBuf>,
    response_ms: Option<Vec<Vec<f64>>>,
    formula: Option<Formula>,
    #[serde(default)]
    required: Vec<String>,
    #[serde(default)]
    forbidden: Vec<String>,
    copies: Option<usize>,
    min_copies: Option<usize>,
    max_copies: Option<usize>,
    max_response: Option<Seconds>,
}

#[derive(Deserialize)]
#[serde(rename = "Site", deny_unknown_fields)]
struct SiteEntry {
    name: String,
    region: Option<String>,
    #[serde(default)]
    storage: f64,
    #[serde(default)]
    queries: f64,
    #[serde(default)]
    updates: f64,
}

/// What the user asks of an allocation.
#[derive(Default)]
pub(super) struct Wishes {
    pub(super) formula: Option<Formula>,
    pub(super) required: Vec<String>,
    pub(super) forbidden: Vec<String>,
    pub(super) copies: Option<usize>,
    pub(super) min_copies: Option<usize>,
    pub(super) max_copies: Option<usize>,
    pub(super) max_response: Option<Seconds>,
}

pub(super) fn read(source: &Source, path: &Path) -> Result<(Network, Wishes), InputError> {
    let file: File = data::read(source).map_err(|error| error.hint(SHAPE))?;
    validate(&file).map_err(|problem| data::blame(source, problem))?;
    let folder = path.parent().unwrap_or(path);
    let times = file.latency.map(|latency| round_trips(source, &folder.join(latency), &file.sites));
    let response_ms = times.transpose()?.or(file.response_ms);
    let costs = file.costs.or_else(|| response_ms.clone()).unwrap_or_default();
    let site = |SiteEntry { name, storage, queries, updates, .. }| Site {
        name,
        storage,
        queries,
        updates,
    };
    let network = Network { sites: file.sites.into_iter().map(site).collect(), costs, response_ms };
    let File { formula, required, forbidden, copies, min_copies, max_copies, max_response, .. } =
        file;
    Ok((
        network,
        Wishes { formula, required, forbidden, copies, min_copies, max_copies, max_response },
    ))
}

fn validate(file: &File) -> Result<(), Problem> {
    let message = format!("there are more sites than the limit of {MOST_SITES}");
    require(file.sites.len() <= MOST_SITES, "sites", &message, "merge sites that are close")?;
    Names::new("sites", "site", file.sites.iter().map(|site| &*site.name))?;
    let has_costs = file.costs.is_some() || file.latency.is_some();
    let hint = "add a table as `costs`, or a latency file as `latency`";
    require(has_costs, "costs", "nothing says what traffic costs", hint)?;
    let is_clear = file.latency.is_none() || file.response_ms.is_none();
    require(is_clear, "response_ms", "`latency` also gives the times", "keep one of them")?;
    let is_clear = file.copies.is_none() || file.min_copies.or(file.max_copies).is_none();
    require(is_clear, "copies", "`min_copies` or `max_copies` also bounds them", "keep one of them")
}

/// The round trip between each two sites, in milliseconds. A site reaches itself at once.
fn round_trips(
    source: &Source,
    path: &Path,
    sites: &[SiteEntry],
) -> Result<Vec<Vec<f64>>, InputError> {
    let place = |path: &str, error: InputError| error.or_at(data::locate(source, path));
    let table = LatencyTable::read(path).map_err(|error| place("latency", error))?;
    let region = |(at, site): (usize, &SiteEntry)| {
        let (field, name) = site.region.as_ref().map_or(("name", &site.name), |it| ("region", it));
        table.find(name).map_err(|error| place(&format!("sites[{at}].{field}"), error))
    };
    let regions: Vec<_> = sites.iter().enumerate().map(region).collect::<Result<_, _>>()?;
    let time = |from: usize, to: usize| match from == to {
        true => Ok(0.0),
        false => {
            table.round_trip_ms(regions[from], regions[to]).map_err(|error| place("latency", error))
        }
    };
    (0..sites.len()).map(|from| (0..sites.len()).map(|to| time(from, to)).collect()).collect()
}
