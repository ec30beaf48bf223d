//! The location search: how it begins, what it has heard, and what it concludes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use backstay_actors::{Context, Key, RequestId, SiteId};

use super::message::{Ask, Change, Message, Question, Tell};

use super::view::{Domain, Lead};
use super::{Answer, DirectorySite, FragmentId, Location, Op};

/// The marks for a fragment that is found at each of the six steps.
pub(super) const STEPS: [&str; 6] = [
    "step 1: a fragment is known",
    "step 2: a description names it",
    "step 3: a description nearby names it",
    "step 4: a known H-Set has it",
    "step 5: the neighbourhood knows it",
    "step 6: the exhaustive search finds it",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Asker {
    Client(RequestId),
    Site(SiteId, u64),
}

/// Which of its own knowledge a site brings to a search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    All,
    /// Only the active replicas of its own H-Set.
    Owned,
    Nothing,
}

/// What a search does when it has no lead to follow.
pub(super) enum Step {
    Keepers,
    RemoteHSets,
    Neighbourhood,
    Exhaust,
    Relay(Domain),
    /// Settles what its own H-Set owns.
    Rule,
    Children(Key),
}

/// A question that is yet to be asked, or to be answered.
pub(super) struct Errand {
    /// Any one of these can answer.
    pub(super) to: Arc<[SiteId]>,
    pub(super) question: Question,
    pub(super) fragments: Vec<FragmentId>,
    /// The H-Set that stays unsearched if there is no answer. A mere lead leaves none.
    pub(super) decides: Option<Key>,
}

pub(super) struct Search {
    /// A change needs only the fragment's owner.
    pub(super) change: Option<Op>,
    pub(super) reach: Reach,
    pub(super) steps: VecDeque<Step>,
    /// The paper's number for the step that it has reached.
    pub(super) step: usize,
    pub(super) residue: BTreeSet<FragmentId>,
    findings: Vec<(FragmentId, Location, Option<Domain>)>,
    unreached: BTreeMap<FragmentId, BTreeSet<Key>>,
    pub(super) queue: VecDeque<Errand>,
    pub(super) open: u32,
    pub(super) first_ticket: Option<u64>,
    pub(super) limit: Option<u32>,
    pub(super) spent: u32,
    pub(super) told: BTreeMap<FragmentId, Vec<Lead>>,
    /// With the register's serial, so that a fragment that has come back is looked for again.
    pub(super) tried: BTreeMap<FragmentId, Vec<(Lead, u64)>>,
    pub(super) silent: BTreeSet<SiteId>,
    pub(super) explored: BTreeSet<SiteId>,
    pub(super) frontier: Vec<Arc<[SiteId]>>,
}

impl Search {
    fn new(fragments: &[FragmentId], limit: Option<u32>, reach: Reach, steps: Vec<Step>) -> Self {
        Self {
            change: None,
            reach,
            steps: steps.into(),
            step: 1,
            residue: fragments.iter().copied().collect(),
            findings: Vec::new(),
            unreached: BTreeMap::new(),
            queue: VecDeque::new(),
            open: 0,
            first_ticket: None,
            limit,
            spent: 0,
            told: BTreeMap::new(),
            tried: BTreeMap::new(),
            silent: BTreeSet::new(),
            explored: BTreeSet::new(),
            frontier: Vec::new(),
        }
    }

    pub(super) fn resolve(
        &mut self,
        fragment: FragmentId,
        location: Location,
        owner: Option<Domain>,
    ) {
        if self.residue.remove(&fragment) {
            self.findings.push((fragment, location, owner));
        }
    }

    pub(super) fn enqueue(&mut self, to: Arc<[SiteId]>, question: Question, decides: Option<Key>) {
        let fragments = self.residue.iter().copied().collect();
        self.queue.push_back(Errand { to, question, fragments, decides });
    }

    pub(super) fn abandon(&mut self, errand: &Errand) {
        for fragment in errand.fragments.iter().filter(|_| errand.decides.is_some()) {
            self.unreached.entry(*fragment).or_default().extend(errand.decides.clone());
        }
    }

    pub(super) fn hear(&mut self, errand: &Errand, tell: Tell) {
        self.spent += tell.spent;
        for (fragment, location, owner) in tell.findings {
            match location {
                Location::Incomplete(_) if errand.decides.is_none() => {}
                Location::Incomplete(it) => self.unreached.entry(fragment).or_default().extend(it),
                _ => self.resolve(fragment, location, owner),
            }
        }
        for (fragment, lead) in tell.leads {
            self.told.entry(fragment).or_default().push(lead);
        }
        self.frontier.extend(tell.n_sets);
    }
}

impl DirectorySite {
    pub(super) fn begin(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        if let Some(hidden) = op.fragments().iter().find(|id| self.view.hidden.contains(id)) {
            cx.note(format_args!("refuses by axiom A2: its schema has no {hidden:?}"));
            return cx.refuse(id);
        }
        let mut steps = vec![Step::Keepers, Step::RemoteHSets];
        steps.extend(self.rules.explores.then_some(Step::Neighbourhood));
        steps.push(Step::Exhaust);
        let limit = if let Op::LocateWithin(_, limit) = op { Some(limit) } else { None };
        let mut search = Search::new(op.fragments(), limit, Reach::All, steps);
        search.change = Some(op).filter(|op| !matches!(op, Op::Locate(_) | Op::LocateWithin(..)));
        search.explored.insert(self.id);
        if !self.searches.contains_key(&Asker::Client(id)) {
            self.advance(Asker::Client(id), search, cx);
        }
    }

    pub(super) fn on_ask(&mut self, from: SiteId, ask: Ask, cx: &mut Context<Self>) {
        let (asker, home) = (Asker::Site(from, ask.ticket), &self.view.home.name);
        let (reach, steps) = match ask.question {
            Question::Consult | Question::Explore => return self.advise(from, &ask, cx),
            _ if self.searches.contains_key(&asker) => {
                return cx.send(from, Message::Working(ask.ticket));
            }
            Question::Interrogate(it) if it.name == *home => (Reach::Owned, vec![Step::Rule]),
            Question::Interrogate(domain) => (Reach::Nothing, vec![Step::Relay(domain)]),
            Question::Exhaust => (Reach::All, vec![Step::Exhaust]),
            Question::Descend(name) if name == *home => {
                (Reach::Owned, vec![Step::Rule, Step::Children(name)])
            }
            Question::Descend(name) => (Reach::Nothing, vec![Step::Children(name)]),
        };
        self.advance(asker, Search::new(&ask.fragments, ask.budget, reach, steps), cx);
    }

    /// Answers from what this site holds and knows, with no further question.
    fn advise(&self, asker: SiteId, ask: &Ask, cx: &mut Context<Self>) {
        let mut tell = Tell { ticket: ask.ticket, ..Tell::default() };
        for &fragment in &ask.fragments {
            if let Some(holding) = self.holding(fragment) {
                let owner = Some(self.owner_of_held(fragment));
                tell.findings.push((fragment, Location::Found(self.id, holding), owner));
            } else {
                let leads = self.described(fragment).into_iter();
                let leads = leads.chain(self.hints.get(fragment).cloned());
                tell.leads.extend(leads.map(|lead| (fragment, lead)));
            }
        }
        if matches!(ask.question, Question::Explore) {
            let others = self.view.n_sets.iter().filter(|it| it.binary_search(&asker).is_err());
            tell.n_sets.extend(others.cloned());
        }
        cx.send(asker, Message::Tell(Box::new(tell)));
    }

    /// Takes a search as far as it can go before an answer comes.
    pub(super) fn advance(&mut self, asker: Asker, mut search: Search, cx: &mut Context<Self>) {
        loop {
            if search.open == 0 {
                self.follow_leads(&mut search, cx);
            }
            if search.residue.is_empty() {
                return self.conclude(asker, search, cx);
            }
            self.dispatch(asker, &mut search, cx);
            if search.open > 0 {
                self.searches.insert(asker, Box::new(search));
                return;
            }
            let Some(step) = search.steps.pop_front() else {
                return self.conclude(asker, search, cx);
            };
            let before = search.step;
            self.plan(step, &mut search);
            if matches!(asker, Asker::Client(_)) && search.step > before {
                cx.note(format_args!("takes step {} for {:?}", search.step, search.residue));
            }
        }
    }

    fn conclude(&mut self, asker: Asker, mut search: Search, cx: &mut Context<Self>) {
        for &fragment in &search.residue {
            match (search.unreached.remove(&fragment), asker) {
                (Some(names), _) => {
                    let location = Location::Incomplete(names.into_iter().collect());
                    search.findings.push((fragment, location, None));
                }
                (None, Asker::Client(_)) => {
                    cx.sometimes("every H-Set denies a fragment");
                    search.findings.push((fragment, Location::Absent, None));
                }
                (None, Asker::Site(..)) => {}
            }
        }
        if search.reach == Reach::All {
            search.findings.iter().for_each(|finding| self.remember(finding));
        }
        let Search { findings, spent, .. } = search;
        match (asker, search.change) {
            (Asker::Site(site, ticket), _) => {
                let tell = Tell { ticket, findings, spent, ..Tell::default() };
                cx.send(site, Message::Tell(Box::new(tell)));
            }
            (Asker::Client(id), None) => {
                if findings.iter().any(|it| matches!(it.1, Location::Incomplete(_))) {
                    cx.sometimes("an answer is incomplete");
                } else if findings.iter().all(|it| matches!(it.1, Location::Found(..))) {
                    cx.sometimes(STEPS[search.step - 1]);
                }
                cx.reply(
                    id,
                    Answer::Located(findings.into_iter().map(|it| (it.0, it.1)).collect()),
                );
            }
            (Asker::Client(id), Some(op)) => match findings.into_iter().next() {
                Some((_, _, Some(owner))) => {
                    let is_remote = owner != self.view.home;
                    self.route(Change { id, op, owner, is_remote }, cx);
                }
                Some((_, Location::Absent, None)) => cx.reply(id, Answer::Absent),
                // Another attempt may yet take effect, so the client is left to ask again.
                _ => {}
            },
        }
    }

    fn remember(&mut self, (fragment, location, owner): &(FragmentId, Location, Option<Domain>)) {
        match (location, owner) {
            (&Location::Found(site, holding), Some(owner))
                if site != self.id && !self.view.undefined.contains(fragment) =>
            {
                let site = (holding.is_shadow || *owner == self.view.home).then_some(site);
                self.hints.learn(*fragment, Lead { site, owner: owner.clone() }, self.rules.hints);
            }
            (Location::Incomplete(_), Some(_)) => {}
            _ => self.hints.forget(*fragment),
        }
    }
}
