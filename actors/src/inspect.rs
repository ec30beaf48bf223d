//! Looking inside a run, one trace entry at a time.

use std::fmt::{self, Debug, Write};

use crate::{Pane, SiteId};

/// Longer values are cut, so that a large replica costs no more to show than a small one.
const LONGEST_VALUE: usize = 400;

/// A run of any protocol that can be stopped and looked at. Going back is a new run.
pub trait Inspect {
    /// Runs until the trace has this many entries, or ends. Returns how many it has then, which
    /// is more if one handler made several.
    fn run_to(&mut self, entries: u32) -> u32;

    /// A site's state, replica, disk and timers, as named values.
    fn view(&mut self, site: SiteId) -> Vec<(&'static str, String)>;

    /// The protocol's own view of all sites, if it has one.
    fn pane(&mut self) -> Option<Pane>;
}

/// A value's `Debug` form, without formatting more of it than is kept.
pub(crate) fn abridged(value: &impl Debug) -> String {
    struct Bounded(String);

    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(&text[..text.floor_char_boundary(LONGEST_VALUE)]);
            if self.0.len() > LONGEST_VALUE { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let mut text = Bounded(String::new());
    if write!(text, "{value:?}").is_err() {
        text.0.push('…');
    }
    text.0
}
