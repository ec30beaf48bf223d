//! An allocation, for people and for programs.

use std::time::Duration;

use backstay_protocols::analysis::allocation::{Allocation, Constraints, Formula, Rule};
use serde::Serialize;

use super::Instance;
use crate::Verdict;
use crate::page::Page;
use crate::report::figures::{amount, percent, rows, time};

/// Lists in the text are cut after this many names.
const MOST_LISTED: usize = 20;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub(super) verdict: Verdict,
    cost: f64,
    sites: Vec<&'a str>,
    proven: bool,
    lower_bound: f64,
    gap: f64,
    formula: Formula,
    primary: Option<&'a str>,
    query_cost: f64,
    /// These three are known only where clients are sites.
    storage_cost: Option<f64>,
    update_cost: Option<f64>,
    routes: Vec<Route<'a>>,
    settled: Vec<Settled<'a>>,
    nodes: u64,
    elapsed_s: f64,
    #[serde(skip)]
    site_count: usize,
    #[serde(skip)]
    is_counted: bool,
}

/// Where a site's queries go.
#[derive(Serialize)]
struct Route<'a> {
    site: &'a str,
    copy: &'a str,
    response_ms: Option<f64>,
}

#[derive(Serialize)]
struct Settled<'a> {
    site: &'a str,
    rule: u8,
    included: bool,
    outdone_by: Option<&'a str>,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        instance: &Instance,
        names: &'a [String],
        constraints: &Constraints,
        best: &Allocation,
        took: Duration,
    ) -> Self {
        let name = |site: usize| names[site].as_str();
        let settled = |&(site, rule): &(usize, Rule)| {
            let outdone_by = if let Rule::Outdone(rival) = rule { Some(name(rival)) } else { None };
            Settled {
                site: name(site),
                rule: rule.number(),
                included: rule == Rule::PaysForItself,
                outdone_by,
            }
        };
        let (mut storage_cost, mut routes) = (None, Vec::new());
        if let Instance::Network(network) = instance {
            storage_cost =
                Some(best.sites.iter().map(|&site| network.sites[site].storage).sum::<f64>());
            let route = |site: usize| {
                let copy = network.server(site, &best.sites, constraints)?;
                let response_ms = network.response_ms.as_ref().map(|times| times[site][copy]);
                Some(Route { site: name(site), copy: name(copy), response_ms })
            };
            routes.extend(
                (0..names.len())
                    .filter(|&site| network.sites[site].queries > 0.0)
                    .filter_map(route),
            );
        }
        Self {
            verdict: if best.proven { Verdict::Pass } else { Verdict::Inconclusive },
            cost: best.cost,
            sites: best.sites.iter().copied().map(name).collect(),
            proven: best.proven,
            lower_bound: best.lower_bound,
            gap: best.gap(),
            formula: if best.primary.is_some() { Formula::Primary } else { Formula::Broadcast },
            primary: best.primary.map(name),
            query_cost: best.query_cost,
            storage_cost,
            update_cost: storage_cost
                .map(|storage| (best.cost - best.query_cost - storage).max(0.0)),
            routes,
            // Rule 2 says nothing of a sole copy.
            settled: best
                .settled
                .iter()
                .filter(|it| *it != &(best.sites[0], Rule::NeverPays))
                .map(settled)
                .collect(),
            nodes: best.nodes,
            elapsed_s: took.as_secs_f64(),
            site_count: names.len(),
            is_counted: constraints.min_copies > Some(1) || constraints.max_copies.is_some(),
        }
    }

    pub(super) fn page(&self) -> Page {
        let mut page = Page::new("Allocation", None);
        let primary =
            self.primary.map(|site| format!(", with the primary at {site}")).unwrap_or_default();
        let proof = match self.proven {
            true => format!("This is optimal, proven in {}.", time(self.elapsed_s)),
            false => format!(
                "This is the best found in {}, and is not proven. None costs less than {}: the gap is {}.",
                time(self.elapsed_s),
                amount(self.lower_bound),
                percent(self.gap)
            ),
        };
        let (copies, sites) = (self.sites.len(), self.sites.join(", "));
        page.prose(format!(
            "Copies at {sites}{primary}: {copies} of {} sites.\n{proof}",
            self.site_count
        ));

        page.heading("Cost");
        let parts = match self.storage_cost.zip(self.update_cost) {
            Some((storage, updates)) => vec![("storage", storage), ("updates", updates)],
            None => vec![("copies", self.cost - self.query_cost)],
        };
        let parts = parts.into_iter().chain([("queries", self.query_cost), ("total", self.cost)]);
        page.table(1, rows(parts.map(|(part, cost)| [part.to_owned(), amount(cost)])));

        if !self.routes.is_empty() {
            page.heading("Where queries go");
            let header = ["copy", "serves", "slowest"].map(str::to_owned);
            let mut table =
                rows([header].into_iter().chain(self.sites.iter().map(|copy| self.clients(copy))));
            if self.routes[0].response_ms.is_none() {
                table.iter_mut().for_each(|row| row.truncate(2));
            }
            page.table(2, table);
        }

        page.heading(format!(
            "The rules settled {} of {} sites",
            self.settled.len(),
            self.site_count
        ));
        let meanings = ["1 includes", "2 excludes", "3 excludes"];
        let by_rule = |(rule, meaning): (u8, &str)| {
            let sites = self.settled.iter().filter(|it| it.rule == rule).map(|it| it.site);
            [format!("rule {meaning}"), listed(sites.collect())]
        };
        page.table(2, rows((1..).zip(meanings).map(by_rule)));
        if self.is_counted {
            page.prose(
                "A greatest number of copies sets rule 1 aside, and a least number rules 2 and 3.",
            );
        }
        page
    }

    fn clients(&self, copy: &str) -> [String; 3] {
        let routes = || self.routes.iter().filter(|route| route.copy == copy);
        let slowest = routes().filter_map(|route| route.response_ms).reduce(f64::max);
        let slowest = slowest.map(|ms| time(ms / 1e3)).unwrap_or_default();
        [copy.to_owned(), listed(routes().map(|route| route.site).collect()), slowest]
    }
}

fn listed(names: Vec<&str>) -> String {
    match names.len() {
        0 => "none".to_owned(),
        1..=MOST_LISTED => names.join(", "),
        count => format!("{} and {} more", names[..MOST_LISTED].join(", "), count - MOST_LISTED),
    }
}
