//! The page of a comparison.

use backstay_scenarios::compare::{Design, Estimate, METRICS};

use super::Page;
use super::charts::{Bar, Plot, Series, bars};
use crate::report::compare::{figure, rows, shortfalls, verdict};

/// More lines than this could not be told apart.
const MOST_CURVES: usize = 8;

pub(crate) fn page(designs: &[Design]) -> Page {
    let mut page = Page::new("Comparison", Some(verdict(designs)));
    let seeds = designs.first().map_or(0, |design| design.standing.runs());
    page.prose(format!("Means over {seeds} seeds, with 95% confidence intervals."));
    page.table(1, rows(designs));
    shortfalls(designs).for_each(|line| page.prose(line));

    page.heading("Side by side");
    for (position, metric) in METRICS.iter().enumerate() {
        let bar = |design: &Design| {
            let estimate = Estimate::new(&design.standing.samples[position])?;
            Some(Bar {
                margin: estimate.ci95,
                ..Bar::of(&design.name, estimate.mean, figure(estimate))
            })
        };
        page.figure(bars(metric.heading, &designs.iter().filter_map(bar).collect::<Vec<_>>()));
    }

    page.heading("Distribution of latency, over all seeds");
    let curve = |design: &Design| Series {
        name: design.name.clone(),
        points: super::run::curve(&design.standing.latency),
    };
    let series = designs.iter().take(MOST_CURVES).map(curve).collect();
    page.figure(Plot { series, ..super::run::distribution_axes() }.html());
    page
}
