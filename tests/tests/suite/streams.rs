//! Reliable streams, under a site that counts to every other and insists on hearing each in turn.

use backstay::Explorer;
use backstay::actors::{
    Check, Cluster, Context, Duration, Invariant, RequestId, Site, SiteId, WriteAhead,
};
use backstay::protocols::reliable::{self, Carrier, Packet, Streams};

const LAST: u32 = 100;
const PERIOD: Duration = Duration::from_millis(25);

/// The life in which it was sent, or 0 on durable streams, and its place in that life.
type Count = (u32, u32);

struct Counter {
    is_durable: bool,
    streams: Streams<Count>,
    said: Count,
    heard: Vec<Option<Count>>,
    gate: WriteAhead<Self>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Timer {
    Count,
    Streams,
    Synced,
}

impl Site for Counter {
    type Config = bool;
    type Service = ();
    type Message = Packet<Count>;
    type Timer = Timer;
    /// `None` counts a start.
    type Record = Option<reliable::Record<Count>>;

    fn start(&is_durable: &bool, disk: &[Self::Record], cx: &mut Context<Self>) -> Self {
        let (sites, life) = (cx.site_count(), if is_durable { 0 } else { disk.len() as u32 });
        let mut site = Self {
            is_durable,
            streams: match is_durable {
                true => Streams::durable(sites, PERIOD),
                false => Streams::volatile(sites, PERIOD, life),
            },
            said: (life, 0),
            heard: vec![None; sites as usize],
            gate: WriteAhead::new(disk, Timer::Synced),
        };
        for record in disk.iter().flatten() {
            site.streams.replay(record, cx.id());
            match *record {
                reliable::Record::Delivered(from, count) => site.hear(from, count),
                reliable::Record::Broadcast(count) | reliable::Record::Sent(_, count) => {
                    site.said = count;
                }
            }
        }
        site.streams.resume(cx);
        cx.write(None);
        site.on_timer(Timer::Count, cx);
        site
    }

    fn on_request(&mut self, _: RequestId, (): (), _: &mut Context<Self>) {}

    fn on_message(&mut self, from: SiteId, packet: Packet<Count>, cx: &mut Context<Self>) {
        self.streams.receive(from, packet, cx);
        while let Some(count) = self.streams.deliver(from, cx) {
            self.hear(from, count);
        }
        self.gate.guard(cx);
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        match timer {
            Timer::Synced => return self.gate.synced(cx),
            Timer::Streams => self.streams.tick(cx),
            Timer::Count if self.said.1 < LAST => {
                self.said.1 += 1;
                self.streams.broadcast(self.said, cx);
                cx.set_timer(Timer::Count, Duration::from_millis(10));
            }
            Timer::Count => {}
        }
        self.gate.guard(cx);
    }

    fn is_idle(&self) -> bool {
        self.said.1 == LAST && self.streams.is_idle()
    }

    fn guarantees(_: &bool) -> Vec<Check> {
        Vec::new()
    }

    fn invariants(_: &bool) -> Vec<Box<dyn Invariant<Self>>> {
        vec![Box::new(AllHeard)]
    }

    fn kinds() -> Vec<&'static str> {
        Packet::<Count>::kinds()
    }

    fn kind(packet: &Packet<Count>) -> usize {
        packet.kind()
    }
}

impl Counter {
    fn hear(&mut self, from: SiteId, count: Count) {
        let is_next = match self.heard[from.index()].replace(count) {
            Some((life, place)) if life == count.0 => count.1 == place + 1,
            Some((life, _)) => life < count.0 && count.1 == 1,
            // An earlier life of this site may have had the first part.
            None => count.1 == 1 || !self.is_durable,
        };
        assert!(is_next, "{count:?} came out of turn");
    }
}

impl Carrier<Count> for Counter {
    const TICK: Timer = Timer::Streams;

    fn packet(packet: Packet<Count>) -> Packet<Count> {
        packet
    }

    fn record(record: reliable::Record<Count>) -> Self::Record {
        Some(record)
    }
}

struct AllHeard;

impl Invariant<Counter> for AllHeard {
    fn name(&self) -> &'static str {
        "all heard"
    }

    fn check_at_end(&mut self, cluster: &Cluster<Counter>) -> Result<(), String> {
        for (from, sender) in cluster.sites() {
            for (to, receiver) in cluster.sites().filter(|&(to, _)| to != from) {
                let heard = receiver.heard[from.index()];
                let may_have_forgotten = receiver.said.0 > 0;
                if !sender.is_idle() || (heard != Some(sender.said) && !may_have_forgotten) {
                    return Err(format!("{to} has heard {heard:?} from {from}"));
                }
            }
        }
        Ok(())
    }
}

#[test]
fn streams_deliver_once_and_in_order_under_any_faults() {
    for is_durable in [true, false] {
        let text = format!(
            r#"Scenario(protocol: "counter", config: {is_durable}, sites: 3, workload: (clients: 0),
                network: (latency: Uniform("1ms", "12ms"), loss: 0.05, duplicate: 0.05))"#
        );
        let registry = backstay::Registry::default().with::<Counter>("counter");
        let plan = registry.parse("counter", &text).unwrap();
        let exploration = Explorer::runs(400).explore(&plan).unwrap();
        crate::sequencing::assert_clean(&exploration, &text);
    }
}
