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

/// Gives an error of the solver a hint, and its place in the snapshot's file if there is one.
pub(super) fn explain(error: &Error, snapshot: &Snapshot, file: Option<&Source>) -> InputError {
    let step = |key: &Key| match key {
        Key::Field(field) => (*field).to_owned(),
        Key::Item(index) => index.to_string(),
    };
    let path = error.path.iter().map(step).collect::<Vec<_>>().join(".");
    let hint = match (&error.unknown, file) {
        (Some(Unknown::Site(name)), _) => suggest(name, snapshot.sites.iter().map(|it| &it.name)),
        (Some(Unknown::Fragment(name)), _) => {
            suggest(name, snapshot.fragments.iter().map(|it| &it.name))
        }
        (None, Some(_)) => "change the snapshot, or the options".to_owned(),
        (None, None) => "change the log, its latency file, or the options".to_owned(),
    };
    InputError::new(&error.message).hint(hint).or_at(file.and_then(|it| data::locate(it, &path)))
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
