//! Snapshots in JSON or RON, and where in them the solver's errors are.

use std::path::Path;

use backstay_protocols::placement::PlacementSite;
use backstay_protocols::placement::spring::{Error, Key, Snapshot, Unknown};
use backstay_scenarios::inputs::{InputError, Source, data, suggest};

use crate::output::{write_file, write_json};
use crate::{Plan, Report};

const SHAPE: &str = "a snapshot has `sites`, `cost_ms_per_kb`, `fragments`, `reads` and `updates`; \
                     an access log has the columns site, fragment, op and kb, and needs `--latency`";

pub(super) fn read(source: &Source) -> Result<Snapshot, InputError> {
    data::read(source).map_err(|error| error.hint(SHAPE))
}

/// Gives an error of the solver its place in the file, if it has one, and a hint.
pub(super) fn explain(error: &Error, snapshot: &Snapshot, source: &Source) -> InputError {
    let step = |key: &Key| match key {
        Key::Field(field) => (*field).to_owned(),
        Key::Item(index) => index.to_string(),
    };
    let place = data::locate(source, &error.path.iter().map(step).collect::<Vec<_>>().join("."));
    let hint = error.unknown.as_ref().map(|unknown| match unknown {
        Unknown::Site(name) => suggest(name, snapshot.sites.iter().map(|site| &site.name)),
        Unknown::Fragment(name) => suggest(name, snapshot.fragments.iter().map(|it| &it.name)),
    });
    InputError { message: error.message.clone(), place, hint }
}

/// Writes what the placement actor of a run has gathered.
pub(in crate::cli) fn write_snapshot(
    path: &Path,
    plan: &Plan,
    report: &Report,
) -> Result<(), InputError> {
    let mut sites = report.sites::<PlacementSite>().into_iter().flatten();
    let snapshot = sites.find_map(|(_, site)| site.snapshot(|id| plan.roster().name(id).into()));
    let snapshot = snapshot.ok_or_else(|| {
        InputError::new("there is no snapshot, since the placement actor is down at the end")
            .hint("let its fault end")
    })?;
    write_file(path, |out| write_json(out, &snapshot))
}
