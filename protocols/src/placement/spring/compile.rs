//! Checking a snapshot and turning it into a [`Problem`].

use std::collections::BTreeMap;
use std::sync::Arc;

use super::problem::{Bytes, Network, Object, Problem, Query, Spring};
use super::snapshot::{Fragment, Read, Snapshot, UNLIMITED_KB, Update};
use super::{Error, Unknown};

/// The most sites that a problem may have.
pub const MAX_SITES: usize = 4_096;
/// The most fragments that one read may join.
pub const MAX_JOIN_STEPS: usize = 64;

const MAX_NUMBER: f64 = 1e12;

impl Problem {
    /// Checks a snapshot. Accesses that differ only in their count are merged.
    pub fn new(snapshot: &Snapshot) -> Result<Self, Error> {
        let site_names = snapshot.sites.iter().map(|site| site.name.as_str());
        let fragment_names = snapshot.fragments.iter().map(|fragment| fragment.name.as_str());
        let names = Names {
            sites: index(site_names).map_err(|error| error.in_field("sites"))?,
            fragments: index(fragment_names).map_err(|error| error.in_field("fragments"))?,
        };
        let network = network(snapshot)?;
        let min_copies = at_least_one(snapshot.min_copies)?.unwrap_or(1);
        snapshot.period_s.map(|period| number(period, "period_s")).transpose()?;
        let mut fragments =
            each("fragments", &snapshot.fragments, |fragment| names.object(fragment, min_copies))?;
        if fragments.iter().map(|fragment| fragment.size_kb).sum::<f64>() > UNLIMITED_KB {
            return Err(Error::new(format!(
                "the fragments are past the limit of {UNLIMITED_KB:e} KB"
            )));
        }

        let mut writes = each("updates", &snapshot.updates, |update| names.write(update))?;
        writes.sort_by_key(|&(fragment, site, _)| (fragment, site));
        for same in writes.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (fragment, site, _) = same[0];
            fragments[fragment].writes.push((site, same.iter().map(|write| write.2).sum()));
        }
        let reads = each("reads", &snapshot.reads, |read| names.query(read))?;
        Ok(Self::assemble(Arc::new(network), fragments, merge(reads)))
    }
}

struct Names<'a> {
    sites: BTreeMap<&'a str, usize>,
    fragments: BTreeMap<&'a str, usize>,
}

impl Names<'_> {
    fn site(&self, name: &str) -> Result<usize, Error> {
        self.sites.get(name).copied().ok_or_else(|| Error {
            unknown: Some(Unknown::Site(name.to_owned())),
            ..Error::new(format!("there is no site `{name}`"))
        })
    }

    fn fragment(&self, name: &str) -> Result<usize, Error> {
        self.fragments.get(name).copied().ok_or_else(|| Error {
            unknown: Some(Unknown::Fragment(name.to_owned())),
            ..Error::new(format!("there is no fragment `{name}`")).in_field("fragment")
        })
    }

    fn site_set(&self, field: &'static str, names: &[String]) -> Result<Vec<usize>, Error> {
        let mut sites = each(field, names, |name| self.site(name))?;
        sites.sort_unstable();
        if sites.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::new(format!("`{field}` lists a site twice")).in_field(field));
        }
        Ok(sites)
    }

    fn object(&self, fragment: &Fragment, min_copies: usize) -> Result<Object, Error> {
        let name = &fragment.name;
        let size_kb = number(fragment.size_kb, "size_kb")?;
        let home = self.site_set("replicas", &fragment.replicas)?;
        if home.is_empty() {
            return Err(Error::new(format!("no site holds `{name}`")).in_field("replicas"));
        }
        let forbidden = self.site_set("forbidden", &fragment.forbidden)?;
        let mut pinned = self.site_set("required", &fragment.required)?;
        if !fragment.movable {
            pinned.extend(&home);
            pinned.sort_unstable();
            pinned.dedup();
        }
        let min_copies = at_least_one(fragment.min_copies)?.unwrap_or(min_copies);
        let allowed = self.sites.len() - forbidden.len();
        let max_copies = if fragment.replicable { allowed } else { allowed.min(home.len()) };

        let staying = fragment.replicas.iter().filter(|_| !fragment.movable);
        let required = fragment.required.iter().map(|site| (site, "required there"));
        let mut obliged = required.chain(staying.map(|site| (site, "not movable from there")));
        if let Some((site, why)) =
            obliged.find(|(site, _)| forbidden.binary_search(&self.sites[site.as_str()]).is_ok())
        {
            let message = format!("`{name}` is forbidden at `{site}`, but {why}");
            return Err(Error::new(message).in_field("forbidden"));
        }
        let needed = min_copies.max(pinned.len());
        if needed > max_copies {
            let need = if needed == min_copies { "its minimum" } else { "its required sites" };
            let limit = match needed > allowed {
                true => format!("the sites that may hold it number {allowed}"),
                false => format!("it has {max_copies} and is not replicable"),
            };
            let message = format!("`{name}` needs {needed} copies for {need}, but {limit}");
            return Err(Error::new(message).in_field("name"));
        }
        let size = (size_kb * 1e3 - 1e-4).ceil() as Bytes;
        let name = name.clone();
        Ok(Object {
            name,
            size_kb,
            size,
            home,
            pinned,
            forbidden,
            min_copies,
            max_copies,
            ..Object::default()
        })
    }

    fn write(&self, update: &Update) -> Result<(usize, usize, f64), Error> {
        let site = self.site(&update.site).map_err(|error| error.in_field("site"))?;
        let kb = number(update.count, "count")? * number(update.kb, "kb")?;
        Ok((self.fragment(&update.fragment)?, site, kb))
    }

    fn query(&self, read: &Read) -> Result<(Query, f64), Error> {
        let site = self.site(&read.site).map_err(|error| error.in_field("site"))?;
        if !(1..=MAX_JOIN_STEPS).contains(&read.path.len()) {
            let message =
                format!("a read has 1 to {MAX_JOIN_STEPS} steps, not {}", read.path.len());
            return Err(Error::new(message).in_field("path"));
        }
        let mut path = each("path", &read.path, |step| {
            Ok(Spring { fragment: self.fragment(&step.fragment)?, kb: number(step.kb, "kb")? })
        })?;
        let mut count = number(read.count, "count")?;
        // A selection uses the nearest replica whatever its size, so all sizes merge.
        if let [only] = &mut path[..] {
            count *= std::mem::replace(&mut only.kb, 1.0);
        }
        Ok((Query { site, path }, count))
    }
}

fn network(snapshot: &Snapshot) -> Result<Network, Error> {
    let (sites, costs) = (&snapshot.sites, &snapshot.cost_ms_per_kb);
    if !(1..=MAX_SITES).contains(&sites.len()) {
        let message = format!("a snapshot has 1 to {MAX_SITES} sites, not {}", sites.len());
        return Err(Error::new(message).in_field("sites"));
    }
    let capacity = each("sites", sites, |site| match site.capacity_kb {
        kb if kb >= 0.0 => Ok((kb.min(UNLIMITED_KB) * 1e3 + 1e-4) as Bytes),
        kb => Err(Error::new(format!("a capacity cannot be {kb}")).in_field("capacity_kb")),
    })?;
    let square = |length: usize, of: &str| match length == sites.len() {
        true => Ok(()),
        false => Err(Error::new(format!("there are {} sites but {length} {of}", sites.len()))),
    };
    square(costs.len(), "rows of costs").map_err(|error| error.in_field("cost_ms_per_kb"))?;
    each("cost_ms_per_kb", costs, |row| {
        square(row.len(), "costs in this row")?;
        let check =
            |(to, &cost)| in_range(cost, "a cost").map(drop).map_err(|error| error.in_item(to));
        row.iter().enumerate().try_for_each(check)
    })?;
    Ok(Network::new(sites.iter().map(|site| site.name.clone()).collect(), capacity, costs))
}

/// One query for each set of equal ones, with their counts multiplied in.
fn merge(mut reads: Vec<(Query, f64)>) -> Vec<Query> {
    // Sorting by length and then fragment also keeps the search's loops predictable.
    let key = |spring: &Spring| (spring.fragment, spring.kb.to_bits());
    reads.sort_by(|(a, _), (b, _)| {
        let paths = || a.path.iter().map(key).cmp(b.path.iter().map(key));
        a.path.len().cmp(&b.path.len()).then_with(paths).then(a.site.cmp(&b.site))
    });
    let merged = reads.chunk_by(|a, b| a.0 == b.0).map(|same| {
        let count: f64 = same.iter().map(|read| read.1).sum();
        let mut query = same[0].0.clone();
        query.path.iter_mut().for_each(|spring| spring.kb *= count);
        query
    });
    merged.collect()
}

fn index<'a>(names: impl Iterator<Item = &'a str>) -> Result<BTreeMap<&'a str, usize>, Error> {
    let mut indexes = BTreeMap::new();
    for (at, name) in names.enumerate() {
        if indexes.insert(name, at).is_some() {
            return Err(Error::new(format!("the name `{name}` is used twice"))
                .in_field("name")
                .in_item(at));
        }
    }
    Ok(indexes)
}

fn each<T, U>(
    field: &'static str,
    items: &[T],
    convert: impl Fn(&T) -> Result<U, Error>,
) -> Result<Vec<U>, Error> {
    let placed = |(at, item)| convert(item).map_err(|error| error.in_item(at).in_field(field));
    items.iter().enumerate().map(placed).collect()
}

fn number(value: f64, field: &'static str) -> Result<f64, Error> {
    in_range(value, field).map_err(|error| error.in_field(field))
}

fn in_range(value: f64, what: &str) -> Result<f64, Error> {
    match (0.0..=MAX_NUMBER).contains(&value) {
        true => Ok(value),
        false => Err(Error::new(format!("{what} must be from 0 to {MAX_NUMBER:e}, not {value}"))),
    }
}

fn at_least_one(min_copies: Option<usize>) -> Result<Option<usize>, Error> {
    match min_copies {
        Some(0) => Err(Error::new("the minimum is at least one copy").in_field("min_copies")),
        other => Ok(other),
    }
}
