//! What a site keeps on disk: the messages of its streams, since a checkpoint of its state.

use backstay_actors::{Context, Data, Effect, Service, Site, SiteId, WriteAhead};
use serde::{Deserialize, Serialize};

use super::{KEPT, Timer, UNACKNOWLEDGED};
use crate::compaction::Compaction;
use crate::{reliable, two_host};

pub(super) const COMPACTED: &str = "the log is compacted";

/// A record on a site's disk, where streams carry `B`, the state is `K` and the group serves `V`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "B: Data, K: Data")]
pub enum Record<B, K, V: Service = ()> {
    /// A message was sent or delivered.
    Stream(reliable::Record<B>),
    /// All that earlier records of the streams said.
    Checkpoint(Box<K>),
    /// A record of the two-host group.
    Group(two_host::Record<V>),
}

/// The state that a site builds from the messages that it broadcasts and those that it is given.
pub(super) trait Journalled<S: Site>: Clone {
    type Body: Clone;

    fn streams(&mut self) -> &mut reliable::Streams<Self::Body>;

    /// Takes in a message. It sends nothing, so that it can be replayed.
    fn absorb(&mut self, from: SiteId, body: Self::Body, cx: &mut Context<S>);

    /// How many entries it keeps for ordering.
    fn kept(&self) -> usize;

    /// Roughly how many items a copy of it has, besides its streams.
    fn size(&self) -> usize;
}

/// Keeps a site's state, its streams and its disk in step.
pub(super) struct Storage<S: Site> {
    pub(super) gate: WriteAhead<S>,
    compaction: Compaction,
    peaks: [usize; 2],
}

impl<S, B, K, V> Storage<S>
where
    S: Site<Record = Record<B, K, V>, Timer = Timer> + reliable::Carrier<B>,
    B: Clone,
    K: Journalled<S, Body = B>,
    V: Service,
{
    /// Brings a fresh `state` up to what the disk says.
    pub(super) fn restore(state: &mut K, disk: &[S::Record], cx: &mut Context<S>) -> Self {
        let own = cx.id();
        quietly(cx, |cx| {
            for record in disk {
                match record {
                    Record::Checkpoint(saved) => state.clone_from(saved),
                    Record::Stream(record) => {
                        state.streams().replay(record, own);
                        match record {
                            reliable::Record::Broadcast(body) => {
                                state.absorb(own, body.clone(), cx)
                            }
                            reliable::Record::Delivered(from, body) => {
                                state.absorb(*from, body.clone(), cx);
                            }
                            reliable::Record::Sent(..) => {}
                        }
                    }
                    Record::Group(_) => {}
                }
            }
        });
        state.streams().resume(cx);
        Self {
            gate: WriteAhead::new(disk, Timer::Synced),
            compaction: Compaction::new(disk.len()),
            peaks: [0; 2],
        }
    }

    /// Gives a message to every site, this one included. One record covers both.
    pub(super) fn publish(&mut self, state: &mut K, body: B, cx: &mut Context<S>) {
        state.streams().broadcast(body.clone(), cx);
        state.absorb(cx.id(), body, cx);
        self.compaction.count_record();
    }

    /// Takes a packet. Returns whether it brought any new message.
    pub(super) fn receive(
        &mut self,
        state: &mut K,
        from: SiteId,
        packet: reliable::Packet<B>,
        cx: &mut Context<S>,
    ) -> bool {
        let records = self.compaction.records();
        state.streams().receive(from, packet, cx);
        while let Some(body) = state.streams().deliver(from, cx) {
            state.absorb(from, body, cx);
            self.compaction.count_record();
        }
        self.compaction.records() > records
    }

    /// Ends a handler, on a site that keeps `also_kept` entries outside its state.
    pub(super) fn conclude(&mut self, state: &mut K, also_kept: usize, cx: &mut Context<S>) {
        let backlog = state.streams().backlog();
        let levels = [(KEPT, state.kept() + also_kept), (UNACKNOWLEDGED, backlog)];
        for ((gauge, level), peak) in levels.into_iter().zip(&mut self.peaks) {
            if level > *peak {
                *peak = level;
                cx.gauge(gauge, level as u64);
            }
        }
        if self.compaction.begin_if_due(state.size() + backlog + cx.site_count() as usize) {
            cx.sometimes(COMPACTED);
            let checkpoint = Record::Checkpoint(Box::new(state.clone()));
            cx.compact_only(vec![checkpoint], |record| !matches!(record, Record::Group(_)));
        }
        self.gate.guard(cx);
    }
}

/// Does again what an earlier life did, without telling the trace again.
pub(super) fn quietly<S: Site>(cx: &mut Context<S>, handler: impl FnOnce(&mut Context<S>)) {
    let ((), effects) = cx.intercept(handler);
    let is_news = |effect: &Effect<S>| !matches!(effect, Effect::Note(_) | Effect::Sometimes(_));
    effects.into_iter().filter(is_news).for_each(|effect| cx.perform(effect));
}
