//! A fragment's log on its way from the owner to the other holders, and the steps of a migration.

use std::collections::BTreeMap;

use backstay_actors::{Context, SiteId};

use super::layout::Step;
use super::log::{Contents, Entry};
use super::message::{Append, Message};
use super::replica::{Follower, Replica};
use super::storage::Record;
use super::{FragmentId, PlacementSite};

/// A round trip can span two ticks.
const TICKS_BEFORE_PROBE: u32 = 2;

impl PlacementSite {
    /// Takes the actor's order, if it still makes sense.
    pub(super) fn on_order(
        &mut self,
        fragment: FragmentId,
        index: u64,
        step: Step,
        cx: &mut Context<Self>,
    ) {
        let is_current =
            |replica: &&Replica| replica.leads(self.id) && replica.layout().index == index;
        let Some(replica) = self.replicas.get(&fragment).filter(is_current) else {
            return cx.sometimes("a stale order is ignored");
        };
        let holders = &replica.layout().holders;
        let is_other_holder = |site| site != self.id && holders.contains(&site);
        let is_sound = match step {
            Step::Invite(site) => !holders.contains(&site),
            Step::HandOver(site) => is_other_holder(site),
            Step::Evict(site) => is_other_holder(site) && holders.len() > self.config.copies(),
            Step::Admit(_) => false,
        };
        if is_sound && !replica.is_migrating() {
            self.sequence(fragment, Entry::Step(step), cx);
        }
    }

    /// Adds an entry to the log of a fragment that this site leads.
    pub(super) fn sequence(&mut self, fragment: FragmentId, entry: Entry, cx: &mut Context<Self>) {
        self.append(fragment, entry, cx);
        self.drive(fragment, cx);
    }

    /// As the owner: commits what all have, sends what they lack, and admits a copy that is ready.
    fn drive(&mut self, fragment: FragmentId, cx: &mut Context<Self>) {
        let mut notices = BTreeMap::new();
        while let Some(replica) =
            self.replicas.get_mut(&fragment).filter(|it| it.layout().owner == self.id)
        {
            let Contents { commit, layout, .. } = &replica.contents;
            let (commit, invited) = (*commit, layout.invited);
            let others =
                || layout.holders.iter().copied().chain(invited).filter(|&site| site != self.id);
            replica.followers.retain(|&site, _| others().any(|other| other == site));
            for site in others() {
                // A holder has all that is committed, and an invited site perhaps nothing.
                let known = if Some(site) == invited { 0 } else { commit };
                replica.followers.entry(site).or_insert(Follower {
                    acknowledged: known,
                    sent: known,
                    ..Follower::default()
                });
            }

            let acknowledged =
                |site: SiteId| replica.followers.get(&site).map_or(u64::MAX, |it| it.acknowledged);
            let next = replica.pending().next();
            let newcomer =
                if let Some(Entry::Step(Step::Admit(site))) = next { Some(site) } else { None };
            if next.is_some()
                && layout
                    .holders
                    .iter()
                    .copied()
                    .chain(newcomer)
                    .all(|site| acknowledged(site) > commit)
            {
                let informed =
                    replica.followers.keys().filter(|&&site| acknowledged(site) > commit);
                notices.extend(informed.map(|&site| (site, commit + 1)));
                self.apply_next(fragment);
                next.inspect(|&entry| self.announce(fragment, entry, cx));
                continue;
            }
            let is_copied = |&site: &SiteId| {
                acknowledged(site) >= layout.index && replica.after(acknowledged(site)).is_some()
            };
            match invited.filter(is_copied) {
                Some(site) if replica.pending_step().is_none() => {
                    self.append(fragment, Entry::Step(Step::Admit(site)), cx)
                }
                _ => {
                    self.feed_followers(fragment, cx);
                    break;
                }
            }
        }
        notices
            .into_iter()
            .for_each(|(site, index)| cx.send(site, Message::Commit { fragment, index }));
        self.wake(fragment, cx);
    }

    fn feed_followers(&mut self, fragment: FragmentId, cx: &mut Context<Self>) {
        let Some(replica) = self.replicas.get_mut(&fragment) else { return };
        let mut followers = std::mem::take(&mut replica.followers);
        let (commit, layout) = (replica.contents.commit, replica.layout());
        for (&site, follower) in &mut followers {
            let after = follower.acknowledged;
            if follower.sent > after || after >= replica.end() {
                continue;
            }
            let is_invited = layout.invited == Some(site);
            follower.sent = match replica
                .after(after)
                .filter(|_| !is_invited || after >= layout.index)
            {
                Some(entries) => {
                    let entries: Vec<_> = entries.collect();
                    let updates =
                        entries.iter().filter(|entry| matches!(entry, Entry::Update(..))).count();
                    if is_invited && updates > 0 {
                        cx.sometimes("a copy catches up on later updates");
                    }
                    let kb = updates as f64 * self.config.update_kb;
                    cx.send(site, Message::Append(Append { fragment, after, entries, commit, kb }));
                    replica.end()
                }
                None => {
                    if follower.sendings > 0 {
                        cx.sometimes("a copy is sent again");
                    }
                    let contents = Box::new(replica.contents.clone());
                    cx.send(site, Message::Copy { fragment, contents, kb: self.config.size_kb });
                    commit
                }
            };
            (follower.sendings, follower.ticks_waited) = (follower.sendings.wrapping_add(1), 0);
        }
        replica.followers = followers;
    }

    pub(super) fn on_ack(
        &mut self,
        from: SiteId,
        fragment: FragmentId,
        (end, commit): (u64, u64),
        probe: Option<u32>,
        cx: &mut Context<Self>,
    ) {
        if let Some(follower) =
            self.replicas.get_mut(&fragment).and_then(|it| it.followers.get_mut(&from))
        {
            follower.acknowledged = follower.acknowledged.max(end);
            if probe == Some(follower.sendings) {
                follower.sent = follower.acknowledged;
            }
        }
        self.commit(fragment, commit, cx);
    }

    /// Applies the log up to an index that another site knows to be committed.
    pub(super) fn commit(&mut self, fragment: FragmentId, index: u64, cx: &mut Context<Self>) {
        self.apply_to(fragment, index);
        self.drive(fragment, cx);
    }

    fn apply_to(&mut self, fragment: FragmentId, index: u64) {
        while self
            .replicas
            .get(&fragment)
            .is_some_and(|it| it.contents.commit < index.min(it.end()))
        {
            self.apply_next(fragment);
        }
    }

    fn apply_next(&mut self, fragment: FragmentId) {
        let Some(replica) = self.replicas.get_mut(&fragment) else { return };
        if let Some(Entry::Step(_)) = replica.commit_next() {
            let layout = replica.layout().clone();
            replica.followers.retain(|_, _| layout.owner == self.id);
            self.learn(fragment, layout);
            self.note_change(fragment);
        }
    }

    /// The owner, which is first to know that an entry has committed, says so.
    fn announce(&self, fragment: FragmentId, entry: Entry, cx: &mut Context<Self>) {
        let Contents { layout, sessions, .. } = &self.replicas[&fragment].contents;
        match entry {
            Entry::Update(id, ..) => {
                let answer = sessions.recall(id).response();
                return answer.into_iter().for_each(|answer| cx.reply(id, answer.clone()));
            }
            Entry::Step(Step::Invite(site)) => {
                cx.note(format_args!("copies {fragment:?} to {site}"))
            }
            Entry::Step(Step::Admit(site)) => {
                cx.sometimes("a copy is admitted");
                cx.note(format_args!("admits {site} as a holder of {fragment:?}"));
            }
            Entry::Step(Step::HandOver(site)) => {
                cx.sometimes("ownership is handed over");
                cx.note(format_args!("hands {fragment:?} over to {site}"));
            }
            Entry::Step(Step::Evict(_)) => {}
        }
        for site in (0..cx.site_count()).map(SiteId) {
            cx.send(site, Message::Moved(fragment, layout.clone()));
        }
    }

    pub(super) fn on_append(&mut self, from: SiteId, append: Append, cx: &mut Context<Self>) {
        let Append { fragment, after, entries, commit, .. } = append;
        for (index, entry) in (after + 1..).zip(entries) {
            // Committing first keeps a hand-over from ever having entries pending behind it.
            self.apply_to(fragment, commit);
            match (self.replicas.get(&fragment).map(Replica::end), entry) {
                (end, _) if end != Some(index - 1) => {}
                (_, Entry::Step(step @ Step::Evict(site))) if site == self.id => {
                    self.give_up(fragment, step, index, cx)
                }
                _ => self.append(fragment, entry, cx),
            }
        }
        self.acknowledge(from, fragment, None, cx);
        self.commit(fragment, commit, cx);
    }

    /// Drops a copy at once, since the entry cannot commit before this site has it.
    fn give_up(&mut self, fragment: FragmentId, step: Step, index: u64, cx: &mut Context<Self>) {
        let Some(replica) = self.replicas.remove(&fragment) else { return };
        let mut layout = replica.contents.layout;
        layout.take(step, index);
        cx.sometimes("a copy is dropped");
        cx.note(format_args!("drops {fragment:?}"));
        self.write(Record::Evicted(fragment, layout), cx);
        replica.waiting.into_values().for_each(|(_, request)| self.route_again(request, cx));
    }

    pub(super) fn on_copy(
        &mut self,
        from: SiteId,
        fragment: FragmentId,
        contents: Contents,
        cx: &mut Context<Self>,
    ) {
        if contents.commit > self.extent(fragment).0 {
            self.write(Record::Copied(fragment, Box::new(contents)), cx);
        }
        self.acknowledge(from, fragment, None, cx);
    }

    /// How far this site has, or had, a fragment's log, and how far it knows that to be committed.
    fn extent(&self, fragment: FragmentId) -> (u64, u64) {
        let evicted_at = || (self.evictions.get(&fragment).copied().unwrap_or(0), 0);
        self.replicas.get(&fragment).map_or_else(evicted_at, |it| (it.end(), it.contents.commit))
    }

    pub(super) fn acknowledge(
        &self,
        to: SiteId,
        fragment: FragmentId,
        probe: Option<u32>,
        cx: &mut Context<Self>,
    ) {
        let (end, commit) = self.extent(fragment);
        cx.send(to, Message::Ack { fragment, end, commit, probe });
    }

    /// An owner asks after what is unacknowledged, and a follower after what is uncommitted.
    pub(super) fn repair(&mut self, cx: &mut Context<Self>) {
        let is_busy =
            |replica: &Replica| replica.end() > replica.contents.commit || replica.is_migrating();
        let busy: Vec<_> =
            self.replicas.iter().filter(|entry| is_busy(entry.1)).map(|entry| *entry.0).collect();
        for fragment in busy {
            self.drive(fragment, cx);
            let Some(replica) = self.replicas.get_mut(&fragment) else { continue };
            for (&site, follower) in
                replica.followers.iter_mut().filter(|(_, it)| it.sent > it.acknowledged)
            {
                follower.ticks_waited += 1;
                if follower.ticks_waited >= TICKS_BEFORE_PROBE {
                    cx.send(site, Message::Probe { fragment, number: follower.sendings });
                }
            }
            let owner = replica.layout().owner;
            if owner != self.id && replica.end() > replica.contents.commit {
                cx.send(owner, Message::Probe { fragment, number: 0 });
            }
        }
    }
}
