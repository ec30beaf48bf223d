//! The placement actor: it gathers the sites' reports, solves the springs, and orders each step.

use std::collections::BTreeMap;

use backstay_actors::{Context, Duration, SiteId};

use super::layout::Step;
use super::message::{Access, Message, Report};
use super::spring::{self, Fragment, Options, Problem, Read, ReadStep, Snapshot, UNLIMITED_KB};
use super::{FragmentId, PlacementSite};

/// The weight that a period's accesses keep in the next, which gives a memory of four periods.
const MEMORY: f64 = 0.75;
const FORGOTTEN_BELOW: f64 = 0.01;
/// A site that has missed this many reports gets no new copies.
const SILENT_PERIODS: u32 = 3;
/// Ownership costs nothing to move, so it needs a threshold of its own against noise: the
/// updates' cost must fall to this share, over at least this many of them.
const HAND_OVER_AT: f64 = 0.7;
const FEWEST_UPDATES: f64 = 4.0;

type Counts = BTreeMap<(SiteId, Access), f64>;

pub(super) struct Actor {
    recent: Counts,
    /// Since the actor started, over `periods`.
    total: Counts,
    periods: u64,
    round_trips: Vec<Vec<Option<Duration>>>,
    /// By site, the periods since its last report.
    silence: Vec<u32>,
    /// Where fragments are on their way to, with the owner first.
    goals: BTreeMap<FragmentId, Vec<SiteId>>,
}

impl Actor {
    pub(super) fn new(sites: u32) -> Self {
        let (recent, total, goals) = Default::default();
        let (round_trips, silence) =
            (vec![Vec::new(); sites as usize], vec![SILENT_PERIODS; sites as usize]);
        Self { recent, total, periods: 0, round_trips, silence, goals }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.goals.is_empty()
    }

    fn is_silent(&self, site: SiteId) -> bool {
        self.silence[site.index()] >= SILENT_PERIODS
    }

    /// As in `place`, a kilobyte costs half a round trip. An unmeasured link counts as the worst.
    fn costs(&self) -> Vec<Vec<f64>> {
        let measured = |from: usize, to: usize| self.round_trips[from].get(to).copied().flatten();
        let worst = self.round_trips.iter().flatten().flatten().copied().max().unwrap_or_default();
        let cost = |from, to| match from == to {
            true => 0.0,
            false => {
                measured(from, to).or(measured(to, from)).unwrap_or(worst).as_millis_f64() / 2.0
            }
        };
        let sites = 0..self.silence.len();
        sites.clone().map(|from| sites.clone().map(|to| cost(from, to)).collect()).collect()
    }

    /// The holder at which this fragment's updates cost least, if that is clearly not `owner`.
    fn best_owner(
        &self,
        fragment: FragmentId,
        owner: SiteId,
        holders: &[SiteId],
        costs: &[Vec<f64>],
    ) -> SiteId {
        let rate = |site: usize| {
            self.recent
                .get(&(SiteId(site as u32), Access::Update(fragment)))
                .copied()
                .unwrap_or(0.0)
        };
        let rates: Vec<_> = (0..costs.len()).map(rate).collect();
        let updates: f64 = rates.iter().sum();
        let cost = |at: SiteId| {
            let inwards: f64 =
                rates.iter().zip(costs).map(|(rate, from)| rate * from[at.index()]).sum();
            inwards
                + updates
                    * holders.iter().map(|holder| costs[at.index()][holder.index()]).sum::<f64>()
        };
        let best =
            holders.iter().copied().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(owner);
        let is_clear = updates >= FEWEST_UPDATES && cost(best) < cost(owner) * HAND_OVER_AT;
        if is_clear || !holders.contains(&owner) { best } else { owner }
    }
}

impl PlacementSite {
    /// If this site runs the actor: all that was reported to it, with the present placement. This
    /// is what `place` reads. `name` gives each site's name.
    pub fn snapshot(&self, name: impl Fn(SiteId) -> String) -> Option<Snapshot> {
        let actor = self.actor.as_ref()?;
        let period = self.config.tick().as_secs_f64() * self.config.ticks_in_period() as f64;
        let period_s = (actor.periods > 0).then_some(period * actor.periods as f64);
        Some(Snapshot { period_s, ..self.describe(actor, &actor.total, &name) })
    }

    /// Where a fragment is, or is going.
    fn destination(&self, actor: &Actor, fragment: FragmentId) -> Vec<SiteId> {
        let settled = || {
            let mut holders = self.layouts[fragment.index()].owner_first();
            // A migration that was broken off can have left one too many: the least used goes.
            if !self.config.replicate && self.config.migrate {
                let reads = |site| {
                    actor.recent.get(&(site, Access::Read(vec![fragment]))).copied().unwrap_or(0.0)
                };
                holders[1..].sort_by(|&a, &b| reads(b).total_cmp(&reads(a)));
                holders.truncate(
                    self.config.first_layout(fragment, self.peers.len() as u32).holders.len(),
                );
            }
            holders
        };
        actor.goals.get(&fragment).cloned().unwrap_or_else(settled)
    }

    fn describe(
        &self,
        actor: &Actor,
        counts: &Counts,
        name: &dyn Fn(SiteId) -> String,
    ) -> Snapshot {
        let config = &self.config;
        let sites = (0..self.peers.len() as u32).map(SiteId);
        let fragment = |id: FragmentId| Fragment {
            replicable: config.replicate,
            ..Fragment::new(
                format!("{id:?}"),
                config.size_kb,
                self.destination(actor, id).into_iter().map(name).collect(),
            )
        };
        let mut snapshot = Snapshot {
            sites: sites
                .map(|site| spring::Site { name: name(site), capacity_kb: UNLIMITED_KB })
                .collect(),
            cost_ms_per_kb: actor.costs(),
            fragments: config.fragment_ids().map(fragment).collect(),
            min_copies: Some(config.copies()),
            ..Snapshot::default()
        };
        for ((site, access), &count) in counts {
            let site = name(*site);
            match access {
                Access::Read(path) => {
                    let step = |id: &FragmentId| ReadStep {
                        fragment: format!("{id:?}"),
                        kb: config.read_kb,
                    };
                    snapshot.reads.push(Read {
                        site,
                        count,
                        path: path.iter().map(step).collect(),
                    });
                }
                Access::Update(id) => {
                    let fragment = format!("{id:?}");
                    snapshot.updates.push(spring::Update {
                        site,
                        count,
                        fragment,
                        kb: config.update_kb,
                    });
                }
            }
        }
        snapshot
    }

    pub(super) fn on_report(&mut self, from: SiteId, report: Report) {
        report.layouts.into_iter().for_each(|(fragment, layout)| self.learn(fragment, layout));
        let Some(actor) = &mut self.actor else { return };
        (actor.round_trips[from.index()], actor.silence[from.index()]) = (report.round_trips, 0);
        for (access, count) in report.accesses {
            *actor.total.entry((from, access.clone())).or_default() += f64::from(count);
            *actor.recent.entry((from, access)).or_default() += f64::from(count);
        }
    }

    pub(super) fn plan(&mut self, cx: &mut Context<Self>) {
        let goals =
            self.actor.as_ref().filter(|actor| self.config.migrate && !actor.recent.is_empty());
        let goals = goals.and_then(|actor| self.solve(actor)).unwrap_or_default();
        let Some(actor) = &mut self.actor else { return };
        for (fragment, goal) in goals {
            cx.note(format_args!("plans {fragment:?} at {goal:?}"));
            actor.goals.insert(fragment, goal);
        }
        actor.periods += 1;
        actor.silence.iter_mut().for_each(|periods| *periods = periods.saturating_add(1));
        actor.recent.retain(|_, count| {
            *count *= MEMORY;
            *count >= FORGOTTEN_BELOW
        });
        for fragment in Vec::from_iter(actor.goals.keys().copied()) {
            self.direct(fragment, cx);
        }
    }

    /// New goals for the fragments that are free to move.
    fn solve(&self, actor: &Actor) -> Option<Vec<(FragmentId, Vec<SiteId>)>> {
        let name = |site: SiteId| site.0.to_string();
        let mut snapshot = self.describe(actor, &actor.recent, &name);
        let silent: Vec<_> = (0..self.peers.len() as u32)
            .map(SiteId)
            .filter(|&site| actor.is_silent(site))
            .collect();
        let is_free = |id: FragmentId| {
            let layout = &self.layouts[id.index()];
            !actor.goals.contains_key(&id)
                && layout.invited.is_none()
                && !silent.iter().any(|site| layout.holders.contains(site))
        };
        for (id, fragment) in self.config.fragment_ids().zip(&mut snapshot.fragments) {
            if is_free(id) {
                fragment.forbidden = silent.iter().copied().map(name).collect();
            } else {
                (fragment.movable, fragment.replicable) = (false, false);
            }
        }
        let options = Options {
            effort: self.config.effort,
            friction: self.config.friction,
            ..Options::default()
        };
        let solution = Problem::new(&snapshot).and_then(|problem| problem.solve(&options)).ok()?;
        let goal = |(id, sites): (FragmentId, &Vec<usize>)| {
            let layout = &self.layouts[id.index()];
            let mut holders: Vec<_> = sites.iter().map(|&site| SiteId(site as u32)).collect();
            let owner = actor.best_owner(id, layout.owner, &holders, &snapshot.cost_ms_per_kb);
            holders.sort_by_key(|&site| (site != owner, site));
            (holders != layout.owner_first()).then_some((id, holders))
        };
        let placed = self.config.fragment_ids().zip(&solution.placement);
        Some(placed.filter(|&(id, _)| is_free(id)).filter_map(goal).collect())
    }

    /// Orders a fragment's next step: the copies first, then the switch, then the drops.
    pub(super) fn direct(&mut self, fragment: FragmentId, cx: &mut Context<Self>) {
        let (Some(actor), layout) = (&mut self.actor, &self.layouts[fragment.index()]) else {
            return;
        };
        let Some(goal) = actor.goals.get(&fragment).filter(|_| layout.invited.is_none()) else {
            return;
        };
        let lacking = goal.iter().find(|site| !layout.holders.contains(site));
        let surplus = layout.holders.iter().find(|site| !goal.contains(site));
        let step = match (lacking, surplus) {
            (Some(&site), _) => Some(Step::Invite(site)).filter(|_| !actor.is_silent(site)),
            _ if goal[0] != layout.owner => Some(Step::HandOver(goal[0])),
            (None, surplus) => surplus.copied().map(Step::Evict),
        };
        match step {
            Some(step) => {
                cx.send(layout.owner, Message::Migrate { fragment, layout: layout.index, step })
            }
            None => _ = actor.goals.remove(&fragment),
        }
    }
}
