//! A plan as a page, with the placement before and after.

use std::io;

use backstay_protocols::placement::spring::{Fragment, Score, Snapshot};
use maud::{Markup, html};

use super::plan::Plan;
use super::report;
use crate::output::printable;
use crate::page::Page;
use crate::page::charts::{Bar, bars};

const MOST_FRAGMENTS: usize = 300;
const MOST_SITES: usize = 100;
const MOST_STEPS: usize = 2_000;

pub(super) fn page(title: &str, snapshot: &Snapshot, plan: &Plan) -> io::Result<Page> {
    let mut page = Page::new(format!("Placement of {title}"), None);
    let Score { initial, energy, migration, total } = plan.score;
    let costs = [
        ("before", initial),
        ("after", energy),
        ("migration", migration),
        ("after, with the migration", total),
    ];
    page.heading("Cost of the workload");
    page.figure(bars("", &costs.map(|(name, ms)| Bar::of(name, ms, format!("{ms:.0} ms")))));
    let mut summary = Vec::new();
    report::write_summary(&mut summary, plan)?;
    page.prose(String::from_utf8_lossy(&summary));
    if !plan.assumptions.is_empty() {
        page.heading("Assumed");
        plan.assumptions.iter().for_each(|text| page.prose(text));
    }

    page.heading("Before and after");
    page.prose("● is a copy that stays, + one that is added, and − one that is dropped.");
    let mut fragments: Vec<_> = snapshot.fragments.iter().collect();
    fragments.sort_by_key(|fragment| plan.replicas[&*fragment.name].iter().eq(&fragment.replicas));
    fragments.truncate(MOST_FRAGMENTS);
    let holds = |fragment: &Fragment, site: &str| {
        (
            fragment.replicas.iter().any(|name| name == site),
            plan.replicas[&*fragment.name].contains(&site),
        )
    };
    let all_sites = snapshot.sites.iter().map(|site| site.name.as_str());
    let is_used =
        |site: &&str| fragments.iter().any(|fragment| holds(fragment, site) != (false, false));
    let sites: Vec<_> = all_sites.filter(is_used).take(MOST_SITES + 1).collect();
    if fragments.len() < snapshot.fragments.len() || sites.len() > MOST_SITES {
        page.prose(format!("This shows at most {MOST_FRAGMENTS} fragments and {MOST_SITES} sites. `--out` writes all."));
    }
    page.figure(grid(&fragments, &sites[..sites.len().min(MOST_SITES)], holds));

    for (heading, steps, first) in [
        ("Steps, in order", &plan.steps, 1),
        ("Blocked steps", &plan.blocked, plan.steps.len() + 1),
    ] {
        if !steps.is_empty() {
            page.heading(heading);
            let rows = report::step_rows(&steps[..steps.len().min(MOST_STEPS)], first);
            page.add_table(crate::page::Table { heading_rows: 0, text_columns: 4, rows });
        }
        if steps.len() > MOST_STEPS {
            page.prose(format!("There are {} more. `--out` writes all.", steps.len() - MOST_STEPS));
        }
    }
    Ok(page)
}

fn grid(
    fragments: &[&Fragment],
    sites: &[&str],
    holds: impl Fn(&Fragment, &str) -> (bool, bool),
) -> Markup {
    html! {
        table.grid {
            tr { th {} @for site in sites { th { (printable(site)) } } }
            @for fragment in fragments {
                tr {
                    td { (printable(&fragment.name)) }
                    @for site in sites {
                        @match holds(fragment, site) {
                            (true, true) => td { "●" },
                            (false, true) => td.added { "+" },
                            (true, false) => td.dropped { "−" },
                            (false, false) => td {},
                        }
                    }
                }
            }
        }
    }
}
