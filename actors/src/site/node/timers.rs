use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::Time;

/// A site's timers, keyed by value. The first is inline, since most sites have only one.
///
/// Cancelling leaves the timer's event in the queue, to be ignored when it falls due. Postponing,
/// as failure detectors do all the time, reuses that event.
pub(crate) struct Timers<T> {
    first: Option<(T, Armed)>,
    #[allow(clippy::box_collection, reason = "a million sites should not each pay for a map")]
    rest: Option<Box<FxHashMap<T, Armed>>>,
}

#[derive(Clone, Copy)]
struct Armed {
    deadline: Time,
    /// When its event in the queue falls due: no later than the deadline.
    queued: Time,
    cause: u32,
}

/// What the event of a timer means when it falls due.
pub(crate) enum Due {
    Stale,
    Postponed(Time),
    Fires { cause: u32 },
}

impl<T: Clone + Debug + Eq + Hash> Timers<T> {
    pub(crate) fn new() -> Self {
        Self { first: None, rest: None }
    }

    #[inline]
    pub(crate) fn has_first(&self) -> bool {
        self.first.is_some()
    }

    /// Sets a timer, and returns whether it needs a new event.
    #[inline]
    pub(crate) fn set(&mut self, timer: &T, deadline: Time, cause: u32) -> bool {
        let fresh = Armed { deadline, queued: deadline, cause };
        if let Some(armed) = self.find(timer) {
            let sooner = deadline < armed.queued;
            *armed = Armed { queued: armed.queued.min(deadline), ..fresh };
            return sooner;
        }
        if self.first.is_none() {
            self.first = Some((timer.clone(), fresh));
        } else {
            self.rest.get_or_insert_default().insert(timer.clone(), fresh);
        }
        true
    }

    #[inline]
    pub(crate) fn cancel(&mut self, timer: &T) {
        if self.first.take_if(|first| first.0 == *timer).is_none()
            && let Some(rest) = &mut self.rest
        {
            rest.remove(timer);
        }
    }

    #[inline]
    pub(crate) fn fall_due(&mut self, timer: &T, now: Time) -> Due {
        match self.find(timer) {
            Some(armed) if armed.deadline <= now => {
                let cause = armed.cause;
                self.cancel(timer);
                Due::Fires { cause }
            }
            Some(armed) if armed.queued <= now => {
                armed.queued = armed.deadline;
                Due::Postponed(armed.deadline)
            }
            _ => Due::Stale,
        }
    }

    /// Every timer with its deadline and cause, in an order that is the same on any platform.
    pub(crate) fn list(&self) -> Vec<(T, Time, u32)> {
        let first = self.first.iter().map(|(timer, armed)| (timer, armed));
        let all = first.chain(self.rest.iter().flat_map(|rest| rest.iter()));
        let mut list: Vec<_> =
            all.map(|(timer, armed)| (timer.clone(), armed.deadline, armed.cause)).collect();
        list.sort_by_cached_key(|(timer, deadline, _)| (*deadline, format!("{timer:?}")));
        list
    }

    #[inline]
    fn find(&mut self, timer: &T) -> Option<&mut Armed> {
        match &mut self.first {
            Some((first, armed)) if first == timer => Some(armed),
            _ => self.rest.as_mut()?.get_mut(timer),
        }
    }
}
