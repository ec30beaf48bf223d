//! A scan at the site that its client asked: it pulls batches from the servers that it is granted.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use backstay_actors::{Context, RequestId, SiteId, Time};
use rand::RngExt;

use super::allocation::Allocation;
use super::consumer::Consumer;
use super::message::{Demand, Grant, Message, Pull, ScanId, Timer};
use super::{Answer, Config, RangeScan, Row, Scan};
use crate::runs::Runs;

/// The gauge of the records that wait for one client.
pub const BUFFERED: &str = "records buffered";
/// A server that owes a batch is asked again after this many ticks, and left after twice as many.
const SILENT_TICKS: u32 = 2;
/// For this many ticks more, another replica is preferred to it.
const AVOIDED_TICKS: u32 = 40;
const KEPT_PROFILES: usize = 64;

type Rows = Vec<(u32, Row)>;

pub(super) struct Cursor {
    id: ScanId,
    pub(super) scan: Scan,
    /// For each unfinished partition, the keys still to come. A new server starts from there.
    pub(super) remaining: BTreeMap<u32, Range<u32>>,
    /// The same partitions, in a form that is cheap to send.
    unfinished: Runs,
    /// The one that was pulled from longest ago is first.
    pub(super) streams: VecDeque<Stream>,
    pub(super) allocation: Allocation,
    pub(super) consumer: Consumer,
    seen: u64,
    serial: u64,
    /// When the number of streams was last added to the window's mean.
    counted: Time,
}

pub(super) struct Stream {
    pub(super) grant: Grant,
    /// The keys that are not yet asked for.
    unasked: Range<u32>,
    /// The batches asked for, in order, each with its records once they are here.
    pulls: VecDeque<(Pull, Option<Rows>)>,
    silent_ticks: u32,
}

impl Cursor {
    /// Call this before the streams change.
    fn count_streams(&mut self, config: &Config, now: Time) {
        let share = (now - self.counted).as_secs_f64() / config.window.as_secs_f64();
        self.consumer.sample.granted += share * self.streams.len() as f64;
        self.counted = now;
    }

    /// Back-pressure: asks only for what the buffer is sure to have room for.
    fn pull(&mut self, config: &Config, cx: &mut Context<RangeScan>) {
        let (pipeline, batch) = (config.pipeline() as usize, config.batch as usize);
        let capacity = config.buffer as usize + self.streams.len() * pipeline * batch;
        let asked: usize = self.streams.iter().map(|stream| stream.pulls.len()).sum();
        let room = capacity.saturating_sub(self.consumer.buffered as usize + asked * batch);
        for _ in 0..room / batch {
            let has_room = |it: &Stream| !it.unasked.is_empty() && it.pulls.len() < pipeline;
            let next = self.streams.iter().position(has_room);
            let Some(mut stream) = next.and_then(|at| self.streams.remove(at)) else { return };
            let (from, to) =
                (stream.unasked.start, stream.unasked.end.min(stream.unasked.start + config.batch));
            stream.unasked.start = to;
            let pull = Pull { scan: self.id, from, to, test: self.scan.test };
            cx.send(stream.grant.server, Message::Pull(pull));
            stream.pulls.push_back((pull, None));
            self.streams.push_back(stream);
        }
    }

    fn demand(
        &mut self,
        silent: &BTreeMap<SiteId, u32>,
        config: &Config,
        cx: &mut Context<RangeScan>,
    ) {
        self.serial += 1;
        let demand = Demand {
            scan: self.id,
            serial: self.serial,
            priority: self.scan.priority,
            wanted: self.allocation.wanted,
            running: self.streams.iter().map(|stream| stream.grant).collect(),
            seen: self.seen,
            unfinished: self.unfinished.clone(),
            silent: silent.keys().copied().collect(),
        };
        cx.send(SiteId(config.scheduler), Message::Demand(Box::new(demand)));
    }
}

impl RangeScan {
    pub(super) fn open_scan(&mut self, request: RequestId, scan: Scan, cx: &mut Context<Self>) {
        if self.cursors.contains_key(&request) {
            return;
        }
        let (config, now) = (&self.config, cx.monotonic());
        let to = scan.to.unwrap_or(config.records);
        let part = |partition| {
            let keys = config.keys_of(partition);
            (partition, keys.start.max(scan.from)..keys.end.min(to))
        };
        let partitions = config.partition_of(scan.from)..=config.partition_of(to.saturating_sub(1));
        let remaining: BTreeMap<_, _> =
            partitions.map(part).filter(|(_, keys)| !keys.is_empty()).collect();
        let mut unfinished = Runs::default();
        remaining.keys().for_each(|&partition| unfinished.add(partition..partition + 1));
        let cursor = Cursor {
            id: ScanId { request, attempt: cx.random().random() },
            remaining,
            unfinished,
            streams: VecDeque::new(),
            allocation: Allocation::new(scan.servers.unwrap_or(1)),
            consumer: Consumer::new(request, now),
            scan,
            seen: 0,
            serial: 0,
            counted: now,
        };
        cx.set_timer(Timer::Window(request), config.window);
        self.cursors.insert(request, cursor);
        self.proceed(request, cx);
        self.renew_demand(request, cx);
    }

    fn renew_demand(&mut self, request: RequestId, cx: &mut Context<Self>) {
        if let Some(cursor) = self.cursors.get_mut(&request) {
            cursor.demand(&self.silent, &self.config, cx);
        }
    }

    /// Feeds the client, pulls more, and answers once all is consumed.
    fn proceed(&mut self, request: RequestId, cx: &mut Context<Self>) {
        let Some(cursor) = self.cursors.get_mut(&request) else { return };
        cursor.consumer.take(&cursor.scan, self.config.window, cx);
        if !cursor.remaining.is_empty() || cursor.consumer.buffered > 0 {
            cursor.pull(&self.config, cx);
        } else if let Some(Cursor { id, consumer, .. }) = self.close_scan(request, cx) {
            cx.reply(request, Answer::Rows(consumer.rows));
            cx.send(SiteId(self.config.scheduler), Message::Release(id));
            self.profiles.push_front(consumer.profile);
            self.profiles.truncate(KEPT_PROFILES);
        }
    }

    fn close_scan(&mut self, request: RequestId, cx: &mut Context<Self>) -> Option<Cursor> {
        cx.cancel_timer(Timer::Window(request));
        cx.cancel_timer(Timer::Consumed(request));
        self.cursors.remove(&request)
    }

    pub(super) fn on_duplicate(&mut self, scan: ScanId, cx: &mut Context<Self>) {
        if self.cursors.get(&scan.request).is_some_and(|cursor| cursor.id == scan) {
            self.close_scan(scan.request, cx);
        }
    }

    pub(super) fn on_grants(&mut self, scan: ScanId, grants: &[Grant], cx: &mut Context<Self>) {
        let Some(cursor) = self.cursors.get_mut(&scan.request).filter(|it| it.id == scan) else {
            return cx.send(SiteId(self.config.scheduler), Message::Release(scan));
        };
        cursor.count_streams(&self.config, cx.monotonic());
        let (seen, mut has_declined) = (cursor.seen, false);
        for &grant in grants.iter().filter(|grant| grant.number > seen) {
            cursor.seen = cursor.seen.max(grant.number);
            if let Some(unasked) = cursor.remaining.get(&grant.partition).cloned()
                && cursor.streams.len() < cursor.allocation.wanted as usize
                && cursor.streams.iter().all(|stream| stream.grant.partition != grant.partition)
            {
                cursor.streams.push_front(Stream {
                    grant,
                    unasked,
                    pulls: VecDeque::new(),
                    silent_ticks: 0,
                });
            } else {
                has_declined = true;
            }
        }
        self.proceed(scan.request, cx);
        if has_declined {
            self.renew_demand(scan.request, cx);
        }
    }

    pub(super) fn on_batch(&mut self, scan: ScanId, from: u32, rows: Rows, cx: &mut Context<Self>) {
        let Some(cursor) = self.cursors.get_mut(&scan.request).filter(|it| it.id == scan) else {
            return;
        };
        cursor.count_streams(&self.config, cx.monotonic());
        let partition = self.config.partition_of(from);
        let stream = cursor.streams.iter_mut().find(|stream| stream.grant.partition == partition);
        let Some((stream, keys)) = stream.zip(cursor.remaining.get_mut(&partition)) else { return };
        let Some(slot) = stream.pulls.iter_mut().find(|slot| slot.0.from == from) else { return };
        (slot.1, stream.silent_ticks) = (Some(rows), 0);
        if cursor.consumer.sample.examined == 0 && cursor.consumer.profile.samples.is_empty() {
            // The wait for the first batch would lower the first window, and flatter the second.
            cx.set_timer(Timer::Window(scan.request), self.config.window);
            cursor.consumer.sample.granted = 0.0;
        }
        // A record goes to the client only as the partition's cursor passes it, and so only once.
        while let Some((pull, Some(rows))) = stream.pulls.pop_front_if(|slot| slot.1.is_some()) {
            keys.start = pull.to;
            cursor.consumer.deliver(rows, pull.to - pull.from, cx.monotonic());
        }
        cx.gauge(BUFFERED, cursor.consumer.buffered.into());
        let is_finished = keys.start == keys.end;
        if is_finished {
            cursor.remaining.remove(&partition);
            cursor.unfinished.remove(partition);
            cursor.streams.retain(|stream| stream.grant.partition != partition);
        }
        self.proceed(scan.request, cx);
        if is_finished {
            self.renew_demand(scan.request, cx);
        }
    }

    pub(super) fn on_consumed(&mut self, request: RequestId, cx: &mut Context<Self>) {
        self.cursors.entry(request).and_modify(|cursor| cursor.consumer.finish());
        self.proceed(request, cx);
    }

    pub(super) fn on_window(&mut self, request: RequestId, cx: &mut Context<Self>) {
        let (Some(cursor), config) = (self.cursors.get_mut(&request), &self.config) else { return };
        cx.set_timer(Timer::Window(request), config.window);
        cursor.count_streams(config, cx.monotonic());
        let (before, is_adaptive) = (cursor.allocation.wanted, cursor.scan.servers.is_none());
        cursor.consumer.sample.wanted = before;
        cursor.consumer.sample.is_probe = is_adaptive && cursor.allocation.is_probing();
        let sample = cursor.consumer.close_window(&cursor.scan, cx);
        if is_adaptive {
            let partitions = cursor.remaining.keys().take(config.choices());
            let holders: BTreeSet<_> = partitions.flat_map(|&it| config.replicas(it)).collect();
            let usable = holders.len().min(cursor.remaining.len()) as u32;
            cursor.allocation.adapt(sample, usable, config, cx.random());
        }
        let wanted = cursor.allocation.wanted;
        if wanted != before {
            let rate = f64::from(sample.consumed) / config.window.as_secs_f64();
            cx.note(format_args!("{request} consumed {rate:.0}/s with K={before}; now K={wanted}"));
            if cursor.streams.len() > wanted as usize {
                cx.sometimes("a scan gives a server back");
                cursor.streams.truncate(wanted as usize);
            }
        }
        self.proceed(request, cx);
        if wanted != before {
            self.renew_demand(request, cx);
        }
    }

    pub(super) fn repair_scans(&mut self, cx: &mut Context<Self>) {
        self.silent.retain(|_, ticks| {
            *ticks += 1;
            *ticks < AVOIDED_TICKS
        });
        for cursor in self.cursors.values_mut() {
            cursor.count_streams(&self.config, cx.monotonic());
            cursor.streams.retain_mut(|Stream { grant, pulls, silent_ticks, .. }| {
                *silent_ticks += u32::from(!pulls.is_empty());
                if *silent_ticks >= 2 * SILENT_TICKS {
                    let from = cursor.remaining[&grant.partition].start;
                    cx.note(format_args!("leaves {grant:?}, to resume from {from}"));
                    cx.sometimes("a scan leaves a silent server");
                    self.silent.insert(grant.server, 0);
                    return false;
                }
                for (pull, _) in
                    pulls.iter().filter(|it| *silent_ticks >= SILENT_TICKS && it.1.is_none())
                {
                    cx.sometimes("a batch is asked for again");
                    cx.send(grant.server, Message::Pull(*pull));
                }
                true
            });
            cursor.demand(&self.silent, &self.config, cx);
        }
    }
}
