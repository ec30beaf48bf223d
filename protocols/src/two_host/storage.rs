//! What a host keeps on disk, and how it starts again from that.

use backstay_actors::{Context, Service};
use serde::{Deserialize, Serialize};

use super::backup::Backup;
use super::log::{Entry, Index, Log, State, Transfer, View};
use super::primary::Primary;
use super::{Role, Rules, TwoHost};

/// A record on a host's disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub enum Record<V: Service> {
    /// The host takes part in no view below this.
    Promised(View),
    /// The log grew by one entry.
    Appended(Entry<V>),
    /// The host took a view's starting log. It is one record, so it is never half there.
    Adopted { view: View, after: Index, entries: Vec<Entry<V>> },
    /// All that earlier records said.
    Checkpoint { promised: View, log_view: View, state: Box<State<V>>, entries: Vec<Entry<V>> },
}

impl<V: Service, R: Rules> TwoHost<V, R> {
    pub(super) fn restore(&mut self, disk: &[Record<V>], cx: &mut Context<Self>) {
        for record in disk {
            match record {
                Record::Promised(view) => self.promised = *view,
                Record::Appended(entry) => self.log.push(entry.clone()),
                Record::Adopted { view, after, entries } => {
                    self.log_view = *view;
                    self.log.splice(*after, entries);
                }
                Record::Checkpoint { promised, log_view, state, entries } => {
                    (self.promised, self.log_view) = (*promised, *log_view);
                    self.log = Log::from_snapshot((**state).clone(), entries.clone());
                }
            }
        }
        // No entry left this host before it was synced, so no index is given out twice.
        let was_primary = self.promised == self.log_view && self.log_view.primary == cx.id();
        self.role = if was_primary && self.log_view != View::NONE {
            Role::Primary(Primary::resumed(&self.log, cx))
        } else {
            Role::Backup(Backup::default())
        };
    }

    pub(super) fn promise(&mut self, view: View, cx: &mut Context<Self>) {
        self.promised = view;
        cx.write(Record::Promised(view));
    }

    pub(super) fn append(&mut self, entry: Entry<V>, cx: &mut Context<Self>) {
        cx.write(Record::Appended(entry.clone()));
        self.log.push(entry);
    }

    /// Takes `log` as the log of `view`. Returns false if it does not join what has been applied.
    pub(super) fn adopt(&mut self, view: View, log: Transfer<V>, cx: &mut Context<Self>) -> bool {
        let commit = self.log.commit();
        if let Some(state) = log.snapshot {
            (self.log_view, self.log) = (view, Log::from_snapshot(state, log.entries));
            self.checkpoint(cx);
        } else if log.contains(commit) {
            if !log.contains(self.log.end()) {
                cx.sometimes("unacknowledged entries are discarded");
                cx.note("discards entries that were never acknowledged");
            }
            let entries: Vec<_> = log.into_entries_after(commit.index).collect();
            self.log_view = view;
            self.log.splice(commit.index, &entries);
            cx.write(Record::Adopted { view, after: commit.index, entries });
        } else {
            return false;
        }
        true
    }

    /// Waiting for as many entries as the state has items keeps the cost per entry constant.
    pub(super) fn compact_if_due(&mut self, cx: &mut Context<Self>) {
        let State { service, sessions, applied } = &self.log.state;
        let interval = (self.config.compact_after as usize).max(service.size() + sessions.len());
        if applied.index.since(self.log.checkpoint) >= interval.max(1) {
            cx.sometimes("the log is compacted");
            self.checkpoint(cx);
        }
    }

    pub(super) fn checkpoint(&mut self, cx: &mut Context<Self>) {
        cx.compact(vec![Record::Checkpoint {
            promised: self.promised,
            log_view: self.log_view,
            state: Box::new(self.log.state.clone()),
            entries: self.log.unapplied().cloned().collect(),
        }]);
        self.log.advance_checkpoint();
    }
}
