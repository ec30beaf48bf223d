//! What a site keeps on disk. An empty disk stands for the first placement, with no updates.

use backstay_actors::Context;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::log::{Contents, Entry};
use super::replica::Replica;
use super::{FragmentId, PlacementSite};

/// A record on a site's disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
        self.migrating.clear();
        self.changed = vec![self.config.all_fragments()];
        for (&fragment, replica) in &mut self.replicas {
            replica.restarted_at = replica.end();
            let known = &mut self.layouts[fragment.index()];
            if replica.layout().index > known.index {
                *known = replica.layout().clone();
            }
            if replica.is_migrating() {
                self.migrating.insert(fragment);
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
                if let Entry::Step(_) = entry {
                    self.note_change(fragment);
                }
            }
            Record::Copied(fragment, contents) => {
                self.learn(fragment, contents.layout.clone());
                self.evictions.remove(&fragment);
                self.replicas.insert(fragment, Replica::new(*contents));
                self.note_change(fragment);
            }
            Record::Evicted(fragment, layout) => {
                self.replicas.remove(&fragment);
                self.evictions.insert(fragment, layout.index);
                self.learn(fragment, layout);
                self.note_change(fragment);
            }
        }
    }

    pub(super) fn append(&mut self, fragment: FragmentId, entry: Entry, cx: &mut Context<Self>) {
        let commit = self.replicas.get(&fragment).map_or(0, |replica| replica.contents.commit);
        self.write(Record::Appended { fragment, commit, entry }, cx);
    }

    /// Every change goes through the code that replays it, so a restart cannot differ.
    pub(super) fn write(&mut self, record: Record, cx: &mut Context<Self>) {
        cx.write(record.clone());
        self.replay(record);
        self.compaction.count_record();
        if self.compaction.begin_if_due(self.items.max(self.replicas.len() + self.evictions.len()))
        {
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
        let items = self
            .replicas
            .values()
            .map(|it| 1 + it.contents.table.rows.len() + it.contents.sessions.len());
        self.items = records.len() + items.sum::<usize>();
        cx.sometimes("the disk is compacted");
        cx.compact(records);
    }
}
