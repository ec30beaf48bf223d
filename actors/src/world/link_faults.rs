//! The faults that act on messages.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::who::Who;
use super::{Chore, DIRECTOR, World};
use crate::fault::{Fault, FaultKind};
use crate::random::{self, Purpose};
use crate::trace::Loss;
use crate::{Duration, Roster, Site, SiteId};

/// The active faults on the network, each with its episode.
#[derive(Default)]
pub(super) struct LinkFaults {
    /// Those that concern only messages to and from one actor. A large world has many at once,
    /// and a message must not pay for those of other actors.
    by_actor: FxHashMap<SiteId, Vec<(usize, LinkFault)>>,
    general: Vec<(usize, LinkFault)>,
}

/// A fault on the network, with its names resolved.
enum LinkFault {
    Partition(Vec<Who>),
    Cut(Who, Who),
    Slow(Who, Who, Duration),
    Tamper(Tamper),
}

struct Tamper {
    does: FaultKind,
    from: Who,
    to: Who,
    message: Option<SmolStr>,
    chance: f64,
    by: Option<Duration>,
    /// Matches still to pass over, and then to act on.
    skip: u32,
    quota: Option<u32>,
}

/// What faults do to a message as it leaves.
#[derive(Default)]
pub(super) struct Interference {
    pub(super) dropped_by: Option<usize>,
    pub(super) delay: Duration,
    /// How much later each copy arrives, where the fault says.
    pub(super) copies: Vec<Option<Duration>>,
}

impl LinkFaults {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.by_actor.is_empty() & self.general.is_empty()
    }

    pub(super) fn start(&mut self, episode: usize, fault: &Fault, roster: &Roster) {
        let list = match isolated(fault, roster) {
            Some(actor) => self.by_actor.entry(actor).or_default(),
            None => &mut self.general,
        };
        list.push((episode, LinkFault::new(fault, roster)));
    }

    pub(super) fn end(&mut self, episode: usize, fault: &Fault, roster: &Roster) {
        let Some(actor) = isolated(fault, roster) else {
            return self.general.retain(|(active, _)| *active != episode);
        };
        let own = self.by_actor.entry(actor).or_default();
        own.retain(|(active, _)| *active != episode);
        if own.is_empty() {
            self.by_actor.remove(&actor);
        }
    }

    /// Whether this `Drop` is active, and not just a number of single losses.
    pub(super) fn is_dropping(&self, episode: usize) -> bool {
        self.general.iter().any(|(active, fault)| {
            *active == episode && matches!(fault, LinkFault::Tamper(drop) if drop.quota.is_none())
        })
    }

    /// The faults that could stand between two actors.
    fn between(
        &self,
        (from, to): (SiteId, SiteId),
        roster: &Roster,
    ) -> impl Iterator<Item = &(usize, LinkFault)> {
        let actors = [from, to, roster.home(from), roster.home(to)];
        let distinct = (0..actors.len()).filter(move |&at| !actors[..at].contains(&actors[at]));
        distinct.filter_map(move |at| self.by_actor.get(&actors[at])).flatten().chain(&self.general)
    }
}

/// The one actor that a fault isolates, if that is what it does.
fn isolated(fault: &Fault, roster: &Roster) -> Option<SiteId> {
    if let Fault::Isolate(target) = fault { roster.find(target) } else { None }
}

impl LinkFault {
    fn new(fault: &Fault, roster: &Roster) -> Self {
        let who = |target: &SmolStr| Who::named(target, roster);
        let anyone_or = |target: &Option<SmolStr>| target.as_ref().map_or(Who::All, who);
        match fault {
            Fault::Isolate(target) => match who(target) {
                Who::All => Self::Cut(Who::All, Who::All),
                some => Self::Partition(vec![some]),
            },
            Fault::Partition(groups) => Self::Partition(
                groups.iter().map(|group| Who::union(group.iter().map(who), roster)).collect(),
            ),
            Fault::Cut { from, to } => Self::Cut(who(from), who(to)),
            Fault::Slow(slow) => {
                Self::Slow(anyone_or(&slow.from), anyone_or(&slow.to), slow.by.unwrap_or_default())
            }
            other => {
                let which = other.tampering().expect("the other faults act on sites");
                Self::Tamper(Tamper {
                    does: other.kind(),
                    from: anyone_or(&which.from),
                    to: anyone_or(&which.to),
                    message: which.message.clone(),
                    chance: which.chance.unwrap_or(1.0),
                    by: which.by,
                    skip: which.nth.unwrap_or(1).saturating_sub(1),
                    quota: which.quota(),
                })
            }
        }
    }
}

/// Whether a message crosses from `near` to `far`. A client shares its home site's side, so its
/// link to that site is only crossed by a fault that names both.
fn crosses(near: &Who, far: &Who, (from, to): (SiteId, SiteId), roster: &Roster) -> bool {
    let (from_home, to_home) = (roster.home(from), roster.home(to));
    if from_home == to_home {
        return *near == Who::One(from) && *far == Who::One(to);
    }
    (near.has(from) || near.has(from_home)) && (far.has(to) || far.has(to_home))
}

impl<S: Site> World<S> {
    /// Why nothing can pass from `from` to `to` now, if so. It counts as a hit for each cause.
    #[inline(never)]
    pub(super) fn obstruction(&mut self, from: SiteId, to: SiteId) -> Option<Loss> {
        let roster = &*self.stage.roster;
        let mut oldest: Option<(usize, Loss)> = None;
        for (episode, fault) in self.faults.on_links.between((from, to), roster) {
            let loss = match fault {
                LinkFault::Partition(groups) => {
                    let group = |actor| groups.iter().position(|group| group.has(actor));
                    let side = |actor| group(actor).or_else(|| group(roster.home(actor)));
                    (side(from) != side(to)).then_some(Loss::Partition)
                }
                LinkFault::Cut(near, far) => {
                    (from != to && crosses(near, far, (from, to), roster)).then_some(Loss::Cut)
                }
                LinkFault::Slow(..) | LinkFault::Tamper(_) => None,
            };
            self.summary.episodes[*episode].hits += u64::from(loss.is_some());
            if oldest.is_none_or(|(first, _)| *episode < first) {
                oldest = loss.map(|loss| (*episode, loss)).or(oldest);
            }
        }
        oldest.map(|(_, loss)| loss)
    }

    pub(super) fn interfere(
        &mut self,
        ends: (SiteId, SiteId),
        index: u32,
        kind: &str,
    ) -> Interference {
        let mut interference = Interference::default();
        let mut spent = Vec::new();
        let (from, to) = ends;
        for (episode, fault) in &mut self.faults.on_links.general {
            let record = &mut self.summary.episodes[*episode];
            match fault {
                LinkFault::Slow(near, far, by) if crosses(near, far, ends, &self.stage.roster) => {
                    interference.delay += *by;
                }
                LinkFault::Tamper(tamper) if tamper.matches(from, to, kind) => {
                    if tamper.skip > 0 {
                        tamper.skip -= 1;
                        continue;
                    }
                    // Keyed by its start and not its position, so removing another fault is harmless.
                    let salt = record.start.as_nanos() as u32 ^ (tamper.does as u32) << 24;
                    let mut random =
                        self.seed.keyed(Purpose::Chance, (from.0, to.0), self.now, index ^ salt);
                    if !random::chance(&mut random, tamper.chance) {
                        continue;
                    }
                    match tamper.does {
                        FaultKind::Drop => interference.dropped_by = Some(*episode),
                        FaultKind::Delay => interference.delay += tamper.by.unwrap_or_default(),
                        _ => interference.copies.push(tamper.by),
                    }
                    tamper.quota = tamper.quota.map(|left| left - 1);
                    if tamper.quota == Some(0) {
                        spent.push(*episode as u32);
                    }
                }
                _ => continue,
            }
            record.hits += 1;
        }
        for episode in spent {
            self.plan(self.now, DIRECTOR, Chore::Repair { episode });
        }
        interference
    }
}

impl Tamper {
    fn matches(&self, from: SiteId, to: SiteId, kind: &str) -> bool {
        self.quota != Some(0)
            && self.from.has(from)
            && self.to.has(to)
            && self.message.as_ref().is_none_or(|wanted| wanted == kind)
    }
}
