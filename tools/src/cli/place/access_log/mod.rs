//! Turning an access log and a latency file into a snapshot, and saying what that assumed.

mod rows;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use backstay_protocols::placement::spring::{
    Fragment, MAX_SITES, Read, ReadStep, Site, Snapshot, UNLIMITED_KB, Update,
};
use backstay_scenarios::inputs::latency::LatencyTable;
use backstay_scenarios::inputs::{InputError, Source};
use clap::Args;

use rows::Accesses;

/// A fragment of unknown size is taken to be this many times its largest access.
const ACCESSES_PER_FRAGMENT: f64 = 10.0;

#[derive(Args)]
#[command(next_help_heading = "Access logs")]
pub(super) struct LogOptions {
    /// Round trips between the log's sites, in any shape that scenarios accept
    #[arg(long, value_name = "FILE")]
    pub(super) latency: Option<PathBuf>,
    /// The sites that hold every fragment now [default: the busiest]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', requires = "latency")]
    start: Vec<String>,
    /// The size of each fragment that has no `fragment_kb` in the log [default: ten times its
    /// largest access]
    #[arg(long, value_name = "KB", requires = "latency")]
    fragment_kb: Option<f64>,
    /// The space at each site [default: unlimited]
    #[arg(long, value_name = "KB", requires = "latency")]
    capacity_kb: Option<f64>,
    /// Let replicas go to any region of the latency file, and not only to the log's sites
    #[arg(long, requires = "latency")]
    all_regions: bool,
}

/// The error for an access log that was given without `--latency`, if the input is one.
pub(super) fn lacks_latency(source: &Source) -> Option<InputError> {
    rows::is_access_log(source).then(|| {
        InputError::new(format!("{} is an access log, which has no costs", source.name))
            .hint("add `--latency FILE`, with the round trips between its sites")
    })
}

impl LogOptions {
    /// The snapshot and its assumptions, with the round trips in the file at `path`.
    pub(super) fn read(
        &self,
        source: &Source,
        path: &Path,
        min_copies: usize,
    ) -> Result<(Snapshot, Vec<String>), InputError> {
        let latency = LatencyTable::read(path)?;
        let mut log = rows::read(source, &latency)?;
        let start = self.start_regions(&mut log, &latency, min_copies)?;
        if log.sites.len() > MAX_SITES {
            return Err(InputError::new(format!(
                "{} has more regions than the limit of {MAX_SITES} sites",
                path.display()
            ))
            .hint("leave out `--all-regions`"));
        }
        let one_way = |from, to| {
            latency.round_trip_ms(from, to).map(|ms| if from == to { 0.0 } else { ms / 2.0 })
        };
        let regions = log.regions();
        let costs_from = |&from| regions.iter().map(|&to| one_way(from, to)).collect();
        let cost_ms_per_kb = regions.iter().map(costs_from).collect::<Result<_, _>>()?;
        let start: Vec<_> = start.iter().map(|region| log.sites[region].0.clone()).collect();
        Ok((
            Snapshot { cost_ms_per_kb, ..self.snapshot(&log, &start) },
            self.assumptions(&log, &start),
        ))
    }

    /// Adds the sites that only the options name, and says which hold the data now.
    fn start_regions(
        &self,
        log: &mut Accesses,
        latency: &LatencyTable,
        min_copies: usize,
    ) -> Result<Vec<usize>, InputError> {
        let mut start =
            self.start.iter().map(|name| latency.find(name)).collect::<Result<Vec<_>, _>>()?;
        let everywhere = (0..latency.regions().len()).filter(|_| self.all_regions);
        for region in everywhere.chain(start.iter().copied()) {
            log.sites.entry(region).or_insert_with(|| (latency.regions()[region].clone(), 0.0));
        }
        if start.is_empty() {
            start = log.regions();
            start.sort_by(|a, b| log.sites[b].1.total_cmp(&log.sites[a].1));
            start.truncate(min_copies);
        }
        Ok(log.regions().into_iter().filter(|region| start.contains(region)).collect())
    }

    fn snapshot(&self, log: &Accesses, start: &[String]) -> Snapshot {
        let site = |region: usize| log.sites[&region].0.clone();
        let name = |fragment: usize| log.fragments[fragment].name.clone();
        let step = |&(fragment, kb): &(usize, f64)| ReadStep { fragment: name(fragment), kb };
        let totals = |kb: &BTreeMap<(usize, usize), f64>| {
            let mut totals = Vec::from_iter(kb.clone());
            totals.sort_by_key(|((region, _), _)| &log.sites[region].0);
            totals.into_iter()
        };
        let selections = totals(&log.selections).map(|((region, fragment), kb)| Read {
            site: site(region),
            count: 1.0,
            path: vec![step(&(fragment, kb))],
        });
        let joins = log.joins.iter().map(|join| Read {
            site: site(join.region),
            count: join.count,
            path: join.path.iter().map(step).collect(),
        });
        let updates = totals(&log.updates).map(|((region, fragment), kb)| Update {
            site: site(region),
            count: 1.0,
            fragment: name(fragment),
            kb,
        });
        let fragments = log.fragments.iter().map(|seen| {
            let guess = ACCESSES_PER_FRAGMENT * seen.largest_access_kb;
            Fragment::new(
                &seen.name,
                seen.size_kb.or(self.fragment_kb).unwrap_or(guess),
                start.to_vec(),
            )
        });
        let capacity_kb = self.capacity_kb.unwrap_or(UNLIMITED_KB);
        Snapshot {
            sites: log
                .regions()
                .into_iter()
                .map(|it| Site { name: site(it), capacity_kb })
                .collect(),
            fragments: fragments.collect(),
            reads: selections.chain(joins).collect(),
            updates: updates.collect(),
            period_s: log.period_s,
            ..Snapshot::default()
        }
    }

    fn assumptions(&self, log: &Accesses, start: &[String]) -> Vec<String> {
        let (start, sites) = (start.join(", "), log.sites.len());
        let sizes = format!(
            "The size of a fragment is {ACCESSES_PER_FRAGMENT} times its largest access \
             (--fragment-kb, or a `fragment_kb` column)."
        );
        let assumptions = [
            (
                self.fragment_kb.is_none()
                    && log.fragments.iter().any(|seen| seen.size_kb.is_none()),
                sizes,
            ),
            (
                self.start.is_empty(),
                format!(
                    "The starting placement has every fragment where the traffic is heaviest: {start} (--start)."
                ),
            ),
            (self.capacity_kb.is_none(), "Sites have unlimited space (--capacity-kb).".to_owned()),
            (
                !self.all_regions,
                format!("Replicas may go to the {sites} sites named so far (--all-regions)."),
            ),
            (true, "Sending 1 KB costs half a round trip, and nothing within a site.".to_owned()),
        ];
        assumptions.into_iter().filter_map(|(made, text)| made.then_some(text)).collect()
    }
}
