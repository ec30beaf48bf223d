//! The nodes that a search has reached, packed into arenas.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

/// A call that has begun and is not yet placed, and whether it may be dropped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pending(u32);

impl Pending {
    #[inline]
    pub(super) fn new(call: u32, is_optional: bool) -> Self {
        Self(call << 1 | u32::from(is_optional))
    }

    #[inline]
    pub(super) fn call(self) -> u32 {
        self.0 >> 1
    }

    #[inline]
    pub(super) fn is_optional(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A range of an arena.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn from<T>(start: usize, arena: &[T]) -> Self {
        Self { start: start as u32, end: arena.len() as u32 }
    }

    fn of<T>(self, arena: &[T]) -> &[T] {
        &arena[self.start as usize..self.end as usize]
    }
}

/// A node that is not stored yet.
pub(super) struct Draft<State> {
    pub state: State,
    /// How many calls have begun, in order of invocation.
    pub begun: u32,
    /// In order of return.
    pub pending: Vec<Pending>,
    /// The unknown calls that its parent had used.
    pub used: Span,
    pub newly_used: Option<u32>,
    /// Whether the next call has to depend on the state.
    pub must_be_seen: bool,
}

impl<State> Draft<State> {
    pub(super) fn new(state: State) -> Self {
        let (pending, used) = (Vec::new(), Span::default());
        Self { state, begun: 0, pending, used, newly_used: None, must_be_seen: false }
    }
}

/// A stored node. The fields are those of [`Draft`].
pub(super) struct View<'a, State> {
    pub state: &'a State,
    pub begun: u32,
    pub pending: &'a [Pending],
    pub used_span: Span,
    used: &'a [u64],
    pub newly_used: Option<u32>,
    pub must_be_seen: bool,
}

impl<State> View<'_, State> {
    pub(super) fn has_used(&self, unknown: u32) -> bool {
        self.used.get(unknown as usize / 64).is_some_and(|word| word >> (unknown % 64) & 1 == 1)
    }
}

struct Node<State> {
    state: State,
    begun: u32,
    pending: Span,
    used: Span,
    newly_used: Option<u32>,
    must_be_seen: bool,
    /// The previous node with the same hash.
    previous: Option<u32>,
}

pub(super) struct Nodes<State> {
    nodes: Vec<Node<State>>,
    pending: Vec<Pending>,
    /// Bit sets of unknown calls. A node shares its parent's unless it uses one more.
    used: Vec<u64>,
    latest_by_hash: FxHashMap<u32, u32>,
    state_bytes: usize,
}

impl<State: Clone + Eq + Hash> Nodes<State> {
    pub(super) fn with_capacity(calls: usize) -> Self {
        let calls = calls.min(1 << 14);
        Self {
            nodes: Vec::with_capacity(calls),
            pending: Vec::with_capacity(4 * calls),
            used: Vec::new(),
            latest_by_hash: FxHashMap::with_capacity_and_hasher(calls, <_>::default()),
            state_bytes: 0,
        }
    }

    pub(super) fn view(&self, node: u32) -> View<'_, State> {
        let node = &self.nodes[node as usize];
        View {
            state: &node.state,
            begun: node.begun,
            pending: node.pending.of(&self.pending),
            used_span: node.used,
            used: node.used.of(&self.used),
            newly_used: node.newly_used,
            must_be_seen: node.must_be_seen,
        }
    }

    /// Stores the draft, unless a stored node can do all that it can.
    pub(super) fn insert(&mut self, draft: &Draft<State>, steps: &mut u64) -> Option<u32> {
        let words_before = self.used.len();
        let used = draft.newly_used.map_or(draft.used, |unknown| {
            self.used.extend_from_within(draft.used.start as usize..draft.used.end as usize);
            let word = words_before + unknown as usize / 64;
            self.used.resize(self.used.len().max(word + 1), 0);
            self.used[word] |= 1 << (unknown % 64);
            Span::from(words_before, &self.used)
        });

        let mut weigher = Weigher::default();
        draft.state.hash(&mut weigher);
        (draft.begun, &draft.pending).hash(&mut weigher.hasher);
        let hash = weigher.finish() as u32;

        let previous = self.latest_by_hash.get(&hash).copied();
        let mut rival = previous;
        while let Some(node) = rival.map(|node| &self.nodes[node as usize]) {
            *steps += 1;
            if (draft.must_be_seen || !node.must_be_seen)
                && (node.used == used || is_subset(node.used.of(&self.used), used.of(&self.used)))
                && (node.begun, &node.state) == (draft.begun, &draft.state)
                && node.pending.of(&self.pending) == draft.pending
            {
                self.used.truncate(words_before);
                return None;
            }
            rival = node.previous;
        }

        let id = self.nodes.len() as u32;
        self.latest_by_hash.insert(hash, id);
        let start = self.pending.len();
        self.pending.extend_from_slice(&draft.pending);
        if std::mem::needs_drop::<State>() {
            self.state_bytes += 2 * weigher.bytes;
        }
        self.nodes.push(Node {
            state: draft.state.clone(),
            begun: draft.begun,
            pending: Span::from(start, &self.pending),
            used,
            newly_used: draft.newly_used,
            must_be_seen: draft.must_be_seen,
            previous,
        });
        Some(id)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        // A table's old and new buckets are both held while it grows.
        const TABLE_BYTES_PER_ENTRY: usize = 32;

        self.nodes.len() * (size_of::<Node<State>>() + TABLE_BYTES_PER_ENTRY)
            + size_of_val(&self.pending[..])
            + size_of_val(&self.used[..])
            + self.state_bytes
    }
}

/// Neither set ends in an empty word.
#[inline]
fn is_subset(small: &[u64], large: &[u64]) -> bool {
    small.len() <= large.len() && small.iter().zip(large).rev().all(|(a, b)| a & !b == 0)
}

/// A hasher that counts its input, to estimate what a state of any type holds on the heap.
#[derive(Default)]
struct Weigher {
    hasher: FxHasher,
    bytes: usize,
}

impl Hasher for Weigher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        self.hasher.write(bytes);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}
