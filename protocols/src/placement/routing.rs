//! A request's way to its fragments: reads go to the nearest holder, and updates to the owner.

use backstay_actors::{Context, Duration, RequestId, SiteId};

use super::log::Entry;
use super::message::{Access, Message, Query, Update};
use super::replica::Waiting;
use super::{FragmentId, Op, PlacementSite};
use crate::sessions::Recall;

/// Stale layouts could send a request in a circle. Its client asks again.
const MOST_HOPS: u32 = 8;
/// A holder that was asked this many ticks ago, and has said nothing since, is passed over.
const SILENT_TICKS: u64 = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct Peer {
    pub(super) round_trip: Option<Duration>,
    /// The tick of the first query that it was sent since it was last heard.
    pub(super) asked_at: Option<u64>,
}

impl Peer {
    /// Queues only ever add to a round trip, so a shorter one counts for more than a longer.
    pub(super) fn measure(&mut self, sample: Duration) {
        let known = self.round_trip.unwrap_or(sample);
        self.round_trip = Some(match sample < known {
            true => known - (known - sample) / 2,
            false => known + (sample - known).min(known) / 16,
        });
    }
}

impl PlacementSite {
    pub(super) fn accept(&mut self, id: RequestId, op: Op, cx: &mut Context<Self>) {
        if let Op::Update(fragment, row, amount) = op {
            *self.accesses.entry(Access::Update(fragment)).or_default() += 1;
            let kb = self.config.update_kb;
            return self.route_update(Update { id, fragment, row, amount, kb, hops: 0 }, cx);
        }
        let path = op.fragments();
        *self.accesses.entry(Access::Read(path.to_vec())).or_default() += 1;
        let stops = path.iter().map(|&fragment| (fragment, self.nearest(fragment, cx))).collect();
        let query =
            Query { id, origin: self.id, stops, answer: Default::default(), kb: 0.0, detours: 0 };
        self.route_query(query, cx);
    }

    fn nearest(&self, fragment: FragmentId, cx: &mut Context<Self>) -> SiteId {
        let is_silent = |site: SiteId| {
            self.peers[site.index()].asked_at.is_some_and(|tick| self.ticks >= tick + SILENT_TICKS)
        };
        let distance = |site: SiteId| {
            (
                site != self.id,
                self.peers[site.index()].round_trip.unwrap_or(Duration::from_secs(1 << 30)),
            )
        };
        let layout = &self.layouts[fragment.index()];
        let holders = || layout.holders.iter().copied();
        let nearest = holders().min_by_key(|&site| distance(site)).unwrap_or(layout.owner);
        if !is_silent(nearest) {
            return nearest;
        }
        cx.sometimes("a read avoids a silent holder");
        holders()
            .filter(|&site| !is_silent(site))
            .min_by_key(|&site| distance(site))
            .unwrap_or(nearest)
    }

    pub(super) fn route_query(&mut self, mut query: Query, cx: &mut Context<Self>) {
        let Some(&(fragment, holder)) = query.stops.last() else {
            let Query { id, origin, answer, kb, .. } = query;
            return if origin == self.id {
                cx.reply(id, answer)
            } else {
                cx.send(origin, Message::Rows { id, answer, kb })
            };
        };
        if holder != self.id {
            self.peers[holder.index()].asked_at.get_or_insert(self.ticks);
            return cx.send(holder, Message::Query(Box::new(query)));
        }
        match self.replicas.get(&fragment) {
            Some(replica) if replica.layout().holders.contains(&self.id) => {
                // Only the owner knows that its pending entries are not yet committed.
                let is_owner = replica.layout().owner == self.id;
                let index = if is_owner { replica.restarted_at } else { replica.end() };
                if index <= replica.contents.commit {
                    return self.read(query, cx);
                }
                cx.sometimes("a read waits for an update to commit");
                self.wait(fragment, index, Waiting::Read(query));
            }
            Some(replica) if replica.end() > replica.contents.commit => {
                self.wait(fragment, replica.end(), Waiting::Query(query));
            }
            _ => {
                let elsewhere = self.nearest(fragment, cx);
                if elsewhere != self.id && query.detours < MOST_HOPS {
                    cx.sometimes("a request is forwarded from where its fragment was");
                    query.detours += 1;
                    query.stops.pop();
                    query.stops.push((fragment, elsewhere));
                    self.route_query(query, cx);
                }
            }
        }
    }

    fn read(&mut self, mut query: Query, cx: &mut Context<Self>) {
        if let Some(replica) =
            query.stops.pop().and_then(|(fragment, _)| self.replicas.get(&fragment))
        {
            replica.contents.table.join_into(&mut query.answer);
            query.kb = self.config.read_kb;
            self.route_query(query, cx);
        }
    }

    pub(super) fn route_update(&mut self, update: Update, cx: &mut Context<Self>) {
        let Update { id, fragment, row, amount, hops, .. } = update;
        let owner = self.layouts[fragment.index()].owner;
        match self.replicas.get(&fragment) {
            Some(replica) if replica.leads(self.id) => {
                let covers = |entry| {
                    matches!(entry, Entry::Update(other, ..)
                        if other.session == id.session && other.sequence >= id.sequence)
                };
                match replica.contents.sessions.recall(id) {
                    Recall::Latest(answer) => {
                        cx.sometimes("a retry is answered from the session table");
                        cx.reply(id, answer.clone());
                    }
                    Recall::Outrun => {}
                    Recall::New if replica.pending().any(covers) => {}
                    Recall::New => self.sequence(fragment, Entry::Update(id, row, amount), cx),
                }
            }
            Some(replica)
                if (owner == self.id || replica.is_moving_to(self.id))
                    && replica.pending_step().is_some() =>
            {
                cx.sometimes("a request waits for a hand-over");
                self.wait(fragment, replica.end(), Waiting::Update(update));
            }
            _ if owner != self.id && hops < MOST_HOPS => {
                if hops > 0 {
                    cx.sometimes("a request is forwarded from where its fragment was");
                }
                cx.send(owner, Message::Update(Update { hops: hops + 1, ..update }));
            }
            _ => {}
        }
    }

    fn wait(&mut self, fragment: FragmentId, index: u64, request: Waiting) {
        let (id, Some(replica)) = (request.id(), self.replicas.get_mut(&fragment)) else { return };
        // A retry keeps the place of its first attempt, or a stream of updates could starve it.
        if replica
            .waiting
            .get(&id.session)
            .is_none_or(|(_, earlier)| earlier.id().sequence < id.sequence)
        {
            replica.waiting.insert(id.session, (index, request));
        }
    }

    /// Goes on with the requests whose index has committed.
    pub(super) fn wake(&mut self, fragment: FragmentId, cx: &mut Context<Self>) {
        let Some(replica) = self.replicas.get_mut(&fragment) else { return };
        let commit = replica.contents.commit;
        let due = Vec::from_iter(replica.waiting.extract_if(.., |_, (index, _)| *index <= commit));
        for (_, (_, request)) in due {
            match request {
                Waiting::Read(query) => self.read(query, cx),
                other => self.route_again(other, cx),
            }
        }
    }

    pub(super) fn route_again(&mut self, request: Waiting, cx: &mut Context<Self>) {
        match request {
            Waiting::Read(query) | Waiting::Query(query) => self.route_query(query, cx),
            Waiting::Update(update) => self.route_update(update, cx),
        }
    }
}
