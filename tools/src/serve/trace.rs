//! Sites' traces: a file for each start of each site, and their merging into one.
//!
//! An entry is known by its site and its time. A site never uses a time twice, nor one that is
//! before the cause's, so the order of times is causal even where clocks disagree.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use backstay_actors::serve::Sight;
use backstay_actors::trace::{Category, Entry};
use backstay_actors::{RequestId, Roster, SiteId, Time};
use backstay_scenarios::inputs::Source;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};

use crate::InputError;
use crate::output::unwritable;

const MOST_ENTRIES: u32 = 1_000_000;

/// The time of a trace entry, or 0 for none.
pub(super) type Cause = i64;

#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(flatten)]
    entry: Entry,
    /// The site that wrote it.
    writer: SmolStr,
    /// The cause is the sender's entry, for a message, and otherwise the writer's.
    cause_ns: Cause,
}

pub(super) struct Tracer {
    /// Absent once it is full or has failed.
    file: Option<BufWriter<File>>,
    entries: u32,
    last: Cause,
}

impl Tracer {
    pub(super) fn create(folder: &Path, stem: &str) -> Result<Self, InputError> {
        let free = (1..).map(|start| folder.join(format!("{stem}.{start}.jsonl")));
        let path = free.into_iter().find(|path| !path.exists()).expect("the numbers never end");
        let file = fs::create_dir_all(folder).and_then(|()| File::create_new(&path));
        let file = file.map_err(|error| unwritable(&path, &error));
        Ok(Self { file: Some(BufWriter::new(file?)), entries: 0, last: 0 })
    }

    pub(super) fn record(
        &mut self,
        roster: &Roster,
        own: SiteId,
        (now, cause_ns): (Time, Cause),
        sight: Sight,
        text: fmt::Arguments,
    ) -> Cause {
        let Some(file) = &mut self.file else { return 0 };
        let client = |id: RequestId| format_smolstr!("client{}", id.session.client);
        let writer = roster.name(own);
        let here = |event| (event, writer.clone(), None, None);
        let message = |from, to, kind: &str| (Category::Message, to, Some(from), Some(kind.into()));
        let (event, site, from, kind) = match sight {
            Sight::Message(from, kind) => message(roster.name(from), writer.clone(), kind),
            Sight::Request(id) => message(client(id), writer.clone(), "Request"),
            Sight::Answer(id, kind) => message(writer.clone(), client(id), kind),
            Sight::Start => here(Category::Start),
            Sight::Timer => here(Category::Timer),
            Sight::Sync => here(Category::Sync),
            Sight::Role => here(Category::Role),
            Sight::Note => here(Category::Note),
        };
        self.entries += 1;
        self.last = now.as_nanos().max(self.last.max(cause_ns).saturating_add(1));
        let entry = Entry {
            id: self.entries,
            time: Time::from_nanos(self.last),
            cause: None,
            event,
            site: Some(site),
            from,
            kind,
            text: roster.spell(&text.to_string()).into_owned(),
            lost: None,
            fault: None,
        };
        let written = serde_json::to_writer(&mut *file, &Line { entry, writer, cause_ns });
        let written = written.map_err(io::Error::from).and_then(|()| writeln!(file));
        self.end_unless(written.and(match self.entries {
            MOST_ENTRIES => Err(io::Error::other(format!("it has {MOST_ENTRIES} entries"))),
            _ => Ok(()),
        }));
        self.last
    }

    pub(super) fn flush(&mut self) {
        let flushed = self.file.as_mut().map_or(Ok(()), Write::flush);
        self.end_unless(flushed);
    }

    /// The site matters more than its trace, and goes on.
    fn end_unless(&mut self, written: io::Result<()>) {
        if let Err(error) = written {
            tracing::warn!("the trace ends here: {error}");
            self.file = None;
        }
    }
}

/// The traces that served sites wrote into a folder, as one, in the form that `run --trace` writes.
pub(crate) fn merge(folder: &Path, limit_mib: u64) -> Result<Source, InputError> {
    let hint = "write traces with `backstay serve --trace DIR`";
    let unreadable =
        |e: io::Error| InputError::new(format!("cannot read {}: {e}", folder.display()));
    let (mut paths, mut size) = (Vec::new(), 0);
    for file in folder.read_dir().map_err(unreadable)? {
        let path = file.map_err(unreadable)?.path();
        if path.is_file() && path.extension().is_some_and(|ending| ending == "jsonl") {
            size += path.metadata().map_err(unreadable)?.len();
            paths.push(path);
        }
    }
    if size > limit_mib << 20 {
        let message = format!("{} is past the limit of {limit_mib} MiB", folder.display());
        return Err(InputError::new(message).hint("move some of its files away"));
    }
    let mut lines = Vec::new();
    for path in paths {
        // A site that is killed may leave half a line, and half a character in it.
        let bytes = fs::read(&path).map_err(unreadable)?;
        let whole = bytes.split_inclusive(|&byte| byte == b'\n').filter(|it| it.ends_with(b"\n"));
        for (number, line) in (1..).zip(whole) {
            lines.push(serde_json::from_slice::<Line>(line).map_err(|_| {
                let place = path.display();
                InputError::new(format!("{place}:{number}: this is no site's trace")).hint(hint)
            })?);
        }
    }
    lines.sort_by(|a, b| (a.entry.time, &a.writer).cmp(&(b.entry.time, &b.writer)));
    let Some(start) = lines.first().map(|line| line.entry.time) else {
        return Err(InputError::new(format!("{} has no traces", folder.display())).hint(hint));
    };
    let (mut ids, mut text) = (FxHashMap::default(), String::new());
    for (id, Line { entry, writer, cause_ns }) in (1..).zip(lines) {
        let cause = ids.get(&(entry.from.clone().unwrap_or(writer.clone()), cause_ns)).copied();
        ids.insert((writer, entry.time.as_nanos()), id);
        let entry = Entry { id, cause, time: Time::ZERO + (entry.time - start), ..entry };
        text += &serde_json::to_string(&entry).expect("an entry is plain data");
        text.push('\n');
    }
    Ok(Source::new(folder.display().to_string(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_follows_its_cause_though_the_receivers_clock_is_behind() {
        let (folder, roster) = (tempfile::tempdir().unwrap(), Roster::numbered(2));
        let record = |site, now, cause, sight| {
            let mut tracer = Tracer::create(folder.path(), "site").unwrap();
            let when = (Time::from_nanos(now), cause);
            tracer.record(&roster, SiteId(site), when, sight, format_args!("text"))
        };
        let sent = record(1, 9_000, 0, Sight::Start);
        record(0, 5, sent, Sight::Message(SiteId(1), "Ping"));
        fs::write(folder.path().join("killed.jsonl"), b"{\"text\": \"\xc3").unwrap();

        let text = merge(folder.path(), 1).unwrap().text;
        let entries: Vec<Entry> = text.lines().flat_map(serde_json::from_str).collect();
        let [first, second] = &entries[..] else { panic!("{text}") };
        assert_eq!((second.cause, &second.from), (Some(first.id), &first.site));
        assert!(merge(folder.path(), 0).unwrap_err().message.contains("past the limit"));
    }
}
