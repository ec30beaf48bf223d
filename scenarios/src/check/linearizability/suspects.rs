//! Spots calls that look impossible, wherever they are in the history. A search that is stuck on
//! heavy overlap might never reach them. Each still has to be proved.

use rustc_hash::FxHashMap;

use super::Model;
use super::history::Entry;

const MOST_SUSPECTS: usize = 4;

pub(super) struct Suspect {
    pub entry: usize,
    /// An update that returned earlier, and used up the state that this one needs.
    pub rival: Option<usize>,
}

#[derive(Default)]
struct Uses {
    /// In order of return.
    producers: Vec<usize>,
    consumer: Option<usize>,
}

/// Stale reads and lost updates first, then calls that need a state which nothing leaves.
pub(super) fn find<M: Model>(model: &M, entries: &[Entry<'_, M::Op>]) -> Vec<Suspect> {
    let mut states: FxHashMap<M::State, Uses> = FxHashMap::default();
    // For each entry, the last invoked of those up to it that fix the state.
    let mut anchors: Vec<Option<usize>> = Vec::with_capacity(entries.len());
    for (place, entry) in entries.iter().enumerate() {
        let mut anchor = anchors.last().copied().flatten();
        if let Some(state) = model.leaves(entry.op) {
            anchor = anchor.filter(|&it| entries[it].invoked > entry.invoked).or(Some(place));
            if !model.is_read(entry.op) {
                states.entry(state).or_default().producers.push(place);
            }
        }
        anchors.push(anchor);
    }
    states.entry(model.initial()).or_default();

    let (mut likely, mut unexplained) = (Vec::new(), Vec::new());
    for (place, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.required) {
        let Some(needs) = model.needs(entry.op) else { continue };
        let Some(uses) = states.get_mut(&needs) else {
            unexplained.push(Suspect { entry: place, rival: None });
            continue;
        };
        let earlier = entries.partition_point(|other| other.returned < entry.invoked);
        let anchor = earlier.checked_sub(1).and_then(|last| anchors[last]).map(|it| &entries[it]);
        let is_stale = anchor.is_some_and(|anchor| {
            let fresh = uses.producers.partition_point(|&it| entries[it].returned < anchor.invoked);
            let is_only_too_late = matches!(uses.producers[fresh..],
                [only] if entries[only].invoked > entry.returned);
            (fresh == uses.producers.len() || is_only_too_late)
                && model.leaves(anchor.op).is_some_and(|state| state != needs)
        });
        let consumes = uses.producers.len() == 1
            && needs != model.initial()
            && model.leaves(entry.op).is_some_and(|state| state != needs);
        let rival = if consumes { uses.consumer.replace(place) } else { None };
        if is_stale || rival.is_some() {
            likely.push(Suspect { entry: place, rival: rival.filter(|_| !is_stale) });
        }
    }
    likely.into_iter().chain(unexplained).take(MOST_SUSPECTS).collect()
}
