//! The event queue: a calendar of short buckets, with a heap for what falls outside it.
//!
//! Events leave in order of time, and those of one instant in the order that they came. The
//! calendar makes both ends O(1) for the usual delays, and is redrawn when those change. The heap
//! takes far timers and zero delays, so no workload costs more than O(log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const NONE: u32 = u32::MAX;
const FEWEST_BUCKETS: usize = 1 << 10;
const MOST_BUCKETS: usize = 1 << 22;
/// Beyond this many events, memory is the cost, so they are fetched in batches.
const LARGE: usize = 1 << 14;
const BATCH: usize = 32;

struct Slot<E> {
    time: u64,
    order: u64,
    /// The next slot in the same bucket, or in the free list.
    next: u32,
    event: Option<E>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    time: u64,
    order: u64,
    slot: u32,
}

pub(crate) struct Queue<E> {
    slots: Vec<Slot<E>>,
    free: u32,
    len: usize,
    pushed: u64,
    now: u64,

    /// The first slot of each bucket. Bucket `time >> shift` is kept at that number mod the length.
    heads: Vec<u32>,
    occupied: Vec<u64>,
    shift: u32,
    /// The first bucket that has not been emptied.
    cursor: u64,
    /// In buckets before this, a lone event is sure to be next. It is zero while `due` has any.
    clear_until: u64,
    /// The contents of emptied buckets, in order; those from `taken` on have yet to leave.
    due: Vec<Ticket>,
    taken: usize,
    outside: BinaryHeap<Reverse<Ticket>>,

    /// A sample of recent delays, by their number of bits.
    delays: [u32; 65],
    /// Work that a better calendar might have saved, and how much of it prompts a look.
    waste: usize,
    patience: usize,
}

impl<E> Queue<E> {
    pub(crate) fn new() -> Self {
        Self {
            slots: Vec::with_capacity(128),
            free: NONE,
            len: 0,
            pushed: 0,
            now: 0,
            heads: vec![NONE; FEWEST_BUCKETS],
            occupied: vec![0; FEWEST_BUCKETS / 64],
            shift: 15,
            cursor: 0,
            clear_until: 0,
            due: Vec::new(),
            taken: 0,
            outside: BinaryHeap::new(),
            delays: [0; 65],
            waste: 0,
            patience: 64,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Adds the event that `make` returns. It is called last, and writes straight into its slot.
    #[inline(always)]
    pub(crate) fn push(&mut self, time: u64, make: impl FnOnce() -> E) {
        if self.free == NONE {
            self.grow();
        }
        let ticket = Ticket { time, order: self.pushed, slot: self.free };
        self.pushed += 1;
        self.len += 1;
        if (ticket.order as u32).wrapping_mul(0x9e37_79b9) >> 27 == 0 {
            self.sample(time);
        }
        let next = self.file(ticket);
        let slot = &mut self.slots[ticket.slot as usize];
        self.free = std::mem::replace(&mut slot.next, next);
        (slot.time, slot.order) = (time, ticket.order);
        // A free slot is empty, and saying so spares a check for an old event to drop.
        std::mem::forget(slot.event.replace(make()));
    }

    pub(crate) fn pop(&mut self) -> Option<(u64, E)> {
        let (time, place) = self.advance(|_| {})?;
        Some((time, place.take()?))
    }

    /// The next event, still in its slot, from which the caller must take it. In a large queue,
    /// `prepare` sees each event some time before it is due.
    #[inline(always)]
    pub(crate) fn advance(&mut self, prepare: impl FnMut(&E)) -> Option<(u64, &mut Option<E>)> {
        let index = match self.next_if_evident() {
            Some(index) => index,
            None => self.next_slot(prepare)?,
        };
        let slot = &mut self.slots[index as usize];
        slot.next = std::mem::replace(&mut self.free, index);
        self.len -= 1;
        self.now = slot.time;
        Some((slot.time, &mut slot.event))
    }

    #[cold]
    fn sample(&mut self, time: u64) {
        let count = &mut self.delays[64 - time.saturating_sub(self.now).leading_zeros() as usize];
        *count = count.saturating_add(1);
    }

    #[cold]
    fn grow(&mut self) {
        if self.len > self.heads.len() && self.heads.len() < MOST_BUCKETS {
            self.redraw();
        }
        self.free = self.slots.len() as u32;
        self.slots.push(Slot { time: 0, order: 0, next: NONE, event: None });
    }

    /// Files a ticket, and returns the slot that follows its own in its bucket.
    #[inline(always)]
    fn file(&mut self, ticket: Ticket) -> u32 {
        let bucket = ticket.time >> self.shift;
        if bucket.wrapping_sub(self.cursor) >= self.heads.len() as u64 {
            self.file_outside(ticket.time, ticket.order, ticket.slot);
            return NONE;
        }
        let at = bucket as usize & (self.heads.len() - 1);
        self.occupied[at / 64] |= 1 << (at % 64);
        std::mem::replace(&mut self.heads[at], ticket.slot)
    }

    #[inline(never)]
    fn file_outside(&mut self, time: u64, order: u64, slot: u32) {
        self.waste += usize::from(time > self.now);
        self.clear_until = self.clear_until.min(time >> self.shift);
        self.outside.push(Reverse(Ticket { time, order, slot }));
    }

    /// The usual case in a small queue: one event in a bucket close by, and no rival.
    #[inline(always)]
    fn next_if_evident(&mut self) -> Option<u32> {
        let at = self.cursor as usize & (self.heads.len() - 1);
        let word = &mut self.occupied[at / 64];
        let bits = *word >> (at % 64);
        let distance = bits.trailing_zeros();
        let bucket = self.cursor + u64::from(distance);
        if bits == 0 || bucket >= self.clear_until {
            return None;
        }
        let at = at + distance as usize;
        let head = &mut self.heads[at];
        if self.slots[*head as usize].next != NONE {
            return None;
        }
        *word ^= 1 << (at % 64);
        self.cursor = bucket + 1;
        Some(std::mem::replace(head, NONE))
    }

    #[inline(never)]
    fn next_slot(&mut self, mut prepare: impl FnMut(&E)) -> Option<u32> {
        if self.taken == self.due.len() {
            if self.waste > self.patience {
                self.redraw();
            }
            let is_calendar_empty = self.len == self.outside.len();
            let bucket = if is_calendar_empty { u64::MAX } else { self.first_occupied() };
            if self.first_outside() < bucket || is_calendar_empty {
                self.cursor = self.cursor.max(self.outside.peek()?.0.time >> self.shift);
            } else {
                let head = self.empty_bucket(bucket);
                self.fetch(head);
                if self.len > LARGE {
                    let event = |ticket: &Ticket| self.slots[ticket.slot as usize].event.as_ref();
                    self.due.iter().filter_map(event).for_each(&mut prepare);
                }
            }
        }
        let ticket = match self.due.get(self.taken) {
            Some(&due) if self.outside.peek().is_none_or(|top| due < top.0) => {
                self.taken += 1;
                due
            }
            _ => self.outside.pop()?.0,
        };
        let is_plain = self.taken == self.due.len() && self.len <= LARGE;
        self.clear_until = if is_plain { self.first_outside() } else { 0 };
        Some(ticket.slot)
    }

    fn first_outside(&self) -> u64 {
        self.outside.peek().map_or(u64::MAX, |top| top.0.time >> self.shift)
    }

    #[inline(always)]
    fn first_occupied(&mut self) -> u64 {
        let mut bucket = self.cursor;
        loop {
            let word = (bucket / 64) as usize & (self.occupied.len() - 1);
            let bits = self.occupied[word] >> (bucket % 64);
            if bits != 0 {
                self.waste += ((bucket - self.cursor) / FEWEST_BUCKETS as u64) as usize;
                return bucket + u64::from(bits.trailing_zeros());
            }
            bucket = (bucket | 63) + 1;
        }
    }

    #[inline(always)]
    fn empty_bucket(&mut self, bucket: u64) -> u32 {
        let at = bucket as usize & (self.heads.len() - 1);
        self.occupied[at / 64] &= !(1 << (at % 64));
        self.cursor = bucket + 1;
        std::mem::replace(&mut self.heads[at], NONE)
    }

    /// Moves the bucket that began at `head` to `due` and, in a large queue, those after it.
    #[inline(always)]
    fn fetch(&mut self, head: u32) {
        self.due.clear();
        self.taken = 0;
        if self.len <= LARGE {
            return self.list(head);
        }
        let mut heads = [head; BATCH];
        let mut count = 1;
        let window_end = self.cursor + 64 * BATCH as u64;
        while count < BATCH {
            let word = (self.cursor / 64) as usize & (self.occupied.len() - 1);
            match self.occupied[word] >> (self.cursor % 64) {
                0 if self.cursor >= window_end => break,
                0 => self.cursor = (self.cursor | 63) + 1,
                bits => {
                    heads[count] =
                        self.empty_bucket(self.cursor + u64::from(bits.trailing_zeros()));
                    count += 1;
                }
            }
        }
        // These loads do not depend on each other, so their cache misses overlap.
        let nexts = heads.map(|head| self.slots[head as usize].next);
        let seconds =
            heads.iter().zip(nexts).map(|(&head, next)| if next == NONE { head } else { next });
        std::hint::black_box(seconds.fold(0, |sum, slot| sum ^ self.slots[slot as usize].time));
        for &head in &heads[..count] {
            self.list(head);
        }
    }

    #[inline(always)]
    fn list(&mut self, mut next: u32) {
        let start = self.due.len();
        while next != NONE {
            let slot = &self.slots[next as usize];
            self.due.push(Ticket { time: slot.time, order: slot.order, slot: next });
            next = slot.next;
        }
        let bucket = &mut self.due[start..];
        match bucket {
            [_] => {}
            [first, second] => (*first, *second) = (*first.min(second), *first.max(second)),
            _ => {
                self.waste += bucket.len() / 2;
                bucket.sort_unstable();
            }
        }
    }

    /// Sizes the calendar for the present number of events, and to span nearly all recent delays.
    #[cold]
    fn redraw(&mut self) {
        let total: u64 = self.delays.iter().map(|&count| u64::from(count)).sum();
        let mut covered = 0;
        let span_bits = self.delays.iter().position(|&count| {
            covered += u64::from(count);
            covered * 32 >= total * 31
        });
        let buckets = (self.len * 4).next_power_of_two().clamp(FEWEST_BUCKETS, MOST_BUCKETS);
        let shift = (span_bits.unwrap_or(0) as u32).saturating_sub(buckets.ilog2());
        self.delays = self.delays.map(|count| count / 4);

        if (buckets, shift) == (self.heads.len(), self.shift) {
            self.patience = self.patience.saturating_mul(2).min(self.len.max(1 << 16));
        } else {
            self.patience = self.patience.max(self.len);
            (self.shift, self.cursor, self.clear_until) = (shift, self.now >> shift, 0);
            self.heads = vec![NONE; buckets];
            self.occupied = vec![0; buckets / 64];
            self.due.clear();
            self.taken = 0;
            self.outside.clear();
            for index in 0..self.slots.len() {
                let Slot { time, order, event: Some(_), .. } = self.slots[index] else { continue };
                self.slots[index].next = self.file(Ticket { time, order, slot: index as u32 });
            }
        }
        self.waste = 0;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::RngExt;

    use super::*;
    use crate::random::Random;

    /// Each phase has a scale of delays, in bits, and a size for the queue to move towards.
    fn agrees_with_heap(seed: u64, phases: &[(u32, usize)]) {
        let mut random = Random::new(seed);
        let (mut queue, mut oracle) = (Queue::new(), BinaryHeap::new());
        let (mut now, mut order) = (0u64, 0u64);
        for &(bits, size) in phases {
            for _ in 0..(size.abs_diff(oracle.len()) + 100) * 4 {
                if random.random_bool(if oracle.len() < size { 0.75 } else { 0.25 }) {
                    let time = match random.random_range(0..40) {
                        0 => now,
                        1 => now.saturating_sub(random.random_range(0..1000)),
                        2 => now + random.random_range(0..1 << 45),
                        3..10 => now + (1 << bits),
                        _ => now + random.random_range(0..=1 << bits),
                    };
                    queue.push(time, || order);
                    oracle.push(Reverse((time, order)));
                    order += 1;
                } else {
                    let expected = oracle.pop().map(|top| top.0);
                    assert_eq!(queue.pop(), expected);
                    now = expected.map_or(now, |(time, _)| time);
                }
            }
        }
        assert_eq!(queue.len(), oracle.len());
        while let Some(Reverse(expected)) = oracle.pop() {
            assert_eq!(queue.pop(), Some(expected));
        }
        assert_eq!(queue.pop(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_queue_agrees_with_a_binary_heap(
            seed: u64,
            phases in prop::collection::vec(
                (0u32..40, prop_oneof![4 => 0usize..50, 2 => 0usize..3000, 1 => LARGE..LARGE * 2]),
                1..6,
            ),
        ) {
            agrees_with_heap(seed, &phases);
        }
    }
}
