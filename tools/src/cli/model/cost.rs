//! `backstay model cost`.

use std::path::{Path, PathBuf};

use backstay_protocols::analysis::cost::{Cache, Chains, ModuleCost, RemoteStorage, TradeOff};
use backstay_protocols::analysis::units::{Bytes, Rate, Share};
use backstay_scenarios::inputs::{InputError, Source, data};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Answer, LARGEST_MODEL_MIB, accept_minus, blame_option};
use crate::page::Page;
use crate::report::figures::{headed, labelled, money, rate};

const SHAPE: &str = "the file has `rate`, `hosts` with their prices, and `designs`, each with `modules`; \
                     times, sizes and rates go in quotes";

#[derive(Args)]
#[command(
    subcommand_negates_reqs = true,
    after_help = "Examples:
  backstay model cost designs.ron
  backstay model cost remote --size 2TB --rate 10/day --fetched 1GB --local-price 0.08 --remote-price 0.004 --network-price 0.09
  backstay model cost cache --size 50GB --rate 20/s --answer 10kB --hits 80% --local-price 0.08 --network-price 0.09"
)]
pub(super) struct Cost {
    /// Designs as chains of modules, in RON or JSON
    #[arg(required = true)]
    file: Option<PathBuf>,
    #[command(subcommand)]
    question: Option<Question>,
}

#[derive(Subcommand)]
enum Question {
    /// Is it cheaper to keep a file at another site, and fetch it when it is needed?
    #[command(
        mut_args(accept_minus),
        after_help = "Examples:
  backstay model cost remote --size 2TB --rate 10/day --fetched 1GB --local-price 0.08 --remote-price 0.004 --network-price 0.09"
    )]
    Remote {
        #[command(flatten)]
        usage: Usage,
        /// The price of a gigabyte for a month at the other site
        #[arg(long, value_name = "PRICE")]
        remote_price: f64,
        /// What each use fetches [default: the whole file]
        #[arg(long, value_name = "SIZE")]
        fetched: Option<Bytes>,
    },
    /// Does a local cache of a remote file pay?
    #[command(
        mut_args(accept_minus),
        after_help = "Examples:
  backstay model cost cache --size 50GB --rate 20/s --answer 10kB --hits 80% --local-price 0.08 --network-price 0.09"
    )]
    Cache {
        #[command(flatten)]
        usage: Usage,
        /// The size of a query's answer
        #[arg(long, value_name = "SIZE")]
        answer: Bytes,
        /// The share of queries that the cache answers
        #[arg(long, value_name = "SHARE", default_value = "100%")]
        hits: Share,
        /// How often an update must reach the cache
        #[arg(long, value_name = "RATE", requires = "update")]
        update_rate: Option<Rate>,
        /// The size of an update
        #[arg(long, value_name = "SIZE", requires = "update_rate")]
        update: Option<Bytes>,
    },
}

#[derive(Args)]
struct Usage {
    /// How much is stored, such as 50GB
    #[arg(long, value_name = "SIZE")]
    size: Bytes,
    /// How often it is used, such as 20/s or 3/day
    #[arg(long, value_name = "RATE")]
    rate: Rate,
    /// The price of a gigabyte for a month at this site
    #[arg(long, value_name = "PRICE")]
    local_price: f64,
    /// The price of sending a gigabyte
    #[arg(long, value_name = "PRICE")]
    network_price: f64,
    /// The price of each remote request, whatever its size
    #[arg(long, value_name = "PRICE", default_value_t = 0.0)]
    request_price: f64,
}

impl Cost {
    pub(super) fn answer(self) -> Result<Answer, InputError> {
        match (self.file, self.question) {
            (Some(path), None) => chains(&path),
            (None, Some(question)) => question.answer().map_err(blame_option),
            _ => Err(InputError::new("give either a file of designs, or `remote` or `cache`")
                .hint("leave one of them out")),
        }
    }
}

impl Question {
    fn answer(self) -> Result<Answer, backstay_actors::Problem> {
        let (Self::Remote { usage, .. } | Self::Cache { usage, .. }) = &self;
        let Usage {
            size: Bytes(size),
            rate: Rate(rate),
            local_price,
            network_price,
            request_price,
        } = *usage;
        Ok(match self {
            Self::Remote { remote_price, fetched, .. } => {
                let fetched = fetched.map_or(size, |it| it.0);
                let file = RemoteStorage {
                    size,
                    rate,
                    fetched,
                    local_price,
                    remote_price,
                    network_price,
                    request_price,
                };
                trade_off(file.weigh()?, "Remote storage", "below", ["local", "remote"])
            }
            Self::Cache {
                answer: Bytes(answer), hits: Share(hits), update_rate, update, ..
            } => {
                let (update_rate, update) =
                    (update_rate.unwrap_or_default().0, update.unwrap_or_default().0);
                let cache = Cache {
                    size,
                    rate,
                    hits,
                    answer,
                    update_rate,
                    update,
                    local_price,
                    network_price,
                    request_price,
                };
                trade_off(cache.weigh()?, "The cache", "above", ["without a cache", "with it"])
            }
        })
    }
}

fn trade_off(costs: TradeOff, change: &str, side: &str, [without, with]: [&str; 2]) -> Answer {
    let mut page = Page::new("Cost", None);
    let verdict = if costs.pays() { "pays" } else { "does not pay" };
    page.prose(match costs.break_even_rate {
        Some(even) => {
            format!("{change} {verdict}. It breaks even at {}, and pays {side} that.", rate(even))
        }
        None => format!("{change} {verdict}, at any rate of use."),
    });
    page.heading("Cost a month");
    page.table(1, labelled([(without, money(costs.without)), (with, money(costs.with))]));
    let mut json = json!(costs);
    json["pays"] = json!(costs.pays());
    Answer { page, json }
}

fn chains(path: &Path) -> Result<Answer, InputError> {
    let source = Source::read(path, LARGEST_MODEL_MIB)?;
    let chains: Chains = data::read(&source).map_err(|error| error.hint(SHAPE))?;
    let designs = chains.costs().map_err(|problem| data::blame(&source, problem))?;
    let cheapest =
        designs.iter().min_by(|a, b| a.total.total_cmp(&b.total)).expect("there is a design");
    let mut page = Page::new("Cost", None);
    if designs.len() > 1 {
        page.prose(format!("The cheapest design is {}.", cheapest.name));
    }
    for design in &designs {
        page.heading(format!("{}: {} a month", design.name, money(design.total)));
        let row = |it: &ModuleCost| {
            let [storage, communication, computation, total] =
                [it.storage, it.communication, it.computation, it.total].map(money);
            [
                it.name.clone(),
                it.host.clone(),
                rate(it.requests_per_s),
                storage,
                communication,
                computation,
                total,
            ]
        };
        let header =
            ["module", "host", "requests", "storage", "communication", "computation", "total"];
        page.table(2, headed(header, design.modules.iter().map(row)));
    }
    Ok(Answer { page, json: json!({ "cheapest": cheapest.name, "designs": designs }) })
}
