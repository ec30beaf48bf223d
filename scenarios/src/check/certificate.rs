//! Verifies an order that the sites themselves suggest, which spares a search for one.
//!
//! A search copies the service's state at each step, and this changes one copy in place. Nothing is
//! taken on trust: an order that does not explain the history only costs the time to find that out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use backstay_actors::history::Operation;
use backstay_actors::{Order, RequestId, Service};
use rustc_hash::FxHashMap;

use super::linearizability::Call;

/// How often, on average, each call may be tried in a place.
const TRIES_PER_CALL: usize = 256;

/// Likely orders of the `chosen` operations, as positions in `chosen`: that in which sites applied
/// them, that in which they answered, and the latter for updates alone.
pub(super) fn likely_orders<V: Service>(
    history: &[Operation<V>],
    chosen: &[usize],
    order: &Order,
) -> [Vec<usize>; 3] {
    let positions: FxHashMap<RequestId, usize> =
        chosen.iter().map(|&index| history[index].timing.id).zip(0..).collect();
    let position = |request| positions.get(request).copied();
    let applied = order.places.iter().flatten().filter_map(|placing| position(&placing.request));
    let answered: Vec<_> = order.answers.iter().filter_map(position).collect();
    let is_update = |position: &usize| !V::is_read(&history[chosen[*position]].request);
    let updates = answered.iter().copied().filter(is_update).collect();
    [applied.collect(), answered, updates]
}

/// Whether `order` explains `calls`, which are in order of invocation. A read that it leaves out is
/// placed as soon as the state suits it. `apply` carries out a call, and says if its result fits.
pub(super) fn verify<T>(
    calls: &[Call<T>],
    mut order: Vec<usize>,
    is_read: impl Fn(&T) -> bool,
    mut apply: impl FnMut(&T) -> bool,
) -> bool {
    debug_assert!(calls.is_sorted_by_key(|call| call.invoked));
    let mut is_listed = vec![false; calls.len()];
    order.retain(|&at| {
        let matters = calls[at].returned.is_some() || !is_read(&calls[at].op);
        matters && !std::mem::replace(&mut is_listed[at], true)
    });
    let has_no_place = |(call, &is_listed): (&Call<T>, &bool)| {
        !is_listed && call.returned.is_some() && !is_read(&call.op)
    };
    if calls.iter().zip(&is_listed).any(has_no_place) {
        return false;
    }

    let (mut order, mut tries) = (order.into_iter(), 0);
    let (mut begun, mut is_placed) = (0, vec![false; calls.len()]);
    let (mut by_return, mut waiting_reads) = (BinaryHeap::new(), Vec::<usize>::new());
    while tries <= TRIES_PER_CALL * calls.len() {
        tries += waiting_reads.len();
        waiting_reads.retain(|&read| {
            is_placed[read] = apply(&calls[read].op);
            !is_placed[read]
        });
        // A call begins only once all that returned before it are placed.
        while let Some(call) = calls.get(begun) {
            while by_return.peek().is_some_and(|&Reverse((_, at))| is_placed[at]) {
                by_return.pop();
            }
            if by_return.peek().is_some_and(|&Reverse((returned, _))| returned < call.invoked) {
                break;
            }
            if let Some(returned) = call.returned
                && (is_listed[begun] || !apply(&call.op))
            {
                by_return.push(Reverse((returned, begun)));
                waiting_reads.extend((!is_listed[begun]).then_some(begun));
            }
            begun += 1;
        }
        match order.next() {
            None => return waiting_reads.is_empty(),
            Some(next) if next < begun && apply(&calls[next].op) => is_placed[next] = true,
            Some(_) => return false,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;

    use super::super::linearizability::{Budget, Model, Outcome, Register, RegisterOp, check};
    use super::*;
    use backstay_actors::random::Random;

    fn is_verified(calls: &[Call<RegisterOp>], order: Vec<usize>) -> bool {
        let mut value = None;
        let apply = |op: &_| Register.step(&value, op).map(|next| value = next).is_some();
        verify(calls, order, |op| Register.is_read(op), apply)
    }

    #[test]
    fn only_a_linearizable_history_is_ever_verified() {
        let (mut random, mut verified) = (Random::new(1), 0);
        for _ in 0..40_000 {
            let call = |invoked: u64| {
                let value = Some(random.random_range(0..3)).filter(|&value| value > 0);
                let op = [RegisterOp::Read, RegisterOp::Write][random.random_range(0..2)](value);
                let returned = 2 * (invoked + random.random_range(0..3)) + 1;
                Call {
                    invoked: 2 * invoked,
                    returned: random.random_bool(0.9).then_some(returned),
                    op,
                }
            };
            let calls: Vec<_> = (0..5).map(call).collect();
            let mut order: Vec<_> = (0..5).filter(|_| random.random_bool(0.8)).collect();
            order.shuffle(&mut random);
            if is_verified(&calls, order.clone()) {
                verified += 1;
                let outcome = check(&Register, &calls, Budget::default());
                assert_eq!(outcome, Outcome::Linearizable, "{calls:?} in the order {order:?}");
            }
        }
        assert!(verified > 500, "{verified}");
    }

    #[test]
    fn a_read_that_the_order_leaves_out_finds_its_place() {
        let call = |invoked, op| Call { invoked, returned: Some(invoked + 5), op };
        let [one, two] = [1, 2].map(|value| RegisterOp::Write(Some(value)));
        let read = RegisterOp::Read(Some(1));
        let calls = [call(0, one), call(1, two), call(2, read), call(9, read)];
        assert!(is_verified(&calls, vec![1, 0]));
        assert!(!is_verified(&calls, vec![0, 1]));
    }
}
