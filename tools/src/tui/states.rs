//! The sites' state at any row, from a thread that replays the run a page of rows at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use backstay_actors::trace::Category;
use backstay_actors::{Inspect, Pane, SiteId};
use crossbeam_channel::{Receiver, Sender};

use super::log::{Lane, Log};
use crate::Plan;

const PAGES_KEPT: usize = 24;
/// In a larger world, a site shows its state only once it has acted within the page.
const MOST_SITES: u32 = 5_000;
/// How far a replay goes before it looks whether its page is still wanted.
const STRIDE: u32 = 1 << 15;

pub(super) type Fields = Vec<(&'static str, String)>;

pub(super) struct Page {
    number: usize,
    /// In order. Those of the page's start come first, with no rows.
    changes: Vec<Change>,
    panes: Vec<(usize, Option<Pane>)>,
}

struct Change {
    /// The rows of the event that made it.
    rows: Range<usize>,
    site: Lane,
    fields: Fields,
}

struct Request {
    number: usize,
    first_row: usize,
    /// The site of each row; `None` for a fault, which may touch any. Empty if no page is wanted.
    sites: Vec<Option<Lane>>,
}

pub(super) struct States {
    page_rows: usize,
    /// The most recently used is last.
    pages: VecDeque<Page>,
    asked: Option<usize>,
    requests: Sender<Request>,
    pub(super) answers: Receiver<Page>,
}

impl States {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        let (requests, inbox) = crossbeam_channel::unbounded();
        let (outbox, answers) = crossbeam_channel::unbounded();
        // A protocol's pane may look at every site for each row.
        let page_rows = ((1 << 17) / plan.roster().sites() as usize).clamp(128, 2_048);
        std::thread::spawn(move || replay(&plan, &inbox, &outbox));
        Self { page_rows, pages: VecDeque::new(), asked: None, requests, answers }
    }

    pub(super) fn receive(&mut self, page: Page) {
        self.asked = self.asked.filter(|&number| number != page.number);
        self.pages.retain(|kept| kept.number != page.number);
        self.pages.push_back(page);
        if self.pages.len() > PAGES_KEPT {
            self.pages.pop_front();
        }
    }

    /// Asks for the page of this row or, once that is here, for its neighbours.
    pub(super) fn prepare(&mut self, row: usize, log: &Log, is_complete: bool) {
        let current = row / self.page_rows;
        if let Some(position) = self.pages.iter().position(|page| page.number == current) {
            let page = self.pages.remove(position);
            self.pages.extend(page);
        }
        let rows = |number: usize| {
            number * self.page_rows..((number + 1) * self.page_rows).min(log.rows.len())
        };
        let is_wanted = |&number: &usize| {
            let is_recorded =
                rows(number).len() == self.page_rows || (is_complete && !rows(number).is_empty());
            is_recorded && self.pages.iter().all(|page| page.number != number)
        };
        // Going back costs a replay from the start, so two pages are fetched in one.
        let nearby = [current, current + 1, current.saturating_sub(2), current.saturating_sub(1)];
        let Some(number) = nearby.into_iter().find(is_wanted) else { return };
        if self.asked == Some(number)
            || (number != current && self.asked.is_some_and(|it| nearby.contains(&it)))
        {
            return;
        }
        let site = |row: &super::log::Row| match row.category {
            Category::Fault => None,
            _ => Some(row.site().unwrap_or(Lane::MAX)),
        };
        let sites = log.rows[rows(number)].iter().map(site).collect();
        let request = Request { number, first_row: rows(number).start, sites };
        self.asked = self.requests.send(request).ok().map(|()| number);
    }

    /// Keeps an idle replay just behind the recording, since a jump that waits will land there.
    pub(super) fn follow(&self, recorded: usize) {
        if self.asked.is_none() && self.requests.is_empty() {
            let first_row = recorded.saturating_sub(4 * self.page_rows);
            let _ = self.requests.send(Request { number: 0, first_row, sites: Vec::new() });
        }
    }

    fn page(&self, row: usize) -> Option<&Page> {
        self.pages.iter().rev().find(|page| page.number == row / self.page_rows)
    }

    pub(super) fn has(&self, row: usize) -> bool {
        self.page(row).is_some()
    }

    /// A site's state just after this row's event and, if that event changed it, just before.
    pub(super) fn site(&self, site: Lane, row: usize) -> Option<(&Fields, Option<&Fields>)> {
        let changes = self.page(row)?.changes.iter().rev();
        let mut own = changes.filter(|change| change.site == site && change.rows.start <= row);
        let latest = own.next()?;
        let before = own.next().filter(|_| latest.rows.contains(&row));
        Some((&latest.fields, before.map(|change| &change.fields)))
    }

    pub(super) fn pane(&self, row: usize) -> Option<&Pane> {
        self.page(row)?.panes.iter().rfind(|pane| pane.0 <= row)?.1.as_ref()
    }
}

/// Serves the latest request each time, going on from the last page where it can.
fn replay(plan: &Plan, inbox: &Receiver<Request>, outbox: &Sender<Page>) {
    let (mut run, mut reached) = (plan.inspect(), 0);
    let mut next = inbox.recv().ok();
    while let Some(request) = inbox.try_iter().last().or(next.take()) {
        let start = request.first_row as u32;
        if start < reached && !request.sites.is_empty() {
            (run, reached) = (plan.inspect(), 0);
        }
        while reached < start && inbox.is_empty() {
            reached = start.min(reached + STRIDE);
            run.run_to(reached);
        }
        if reached == start && !request.sites.is_empty() {
            reached += request.sites.len() as u32;
            if outbox.send(read_page(&mut *run, &request, plan.roster().sites())).is_err() {
                return;
            }
        }
        next = inbox.recv().ok();
    }
}

fn read_page(run: &mut dyn Inspect, request: &Request, sites: u32) -> Page {
    let (start, end) = (request.first_row, request.first_row + request.sites.len());
    let mut page = Page { number: request.number, changes: Vec::new(), panes: Vec::new() };
    let mut latest = rustc_hash::FxHashMap::<Lane, usize>::default();
    let (mut rows, mut touched) = (0..0, vec![None]);
    let mut row = run.run_to(start as u32) as usize;
    loop {
        let every_site = 0..if touched.contains(&None) { sites.min(MOST_SITES) } else { 0 };
        touched.dedup();
        for site in every_site.chain(touched.into_iter().flatten().filter(|&site| site < sites)) {
            let fields = run.view(SiteId(site));
            if latest.get(&site).is_none_or(|&change| page.changes[change].fields != fields) {
                latest.insert(site, page.changes.len());
                page.changes.push(Change { rows: rows.clone(), site, fields });
            }
        }
        let pane = run.pane();
        if page.panes.last().is_none_or(|last| last.1 != pane) {
            page.panes.push((rows.start, pane));
        }
        if row >= end {
            return page;
        }
        rows = row..run.run_to(row as u32 + 1) as usize;
        if rows.is_empty() {
            return page;
        }
        touched = request.sites[row - start..rows.end.min(end) - start].to_vec();
        row = rows.end;
    }
}
