//! The disk: a snapshot, and the inputs since.

use backstay_actors::{Context, RequestId, Service};
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::message::Note;
use super::transaction::Transaction;
use super::{Deadlock, KEPT, State};
use crate::reliable;

/// What a site writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// All that came before.
    Snapshot(Box<State>),
    /// A note that was sent or delivered.
    Stream(reliable::Record<Note>),
    /// Anything else that changes the state.
    Input(Input),
}

/// A cause of change that is not another site's note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    Start,
    Begin(Attempt, Transaction),
    Proceed(RequestId),
    Abort(Attempt, String),
}

impl Deadlock {
    pub(super) fn log(&mut self, input: Input, cx: &mut Context<Self>) {
        cx.write(Record::Input(input.clone()));
        self.apply(input, cx);
    }

    fn apply(&mut self, input: Input, cx: &mut Context<Self>) {
        self.compaction.count_record();
        match input {
            Input::Start => self.state.starts += 1,
            Input::Begin(attempt, steps) => self.begin(attempt, steps, cx),
            Input::Proceed(id) => self.proceed(id, cx),
            Input::Abort(attempt, reason) => self.abort(attempt, &reason, cx),
        }
    }

    /// Handles the logged inputs again, in silence. That also refills the streams' outboxes, even
    /// where a power loss kept an input and lost the records of what it sent.
    pub(super) fn restore(&mut self, disk: &[Record], cx: &mut Context<Self>) {
        for record in disk {
            cx.intercept(|cx: &mut Context<Self>| match record {
                Record::Snapshot(state) => self.state = State::clone(state),
                Record::Input(input) => self.apply(input.clone(), cx),
                Record::Stream(delivery @ reliable::Record::Delivered(_, note)) => {
                    self.state.streams.replay(delivery, cx.id());
                    self.on_note(note.clone(), cx);
                }
                Record::Stream(_) => {}
            });
        }
        self.state.streams.resume(cx);
        self.log(Input::Start, cx);
        self.state.running.keys().for_each(|&id| self.arm(id, cx));
        if !self.state.table.locks.is_empty() {
            cx.sometimes("a site restarts with locks held");
        }
        if !self.state.running.is_empty() {
            cx.sometimes("a site restarts with transactions running");
        }
    }

    pub(super) fn compact_if_due(&mut self, cx: &mut Context<Self>) {
        let State { table, running, sessions, streams, .. } = &self.state;
        let locks = table.locks.len() + table.waiting + table.versions.size();
        let size = locks + running.len() + sessions.len() + streams.size();
        let kept = size + self.compaction.records();
        if self.compaction.begin_if_due(size) {
            cx.sometimes("the log is compacted");
            cx.gauge(KEPT, kept as u64);
            cx.compact(vec![Record::Snapshot(Box::new(self.state.clone()))]);
        }
    }
}
