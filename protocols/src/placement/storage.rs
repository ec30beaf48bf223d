//! What a site keeps on disk. An empty disk stands for the first placement, with no updates.

use backstay_actors::Context;
use serde::{Deserialize, Serialize};

use super::replica::{Contents, Entry, Layout, Replica};
use super::{FragmentId, PlacementSite};

const FEWEST_BEFORE_COMPACTING: usize = 64;

/// A record on a site's disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Record {
    /// A fragment's log grew by one entry, when it was committed up to `commit`.
    Appended { fragment: FragmentId, commit: u64, entry: Entry },
    /// The site has this copy, in place of any other.
    Copied(FragmentId, Box<Contents>),
    /// The site gave up its copy, which left this layout.
    Evicted(FragmentId, Layout),
}

impl PlacementSite {
    pub(super) fn restore(&mut self, disk: &[Record], cx: &mut Context<Self>) {
        disk.iter().cloned().for_each(|record| self.replay(record));
        for (&fragment, replica) in &mut self.replicas {
            replica.restarted_at = replica.end();
            let known = &mut self.layouts[fragment.index()];
            if replica.layout().index > known.index {
                *known = replica.layout().clone();
            }
            if replica.is_migrating() {
                cx.sometimes("a site restarts in the middle of a migration");
            }
        }
    }

    fn replay(&mut self, record: Record) {
        match record {
            Record::Appended { fragment, commit, entry } => {
                let Some(replica) = self.replicas.get_mut(&fragment) else { return };
                while replica.contents.commit < commit && replica.commit_next().is_some() {}
                replica.push(entry);
                self.changes += u64::from(matches!(entry, Entry::Step(_)));
            }
            Record::Copied(fragment, contents) => {
                self.learn(fragment, contents.layout.clone());
                self.evictions.remove(&fragment);
                self.replicas.insert(fragment, Replica::new(*contents));
                self.changes += 1;
            }
            Record::Evicted(fragment, layout) => {
                self.replicas.remove(&fragment);
                self.evictions.insert(fragment, layout.index);
                self.learn(fragment, layout);
                self.changes += 1;
            }
        }
    }

    pub(super) fn append(&mut self, fragment: FragmentId, entry: Entry, cx: &mut Context<Self>) {
        let commit = self.replicas.get(&fragment).map_or(0, |replica| replica.contents.commit);
        self.write(Record::Appended { fragment, commit, entry }, cx);
    }

    pub(super) fn record_copy(
        &mut self,
        fragment: FragmentId,
        contents: Contents,
        cx: &mut Context<Self>,
    ) {
        self.write(Record::Copied(fragment, Box::new(contents)), cx);
    }

    pub(super) fn record_eviction(
        &mut self,
        fragment: FragmentId,
        layout: Layout,
        cx: &mut Context<Self>,
    ) {
        self.write(Record::Evicted(fragment, layout), cx);
    }

    /// Every change goes through the code that replays it, so a restart cannot differ.
    fn write(&mut self, record: Record, cx: &mut Context<Self>) {
        cx.write(record.clone());
        self.replay(record);
        self.records += 1;
        let live = self.replicas.len() + self.evictions.len();
        if self.records > FEWEST_BEFORE_COMPACTING + 4 * live {
            self.compact(cx);
        }
    }

    fn compact(&mut self, cx: &mut Context<Self>) {
        let mut records = Vec::new();
        for (&fragment, &index) in &self.evictions {
            // The layout only points onwards, so it may be a later one, under the eviction's index.
            records.push(Record::Evicted(
                fragment,
                Layout { index, ..self.layouts[fragment.index()].clone() },
            ));
        }
        for (&fragment, replica) in &self.replicas {
            let commit = replica.contents.commit;
            records.push(Record::Copied(fragment, Box::new(replica.contents.clone())));
            records.extend(replica.pending().map(|entry| Record::Appended {
                fragment,
                commit,
                entry,
            }));
        }
        self.records = 0;
        cx.sometimes("the disk is compacted");
        cx.compact(records);
    }
}
