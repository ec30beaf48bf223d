//! Where each operation of a query should run.
//!
//! The report poses this as a zero-one programme, and finds it too slow to solve for each query.
//! But the operations form a tree, so the least cost of each at each site follows from those of its
//! inputs, in time that is linear in their number.

use std::collections::BTreeMap;

use backstay_actors::{Problem, require};
use serde::{Deserialize, Serialize};

use crate::analysis::units::{Bytes, GIGABYTE};
use crate::analysis::{Names, amount, square};

/// The most that the number of operations, times the square of the number of sites, may be.
const MOST_WORK: usize = 1_000_000_000;

/// A query whose order of operations is given.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The sites.
    pub sites: Vec<String>,
    /// Where the result is needed.
    pub result_at: String,
    /// The cost of shipping a gigabyte between any two sites.
    pub cost_per_gb: Option<f64>,
    /// Or else that from the row's site to the column's.
    pub costs_per_gb: Option<Vec<Vec<f64>>>,
    /// The operations, each after its inputs. The last gives the result.
    pub operations: Vec<Operation>,
}

/// One operation of a [`Query`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    /// Its name.
    pub name: String,
    /// The operations whose output it needs.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// The sites that can run it, with what each charges.
    pub costs: BTreeMap<String, f64>,
    /// The size of its output.
    pub output: Bytes,
}

/// The cheapest way to run a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assignment {
    /// The total cost.
    pub cost: f64,
    /// One for each operation, in order.
    pub steps: Vec<Step>,
}

/// Where an operation runs, where its output goes, and what each costs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Step {
    pub operation: String,
    pub site: String,
    pub output_to: String,
    pub processing: f64,
    pub shipping: f64,
}

impl Query {
    /// The assignment of least cost.
    pub fn assign(&self) -> Result<Assignment, Problem> {
        let sites = Names::new("sites", "site", self.sites.iter().map(String::as_str))?;
        let result_at = sites.find("result_at", &self.result_at)?;
        self.validate_size_and_prices()?;
        let consumers = self.consumers()?;
        let shipping = |at: usize, from: usize, to: usize| {
            let price =
                self.costs_per_gb.as_ref().map(|costs| costs[from][to]).or(self.cost_per_gb);
            price.filter(|_| from != to).unwrap_or(0.0) * self.operations[at].output.0 / GIGABYTE
        };
        // For each operation, the sites that can run it, with the least cost of it and all below.
        let mut options: Vec<Vec<(usize, f64)>> = Vec::new();
        for (at, operation) in self.operations.iter().enumerate() {
            let path = format!("operations[{at}].costs");
            require(
                !operation.costs.is_empty(),
                &path,
                "no site can run this",
                "name a site and its cost",
            )?;
            let option = |(site, &cost): (&String, &f64)| {
                let path = format!("{path}.{site}");
                amount(&path, cost).and_then(|()| Ok((sites.find(&path, site)?, cost)))
            };
            options.push(operation.costs.iter().map(option).collect::<Result<_, _>>()?);
        }
        let delivery = |options: &[(usize, f64)], at: usize, to: usize| {
            let delivered =
                options.iter().map(|&(site, cost)| (site, cost + shipping(at, site, to)));
            delivered.min_by(|a, b| a.1.total_cmp(&b.1)).expect("some site can run it")
        };
        for (at, &consumer) in consumers.iter().enumerate() {
            let (done, waiting) = options.split_at_mut(consumer);
            waiting[0]
                .iter_mut()
                .for_each(|(site, cost)| *cost += delivery(&done[at], at, *site).1);
        }

        let (mut chosen, mut steps) = (vec![0; options.len()], Vec::new());
        for (at, operation) in self.operations.iter().enumerate().rev() {
            let to = consumers.get(at).map_or(result_at, |&consumer| chosen[consumer]);
            chosen[at] = delivery(&options[at], at, to).0;
            let site = self.sites[chosen[at]].clone();
            steps.push(Step {
                operation: operation.name.clone(),
                processing: operation.costs[&site],
                shipping: shipping(at, chosen[at], to),
                output_to: self.sites[to].clone(),
                site,
            });
        }
        steps.reverse();
        Ok(Assignment {
            cost: steps.iter().map(|step| step.processing + step.shipping).sum(),
            steps,
        })
    }

    fn validate_size_and_prices(&self) -> Result<(), Problem> {
        let work = self.operations.len().saturating_mul(self.sites.len().saturating_pow(2));
        let message = format!("operations times sites squared is past the limit of {MOST_WORK}");
        require(
            work <= MOST_WORK,
            "sites",
            &message,
            "leave out sites that hold none of the data",
        )?;
        match (self.cost_per_gb, &self.costs_per_gb) {
            (Some(cost), None) => amount("cost_per_gb", cost),
            (None, Some(costs)) => square("costs_per_gb", costs, self.sites.len()),
            _ => {
                let hint = "give either `cost_per_gb` for all links, or a table as `costs_per_gb`";
                Err(Problem::new("cost_per_gb", "the cost of shipping is not clear", hint))
            }
        }
    }

    /// For each operation but the last, the one that takes its output.
    fn consumers(&self) -> Result<Vec<usize>, Problem> {
        let names =
            Names::new("operations", "operation", self.operations.iter().map(|it| &*it.name))?;
        let mut consumers = vec![None; self.operations.len() - 1];
        for (at, operation) in self.operations.iter().enumerate() {
            for (position, name) in operation.inputs.iter().enumerate() {
                let path = format!("operations[{at}].inputs[{position}]");
                let input = names.find(&path, name)?;
                let message = format!("`{name}` does not come before the operation that needs it");
                require(input < at, &path, &message, "list each operation after its inputs")?;
                let message = format!("the output of `{name}` is used twice");
                let hint = "operations must form a tree: repeat it under another name";
                require(consumers[input].replace(at).is_none(), &path, &message, hint)?;
            }
        }
        let used = |(at, consumer): (usize, Option<usize>)| {
            consumer.ok_or_else(|| {
                let message = format!("nothing uses the output of `{}`", self.operations[at].name);
                Problem::new(
                    format!("operations[{at}].name"),
                    message,
                    "name it in the `inputs` of a later operation",
                )
            })
        };
        consumers.into_iter().enumerate().map(used).collect()
    }
}
