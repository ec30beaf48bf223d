//! An H-Set's registrar: it makes the changes to each fragment one at a time, and reports them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use backstay_actors::{Context, RequestId, SiteId};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::entry::{Entry, Stage};
use super::message::{Change, Message, Notice, Subscriber, Timer};
use super::storage::Record;
use super::{Answer, DirectorySite, FragmentId, Holding, Objection, Op};
use crate::sessions::Recall;

/// What is outstanding for a fragment. After a crash, all of it is sent again.
#[derive(Default)]
pub(super) struct Desk {
    waiting: VecDeque<Change>,
    unstored: BTreeSet<SiteId>,
    /// Each with the serial that it must reach.
    uninformed: BTreeMap<Subscriber, u64>,
}

/// Whom a change is news to.
#[derive(Clone, Copy)]
struct Audience {
    keepers: bool,
    describers: bool,
    shadowers: bool,
}

#[derive(Clone, Copy)]
enum Sending {
    First,
    /// The first site of a gateway may be down, so any is tried.
    Repeat,
}

impl DirectorySite {
    pub(super) fn is_registrar(&self) -> bool {
        self.view.home.gateway[0] == self.id
    }

    pub(super) fn route(&mut self, change: Change, cx: &mut Context<Self>) {
        let (registrar, gateway) = (change.owner.gateway[0], &self.view.home.gateway);
        if registrar != self.id {
            let is_direct = change.owner == self.view.home || self.view.kernel.is_some();
            let to = if is_direct {
                registrar
            } else {
                *gateway.choose(cx.random()).unwrap_or(&registrar)
            };
            return cx.send(to, Message::Change(Box::new(change)));
        }
        let fragment = change.op.fragments()[0];
        let waiting = &mut self.desks.entry(fragment).or_default().waiting;
        if waiting.iter().all(|other| other.id != change.id) {
            waiting.push_back(change);
        }
        self.serve(fragment, cx);
    }

    fn entry(&self, fragment: FragmentId) -> Entry {
        self.store.register.get(&fragment).cloned().unwrap_or_else(|| Entry {
            holders: self.listed(fragment).unwrap_or_default().to_vec(),
            ..Entry::default()
        })
    }

    /// Starts the next change that waits, unless one is under way.
    fn serve(&mut self, fragment: FragmentId, cx: &mut Context<Self>) {
        while self.store.register.get(&fragment).is_none_or(|entry| entry.job.is_none())
            && let Some(change) =
                self.desks.get_mut(&fragment).and_then(|it| it.waiting.pop_front())
        {
            let (id, mut entry) = (change.id, self.entry(fragment));
            match entry.sessions.recall(id) {
                Recall::Latest(answer) => {
                    cx.sometimes("a repeated change gets its first answer");
                    cx.reply(id, answer.clone());
                }
                Recall::Outrun => {}
                Recall::New => {
                    match self.decide(&change, &mut entry, cx) {
                        Ok(stage) => entry.job = Some((id, stage)),
                        Err(answer) => entry.answer(id, answer, cx),
                    }
                    self.commit(fragment, entry, cx);
                }
            }
        }
        let is_clear = |it: &Desk| it.waiting.len() + it.unstored.len() + it.uninformed.len() == 0;
        if self.desks.get(&fragment).is_some_and(is_clear) {
            self.desks.remove(&fragment);
            cx.cancel_timer(Timer::Resend(fragment));
        }
    }

    /// The first stage of a change, or the answer if there is nothing to do.
    fn decide(
        &self,
        change: &Change,
        entry: &mut Entry,
        cx: &mut Context<Self>,
    ) -> Result<Stage, Answer> {
        let (kernel, description) = self.gateway_knowledge();
        let (members, fragment) = (&description.members, change.op.fragments()[0]);
        let is_fit = |site: &SiteId| {
            members.binary_search(site).is_ok()
                && !entry.holders.contains(site)
                && !kernel.unfit.contains(&(fragment, *site))
        };
        let (before, after) = members.split_at(cx.random().random_range(0..members.len()));
        let mut candidates = after.iter().chain(before).copied().filter(is_fit);
        let unfit = Answer::Refused(Objection::Unfit);
        let next = |value| Holding { version: entry.latest.version + 1, value, is_shadow: false };
        match (&change.op, entry.holders.first()) {
            _ if change.is_remote && kernel.is_closed => Err(Answer::Refused(Objection::Remote)),
            (Op::Create(_), Some(_)) => Err(Answer::Refused(Objection::Exists)),
            (Op::Create(_), None) => {
                let copies = description.owned[&fragment].len().max(1);
                let sites: Vec<_> = candidates.take(copies).collect();
                if sites.is_empty() {
                    return Err(unfit);
                }
                entry.latest = next(0);
                Ok(Stage::Store(sites))
            }
            (_, None) => Err(Answer::Absent),
            (Op::Update(_, value), _) => {
                entry.latest = next(*value);
                Ok(Stage::Store(entry.holders.clone()))
            }
            (Op::Move(_, to), Some(&from)) => {
                let to =
                    to.map_or_else(|| candidates.next(), |site| Some(SiteId(site)).filter(is_fit));
                Ok(Stage::Copy { from, to: to.ok_or(unfit)? })
            }
            _ => Ok(Stage::Delete(std::mem::take(&mut entry.holders))),
        }
    }

    pub(super) fn on_stored(
        &mut self,
        from: SiteId,
        fragment: FragmentId,
        serial: u64,
        cx: &mut Context<Self>,
    ) {
        let is_current = self.store.register.get(&fragment).is_some_and(|it| it.serial == serial);
        let Some(desk) = self.desks.get_mut(&fragment).filter(|_| is_current) else { return };
        if !desk.unstored.remove(&from) || !desk.unstored.is_empty() {
            return;
        }
        let mut entry = self.entry(fragment);
        let Some((id, stage)) = entry.job.take() else { return };
        match stage {
            Stage::Copy { from, to } => {
                cx.sometimes("a fragment moves");
                entry.holders.retain(|&holder| holder != from);
                entry.holders.push(to);
                entry.job = Some((id, Stage::Delete(vec![from])));
            }
            Stage::Store(sites) => entry.holders = sites,
            Stage::Delete(_) => {}
        }
        if entry.job.is_none() {
            entry.answer(id, Answer::Done(entry.latest.version), cx);
        }
        self.commit(fragment, entry, cx);
        self.serve(fragment, cx);
    }

    /// Lists the holders that another protocol has chosen.
    pub(super) fn register(
        &mut self,
        fragment: FragmentId,
        holders: &[SiteId],
        cx: &mut Context<Self>,
    ) {
        if self.listed(fragment) != Some(holders) {
            self.commit(fragment, Entry { holders: holders.to_vec(), ..self.entry(fragment) }, cx);
            self.serve(fragment, cx);
        }
    }

    fn commit(&mut self, fragment: FragmentId, mut entry: Entry, cx: &mut Context<Self>) {
        let before = self.entry(fragment);
        let has_moved = before.holders != entry.holders;
        let has_turned = before.holders.is_empty() != entry.holders.is_empty();
        let is_updated = before.latest != entry.latest;
        if has_moved {
            cx.note(format_args!("registers {fragment:?} at {:?}", entry.holders));
        }
        entry.serial += 1;
        self.write(Record::Registered(fragment, Box::new(entry)), cx);
        let audience = Audience {
            keepers: has_moved,
            describers: has_turned,
            shadowers: has_turned || is_updated,
        };
        self.announce(fragment, audience, cx);
    }

    pub(super) fn resume(&mut self, cx: &mut Context<Self>) {
        for fragment in Vec::from_iter(self.store.register.keys().copied()) {
            if self.store.register[&fragment].job.is_some() {
                cx.sometimes("a registrar restarts in the middle of a change");
            }
            let all = Audience { keepers: true, describers: true, shadowers: true };
            self.announce(fragment, all, cx);
            self.serve(fragment, cx);
        }
    }

    /// Orders the present stage, and informs the audience.
    fn announce(&mut self, fragment: FragmentId, audience: Audience, cx: &mut Context<Self>) {
        let (kernel, entry) = (self.gateway_knowledge().0, &self.store.register[&fragment]);
        let keepers = kernel.keepers.iter().filter(|&&site| audience.keepers && site != self.id);
        let describers = kernel.described_by.iter().filter(|_| audience.describers);
        let shadowers =
            kernel.shadowed_by.get(&fragment).filter(|_| audience.shadowers).into_iter().flatten();
        let subscribers: Vec<_> = (keepers.copied().map(Subscriber::Keeper))
            .chain(describers.cloned().map(Subscriber::Describer))
            .chain(shadowers.cloned().map(Subscriber::Shadower))
            .collect();
        let desk = self.desks.entry(fragment).or_default();
        desk.uninformed.extend(subscribers.iter().map(|it| (it.clone(), entry.serial)));
        desk.unstored = match &entry.job {
            Some((_, Stage::Store(sites) | Stage::Delete(sites))) => {
                sites.iter().copied().collect()
            }
            Some((_, Stage::Copy { to, .. })) => [*to].into(),
            None => BTreeSet::new(),
        };
        self.send_orders(fragment, subscribers, Sending::First, cx);
    }

    pub(super) fn resend(&self, fragment: FragmentId, cx: &mut Context<Self>) {
        if let Some(desk) = self.desks.get(&fragment) {
            self.send_orders(
                fragment,
                desk.uninformed.keys().cloned().collect(),
                Sending::Repeat,
                cx,
            );
        }
    }

    fn send_orders(
        &self,
        fragment: FragmentId,
        subscribers: Vec<Subscriber>,
        sending: Sending,
        cx: &mut Context<Self>,
    ) {
        let Entry { serial, ref holders, latest: holding, ref job, .. } =
            self.store.register[&fragment];
        for &site in &self.desks[&fragment].unstored {
            match job {
                Some((_, Stage::Copy { from, .. })) => {
                    cx.send(*from, Message::Ship { fragment, serial, to: site });
                }
                Some((_, Stage::Store(_))) => {
                    cx.send(site, Message::Store { fragment, serial, holding })
                }
                _ => cx.send(site, Message::Delete { fragment, serial }),
            }
        }
        for to in subscribers {
            let (site, holders, exists) = match &to {
                Subscriber::Keeper(site) => (*site, holders.clone(), !holders.is_empty()),
                Subscriber::Describer(it) | Subscriber::Shadower(it) => {
                    let turn = match sending {
                        Sending::First => 0,
                        Sending::Repeat => cx.random().random_range(0..it.gateway.len()),
                    };
                    (it.gateway[turn], Vec::new(), !holders.is_empty())
                }
            };
            let is_shadow = matches!(to, Subscriber::Shadower(_));
            let holding = (is_shadow && exists).then_some(Holding { is_shadow, ..holding });
            let owner = self.view.home.clone();
            cx.send(site, Notice { fragment, serial, owner, to, exists, holders, holding }.into());
        }
        cx.set_timer(Timer::Resend(fragment), self.rules.timeout);
    }

    pub(super) fn on_noted(
        &mut self,
        fragment: FragmentId,
        serial: u64,
        by: &Subscriber,
        cx: &mut Context<Self>,
    ) {
        if let Some(desk) = self.desks.get_mut(&fragment)
            && desk.uninformed.get(by).is_some_and(|&needed| serial >= needed)
        {
            desk.uninformed.remove(by);
            self.serve(fragment, cx);
        }
    }
}

impl Entry {
    fn answer(&mut self, id: RequestId, answer: Answer, cx: &mut Context<DirectorySite>) {
        cx.reply(id, answer.clone());
        self.sessions.record(id, answer);
    }
}
