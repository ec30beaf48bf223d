//! Outage logs: which host was down, from when and until when.

use std::path::Path;

use indexmap::IndexSet;

use super::table::{Column, Field, SECONDS, Table};
use super::{InputError, Source};

const LIMIT_MIB: u64 = 128;
/// A plain number of seconds below this counts from the start of the log, and not from 1970.
const EARLIEST_UNIX_TIME: f64 = 1e8;

const SITE: Column =
    Column::new(&["site", "host", "server", "node", "machine", "hostname", "node_id"]);
const DOWN: Column =
    Column::new(&["down", "start", "from", "failed", "down_at", "start_time", "started"])
        .in_units(SECONDS);
const UP: Column =
    Column::new(&["up", "end", "to", "until", "repaired", "up_at", "end_time", "ended"])
        .in_units(SECONDS);
const LENGTH: Column = Column::new(&["duration", "lasting", "length"]).in_units(SECONDS);

/// One spell in which a host was down, in seconds from the start of the log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outage {
    /// Its position in [`OutageLog::hosts`].
    pub host: usize,
    /// When it failed.
    pub down: f64,
    /// When it was repaired, unless the log ends first.
    pub up: Option<f64>,
}

/// The outages of some hosts. Those of one host that overlap are joined.
#[derive(Clone, Debug, PartialEq)]
pub struct OutageLog {
    /// The hosts that it names, in order of name.
    pub hosts: Vec<String>,
    /// In order of failure.
    pub outages: Vec<Outage>,
    /// How many rows were joined to another.
    pub overlaps: usize,
    /// Its latest time. Dates count from the first failure, and plain times from zero.
    pub span: f64,
}

impl OutageLog {
    /// Reads a table with the columns `site`, `down`, and `up` or `duration`.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&Source::read(path, LIMIT_MIB)?)
    }

    /// As [`OutageLog::read`], for text that is already in memory.
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        let table = Table::with_columns(source, &[SITE, DOWN])?;
        let (site, down) = (table.require(SITE)?, table.require(DOWN)?);
        let length = if table.optional(UP)?.is_none() { table.optional(LENGTH)? } else { None };
        let fields = if length.is_some() { vec![down] } else { vec![down, table.require(UP)?] };
        let times = table.seconds_from_start(&fields)?;
        let start = start(&table, down)?;

        let (mut hosts, mut outages) = (IndexSet::new(), Vec::new());
        for (row, times) in table.rows().zip(times.chunks(fields.len())) {
            let host = hosts.insert_full(row.get(site).name()?).0;
            let down = start
                + times[0]
                    .ok_or_else(|| row.get(down).error("the time of the failure is missing"))?;
            let up = match length.map(|field| row.get(field)) {
                Some(cell) if cell.is_missing() => None,
                Some(cell) => Some(down + cell.amount()?),
                None => times[1].map(|up| start + up),
            };
            if up.is_some_and(|up| up < down) {
                let error = row.get(fields[1]).error("this outage ends before it starts");
                return Err(
                    error.hint("correct the time, or leave it empty if the host is still down")
                );
            }
            outages.push(Outage { host, down, up });
        }
        if outages.is_empty() {
            return Err(table.header().cell(0).error("the log has no outages"));
        }
        Ok(Self::new(hosts, outages))
    }

    fn new(mut hosts: IndexSet<&str>, mut outages: Vec<Outage>) -> Self {
        let as_met = hosts.clone();
        hosts.sort_unstable();
        for outage in &mut outages {
            outage.host = hosts.get_index_of(as_met[outage.host]).expect("it was met");
        }
        let rows = outages.len();
        let span = outages.iter().map(|it| it.up.unwrap_or(it.down)).fold(0.0, f64::max);
        outages.sort_by(|a, b| a.host.cmp(&b.host).then(a.down.total_cmp(&b.down)));
        outages.dedup_by(|next, kept| {
            let overlaps = next.host == kept.host && kept.up.is_none_or(|up| next.down <= up);
            if overlaps {
                kept.up = kept.up.zip(next.up).map(|(one, other)| one.max(other));
            }
            overlaps
        });
        outages.sort_by(|a, b| a.down.total_cmp(&b.down));
        let hosts = hosts.into_iter().map(str::to_owned).collect();
        Self { hosts, overlaps: rows - outages.len(), outages, span }
    }
}

/// How long the log had run at its first failure.
fn start(table: &Table, down: Field) -> Result<f64, InputError> {
    let mut first = f64::INFINITY;
    for cell in table.rows().map(|row| row.get(down)) {
        if cell.number().is_err() {
            return Ok(0.0);
        }
        let time = cell.amount()?;
        first = first.min(time);
    }
    Ok(if first < EARLIEST_UNIX_TIME { first } else { 0.0 })
}
