//! The cheapest set of copies of one file, after Casey (1972) and Grapa and Belford (1976).
//!
//! Queries go to the cheapest copy. Updates go to every copy, either straight from where they arise
//! or by way of a primary. Three rules settle some sites, and branch and bound does the rest.
//!
//! ```
//! use backstay_protocols::analysis::allocation::{Constraints, Formula, Network};
//!
//! let answer = Network::casey().allocate(Formula::Broadcast, &Constraints::default(), &|| false)?;
//! let best = answer.expect("the search was not stopped");
//! assert_eq!((best.sites, best.cost, best.proven), (vec![0, 3, 4], 705.0, true));
//! # Ok::<(), backstay_actors::Problem>(())
//! ```

mod constraints;
mod network;
mod search;

use backstay_actors::{Problem, require};
pub use constraints::Constraints;
pub use network::{Formula, MOST_SITES, Network, Site};
pub use search::Rule;
use search::{Case, Service};

use super::{amount, amounts};

/// The cheapest allocation that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// The sites that hold a copy, in order.
    pub sites: Vec<usize>,
    /// The one that takes updates, under [`Formula::Primary`].
    pub primary: Option<usize>,
    /// The total cost.
    pub cost: f64,
    /// The part of it that is for queries.
    pub query_cost: f64,
    /// No allocation costs less than this.
    pub lower_bound: f64,
    /// Whether no allocation is cheaper, to one part in a billion.
    pub proven: bool,
    /// The sites that a rule settled; under [`Formula::Primary`], given this primary.
    pub settled: Vec<(usize, Rule)>,
    /// How many nodes branch and bound visited.
    pub nodes: u64,
}

impl Allocation {
    /// The share of the cost that a better allocation might still save.
    pub fn gap(&self) -> f64 {
        if self.proven { 0.0 } else { (self.cost - self.lower_bound) / self.cost }
    }
}

/// The general problem, in which clients need not be sites: uncapacitated facility location.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facilities {
    /// What a copy costs at each site.
    pub fixed: Vec<f64>,
    /// For each client, what each site would charge to serve it.
    pub clients: Vec<Vec<f64>>,
}

impl Facilities {
    /// Searches until the optimum is proven or `must_stop` says so. Errors call the sites by their
    /// numbers from 1.
    pub fn allocate(
        &self,
        constraints: &Constraints,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<Allocation, Problem> {
        let sites = self.fixed.len();
        require(sites > 0, "fixed", "there are no sites", "add one")?;
        for (site, &cost) in self.fixed.iter().enumerate() {
            amount(&format!("fixed[{site}]"), cost)?;
        }
        for (client, row) in self.clients.iter().enumerate() {
            amounts(&format!("clients[{client}]"), row, sites, "give a cost for each site")?;
        }
        let (is_unbounded, message) =
            (constraints.max_response_ms.is_none(), "this problem has costs, and no times");
        require(is_unbounded, "max_response", message, "leave the bound out")?;
        let (status, copies) = constraints.resolve(sites, &|site| (site + 1).to_string())?;
        let costs = (0..sites).flat_map(|site| self.clients.iter().map(move |row| row[site]));
        let service = Service::new(costs.collect(), self.clients.len(), self.fixed.iter().sum());
        let case = Case { fixed: self.fixed.clone(), status, copies };
        Ok(solve(&service, &[case], &[None], must_stop)?.expect("any set of sites serves everyone"))
    }
}

/// The best allocation, unless the search was stopped before it had one that serves everyone.
fn solve(
    service: &Service,
    cases: &[Case],
    primaries: &[Option<usize>],
    must_stop: &dyn Fn() -> bool,
) -> Result<Option<Allocation>, Problem> {
    let search::Conclusion { best, open_bound, nodes } = search::solve(service, cases, must_stop);
    let Some(search::Found { case, sites, cost, settled }) = best else {
        let most = cases[0].copies.end();
        let message = format!(
            "with the copies limited to {most}, no allocation serves every site this quickly"
        );
        return require(
            open_bound.is_some(),
            "max_response",
            &message,
            "allow more copies, or more time",
        )
        .map(|()| None);
    };
    Ok(Some(Allocation {
        query_cost: service
            .cheapest(sites.iter().copied())
            .iter()
            .fold(0.0, |sum, cost| sum + cost),
        sites,
        primary: primaries[case],
        cost,
        lower_bound: open_bound.unwrap_or(cost),
        proven: open_bound.is_none(),
        settled,
        nodes,
    }))
}
