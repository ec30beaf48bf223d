//! The report's two cost formulas.

use backstay_actors::{Problem, require};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::search::{Case, Service, Status};
use super::{Allocation, Constraints, solve};
use crate::analysis::{amount, square};

/// The most sites in a [`Network`].
pub const MOST_SITES: usize = 4_096;

/// How updates reach the copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Formula {
    /// Each site sends its updates to every copy.
    #[default]
    #[serde(rename(serialize = "broadcast"), alias = "broadcast")]
    Broadcast,
    /// Each site sends them to one copy, which sends them to the rest.
    #[serde(rename(serialize = "primary"), alias = "primary")]
    Primary,
}

/// A site, and its use of the file in some period.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// What errors call it.
    pub name: String,
    /// What a copy here costs to store.
    pub storage: f64,
    /// How much query traffic arises here.
    pub queries: f64,
    /// How much update traffic arises here.
    pub updates: f64,
}

/// Sites that use one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// The sites.
    pub sites: Vec<Site>,
    /// The cost of a unit of traffic from the row's site to the column's.
    pub costs: Vec<Vec<f64>>,
    /// How long the row's site waits for an answer from the column's.
    pub response_ms: Option<Vec<Vec<f64>>>,
}

impl Network {
    /// Casey's five-site example.
    pub fn casey() -> Self {
        let site = |(number, updates): (u8, f64)| Site {
            name: number.to_string(),
            storage: 0.0,
            queries: 24.0,
            updates,
        };
        let costs = [
            [0, 6, 12, 9, 6],
            [6, 0, 6, 12, 9],
            [12, 6, 0, 6, 12],
            [9, 12, 6, 0, 6],
            [6, 9, 12, 6, 0],
        ];
        Self {
            sites: (1..).zip([2.0, 3.0, 4.0, 6.0, 8.0]).map(site).collect(),
            costs: costs.map(|row| row.map(f64::from).to_vec()).to_vec(),
            response_ms: None,
        }
    }

    /// Sites at random on a square of side 100, where traffic costs its distance and takes as many
    /// milliseconds. Updates are on average `update_share` of the queries.
    pub fn random(sites: usize, update_share: f64, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut below = |most: f64| most * random.random::<f64>();
        let places: Vec<_> = (0..sites).map(|_| (below(100.0), below(100.0))).collect();
        let site = |number: usize| Site {
            name: number.to_string(),
            storage: below(100.0),
            queries: below(100.0),
            updates: below(100.0 * update_share),
        };
        let distances = |from: &(f64, f64)| {
            places
                .iter()
                .map(|to| ((from.0 - to.0).powi(2) + (from.1 - to.1).powi(2)).sqrt())
                .collect()
        };
        let costs: Vec<_> = places.iter().map(distances).collect();
        Self { sites: (1..=sites).map(site).collect(), response_ms: Some(costs.clone()), costs }
    }

    /// Searches until the optimum is proven or `must_stop` says so. It finds nothing only if it is
    /// stopped before it has met the bounds on both response time and copies.
    pub fn allocate(
        &self,
        formula: Formula,
        constraints: &Constraints,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<Option<Allocation>, Problem> {
        self.validate()?;
        let all = 0..self.sites.len();
        let (status, copies) =
            constraints.resolve(all.len(), &|site| self.sites[site].name.clone())?;
        let allowed: Vec<_> = all.clone().filter(|&site| status[site] != Status::Closed).collect();
        let is_full = status.iter().filter(|&&it| it == Status::Open).count() == *copies.end();
        let may_lead = |site: &&usize| !is_full || status[**site] == Status::Open;
        let primaries: Vec<_> = match formula {
            Formula::Broadcast => vec![None],
            Formula::Primary => allowed.iter().filter(may_lead).copied().map(Some).collect(),
        };
        let updates: f64 = self.sites.iter().map(|site| site.updates).sum();
        let gathering = |to: usize| -> f64 {
            self.sites.iter().zip(&self.costs).map(|(from, costs)| from.updates * costs[to]).sum()
        };
        let case = |&primary: &Option<usize>| {
            let updating = |site| {
                primary.map_or_else(|| gathering(site), |from| updates * self.costs[from][site])
            };
            let fixed = all.clone().map(|site| self.sites[site].storage + updating(site)).collect();
            let mut case = Case { fixed, status: status.clone(), copies: copies.clone() };
            if let Some(primary) = primary {
                case.fixed[primary] += gathering(primary);
                case.status[primary] = Status::Open;
            }
            case
        };
        let cases: Vec<_> = primaries.iter().map(case).collect();
        let most_fixed = cases.iter().map(|case| case.fixed.iter().sum()).fold(0.0, f64::max);

        let clients: Vec<_> = all.clone().filter(|&site| self.sites[site].queries > 0.0).collect();
        let bound = self.response_bound(constraints, &clients, &allowed)?;
        let cost = |from: usize, to: usize| match bound {
            Some((times, most)) if times[from][to] > most => f64::INFINITY,
            _ => self.sites[from].queries * self.costs[from][to],
        };
        let costs = all.flat_map(|to| clients.iter().map(move |&from| cost(from, to)));
        solve(
            &Service::new(costs.collect(), clients.len(), most_fixed),
            &cases,
            &primaries,
            must_stop,
        )
    }

    /// The copy that a site's queries go to: the cheapest that is quick enough.
    pub fn server(
        &self,
        site: usize,
        copies: &[usize],
        constraints: &Constraints,
    ) -> Option<usize> {
        let time = |copy: usize| self.response_ms.as_ref().map_or(0.0, |times| times[site][copy]);
        let quick = copies
            .iter()
            .copied()
            .filter(|&copy| constraints.max_response_ms.is_none_or(|most| time(copy) <= most));
        let costs = &self.costs[site];
        quick.min_by(|&a, &b| costs[a].total_cmp(&costs[b]).then(time(a).total_cmp(&time(b))))
    }

    fn validate(&self) -> Result<(), Problem> {
        let count = self.sites.len();
        require(count > 0, "sites", "there are no sites", "add one")?;
        let message = format!("there are more sites than the limit of {MOST_SITES}");
        require(count <= MOST_SITES, "sites", &message, "merge sites that are close")?;
        for (at, &Site { storage, queries, updates, .. }) in self.sites.iter().enumerate() {
            for (field, value) in [("storage", storage), ("queries", queries), ("updates", updates)]
            {
                amount(&format!("sites[{at}].{field}"), value)?;
            }
        }
        square("costs", &self.costs, count)?;
        self.response_ms.iter().try_for_each(|times| square("response_ms", times, count))
    }

    /// The times and their bound, unless some client is too far from every allowed site.
    fn response_bound(
        &self,
        constraints: &Constraints,
        clients: &[usize],
        allowed: &[usize],
    ) -> Result<Option<(&Times, f64)>, Problem> {
        const PATH: &str = "max_response";

        let Some(most) = constraints.max_response_ms else { return Ok(None) };
        amount(PATH, most)?;
        let times = self.response_ms.as_deref().ok_or_else(|| {
            Problem::new(
                PATH,
                "this problem has costs, and no times",
                "add `response_ms` or `latency`",
            )
        })?;
        for &client in clients {
            let quickest = allowed.iter().map(|&site| times[client][site]).fold(f64::MAX, f64::min);
            let name = &self.sites[client].name;
            let message = format!(
                "no allowed site answers `{name}` within {most} ms; the quickest takes {quickest} ms"
            );
            require(quickest <= most, PATH, &message, "allow more time, or forbid fewer sites")?;
        }
        Ok(Some((times, most)))
    }
}

type Times = [Vec<f64>];
