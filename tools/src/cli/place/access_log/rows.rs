//! The rows of an access log, as reads and updates.

use std::collections::{BTreeMap, HashMap};

use backstay_protocols::placement::spring::{MAX_JOIN_STEPS, MAX_SITES};
use backstay_scenarios::inputs::latency::LatencyTable;
use backstay_scenarios::inputs::table::{Cell, Column, KILOBYTES, SECONDS, Table};
use backstay_scenarios::inputs::{InputError, Source, suggest};

const SITE: Column = Column::new(&["site", "region", "origin", "client", "host"]);
const FRAGMENT: Column = Column::new(&["fragment", "key", "object", "table", "shard", "file"]);
const OP: Column = Column::new(&["op", "operation", "type", "action", "method"]);
const KB: Column = Column::new(&["kb", "size_kb", "transferred"]).in_units(KILOBYTES);
const COUNT: Column = Column::new(&["count", "frequency", "requests"]);
const TIME: Column = Column::new(&["time", "timestamp", "date", "datetime"]).in_units(SECONDS);
const QUERY: Column = Column::new(&["query", "query_id", "qid", "join", "join_id"]);
const FRAGMENT_KB: Column = Column::new(&["fragment_kb", "fragment_size"]).in_units(KILOBYTES);

const READS: [&str; 6] = ["read", "select", "get", "join", "scan", "r"];
const UPDATES: [&str; 9] = ["update", "write", "put", "insert", "delete", "set", "post", "w", "u"];

/// A log's accesses, with those that cost alike added up.
#[derive(Default)]
pub(super) struct Accesses {
    /// For each region of the latency file that the log names, its spelling there and its KB.
    pub(super) sites: BTreeMap<usize, (String, f64)>,
    pub(super) fragments: Vec<Seen>,
    /// The KB by region and fragment.
    pub(super) selections: BTreeMap<(usize, usize), f64>,
    pub(super) updates: BTreeMap<(usize, usize), f64>,
    pub(super) joins: Vec<Join>,
    pub(super) period_s: Option<f64>,
}

/// What the log shows of a fragment.
pub(super) struct Seen {
    pub(super) name: String,
    pub(super) largest_access_kb: f64,
    pub(super) size_kb: Option<f64>,
}

/// The reads that share a query id, in the log's order.
pub(super) struct Join {
    pub(super) region: usize,
    pub(super) count: f64,
    pub(super) path: Vec<(usize, f64)>,
}

pub(super) fn is_access_log(source: &Source) -> bool {
    Table::has_columns(source, &[SITE, FRAGMENT, OP])
}

pub(super) fn read(source: &Source, latency: &LatencyTable) -> Result<Accesses, InputError> {
    let table = Table::with_columns(source, &[SITE, FRAGMENT, OP, KB])?;
    let [site, fragment, op, kb] = [SITE, FRAGMENT, OP, KB].map(|column| table.require(column));
    let (site, fragment, op, kb) = (site?, fragment?, op?, kb?);
    let (count, query) = (table.optional(COUNT)?, table.optional(QUERY)?);
    let fragment_kb = table.optional(FRAGMENT_KB)?;

    let mut log = Accesses::default();
    let (mut fragments, mut joins) = (HashMap::new(), HashMap::new());
    for row in table.rows() {
        let count = row.filled(count).map_or(Ok(1.0), Cell::amount)?;
        let kb = row.get(kb).amount()?;
        let region = log.see_site(row.get(site), count * kb, latency)?;
        let name = row.get(fragment).name()?;
        let fragment = *fragments.entry(name).or_insert_with(|| {
            log.fragments.push(Seen {
                name: name.to_owned(),
                largest_access_kb: 0.0,
                size_kb: None,
            });
            log.fragments.len() - 1
        });
        let seen = &mut log.fragments[fragment];
        seen.largest_access_kb = seen.largest_access_kb.max(kb);
        seen.size_kb = row.filled(fragment_kb).map(Cell::amount).transpose()?.or(seen.size_kb);

        match (is_update(row.get(op))?, row.filled(query).filter(|id| !id.is_missing())) {
            (true, _) => *log.updates.entry((region, fragment)).or_default() += count * kb,
            (false, None) => *log.selections.entry((region, fragment)).or_default() += count * kb,
            (false, Some(id)) => {
                let join = *joins.entry(id.text()).or_insert_with(|| {
                    log.joins.push(Join { region, count, path: Vec::new() });
                    log.joins.len() - 1
                });
                log.joins[join].extend(id, region, count, (fragment, kb))?;
            }
        }
    }
    if log.fragments.is_empty() {
        return Err(table.header().cell(0).error("the log has no rows below its header"));
    }
    if let Some(time) = table.optional(TIME)? {
        let last = table.seconds_from_start(&[time])?.into_iter().flatten().fold(0.0, f64::max);
        log.period_s = Some(last).filter(|&seconds| seconds > 0.0);
    }
    Ok(log)
}

impl Accesses {
    /// Those of the sites, by name, so that a plan does not depend on the latency file's order.
    pub(super) fn regions(&self) -> Vec<usize> {
        let mut regions: Vec<_> = self.sites.keys().copied().collect();
        regions.sort_by_key(|region| &self.sites[region].0);
        regions
    }

    fn see_site(
        &mut self,
        cell: Cell,
        kb: f64,
        latency: &LatencyTable,
    ) -> Result<usize, InputError> {
        let name = cell.name()?;
        let region = latency.find(name).map_err(|error| cell.place(error))?;
        self.sites.entry(region).or_insert_with(|| (name.to_owned(), 0.0)).1 += kb;
        if self.sites.len() > MAX_SITES {
            return Err(cell.error(format!("this site is past the limit of {MAX_SITES}")));
        }
        Ok(region)
    }
}

impl Join {
    fn extend(
        &mut self,
        id: Cell,
        region: usize,
        count: f64,
        step: (usize, f64),
    ) -> Result<(), InputError> {
        let fault = if region != self.region {
            "came from another site before".to_owned()
        } else if count != self.count {
            "had another count before".to_owned()
        } else if self.path.len() == MAX_JOIN_STEPS {
            format!("is past the limit of {MAX_JOIN_STEPS} steps")
        } else {
            self.path.push(step);
            return Ok(());
        };
        Err(id
            .error(format!("query `{}` {fault}", id.text()))
            .hint("rows with the same id are the steps of one join; give each query its own"))
    }
}

fn is_update(cell: Cell) -> Result<bool, InputError> {
    let among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell.text()));
    if among(&READS) || among(&UPDATES) {
        return Ok(among(&UPDATES));
    }
    let message = format!("`{}` is neither a read nor an update", cell.text());
    Err(cell.error(message).hint(suggest(cell.text(), ["read", "update"])))
}
