//! The world that every scheme is measured in.

use backstay_actors::trace::Filter;
use backstay_protocols::sequencing::{PrimaryHost, ReservationCentre, Timestamp};
use backstay_scenarios::Registry;
use backstay_scenarios::Report;
use serde::Serialize;

/// Updates a second, from all origins together.
pub(super) const RATE: f64 = 10.0;
pub(super) const ORIGINS: f64 = 4.0;
/// Site `a` is the primary or the centre. It has no clients, so that all origins are alike.
pub(super) const SITES: [&str; 5] = ["a", "b", "c", "d", "e"];
/// Updates before this many seconds are left out, since sites are still starting.
pub(super) const WARM_UP: u64 = 5;

/// A protocol with its config.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Scheme {
    pub(super) protocol: &'static str,
    pub(super) config: &'static str,
    /// The inversions per update that theory predicts.
    #[serde(skip)]
    pub(super) predicted: f64,
}

/// λ(1 − 1/n)·E|X − Y|/2, where X and Y are uniform over `width` seconds, so E|X − Y| is a third.
const fn inversions_from_spread(width: f64) -> f64 {
    RATE * (1.0 - 1.0 / ORIGINS) * width / 3.0 / 2.0
}

pub(super) const fn timestamp(config: &'static str) -> Scheme {
    Scheme { protocol: "timestamp", config, predicted: inversions_from_spread(0.010) }
}

/// λ(1 − 1/n)·I/4, for a config whose interval I is a second.
pub(super) const fn centre(config: &'static str) -> Scheme {
    Scheme { protocol: "reservation-centre", config, predicted: RATE * (1.0 - 1.0 / ORIGINS) / 4.0 }
}

pub(super) const fn primary(config: &'static str) -> Scheme {
    Scheme { protocol: "primary-host", config, predicted: inversions_from_spread(0.100) }
}

/// What differs between experiments.
#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub(super) seed: u64,
    pub(super) mix: &'a str,
    pub(super) keys: u32,
    /// Long by default, so that a slow answer does not send a client to another origin.
    pub(super) retry: &'a str,
    pub(super) faults: &'a str,
    pub(super) has_notes: bool,
}

impl Trial<'_> {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, mix: "put: 1", keys: 200, retry: "30s", faults: "", has_notes: false }
    }

    /// The run's report, unless the scheme refuses the mix.
    pub(super) fn run(self, Scheme { protocol, config, .. }: Scheme) -> Option<Report> {
        let Self { seed, mix, keys, retry, faults, has_notes } = self;
        let sites = SITES.map(|name| format!("(name: {name:?})")).join(", ");
        let client_links =
            SITES.map(|name| format!(r#"(from: {name:?}, to: {name:?}, latency: Fixed("1us"))"#));
        let text = format!(
            r#"Scenario(
                protocol: {protocol:?}, config: ({config}), seed: {seed}, duration: "65s",
                sites: [{sites}], clocks: (offset: "5ms"),
                network: (latency: Uniform("50ms", "150ms"), links: [{}]),
                workload: (homes: {:?}, rate: {RATE:?}, arrivals: Poisson, retry: {retry:?},
                    in_flight: 1000, keys: {keys}, mix: ({mix})),
                faults: [{faults}],
            )"#,
            client_links.join(", "),
            &SITES[1..],
        );
        let plan = match registry().parse("study", &text) {
            Err(error) if error.to_string().contains("cannot order") => return None,
            plan => plan.expect("the study's own scenarios are sound"),
        };
        Some(if has_notes { plan.run_traced(Filter::kinds(["note"])) } else { plan.run() })
    }
}

/// These three alone, so that the study's tests do not compile every protocol again.
fn registry() -> Registry {
    Registry::default()
        .with::<PrimaryHost>("primary-host")
        .with::<ReservationCentre>("reservation-centre")
        .with::<Timestamp>("timestamp")
}
