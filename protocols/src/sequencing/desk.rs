//! A site's dealings with the clients that ask it. None of this outlives a crash: they retry.

use std::collections::BTreeMap;
use std::ops::Range;

use backstay_actors::kv::{Answer, Op, Store};
use backstay_actors::{Context, RequestId, Session, Site};

use super::Update;

#[derive(Default)]
pub(super) struct Desk(BTreeMap<Session, Visitor>);

#[derive(Default)]
struct Visitor {
    /// The request that waits here for its answer.
    awaited: Option<u32>,
    /// Its latest unbroken run of reads here.
    reads: Range<u32>,
}

impl Desk {
    /// Answers a read from the local copy, or turns any other request into an update.
    pub(super) fn serve<S: Site<Service = Store>>(
        &mut self,
        id: RequestId,
        op: Op,
        store: &Store,
        cx: &mut Context<S>,
    ) -> Option<Update> {
        let Visitor { awaited, reads } = self.0.entry(id.session).or_default();
        if let Op::Get(key) = &op {
            if id.sequence >= reads.end {
                let start = if id.sequence == reads.end { reads.start } else { id.sequence };
                *reads = start..id.sequence + 1;
            }
            cx.reply(id, store.get(key).into());
            return None;
        }
        *awaited = Some(id.sequence).max(*awaited);
        let reads_before = if reads.end == id.sequence { reads.len() as u32 } else { 0 };
        Some(Update { id, op, reads_before })
    }

    /// Answers an update, if its client waits here.
    pub(super) fn answer<S: Site<Service = Store>>(
        &mut self,
        id: RequestId,
        answer: Answer,
        cx: &mut Context<S>,
    ) {
        if let Some(visitor) = self.0.get_mut(&id.session)
            && visitor.awaited.take_if(|awaited| *awaited == id.sequence).is_some()
        {
            cx.reply(id, answer);
        }
    }
}
