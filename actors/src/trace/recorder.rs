use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Category, Entry, Filter, Loss, Opening, Recording};
use crate::{Roster, SiteId, Time};

/// Numbers the entries of a run, hashes them, and keeps those that pass the filter.
pub(crate) struct Recorder {
    roster: Arc<Roster>,
    filter: Option<Filter>,
    hasher: Option<Xxh3Default>,
    unhashed: Vec<u8>,
    /// Each text is formatted here first, so that it is allocated once.
    draft: String,
    pub(crate) last_id: u32,
    pub(crate) entries: Vec<Entry>,
    pub(crate) openings: Option<Vec<Opening>>,
}

/// The part of an entry that only a message has.
#[derive(Clone, Copy)]
pub(crate) struct Passage {
    pub(crate) from: SiteId,
    pub(crate) kind: &'static str,
    pub(crate) lost: Option<Loss>,
}

impl Recorder {
    /// A recorder, unless there is nothing for one to do.
    pub(crate) fn new(recording: &Recording, roster: &Arc<Roster>) -> Option<Box<Self>> {
        (recording.trace.is_some() || recording.digest || recording.openings).then(|| {
            Box::new(Self {
                roster: roster.clone(),
                filter: recording.trace.clone(),
                hasher: recording.digest.then(Xxh3Default::new),
                unhashed: Vec::new(),
                draft: String::new(),
                last_id: 0,
                entries: Vec::new(),
                openings: recording.openings.then(Vec::new),
            })
        })
    }

    /// Records an entry and returns its id. A `cause` of 0 is none. The digest takes `content`,
    /// which says all that `text` does and is far cheaper to encode.
    #[inline(never)]
    pub(crate) fn record(
        &mut self,
        (time, cause): (Time, u32),
        event: Category,
        site: Option<SiteId>,
        passage: Option<Passage>,
        content: &impl Serialize,
        text: &dyn Display,
    ) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        let from = passage.map(|passage| passage.from);
        let lost = passage.and_then(|passage| passage.lost);
        if let Some(hasher) = &mut self.hasher {
            let line = (time, event, site, from, lost, content);
            if postcard::to_io(&line, &mut self.unhashed).is_err() {
                let _ = write!(self.unhashed, "{text}");
            }
            if self.unhashed.len() > 4096 {
                hasher.update(&self.unhashed);
                self.unhashed.clear();
            }
        }
        let kind = passage.map(|passage| passage.kind);
        let name = |actor| self.roster.name(actor);
        if let Some(filter) = &self.filter
            && filter.admits(time, event, kind, site.into_iter().chain(from).map(name))
        {
            self.draft.clear();
            let _ = std::fmt::write(&mut self.draft, format_args!("{text}"));
            let text = self.roster.spell(&self.draft).into_owned();
            self.entries.push(Entry {
                id: self.last_id,
                time,
                cause: (cause != 0).then_some(cause),
                event,
                site: site.map(name),
                from: from.map(name),
                kind: kind.map(smol_str::SmolStr::new_static),
                text,
                lost,
                fault: None,
            });
        }
        self.last_id
    }

    pub(crate) fn digest(mut self) -> Option<u64> {
        let hasher = self.hasher.as_mut()?;
        hasher.update(&self.unhashed);
        Some(hasher.digest())
    }
}
