//! The record of a run: one entry for each outcome.

mod filter;
mod recorder;

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub use filter::Filter;
pub(crate) use recorder::{Passage, Recorder};

use crate::fault::FaultKind;
use crate::{SiteId, Time};

/// What a run records besides its history. With nothing, tracing costs one branch an event.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// The entries to keep, if any.
    pub trace: Option<Filter>,
    /// Whether to hash the whole trace, whatever is kept of it.
    pub digest: bool,
    /// Whether to add up the encoded size of messages.
    pub bytes: bool,
    /// Whether to keep every [`Opening`].
    pub openings: bool,
}

/// One line of a trace. `Display` gives the text form, and serde the JSON Lines form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Its position in the whole trace, from 1.
    pub id: u32,
    /// The true time.
    #[serde(rename = "time_ns")]
    pub time: Time,
    /// The entry whose handling led to this one.
    pub cause: Option<u32>,
    /// What sort of outcome it is.
    pub event: Category,
    /// The site or client where it happened; for a message, the receiver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<SmolStr>,
    /// A message's sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<SmolStr>,
    /// A message's kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<SmolStr>,
    /// The message, or what happened.
    pub text: String,
    /// Why a message never arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<Loss>,
    /// Which fault started or ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Box<FaultChange>>,
}

/// The start or the end of a fault, in enough detail to draw it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultChange {
    /// Pairs a start with its end.
    pub episode: usize,
    /// Whether it starts.
    pub starts: bool,
    /// Its kind.
    pub kind: FaultKind,
    /// The sites that it strikes, or those on each side of it. `*` is every site.
    pub groups: Vec<Vec<SmolStr>>,
}

/// A sort of trace entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// A message was handled or lost.
    Message,
    /// A client made a request or had its answer.
    Operation,
    /// A timer fired.
    Timer,
    /// A sync completed.
    Sync,
    /// A site started.
    Start,
    /// A site took a role.
    Role,
    /// A site made a note.
    Note,
    /// A fault started or ended.
    Fault,
    /// An invariant was violated.
    Violation,
}

impl Category {
    /// The names by which a [`Filter`] selects them.
    pub fn names() -> &'static [&'static str] {
        crate::variant_names::<Self>()
    }
}

/// Why a message never arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The link's random loss.
    Loss,
    /// A `Partition` or an `Isolate`.
    Partition,
    /// A `Cut`.
    Cut,
    /// A `Drop`.
    Dropped,
    /// Its receiver was down, or died before handling it.
    Down,
    /// A link's or a site's queue was full.
    Overflow,
}

/// A moment at which a run could have gone another way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opening {
    /// The true time.
    pub time: Time,
    /// The site or client that acted.
    pub actor: SiteId,
    /// Tells apart the handlers of a site that run in one instant.
    pub handler: u64,
    /// What it did.
    pub act: Act,
}

/// What an actor did at an [`Opening`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    /// It sent a message of this kind to this receiver.
    Sent(SiteId, &'static str),
    /// It handled a message of this kind from this sender.
    Handled(SiteId, &'static str),
    /// It began a sync.
    Syncing,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let site = self.site.as_deref().unwrap_or("--");
        match (&self.from, self.lost) {
            (Some(from), None) => write!(f, "{}  {from} -> {site}  ", self.time)?,
            (Some(from), Some(_)) => write!(f, "{}  {from} -x {site}  ", self.time)?,
            (None, _) => write!(f, "{}  {site:<6}  ", self.time)?,
        }
        // A note could otherwise forge a line, or take over the terminal.
        for piece in self.text.split_inclusive(char::is_control) {
            let plain = piece.trim_end_matches(char::is_control);
            f.write_str(plain)?;
            piece[plain.len()..].escape_default().try_for_each(|c| f.write_char(c))?;
        }
        self.lost.map_or(Ok(()), |loss| write!(f, "  ({loss})"))
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(crate::variant_names::<Self>()[*self as usize])
    }
}

/// Trace entries, which print one to a line. This is what a snapshot test pins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace(pub Vec<Entry>);

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
