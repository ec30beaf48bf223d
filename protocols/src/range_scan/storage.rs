//! What a site keeps on disk. An empty disk stands for the first table.

use backstay_actors::{Context, RequestId};
use serde::{Deserialize, Serialize};

use super::{RangeScan, Row};

/// A record on a site's disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// A record's new version and, at its master, the request that made it.
    Version(u32, Row, Option<RequestId>),
    /// A session's last write here, and its result.
    Session(RequestId, Row),
    /// The scheduler has started this many times.
    Started(u32),
}

impl RangeScan {
    pub(super) fn replay(&mut self, record: &Record) {
        match *record {
            Record::Version(key, row, request) => {
                self.table.0.insert(key, row);
                request.inspect(|&id| self.sessions.record(id, row));
                if self.config.master(key) == self.id {
                    let others = self.config.replicas(self.config.partition_of(key)).skip(1);
                    self.unapplied.extend(others.map(|site| ((site, key), self.ticks)));
                }
            }
            Record::Session(id, row) => self.sessions.record(id, row),
            Record::Started(count) => self.starts = count,
        }
    }

    pub(super) fn write(&mut self, record: Record, cx: &mut Context<Self>) {
        self.replay(&record);
        cx.write(record);
        self.compaction.count_record();
        if self.compaction.begin_if_due(self.table.0.len() + self.sessions.len()) {
            let versions = self.table.0.iter().map(|(&key, &row)| Record::Version(key, row, None));
            let sessions = self.sessions.iter().map(|(id, &row)| Record::Session(id, row));
            cx.compact(versions.chain(sessions).chain([Record::Started(self.starts)]).collect());
            cx.sometimes("the disk is compacted");
        }
    }
}
