//! The kernel beside simcore, on the same workloads. Rates are events, or short runs, a second.
//!
//! simcore has no network, so its side only draws each latency. Ours runs the whole link model.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use backstay::actors::Site;
use backstay::actors::kernel::Kernel;
use backstay_tests::timing::{side_by_side, wanted};
use backstay_tests::workloads::{
    BACKUPS, CLIENTS, GOSSIP_PERIOD_MS, Gossip, Payload, Replicate, Replication, started,
};
use simcore::{Event, EventHandler, Id, Simulation, SimulationContext};

const REPLICATE_SITES: u32 = 1 + BACKUPS + CLIENTS;
const EVENTS: u64 = 2_000_000;
const SHORT_RUNS: u64 = 2_000;
const SHORT_RUN_EVENTS: u64 = 1_000;

pub(crate) fn run() {
    long_run::<Replicate>("replicate", REPLICATE_SITES, peer_replicate);
    side_by_side(
        "short-runs",
        || {
            short_runs(|seed| {
                step(&mut started::<Replicate>(REPLICATE_SITES, seed), SHORT_RUN_EVENTS)
            })
        },
        || {
            short_runs(|seed| {
                step_peer(&mut peer_replicate(REPLICATE_SITES, seed), SHORT_RUN_EVENTS)
            })
        },
    );
    long_run::<Gossip>("gossip-4096", 4_096, peer_gossip);
    long_run::<Gossip>("gossip-100k", 100_000, peer_gossip);
}

fn long_run<S: Site>(name: &str, sites: u32, build_peer: fn(u32, u64) -> Simulation) {
    if wanted(name) {
        let (mut ours, mut peer) = (started::<S>(sites, 1), build_peer(sites, 1));
        side_by_side(name, || step(&mut ours, EVENTS), || step_peer(&mut peer, EVENTS));
    }
}

fn short_runs(run: impl Fn(u64) -> u64) -> u64 {
    black_box((0..SHORT_RUNS).map(run).sum::<u64>());
    SHORT_RUNS
}

fn step<S: Site>(kernel: &mut Kernel<S>, events: u64) -> u64 {
    let before = kernel.events();
    assert!(kernel.step(events), "the workload never ends");
    kernel.events() - before
}

fn step_peer(simulation: &mut Simulation, events: u64) -> u64 {
    assert!(simulation.steps(events), "the workload never ends");
    events
}

fn send<T: simcore::EventData>(cx: &SimulationContext, to: Id, message: T) {
    cx.emit(message, to, cx.gen_range(0.001..0.010));
}

fn peer_world<H: EventHandler + 'static>(
    sites: u32,
    seed: u64,
    start: impl Fn(SimulationContext) -> H,
) -> Simulation {
    let mut simulation = Simulation::new(seed);
    for site in 0..sites {
        let name = site.to_string();
        let handler = start(simulation.create_context(&name));
        simulation.add_handler(&name, Rc::new(RefCell::new(handler)));
    }
    simulation
}

struct PeerReplicate {
    cx: SimulationContext,
    acks: [u8; CLIENTS as usize],
    stored: Payload,
    completed: u64,
}

fn peer_replicate(sites: u32, seed: u64) -> Simulation {
    peer_world(sites, seed, |cx| {
        if cx.id() > BACKUPS {
            send(&cx, 0, Replication::Write([0; 32]));
        }
        PeerReplicate { cx, acks: Default::default(), stored: [0; 32], completed: 0 }
    })
}

impl EventHandler for PeerReplicate {
    fn on(&mut self, event: Event) {
        match *event.data.downcast_ref().expect("there is one type of event") {
            Replication::Write(payload) => {
                self.stored = payload;
                for backup in 1..=BACKUPS {
                    send(&self.cx, backup, Replication::Copy(event.src, payload));
                }
            }
            Replication::Copy(client, payload) => {
                self.stored = payload;
                send(&self.cx, event.src, Replication::Ack(client));
            }
            Replication::Ack(client) => {
                let acks = &mut self.acks[(client - BACKUPS - 1) as usize];
                *acks += 1;
                if u32::from(*acks) == BACKUPS {
                    *acks = 0;
                    send(&self.cx, client, Replication::Done);
                }
            }
            Replication::Done => {
                self.completed += 1;
                send(&self.cx, event.src, Replication::Write([self.completed as u8; 32]));
            }
        }
    }
}

const PERIOD: f64 = GOSSIP_PERIOD_MS as f64 / 1e3;

struct PeerGossip {
    cx: SimulationContext,
    sites: u32,
    heard: u64,
}

#[derive(Clone, serde::Serialize)]
struct Tick;

fn peer_gossip(sites: u32, seed: u64) -> Simulation {
    peer_world(sites, seed, |cx| {
        cx.emit_self(Tick, cx.gen_range(0.0..PERIOD));
        PeerGossip { cx, sites, heard: 0 }
    })
}

impl EventHandler for PeerGossip {
    fn on(&mut self, event: Event) {
        if event.data.is::<Tick>() {
            let peer = self.cx.gen_range(0..self.sites - 1);
            let payload: Payload = [self.heard as u8; 32];
            send(&self.cx, peer + u32::from(peer >= self.cx.id()), payload);
            self.cx.emit_self(Tick, PERIOD);
        } else {
            self.heard += 1;
        }
    }
}
