//! A site that does what its configuration says, for testing the world around it.

use backstay::actors::{Context, Duration, RequestId, Site, SiteId};
use backstay::{Filter, Plan};
use serde::{Deserialize, Serialize};

pub(crate) struct Puppet(Vec<Cue>);

/// A site's number, a time on its monotonic clock, and what it does then.
type Cue = (u32, Duration, Act);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Act {
    Send(u32, u32),
    /// Sends this many numbered messages at once.
    Burst(u32, u32),
    Bulk(u32, u64),
    Write(u32),
    Sync,
    Compact(u32),
    Alarm(u32, Duration),
    Cancel(u32),
    ReadClock,
    Panic,
    Spin,
    Storm,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Ping(u32),
    Bulk(u64),
    Storm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Timer {
    Cue(usize),
    Alarm(u32),
    Synced,
    Spin,
}

impl Site for Puppet {
    type Config = Vec<Cue>;
    type Service = ();
    type Message = Message;
    type Timer = Timer;
    type Record = u32;

    fn start(cues: &Vec<Cue>, disk: &[u32], cx: &mut Context<Self>) -> Self {
        let now = cx.monotonic().elapsed();
        if !now.is_zero() {
            cx.note(format_args!("reads {disk:?}"));
        }
        for (position, (site, at, _)) in cues.iter().enumerate() {
            if *site == cx.id().0 && *at >= now {
                cx.set_timer(Timer::Cue(position), *at - now);
            }
        }
        Self(cues.clone())
    }

    fn on_request(&mut self, _: RequestId, (): (), _: &mut Context<Self>) {}

    fn on_message(&mut self, _: SiteId, message: Message, cx: &mut Context<Self>) {
        if let Message::Storm = message {
            (0..8).for_each(|_| cx.broadcast(Message::Storm));
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let act = match timer {
            Timer::Cue(position) => self.0[position].2.clone(),
            Timer::Alarm(number) => return cx.note(format_args!("alarm {number}")),
            Timer::Synced => return,
            Timer::Spin => Act::Spin,
        };
        match act {
            Act::Send(to, number) => cx.send(SiteId(to), Message::Ping(number)),
            Act::Burst(to, count) => (0..count).for_each(|n| cx.send(SiteId(to), Message::Ping(n))),
            Act::Bulk(to, bytes) => cx.send(SiteId(to), Message::Bulk(bytes)),
            Act::Write(record) => cx.write(record),
            Act::Sync => cx.sync(Timer::Synced),
            Act::Compact(record) => cx.compact(vec![record]),
            Act::Alarm(number, after) => cx.set_timer(Timer::Alarm(number), after),
            Act::Cancel(number) => cx.cancel_timer(Timer::Alarm(number)),
            Act::ReadClock => cx.note(format_args!("clock {}", cx.now())),
            Act::Panic => panic!("on cue"),
            Act::Spin => cx.set_timer(Timer::Spin, Duration::ZERO),
            Act::Storm => cx.broadcast(Message::Storm),
        }
    }

    fn cargo_bytes(message: &Message) -> u64 {
        if let Message::Bulk(bytes) = message { *bytes } else { 0 }
    }
}

/// Sites a, b and c following `cues`, 10 ms apart unless `fields` has a network.
#[track_caller]
pub(crate) fn show(cues: &str, fields: &str) -> Plan {
    let network =
        if fields.contains("network:") { "" } else { r#"network: (latency: Fixed("10ms")),"# };
    let sites = if fields.contains("sites:") {
        ""
    } else {
        r#"sites: [(name: "a"), (name: "b"), (name: "c")],"#
    };
    crate::plan(
        "puppet",
        &format!(
            "config: [{cues}], {sites} {network} workload: (clients: 0), expect: [], {fields}"
        ),
    )
}

/// The messages, notes and syncs of such a run, with single spaces and whole milliseconds.
#[track_caller]
pub(crate) fn lines(cues: &str, fields: &str) -> Vec<String> {
    let report = show(cues, fields).run_traced(Filter::kinds(["message", "note", "sync"]));
    report.assert_passed();
    let entries = report.trace.0.iter().filter(|entry| entry.site.is_some());
    let tidy = |line: String| {
        line.replace(".000ms", "ms").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    entries.map(|entry| tidy(entry.to_string())).collect()
}
