/// One call as its client saw it. Refused calls had no effect, and are left out of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<Op> {
    /// When it was invoked. Ticks only order events; calls that share one count as overlapping.
    pub invoked: u64,
    /// When it returned. With `None` it may take effect at any later time, or never.
    pub returned: Option<u64>,
    /// The request and its result.
    pub op: Op,
}

/// The return tick of a call whose outcome is unknown.
pub(super) const NEVER: u64 = u64::MAX;

/// A call as the checker handles it.
pub(super) struct Entry<'a, Op> {
    pub op: &'a Op,
    pub invoked: u64,
    pub returned: u64,
    /// Its place in the caller's history.
    pub index: usize,
    pub key: u32,
    /// Whether an order has to include it.
    pub required: bool,
}

impl<Op> Clone for Entry<'_, Op> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Op> Copy for Entry<'_, Op> {}

impl<'a, Op> Entry<'a, Op> {
    pub(super) fn new<Whole>(index: usize, call: &Call<Whole>, op: &'a Op) -> Self {
        let returned = call.returned.map_or(NEVER, |tick| tick.max(call.invoked).min(NEVER - 1));
        Self { op, invoked: call.invoked, returned, index, key: 0, required: returned != NEVER }
    }
}

/// The calls as entries, with those of each key side by side.
pub(super) fn group_by_key<Op>(calls: &[Call<(u32, Op)>]) -> Vec<Entry<'_, Op>> {
    // Sorting one packed word a call is several times faster than sorting the entries.
    assert!(u32::try_from(calls.len()).is_ok(), "a history holds under 2^32 calls");
    let mut order: Vec<u64> =
        calls.iter().zip(0..).map(|(call, index)| u64::from(call.op.0) << 32 | index).collect();
    order.sort_by_key(|packed| packed >> 32);
    let entry = |packed: &u64| {
        let index = *packed as u32 as usize;
        let call = &calls[index];
        Entry { key: call.op.0, ..Entry::new(index, call, &call.op.1) }
    };
    order.iter().map(entry).collect()
}

/// Puts entries in the order that the checker expects: by return, with unknown ones last.
pub(super) fn sort_by_return<Op>(entries: &mut [Entry<'_, Op>]) {
    entries.sort_by_key(|entry| (entry.returned, entry.invoked));
}
