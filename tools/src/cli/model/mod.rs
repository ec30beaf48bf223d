//! `backstay model`: availability, cost, response time and query strategy, from formulas.

mod availability;
mod cost;
mod outages;
mod query;
mod response;

use clap::{Args, Subcommand};

use super::Failure;
use super::answer::Answer;
use super::failure::blame_option;
use crate::Verdict;

/// The largest file of designs or of a query's operations.
const LARGEST_MODEL_MIB: u64 = 16;

#[derive(Args)]
#[command(after_help = "Examples:
  backstay model availability --mtbf 20h --mttr 2h --target 99.99%
  backstay model response --service 20ms --rate 45/s --remote-rate 10/s --round-trip 60ms")]
pub(super) struct Model {
    #[command(subcommand)]
    question: Question,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Question {
    /// How much of the time copies and resilient services are down
    Availability(availability::Availability),
    /// What designs cost to run, and whether remote storage or a cache pays
    Cost(cost::Cost),
    /// Whether a local or a remote site answers sooner under load
    Response(response::Response),
    /// Selectivity by sampling, which side of a join to ship, and where operations should run
    #[command(
        subcommand,
        after_help = "Examples:
  backstay model query sample staff.csv --where 'age<50'
  backstay model query assign query.ron"
    )]
    Query(query::Question),
}

impl Model {
    pub(super) fn execute(self) -> Result<Verdict, Failure> {
        let answer = match self.question {
            Question::Availability(question) => question.answer(),
            Question::Cost(question) => question.answer(),
            Question::Response(question) => question.answer(),
            Question::Query(question) => question.answer(),
        }?;
        answer.present(self.json, None)
    }
}

/// Lets an option take `-5/s`, so that the error says that it is negative.
fn accept_minus(option: clap::Arg) -> clap::Arg {
    let takes_value = !option.is_positional() && option.get_action().takes_values();
    option.allow_hyphen_values(takes_value)
}
