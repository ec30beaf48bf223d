//! The planning formulas, against long simulated runs.

use std::collections::BTreeMap;

use backstay::protocols::analysis::availability::{Host, Repair};
use backstay::protocols::analysis::query::{
    Confidence, Operation, Query, Sample, Shipment, Volume, draw,
};
use backstay::protocols::analysis::response::{Queue, choose};
use backstay::protocols::analysis::units::Bytes;
use backstay::scenarios::compare::Estimate;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::puppet::show;

const RUNS: u64 = 30;
/// Student's t for 99.9% over that for 95%, with this many runs. Some 25 figures are compared, so
/// right formulas all pass together about 97 times in 100.
const WIDENING: f64 = 1.789;

/// Each formula must lie in the 99.9% interval of its figure's runs, which must be narrow.
#[track_caller]
fn assert_agree<const N: usize>(formulas: [f64; N], run: impl Fn(u64) -> [f64; N]) {
    let runs: Vec<_> = (0..RUNS).map(run).collect();
    for (at, formula) in formulas.into_iter().enumerate() {
        let estimate = Estimate::new(&runs.iter().map(|run| run[at]).collect::<Vec<_>>()).unwrap();
        let margin = estimate.ci95.unwrap() * WIDENING;
        assert!((estimate.mean - formula).abs() <= margin, "figure {at}: {formula}, {estimate:?}");
        assert!(margin < 0.1 * formula, "figure {at}: {estimate:?} is too wide to tell");
    }
}

/// When each of three sites was down, in a run of the simulator.
pub(crate) fn simulated_outages(seed: u64, repair: &str, seconds: f64) -> [Vec<(f64, f64)>; 3] {
    let faults = format!(r#"faults: [(mtbf: "20s", fault: Crash("*"), {repair})]"#);
    let report = show("", &format!(r#"seed: {seed}, duration: "{seconds}s", {faults}"#)).run();
    ["a", "b", "c"].map(|site| {
        let own = report.summary.episodes.iter().filter(|it| it.fault.victim().unwrap() == site);
        let seconds = |time: backstay::actors::Time| time.elapsed().as_secs_f64();
        own.map(|it| (seconds(it.start), seconds(it.end.unwrap()))).collect()
    })
}

#[test]
fn availability_agrees_with_the_simulator() {
    const SPAN: f64 = 40_000.0;
    const SWITCH: f64 = 1.5;
    const LOOKS: u32 = 20_000;

    for (repair, field) in
        [(Repair::Exponential, r#"mttr: "5s""#), (Repair::Fixed, r#"lasting: "5s""#)]
    {
        let host = Host::new(20.0, 5.0, repair).unwrap();
        let (service, double) = (host.resilience(2, 3), host.double_failure(SWITCH));
        let formulas = [
            host.copies_down(1, 0.0),
            host.copies_down(2, 0.0),
            host.copies_down(3, 0.0),
            host.copies_down(2, SWITCH),
            host.copies_down(3, SWITCH),
            service.down,
            service.degraded,
            double.chance,
            double.repair_left_s,
            double.third_copy_too_late,
        ];
        assert_agree(formulas, |seed| {
            let outages = simulated_outages(seed, field, SPAN);
            let next = |site: usize, now: f64| {
                outages[site].get(outages[site].partition_point(|it| it.1 <= now))
            };
            let down_for =
                |site, now: f64| next(site, now).map(|it| now - it.0).filter(|&time| time >= 0.0);
            let mut shares = [0.0; 7];
            for now in (0..LOOKS).map(|look| f64::from(look) * SPAN / f64::from(LOOKS)) {
                let [a, b, c] = [0, 1, 2].map(|site| down_for(site, now).is_some());
                let switching = down_for(0, now).is_some_and(|time| time < SWITCH);
                let up = [a, b, c].into_iter().filter(|down| !down).count();
                let states = [
                    a,
                    a && b,
                    up == 0,
                    switching || (a && b),
                    switching || up == 0,
                    up < 2,
                    up == 1,
                ];
                shares
                    .iter_mut()
                    .zip(states)
                    .for_each(|(share, is)| *share += f64::from(is) / f64::from(LOOKS));
            }
            let covered = || outages[0].iter().filter(|it| down_for(1, it.0).is_none());
            let left: Vec<_> = covered()
                .filter_map(|it| Some(it.1 - next(1, it.0)?.0))
                .filter(|&left| left > 0.0)
                .collect();
            let count = left.len() as f64;
            let too_late = left.iter().filter(|&&left| left < SWITCH).count() as f64;
            let repairs = [
                count / covered().count() as f64,
                left.iter().sum::<f64>() / count,
                too_late / count,
            ];
            [&shares[..], &repairs].concat().try_into().unwrap()
        });
    }
}

#[test]
fn response_time_agrees_with_the_simulator() {
    for rate in [30.0, 75.0] {
        let queue = Queue { rate, service: 0.01, servers: 1, variation: 0.0 };
        assert_agree([queue.response().unwrap() + 0.004], |seed| {
            let fields = format!(
                r#"seed: {seed}, sites: 1, duration: "200s", expect: [], service: (time: "10ms"),
                   network: (latency: Fixed("2ms")), disk: (sync: "0ms"),
                   workload: (clients: 1, rate: {rate}, arrivals: Poisson, in_flight: 1000, retry: "1m")"#
            );
            let report = crate::plan("lone", &fields).run();
            let latencies: Vec<_> = report
                .history
                .timings()
                .filter_map(|it| Some(it.latency()?.as_secs_f64()))
                .collect();
            [latencies.iter().sum::<f64>() / latencies.len() as f64]
        });
    }
}

#[test]
fn response_time_agrees_with_simulated_queues_of_several_servers() {
    const REQUESTS: u32 = 20_000;

    for (servers, rate) in [(1, 0.6), (4, 3.2)] {
        let queue = Queue { rate, service: 1.0, servers, variation: 1.0 };
        assert_agree([queue.response().unwrap()], |seed| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut exponential = || -(1.0 - random.random::<f64>()).ln();
            let (mut now, mut total, mut free_at) = (0.0, 0.0, vec![0.0_f64; servers as usize]);
            for _ in 0..REQUESTS {
                now += exponential() / rate;
                free_at.sort_by(f64::total_cmp);
                free_at[0] = free_at[0].max(now) + exponential();
                total += free_at[0] - now;
            }
            [total / f64::from(REQUESTS)]
        });
    }
}

#[test]
fn equal_sites_with_no_delay_between_them_share_the_load_equally() {
    let busy = Queue { rate: 0.9, service: 1.0, servers: 1, variation: 1.0 };
    let choice = choose(&busy, &Queue { rate: 0.0, ..busy }, 0.0).unwrap();
    assert!((choice.best_share - 0.5).abs() < 1e-4 && (choice.best_s - 1.0 / 0.55).abs() < 1e-6);
    let far = choose(&busy, &Queue { rate: 0.5, ..busy }, 198.0).unwrap();
    assert!(far.best_share == 0.0 && (far.break_even_rate - 0.995).abs() < 1e-9);
}

#[test]
fn the_95_percent_interval_covers_the_truth_that_often() {
    const DRAWS: u32 = 2_000;

    let confidence = Confidence::new(0.95).unwrap();
    for (rows, matching, size) in
        [(5_000, 500, 500), (5_000, 50, 500), (10_000, 5_000, 100), (1_000, 300, 600)]
    {
        let covers = |&seed: &u32| {
            let matched =
                draw(rows, size, seed.into()).into_iter().filter(|&row| row < matching).count();
            let interval = Sample::new(matched, size, rows).unwrap().interval(confidence);
            (interval.low..=interval.high).contains(&(matching as f64 / rows as f64))
        };
        let coverage = (0..DRAWS).filter(covers).count() as f64 / f64::from(DRAWS);
        assert!((0.93..0.972).contains(&coverage), "{matching} of {rows}: {coverage}");
    }
    assert_eq!(confidence.sample_size(0.5, 0.05, 10_000), Ok(370));
}

#[test]
fn the_chance_and_cost_of_shipping_the_wrong_side_agree_with_trials() {
    const ROWS: usize = 2_000;
    const TRIALS: u32 = 400;

    let volume = |matching: usize, seed: u64| {
        let drawn: Vec<_> =
            draw(ROWS, 300, seed).into_iter().map(|row| (10.0, row < matching)).collect();
        Volume::estimate(&drawn, ROWS).unwrap()
    };
    let truth = |matching: usize| Volume { bytes: 10.0 * matching as f64, ..volume(matching, 0) };
    let (lead, error) = (600.0, truth(600).error_bytes.hypot(truth(660).error_bytes));
    assert_agree([Shipment::choose(truth(600), truth(660)).chance_wrong], |run| {
        let seeds = (0..u64::from(TRIALS)).map(|trial| 2 * (run * 1_000 + trial));
        // A tie is a toss-up.
        let wrong = |seed| {
            let (left, right) = (volume(600, seed), volume(660, seed + 1));
            if left.bytes == right.bytes {
                0.5
            } else {
                f64::from(!Shipment::choose(left, right).ships_left)
            }
        };
        [seeds.map(wrong).sum::<f64>() / f64::from(TRIALS)]
    });
    // Given the estimates, the true lead is normal about the estimated one.
    let steps = (0..4_000).map(|step| (f64::from(step) + 0.5) * error / 500.0);
    let density = |excess: f64| {
        (-((excess + lead) / error).powi(2) / 2.0).exp() / std::f64::consts::TAU.sqrt()
    };
    let expected: f64 = steps.map(|excess| excess * density(excess) / 500.0).sum();
    let excess = Shipment::choose(truth(600), truth(660)).expected_excess_bytes;
    assert!((excess / expected - 1.0).abs() < 1e-3, "{excess} is not {expected}");
}

#[test]
fn operations_are_assigned_as_cheaply_as_by_brute_force() {
    const SITES: usize = 3;
    const OPERATIONS: usize = 6;

    for seed in 0..100 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let consumers: Vec<_> =
            (1..OPERATIONS).map(|next| random.random_range(next..OPERATIONS)).collect();
        let mut figures =
            |count| -> Vec<f64> { (0..count).map(|_| random.random_range(0..9).into()).collect() };
        let (outputs, links) = (figures(OPERATIONS), [(); SITES].map(|()| figures(SITES)));
        // A cost of 0 means that a site cannot run it, and the first always can.
        let costs = [(); OPERATIONS].map(|()| [vec![9.0], figures(SITES - 1)].concat());
        let operation = |at: usize| Operation {
            name: at.to_string(),
            inputs: (0..at)
                .filter(|&input| consumers[input] == at)
                .map(|it| it.to_string())
                .collect(),
            costs: (0..SITES)
                .map(|site| (site.to_string(), costs[at][site]))
                .filter(|it| it.1 > 0.0)
                .collect::<BTreeMap<_, _>>(),
            output: Bytes(outputs[at] * 1e9),
        };
        let query = Query {
            sites: (0..SITES).map(|site| site.to_string()).collect(),
            result_at: "1".to_owned(),
            cost_per_gb: None,
            costs_per_gb: Some(links.to_vec()),
            operations: (0..OPERATIONS).map(operation).collect(),
        };
        let total = |code: usize| -> f64 {
            let site = |at: usize| code / SITES.pow(at as u32) % SITES;
            let step = |at: usize| {
                let (from, to) = (site(at), consumers.get(at).map_or(1, |&next| site(next)));
                let shipping = if from == to { 0.0 } else { outputs[at] * links[from][to] };
                if costs[at][from] > 0.0 { costs[at][from] + shipping } else { f64::INFINITY }
            };
            (0..OPERATIONS).map(step).sum()
        };
        let least = (0..SITES.pow(OPERATIONS as u32)).map(total).fold(f64::MAX, f64::min);
        assert_eq!(query.assign().unwrap().cost, least, "seed {seed}");
    }
}
