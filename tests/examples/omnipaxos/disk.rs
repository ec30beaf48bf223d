//! omnipaxos's `Storage`, on the simulated disk.
//!
//! The library takes a write to be durable when the call returns. Each call therefore becomes one
//! record, which makes it atomic, and the site holds back its messages until that is synced.

use std::cell::RefCell;
use std::rc::Rc;

use backstay::prelude::*;
use omnipaxos::ballot_leader_election::Ballot;
use omnipaxos::storage::{Entry, NoSnapshot, StopSign, Storage, StorageOp, StorageResult};

data! {
    pub(crate) struct Command(pub(crate) RequestId, pub(crate) kv::Op);

    pub(crate) enum Change {
        /// Entries, after this many of the old ones or else after all.
        Append(Option<usize>, Vec<Command>),
        Promise(Ballot),
        Accepted(Ballot),
        Decided(usize),
    }
}

impl Entry for Command {
    type Snapshot = NoSnapshot;
}

/// The records that the site has yet to hand to its context.
pub(crate) type Unwritten = Rc<RefCell<Vec<Vec<Change>>>>;

#[derive(Default)]
pub(crate) struct Disk {
    log: Vec<Command>,
    promise: Option<Ballot>,
    accepted: Option<Ballot>,
    decided: usize,
    pub(crate) unwritten: Unwritten,
}

impl Disk {
    pub(crate) fn restore(records: &[Vec<Change>]) -> Self {
        let mut disk = Self::default();
        records.iter().flatten().for_each(|change| disk.apply(change));
        disk
    }

    fn apply(&mut self, change: &Change) {
        match *change {
            Change::Append(kept, ref entries) => {
                self.log.truncate(kept.unwrap_or(usize::MAX));
                self.log.extend_from_slice(entries);
            }
            Change::Promise(ballot) => self.promise = Some(ballot),
            Change::Accepted(ballot) => self.accepted = Some(ballot),
            Change::Decided(length) => self.decided = length,
        }
    }

    fn write(&mut self, op: StorageOp<Command>) -> StorageResult<()> {
        self.write_atomically(vec![op])
    }
}

impl Storage<Command> for Disk {
    fn write_atomically(&mut self, ops: Vec<StorageOp<Command>>) -> StorageResult<()> {
        let mut changes = Vec::new();
        for op in ops {
            changes.push(match op {
                StorageOp::AppendEntry(entry) => Change::Append(None, vec![entry]),
                StorageOp::AppendEntries(entries) => Change::Append(None, entries),
                StorageOp::AppendOnPrefix(kept, entries) => Change::Append(Some(kept), entries),
                StorageOp::SetPromise(ballot) => Change::Promise(ballot),
                StorageOp::SetAcceptedRound(ballot) => Change::Accepted(ballot),
                StorageOp::SetDecidedIndex(length) => Change::Decided(length),
                StorageOp::SetStopsign(None) => continue,
                other => {
                    return Err(format!("this site never trims or reconfigures: {other:?}").into());
                }
            });
        }
        changes.iter().for_each(|change| self.apply(change));
        self.unwritten.borrow_mut().push(changes);
        Ok(())
    }

    fn append_entry(&mut self, entry: Command) -> StorageResult<()> {
        self.write(StorageOp::AppendEntry(entry))
    }

    fn append_entries(&mut self, entries: Vec<Command>) -> StorageResult<()> {
        self.write(StorageOp::AppendEntries(entries))
    }

    fn append_on_prefix(&mut self, kept: usize, entries: Vec<Command>) -> StorageResult<()> {
        self.write(StorageOp::AppendOnPrefix(kept, entries))
    }

    fn set_promise(&mut self, ballot: Ballot) -> StorageResult<()> {
        self.write(StorageOp::SetPromise(ballot))
    }

    fn set_decided_idx(&mut self, length: usize) -> StorageResult<()> {
        self.write(StorageOp::SetDecidedIndex(length))
    }

    fn set_accepted_round(&mut self, ballot: Ballot) -> StorageResult<()> {
        self.write(StorageOp::SetAcceptedRound(ballot))
    }

    fn set_stopsign(&mut self, sign: Option<StopSign>) -> StorageResult<()> {
        self.write(StorageOp::SetStopsign(sign))
    }

    fn trim(&mut self, length: usize) -> StorageResult<()> {
        self.write(StorageOp::Trim(length))
    }

    fn set_compacted_idx(&mut self, length: usize) -> StorageResult<()> {
        self.write(StorageOp::SetCompactedIdx(length))
    }

    fn set_snapshot(&mut self, snapshot: Option<NoSnapshot>) -> StorageResult<()> {
        self.write(StorageOp::SetSnapshot(snapshot))
    }

    fn get_promise(&self) -> StorageResult<Option<Ballot>> {
        Ok(self.promise)
    }

    fn get_accepted_round(&self) -> StorageResult<Option<Ballot>> {
        Ok(self.accepted)
    }

    fn get_decided_idx(&self) -> StorageResult<usize> {
        Ok(self.decided)
    }

    fn get_entries(&self, from: usize, to: usize) -> StorageResult<Vec<Command>> {
        Ok(self.log.get(from..to).unwrap_or_default().to_vec())
    }

    fn get_suffix(&self, from: usize) -> StorageResult<Vec<Command>> {
        self.get_entries(from, self.log.len())
    }

    fn get_log_len(&self) -> StorageResult<usize> {
        Ok(self.log.len())
    }

    fn get_stopsign(&self) -> StorageResult<Option<StopSign>> {
        Ok(None)
    }

    fn get_compacted_idx(&self) -> StorageResult<usize> {
        Ok(0)
    }

    fn get_snapshot(&self) -> StorageResult<Option<NoSnapshot>> {
        Ok(None)
    }
}
