//! `backstay study allocation`: Casey's example, the report's rules, and its running times.

use std::cmp::Ordering;
use std::time::Instant;

use backstay_protocols::analysis::allocation::{self, Constraints, Formula, Network, Rule};
use backstay_protocols::analysis::units::{DAY, HOUR, YEAR};
use clap::Args;
use serde_json::{Value, json};

use super::Answer;
use crate::page::Page;
use crate::report::figures::{headed, number, percent, time};

const PREFACE: &str = "\
Alsberg and others (1976) cite Casey's model, and print neither his example nor their three rules.
Both are taken here from the later literature, and were not checked against the originals.";

/// The report's sizes and running times. It takes 2 s for 19 sites, and doubles that for each more.
const PUBLISHED: [(usize, f64); 4] = [(19, 2.0), (30, HOUR), (40, 48.0 * DAY), (50, 136.0 * YEAR)];
/// Update traffic, as a share of query traffic.
const UPDATE_SHARES: [f64; 4] = [0.003, 0.03, 0.1, 1.0];

#[derive(Args)]
pub(in crate::cli) struct Allocation {
    /// How many random networks each row is drawn from
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    seeds: u64,
}

fn solve(network: &Network, formula: Formula) -> allocation::Allocation {
    let answer = network.allocate(formula, &Constraints::default(), &|| false);
    answer.ok().flatten().expect("the study's networks are sound")
}

impl Allocation {
    pub(super) fn run(self) -> Answer {
        let mut page = Page::new("File allocation", None);
        page.prose(PREFACE);
        let json = json!({
            "study": "allocation",
            "seeds": self.seeds,
            "casey": casey(&mut page),
            "running_times": self.running_times(&mut page),
            "rules": self.rules(&mut page),
        });
        Answer { page, json }
    }

    fn running_times(&self, page: &mut Page) -> Vec<Value> {
        let measured = PUBLISHED.map(|(sites, published)| {
            let seconds = |(seed, update_share)| {
                let (network, started) =
                    (Network::random(sites, update_share, seed), Instant::now());
                solve(&network, Formula::Broadcast);
                started.elapsed().as_secs_f64()
            };
            let mut times: Vec<_> =
                (0..self.seeds).zip(UPDATE_SHARES.into_iter().cycle()).map(seconds).collect();
            times.sort_by(f64::total_cmp);
            (
                sites,
                [
                    published,
                    2_f64.powf(sites as f64 - 18.0),
                    times[times.len() / 2],
                    times[times.len() - 1],
                ],
            )
        });
        page.heading(format!("Time to a proven optimum, on {} random networks", self.seeds));
        let row = |(sites, times): (usize, [f64; 4])| {
            let [published, doubled, median, slowest] = times.map(time);
            [sites.to_string(), published, doubled, median, slowest]
        };
        page.table(
            0,
            headed(
                ["sites", "published", "by its doubling", "our median", "our slowest"],
                measured.map(row),
            ),
        );
        let entry = |(sites, [published, doubled, median, slowest]): (usize, [f64; 4])| json!({ "sites": sites, "published_s": published, "doubled_s": doubled, "median_s": median, "slowest_s": slowest });
        measured.map(entry).into()
    }

    fn rules(&self, page: &mut Page) -> Vec<Value> {
        const SITES: usize = 50;

        let (mut table, mut entries) = (Vec::new(), Vec::new());
        for update_share in UPDATE_SHARES {
            let (mut copies, mut by_rule, mut primary_is) = (0, [0_u32; 3], [0_u32; 3]);
            for network in (0..self.seeds).map(|seed| Network::random(SITES, update_share, seed)) {
                let (broadcast, primary) =
                    (solve(&network, Formula::Broadcast), solve(&network, Formula::Primary));
                copies += broadcast.sites.len();
                for (_, rule) in broadcast.settled {
                    by_rule[usize::from(rule.number()) - 1] += 1;
                }
                let is_same = (primary.cost / broadcast.cost - 1.0).abs() < 1e-9;
                let order =
                    if is_same { Ordering::Equal } else { primary.cost.total_cmp(&broadcast.cost) };
                primary_is[(order as i8 + 1) as usize] += 1;
            }
            let copies = copies as f64 / self.seeds as f64;
            let settled =
                by_rule.map(|sites| f64::from(sites) / (SITES as f64 * self.seeds as f64));
            let ([first, second, third], [cheaper, same, dearer]) =
                (settled.map(percent), primary_is.map(|it| it.to_string()));
            table.push([
                percent(update_share),
                number(copies),
                first,
                second,
                third,
                cheaper,
                same,
                dearer,
            ]);
            entries.push(json!({
                "update_share": update_share,
                "copies": copies,
                "settled_by_rule": settled,
                "primary": { "cheaper": primary_is[0], "same": primary_is[1], "dearer": primary_is[2] },
            }));
        }
        page.heading(format!("Sites that the rules settle, and when a primary is cheaper: {} networks of {SITES} sites", self.seeds));
        let header = [
            "updates/queries",
            "copies",
            "rule 1",
            "rule 2",
            "rule 3",
            "cheaper",
            "same",
            "dearer",
        ];
        page.table(0, headed(header, table));
        page.prose(
            "The report expects the rules to make large networks manageable, and a primary to be cheaper\n\
             in many situations. It gives no figures. Here sites lie at random on a square, and traffic\n\
             costs its distance.",
        );
        entries
    }
}

fn casey(page: &mut Page) -> Vec<Value> {
    let network = Network::casey();
    let (mut table, mut entries) = (Vec::new(), Vec::new());
    let published = [(Formula::Broadcast, "1, 4, 5 at 705"), (Formula::Primary, "can be cheaper")];
    for (formula, published) in published {
        let best = solve(&network, formula);
        let sites: Vec<_> = best.sites.iter().map(|site| site + 1).collect();
        let forced = best.settled.iter().filter(|it| it.1 == Rule::PaysForItself);
        let forced: Vec<_> = forced.map(|(site, _)| site + 1).collect();
        let listed =
            |sites: &[usize]| sites.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let primary = best.primary.map(|site| site + 1);
        let name = primary.map_or("broadcast".to_owned(), |site| format!("primary, at {site}"));
        table.push([
            name,
            published.to_owned(),
            format!("{} at {}", listed(&sites), best.cost),
            listed(&forced),
        ]);
        entries.push(json!({ "formula": formula, "sites": sites, "cost": best.cost, "primary": primary, "forced": forced }));
    }
    page.heading("Casey's five sites");
    page.table(4, headed(["updates", "published", "ours", "rule 1 includes"], table));
    entries
}
