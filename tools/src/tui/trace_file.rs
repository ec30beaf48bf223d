//! Reading a trace in JSON Lines.

use backstay_actors::trace::Entry;
use backstay_scenarios::inputs::{InputError, Source};

use super::log::{Log, MOST_ROWS};

pub(super) fn read(source: &Source) -> Result<Log, InputError> {
    let hint = "write a trace with `backstay run SCENARIO --trace FILE.jsonl`";
    let mut log = Log::default();
    let mut entries = serde_json::Deserializer::from_str(&source.text).into_iter::<Entry>();
    while let Some(entry) = entries.next() {
        let entry =
            entry.map_err(|it| source.json_error(0, (it.line(), it.column()), &it).hint(hint))?;
        let at = entries.byte_offset().saturating_sub(1);
        if log.rows.last().is_some_and(|last| last.id >= entry.id || last.time > entry.time) {
            return Err(source.error(at..at, "this entry is out of order").hint(hint));
        }
        if log.is_full() {
            let message = format!("the trace is past the limit of {MOST_ROWS} entries");
            return Err(source
                .error(at..at, message)
                .hint("narrow it with `--since` and `--until`"));
        }
        log.push(entry);
    }
    if log.rows.is_empty() {
        return Err(source.error(0..0, "the trace is empty").hint(hint));
    }
    Ok(log)
}
