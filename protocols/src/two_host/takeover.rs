//! Replacing a silent primary: poll, collect promises, adopt the best log.
//!
//! An acknowledged entry is on `acks` hosts, and a quorum includes one of them. That host had the
//! entry before it promised, or would have refused it. The best log of the quorum is from the same
//! view and no shorter, or from a later view that began with the entry. So the new view has it.

use std::collections::BTreeMap;

use backstay_actors::{Context, Service, SiteId};
use rand::Rng;

use super::log::{Position, View};
use super::message::{Bid, Message, Nonce, Offer, Standing};
use super::primary::Primary;
use super::{Role, Rules, Takeover, TwoHost};

/// Each backup waits this many ticks longer than the one before it, which is time for a campaign.
const STAGGER: u32 = 2;
/// In degraded mode, hosts that have not answered a poll within this many ticks count as dead.
const DEGRADED_WAIT: u32 = 2;

pub(super) struct Poll {
    nonce: Nonce,
    ticks: u32,
    /// Each host's latest answer.
    pub(super) answers: BTreeMap<SiteId, Option<Standing>>,
}

pub(super) struct Campaign<V: Service> {
    /// How many promises it needs, its own included.
    quorum: u32,
    /// The hosts that promised, and how far each has applied the log.
    voters: BTreeMap<SiteId, Position>,
    best: Option<Box<Offer<V>>>,
}

impl<V: Service, R: Rules> TwoHost<V, R> {
    pub(super) fn watch_primary(&mut self, cx: &mut Context<Self>) {
        if self.promised == View::NONE {
            if cx.id() == SiteId(0) {
                self.open_poll(cx);
            }
            return;
        }
        let hosts = cx.site_count();
        let place = (cx.id().0 + hosts - 1 - self.promised.primary.0) % hosts;
        if self.silence <= self.config.patience() + STAGGER * place {
            return;
        }
        match self.config.takeover {
            Takeover::Quorum => self.open_poll(cx),
            Takeover::FirstLive => self.campaign(self.promised, 1, cx),
        }
    }

    pub(super) fn open_poll(&mut self, cx: &mut Context<Self>) {
        let nonce = Nonce(cx.random().next_u64());
        self.poll.get_or_insert(Poll { nonce, ticks: 0, answers: BTreeMap::new() });
    }

    pub(super) fn repeat_poll(&mut self, cx: &mut Context<Self>) {
        if let Some(poll) = &mut self.poll {
            poll.ticks = poll.ticks.saturating_add(1);
            cx.broadcast(Message::Poll(poll.nonce));
            self.count_answers(cx);
        }
    }

    pub(super) fn on_poll(&mut self, from: SiteId, nonce: Nonce, cx: &mut Context<Self>) {
        let is_primary = matches!(self.role, Role::Primary(_));
        let willing = if is_primary {
            !self.is_supported(cx)
        } else {
            self.promised == View::NONE
                || self.promised.primary == from
                || self.silence > self.config.patience() / 2
        };
        let leads_to = is_primary.then(|| self.log.end().index);
        let standing = Standing { promised: self.promised, willing, leads_to };
        let is_member = !matches!(self.role, Role::Blank(_));
        cx.send(from, Message::Standing(nonce, is_member.then_some(standing)));
    }

    pub(super) fn on_standing(
        &mut self,
        from: SiteId,
        nonce: Nonce,
        standing: Option<Standing>,
        cx: &mut Context<Self>,
    ) {
        if let Some(poll) = self.poll.as_mut().filter(|poll| poll.nonce == nonce) {
            poll.answers.insert(from, standing);
            self.count_answers(cx);
        }
    }

    fn count_answers(&mut self, cx: &mut Context<Self>) {
        if matches!(self.role, Role::Blank(_)) {
            return self.weigh_standings(cx);
        }
        let Some(poll) = &self.poll else { return };
        let members = || poll.answers.values().flatten();
        let willing = members().filter(|standing| standing.willing).count() as u32 + 1;
        let highest = members().map(|standing| standing.promised).fold(self.promised, View::max);
        let quorum = R::takeover_quorum(cx.site_count(), self.config.acks);
        if highest == View::NONE {
            // Once any host has promised, a blank disk counts as wiped, so all must have joined.
            if willing == cx.site_count() {
                self.campaign(highest, quorum, cx);
            }
        } else if willing >= quorum {
            self.campaign(highest, quorum, cx);
        } else if self.config.degraded
            && poll.ticks > DEGRADED_WAIT
            && members().all(|standing| standing.willing)
        {
            self.campaign(highest, willing, cx);
        }
    }

    fn campaign(&mut self, highest: View, quorum: u32, cx: &mut Context<Self>) {
        self.promise(View { number: highest.number + 1, primary: cx.id() }, cx);
        self.role = Role::Candidate(Campaign { quorum, voters: BTreeMap::new(), best: None });
        (self.poll, self.silence) = (None, 0);
        if quorum == 1 { self.take_over(cx) } else { self.ask_for_promises(cx) }
    }

    pub(super) fn ask_for_promises(&mut self, cx: &mut Context<Self>) {
        let Role::Candidate(campaign) = &self.role else { return };
        let (end, commit) = (self.log.end().index, self.log.commit());
        let bid = Bid { view: self.promised, log_view: self.log_view, end, commit };
        for peer in cx.peers().filter(|peer| !campaign.voters.contains_key(peer)) {
            cx.send(peer, Message::Prepare(bid));
        }
        // Those who answered the poll may have gone since, and a degraded host waits for nobody.
        if self.config.degraded && self.silence > self.config.patience() {
            self.take_over(cx);
        }
    }

    pub(super) fn on_prepare(&mut self, bid: Bid, cx: &mut Context<Self>) {
        let Bid { view, log_view, end, commit } = bid;
        if matches!(self.role, Role::Blank(_)) || view == self.log_view {
            return;
        }
        if view < self.promised {
            return self.refuse(view, cx);
        }
        if view > self.promised {
            self.step_back(view, cx);
        }
        let is_better = R::rank(self.log_view, self.log.end().index) > R::rank(log_view, end);
        let offer = || Offer { log_view: self.log_view, log: self.log.transfer_after(commit) };
        let better = is_better.then(|| Box::new(offer()));
        cx.send(view.primary, Message::Promise { view, commit: self.log.commit(), better });
    }

    pub(super) fn on_promise(
        &mut self,
        from: SiteId,
        view: View,
        commit: Position,
        better: Option<Box<Offer<V>>>,
        cx: &mut Context<Self>,
    ) {
        match &mut self.role {
            Role::Candidate(campaign) if view == self.promised => {
                let rank = |offer: &Option<Box<Offer<V>>>| {
                    offer.as_ref().map(|offer| R::rank(offer.log_view, offer.log.end()))
                };
                if rank(&better) > rank(&campaign.best) {
                    campaign.best = better;
                }
                campaign.voters.insert(from, commit);
                if campaign.voters.len() as u32 + 1 >= campaign.quorum {
                    self.take_over(cx);
                }
            }
            _ => self.on_missing(from, view, commit, cx),
        }
    }

    fn take_over(&mut self, cx: &mut Context<Self>) {
        let Role::Candidate(campaign) = &mut self.role else { return };
        let (view, voters) = (self.promised, std::mem::take(&mut campaign.voters));
        let log = match campaign.best.take() {
            Some(offer) => {
                cx.sometimes("a candidate adopts another host's log");
                offer.log
            }
            None => self.log.transfer_after(self.log.commit()),
        };
        if self.log_view != View::NONE {
            cx.sometimes("a backup takes over");
        }
        let is_adopted = self.adopt(view, log, cx);
        assert!(is_adopted, "every offer was cut to fit what this host had applied");

        let voted = voters.keys().copied().collect();
        self.role = Role::Primary(Primary::elected(&self.log, cx.site_count(), voted));
        cx.note(format_args!("begins view {view:?} at index {:?}", self.log.end()));
        if voters.is_empty() {
            self.send_heartbeats(cx);
        }
        for (voter, commit) in voters {
            self.on_missing(voter, view, commit, cx);
        }
        self.break_silence(cx);
    }

    pub(super) fn on_stale(&mut self, promised: View, cx: &mut Context<Self>) {
        match self.role {
            _ if promised <= self.promised => {}
            Role::Candidate(_) => self.step_back(promised, cx),
            // The later view may never begin, so it serves on with any host that is still free,
            // and meanwhile tries for a view that the refusing host can join.
            Role::Primary(_) => self.open_poll(cx),
            Role::Backup(_) | Role::Blank(_) => {}
        }
    }
}
