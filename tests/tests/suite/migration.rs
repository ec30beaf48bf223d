//! The `placement` protocol.

use std::collections::BTreeSet;

use backstay::actors::trace::Entry;
use backstay::actors::{Duration, SiteId};
use backstay::protocols::placement::spring::Problem;
use backstay::protocols::placement::{Config, Op, PlacementSite};
use backstay::scenarios::schema::Part;
use backstay::{Explorer, Filter, Plan, Report, Verdict};

use crate::plan;

fn mean_read_ms(plan: &Plan) -> f64 {
    let report = plan.run();
    report.assert_passed();
    let is_read =
        |index: usize| !matches!(report.history.request(index).get(), Some(Op::Update(..)));
    let reads = report.history.timings().enumerate().filter(|(index, _)| is_read(*index));
    let latencies: Vec<_> =
        reads.map(|(_, timing)| timing.latency().unwrap().as_millis_f64()).collect();
    latencies.iter().sum::<f64>() / latencies.len() as f64
}

fn actor(report: &Report) -> &PlacementSite {
    &report.sites::<PlacementSite>().unwrap()[0].1
}

#[test]
fn following_the_sun_halves_the_read_latency_of_the_best_fixed_placement() {
    let moving = backstay::load("placement/follow-the-sun").unwrap();
    // Every fragment has the same readers, so the best fixed placement gives all the same pair.
    let pairs = (0..5).flat_map(|owner| {
        (0..5).filter(move |&other| other != owner).map(move |other| vec![owner, other])
    });
    let fixed = pairs.map(|pair| {
        let config = Config { migrate: false, initial: vec![pair], ..Config::default() };
        mean_read_ms(&moving.with(|scenario| scenario.config = Some(Part::new(config))).unwrap())
    });
    let (moving_ms, fixed_ms) = (mean_read_ms(&moving), fixed.fold(f64::MAX, f64::min));
    assert!(moving_ms <= fixed_ms / 2.0, "{moving_ms} against {fixed_ms}");
    assert!(actor(&moving.run()).holders().iter().all(|holders| holders.len() == 2));
}

#[test]
fn on_a_steady_load_migrations_stop_and_the_cost_is_as_predicted() {
    let regions = backstay::load("placement/follow-the-sun").unwrap().scenario().clone();
    let plan = plan(
        "placement",
        r#"sites: 5, duration: "200s", workload: (clients: 5, rate: 200, keys: 10), config: (size_kb: 1000, period: "5s")"#,
    );
    let plan = plan.with(|scenario| {
        (scenario.sites, scenario.network.latency) = (regions.sites, regions.network.latency)
    });
    let report = plan.unwrap().run_traced(Filter::all());
    report.assert_passed();
    let trace = &report.trace.0;
    let is_late = |entry: &&Entry| entry.time.elapsed() >= Duration::from_secs(100);
    let is_order = |entry: &Entry| entry.kind.as_deref() == Some("Migrate");
    assert!(trace.iter().any(is_order));
    assert_eq!(trace.iter().filter(is_late).find(|entry| is_order(entry)), None);

    // What the network really carried: each kilobyte, by its time in flight.
    let cost = |entry: &Entry| {
        let kb: f64 = entry.text.strip_suffix(" KB")?.rsplit_once(' ')?.1.parse().ok()?;
        Some(kb * (entry.time - trace[entry.cause? as usize - 1].time).as_millis_f64())
    };
    let simulated = trace.iter().filter(is_late).filter_map(cost).sum::<f64>() / 100.0;
    let snapshot = actor(&report).snapshot(|site: SiteId| site.0.to_string()).unwrap();
    let problem = Problem::new(&snapshot).unwrap();
    let predicted = problem.score(&problem.initial()).energy / snapshot.period_s.unwrap();
    assert!((predicted / simulated - 1.0).abs() < 0.1, "{predicted} against {simulated}");
}

#[test]
fn the_explorer_finds_nothing_and_reaches_every_mark() {
    let exploration = Explorer::runs(1_000)
        .explore(&plan("placement", "sites: 4, workload: (clients: 4, keys: 4)"))
        .unwrap();
    exploration.assert_passed();
    assert_eq!(exploration.unreached(), [""; 0]);
    for fields in [
        "sites: 1",
        "sites: 3, config: (copies: 1, replicate: false)",
        "sites: 4, config: (copies: 3), workload: (rate: 300)",
    ] {
        Explorer::runs(150).explore(&plan("placement", fields)).unwrap().assert_passed();
    }
}

#[test]
fn no_single_deviation_breaks_a_migration() {
    let plan = backstay::load("placement/migration").unwrap();
    Explorer { exhaustive: Some(1), ..Explorer::default() }.explore(&plan).unwrap().assert_passed();
}

#[test]
fn each_invariant_fails_when_disks_are_wiped() {
    // It does not claim to survive this: an empty disk stands for the first placement.
    let failures = |site| {
        let faults = format!(r#"faults: [(at: "5s", fault: Wipe("s{site}"), lasting: "100ms")]"#);
        let report =
            plan("placement", &format!("sites: 4, workload: (clients: 4), {faults}")).run();
        report.judgements.into_iter().filter(|judgement| judgement.verdict == Verdict::Fail)
    };
    let failed: BTreeSet<_> =
        (0..4).flat_map(failures).map(|judgement| judgement.check.to_string()).collect();
    let all = ["enough copies", "fresh reads", "one owner", "updates kept"];
    assert!(all.iter().all(|name| failed.contains(&format!("Invariant({name})"))), "{failed:?}");
}

#[test]
fn the_debugger_shows_the_replica_map() {
    let app = backstay::tui::App::new(backstay::load("placement/migration").unwrap());
    let mut screen = backstay_tests::screen::Screen::new(app, 80, 24);
    insta::assert_snapshot!("replica-map", screen.keys("/Copy\n\t\t\t\t").text());
}
