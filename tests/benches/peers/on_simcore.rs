//! simcore has no network, so its side only draws each latency.

use std::cell::RefCell;
use std::rc::Rc;

use backstay_tests::workloads::{GOSSIP_PERIOD_MS, Payload, Replicate};
use simcore::{Event, EventHandler, Id, Simulation, SimulationContext};

pub(crate) fn step(simulation: &mut Simulation, events: u64) -> u64 {
    assert!(simulation.steps(events), "the workload never ends");
    events
}

fn send<T: simcore::EventData>(cx: &SimulationContext, to: Id, message: T) {
    cx.emit(message, to, cx.gen_range(0.001..0.010));
}

fn world<H: EventHandler + 'static>(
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
    site: Replicate,
}

pub(crate) fn replicate(sites: u32, seed: u64) -> Simulation {
    world(sites, seed, |cx| {
        if let Some(write) = Replicate::first_write(cx.id()) {
            send(&cx, 0, write);
        }
        PeerReplicate { cx, site: Replicate::default() }
    })
}

impl EventHandler for PeerReplicate {
    fn on(&mut self, event: Event) {
        let message = *event.data.downcast_ref().expect("there is one type of event");
        self.site.react(event.src, message, |to, message| send(&self.cx, to, message));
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

pub(crate) fn gossip(sites: u32, seed: u64) -> Simulation {
    world(sites, seed, |cx| {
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
