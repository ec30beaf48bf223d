use std::collections::VecDeque;

use crate::{Context, Effect, Site};

/// Holds back a site's messages and answers until all that it wrote before them is durable.
///
/// With it, handlers can be written as if writes were durable at once. Writes made during one sync
/// share the next. Call [`guard`](Self::guard) at the end of every handler, except for the timer
/// given to [`new`](Self::new), which calls [`synced`](Self::synced) instead.
pub struct WriteAhead<S: Site> {
    then: S::Timer,
    held: VecDeque<Effect<S>>,
    /// How many of `held` the sync in progress will release, if there is one.
    covered: Option<usize>,
    /// Whether something was written that no sync covers yet.
    is_dirty: bool,
}

impl<S: Site> WriteAhead<S> {
    /// The gate of a site that starts from `disk`, whose records a crash may have left unsynced.
    pub fn new(disk: &[S::Record], then: S::Timer) -> Self {
        Self { then, held: VecDeque::new(), covered: None, is_dirty: !disk.is_empty() }
    }

    /// Holds back what the handler has sent, if it must wait, and starts a sync if one is needed.
    pub fn guard(&mut self, cx: &mut Context<S>) {
        let is_write = |effect: &Effect<S>| matches!(effect, Effect::Write(_) | Effect::Compact(_));
        self.is_dirty |= cx.effects.iter().any(is_write);
        if self.is_dirty || self.covered.is_some() {
            self.held.extend(cx.effects.extract_if(.., |effect| {
                matches!(
                    effect,
                    Effect::Send(..)
                        | Effect::Reply(..)
                        | Effect::Refuse(_)
                        | Effect::Refer(..)
                        | Effect::Applied(..)
                )
            }));
            if !self.is_dirty {
                self.covered = Some(self.held.len());
            }
            self.sync_if_needed(cx);
        }
    }

    /// Releases what waited for the sync that has just completed.
    pub fn synced(&mut self, cx: &mut Context<S>) {
        cx.effects.extend(self.held.drain(..self.covered.take().unwrap_or(0)));
        self.sync_if_needed(cx);
    }

    /// Whether all that was written is durable.
    pub fn is_clean(&self) -> bool {
        !self.is_dirty && self.covered.is_none()
    }

    fn sync_if_needed(&mut self, cx: &mut Context<S>) {
        if self.is_dirty && self.covered.is_none() {
            cx.sync(self.then.clone());
            (self.is_dirty, self.covered) = (false, Some(self.held.len()));
        }
    }
}
