//! A whole trace, compact enough for millions of entries, with the indexes that drawing needs.

use backstay_actors::fault::{EVERY_SITE, FaultKind};
use backstay_actors::trace::{Category, Entry, FaultChange, Loss};
use backstay_actors::{Roster, Time};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

/// A longer trace is cut here.
pub(super) const MOST_ROWS: usize = 5_000_000;
const MOST_TEXT_BYTES: usize = 1 << 30;
const LONGEST_TEXT: usize = 2_000;
const BLOCK: usize = 256;

/// A site or a client, by its position in the log's list.
pub(super) type Lane = u32;
const NOBODY: Lane = Lane::MAX;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) time: Time,
    pub(super) id: u32,
    /// The id of its cause, or 0.
    pub(super) cause: u32,
    site: Lane,
    from: Lane,
    text_end: u32,
    kind: u16,
    pub(super) category: Category,
    pub(super) lost: Option<Loss>,
}

/// A fault, and the rows over which it is active.
pub(super) struct FaultSpan {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) kind: FaultKind,
    /// Each is in order. `None` is every site.
    groups: Vec<Option<Vec<Lane>>>,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) rows: Vec<Row>,
    text: String,
    names: IndexSet<SmolStr, FxBuildHasher>,
    kinds: IndexSet<SmolStr, FxBuildHasher>,
    /// By lane: the rows at which a site took a role, or a client's operation began or ended.
    milestones: Vec<Vec<u32>>,
    /// The rows of all operations, which the history counts as its ticks.
    pub(super) operations: Vec<u32>,
    pub(super) faults: Vec<FaultSpan>,
    fault_changes: FxHashMap<usize, Box<FaultChange>>,
    open_faults: FxHashMap<usize, usize>,
    /// For each block of rows, the earliest cause of any message in it.
    earliest_sends: Vec<u32>,
}

impl Row {
    pub(super) fn site(&self) -> Option<Lane> {
        Some(self.site).filter(|&lane| lane != NOBODY)
    }

    pub(super) fn from(&self) -> Option<Lane> {
        Some(self.from).filter(|&lane| lane != NOBODY)
    }

    pub(super) fn lanes(&self) -> impl Iterator<Item = Lane> + use<> {
        self.site().into_iter().chain(self.from())
    }
}

impl FaultSpan {
    pub(super) fn is_active_at(&self, row: usize) -> bool {
        (self.start..self.end).contains(&row)
    }

    /// The first of its groups that has this site.
    pub(super) fn side(&self, lane: Lane) -> Option<usize> {
        let has = |group: &Option<Vec<Lane>>| {
            group.as_ref().is_none_or(|all| all.binary_search(&lane).is_ok())
        };
        self.groups.iter().position(has)
    }
}

impl Log {
    /// An empty log whose lanes are the roster's sites and clients, in order.
    pub(super) fn for_roster(roster: &Roster) -> Self {
        let mut log = Self::default();
        roster.actors().for_each(|actor| _ = log.lane(roster.name(actor)));
        log
    }

    pub(super) fn lane(&mut self, name: SmolStr) -> Lane {
        let (lane, is_new) = self.names.insert_full(name);
        if is_new {
            self.milestones.push(Vec::new());
        }
        lane as Lane
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows.len() >= MOST_ROWS || self.text.len() >= MOST_TEXT_BYTES
    }

    pub(super) fn push(&mut self, entry: Entry) {
        let index = self.rows.len();
        let [site, from] =
            [entry.site, entry.from].map(|name| name.map_or(NOBODY, |name| self.lane(name)));
        self.text.push_str(&entry.text[..entry.text.floor_char_boundary(LONGEST_TEXT)]);
        let kind =
            entry.kind.map(|kind| self.kinds.insert_full(kind).0).and_then(|at| at.try_into().ok());
        let row = Row {
            time: entry.time,
            id: entry.id,
            cause: entry.cause.unwrap_or(0),
            site,
            from,
            text_end: self.text.len() as u32,
            kind: kind.unwrap_or(u16::MAX),
            category: entry.event,
            lost: entry.lost,
        };
        self.rows.push(row);

        if index.is_multiple_of(BLOCK) {
            self.earliest_sends.push(u32::MAX);
        }
        match (row.category, row.site()) {
            (Category::Message, _) if row.cause != 0 => {
                self.earliest_sends[index / BLOCK] =
                    self.earliest_sends[index / BLOCK].min(row.cause);
            }
            (Category::Role | Category::Operation, Some(lane)) => {
                self.milestones[lane as usize].push(index as u32);
                self.operations
                    .extend((row.category == Category::Operation).then_some(index as u32));
            }
            _ => {}
        }
        self.fault_changes.extend(entry.fault.clone().map(|change| (index, change)));
        match entry.fault {
            Some(change) if change.starts => {
                let mut group = |names: Vec<SmolStr>| {
                    names.iter().all(|name| name != EVERY_SITE).then(|| {
                        let mut lanes: Vec<_> =
                            names.into_iter().map(|name| self.lane(name)).collect();
                        lanes.sort_unstable();
                        lanes
                    })
                };
                let groups = change.groups.into_iter().map(&mut group).collect();
                self.open_faults.insert(change.episode, self.faults.len());
                self.faults.push(FaultSpan {
                    start: index,
                    end: usize::MAX,
                    kind: change.kind,
                    groups,
                });
            }
            Some(change) => {
                if let Some(span) = self.open_faults.remove(&change.episode) {
                    self.faults[span].end = index;
                }
            }
            None => {}
        }
    }

    pub(super) fn text(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.rows[before].text_end);
        &self.text[start as usize..self.rows[index].text_end as usize]
    }

    pub(super) fn kind(&self, row: &Row) -> Option<&SmolStr> {
        self.kinds.get_index(row.kind.into())
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = &SmolStr> {
        self.kinds.iter()
    }

    pub(super) fn lane_count(&self) -> Lane {
        self.names.len() as Lane
    }

    pub(super) fn name(&self, lane: Lane) -> &SmolStr {
        &self.names[lane as usize]
    }

    pub(super) fn find_lane(&self, name: &str) -> Option<Lane> {
        self.names.get_index_of(name).map(|lane| lane as Lane)
    }

    pub(super) fn is_client(&self, lane: Lane) -> bool {
        self.name(lane).strip_prefix("client").is_some_and(|rest| rest.parse::<u32>().is_ok())
    }

    pub(super) fn entry(&self, index: usize) -> Entry {
        let row = &self.rows[index];
        Entry {
            id: row.id,
            time: row.time,
            cause: Some(row.cause).filter(|&cause| cause != 0),
            event: row.category,
            site: row.site().map(|lane| self.name(lane).clone()),
            from: row.from().map(|lane| self.name(lane).clone()),
            kind: self.kind(row).cloned(),
            text: self.text(index).to_owned(),
            lost: row.lost,
            fault: self.fault_changes.get(&index).cloned(),
        }
    }

    /// The row of a row's cause. A trace that was narrowed may lack it.
    pub(super) fn cause(&self, index: usize) -> Option<usize> {
        let id = self.rows[index].cause;
        let usual = (id as usize).checked_sub(1).filter(|&at| at < index && self.rows[at].id == id);
        usual.or_else(|| self.rows[..index].binary_search_by_key(&id, |row| row.id).ok())
    }

    /// A site's last change of role, or a client's last call or answer, up to this row.
    pub(super) fn milestone(&self, lane: Lane, index: usize) -> Option<usize> {
        let rows = &self.milestones[lane as usize];
        rows[..rows.partition_point(|&row| row as usize <= index)].last().map(|&row| row as usize)
    }

    /// The messages that have been sent by this row, and whose outcome comes later.
    pub(super) fn in_flight(&self, index: usize) -> impl Iterator<Item = usize> {
        let id = self.rows.get(index).map_or(0, |row| row.id);
        let blocks = self.earliest_sends.iter().enumerate().skip(index / BLOCK);
        let candidates = blocks.filter(move |block| *block.1 <= id).flat_map(move |(block, _)| {
            (block * BLOCK).max(index + 1)..((block + 1) * BLOCK).min(self.rows.len())
        });
        candidates.filter(move |&later| {
            let row = &self.rows[later];
            row.category == Category::Message && (1..=id).contains(&row.cause)
        })
    }

    /// The rows that happened before this one: its causes, and all that their sites did earlier.
    pub(super) fn causal_past(&self, index: usize) -> Vec<u32> {
        let mut is_cause = vec![false; index + 1];
        let mut is_reached = vec![false; self.names.len()];
        let mut past = Vec::new();
        is_cause[index] = true;
        for at in (0..=index).rev() {
            // A lost message never touched its receiver.
            let site = self.rows[at].site().filter(|_| self.rows[at].lost.is_none());
            if is_cause[at] || site.is_some_and(|lane| is_reached[lane as usize]) {
                past.push(at as u32);
                site.inspect(|&lane| is_reached[lane as usize] = true);
                self.cause(at).inspect(|&cause| is_cause[cause] = true);
            }
        }
        past.reverse();
        past
    }
}
