//! The kernel beside other simulators, on the same workloads. Rates are events, or short runs, a
//! second. Ours always runs the whole link model.

use std::hint::black_box;

use backstay::actors::Site;
use backstay::actors::kernel::Kernel;
use backstay_tests::timing::{side_by_side, wanted};
use backstay_tests::workloads::{Gossip, Replicate, started};
use simcore::Simulation;

use crate::{on_simcore, on_stateright, on_turmoil};

const EVENTS: u64 = 2_000_000;
const SHORT_RUNS: u64 = 2_000;
const SHORT_RUN_EVENTS: u64 = 1_000;

pub(crate) fn run() {
    long_run::<Replicate>("replicate", Replicate::SITES, on_simcore::replicate);
    side_by_side(
        "short-runs",
        || {
            short_runs(|seed| {
                step(&mut started::<Replicate>(Replicate::SITES, seed), SHORT_RUN_EVENTS)
            })
        },
        || {
            short_runs(|seed| {
                on_simcore::step(
                    &mut on_simcore::replicate(Replicate::SITES, seed),
                    SHORT_RUN_EVENTS,
                )
            })
        },
    );
    long_run::<Gossip>("gossip-4096", 4_096, on_simcore::gossip);
    long_run::<Gossip>("gossip-100k", 100_000, on_simcore::gossip);
    #[cfg(madsim)]
    replicate_beside("madsim", || crate::on_madsim::replicate(EVENTS / 10));
    replicate_beside("turmoil", || on_turmoil::replicate(EVENTS / 40));
    replicate_beside("stateright", || on_stateright::replicate(EVENTS / 40, SHORT_RUN_EVENTS));
}

/// These peers are slower, so they get fewer events: still too many for their start to matter.
fn replicate_beside(name: &str, peer: impl FnMut() -> u64) {
    let mut ours = started::<Replicate>(Replicate::SITES, 1);
    side_by_side(name, || step(&mut ours, EVENTS), peer);
}

fn long_run<S: Site>(name: &str, sites: u32, build_peer: fn(u32, u64) -> Simulation) {
    if wanted(name) {
        let (mut ours, mut peer) = (started::<S>(sites, 1), build_peer(sites, 1));
        side_by_side(name, || step(&mut ours, EVENTS), || on_simcore::step(&mut peer, EVENTS));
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
