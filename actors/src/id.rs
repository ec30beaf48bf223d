//! Who is who: sites, client sessions and requests.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A site, by its position in the scenario's list. In traces, clients are numbered on after them.
///
/// It prints as a placeholder, which traces and reports replace with the site's name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SiteId(pub u32);

/// One sequence of requests from a client, of which at most one is open at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Session {
    /// The client, from 0.
    pub client: u32,
    /// A client with several requests open uses one lane for each.
    pub lane: u32,
}

/// A client's request. Every retry of it carries the same id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId {
    /// The session that it belongs to.
    pub session: Session,
    /// Its position in that session, from 1.
    pub sequence: u32,
}

impl SiteId {
    pub(crate) const OPENING: &str = "⟨site ";
    pub(crate) const CLOSING: char = '⟩';

    /// The position, for indexing a list with one entry a site.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for SiteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", Self::OPENING, self.0, Self::CLOSING)
    }
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lane {
            0 => write!(f, "client{}", self.client),
            lane => write!(f, "client{}.{lane}", self.client),
        }
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.session, self.sequence)
    }
}

/// Traces print messages with `Debug`, so the values inside them need a short form.
macro_rules! debug_as_display {
    ($($type:ty),*) => {$(
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}
pub(crate) use debug_as_display;

debug_as_display!(SiteId, Session, RequestId);
