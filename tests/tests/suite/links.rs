//! The healthy network.

use backstay::Filter;

use crate::puppet::{lines, show};

/// The arrival times of a burst of 4,000 messages, in milliseconds.
fn arrivals(network: &str) -> Vec<f64> {
    let plan = show(r#"(0, "0ms", Burst(1, 4000))"#, &format!("network: ({network})"));
    let trace = plan.run_traced(Filter::kinds(["Ping"])).trace.0;
    trace
        .iter()
        .filter(|entry| entry.lost.is_none())
        .map(|entry| entry.time.elapsed().as_millis_f64())
        .collect()
}

fn numbers(lines: &[String]) -> Vec<u32> {
    let number =
        |line: &String| line.split_once("-> b Ping(")?.1.trim_end_matches(')').parse().ok();
    lines.iter().filter_map(number).collect()
}

#[test]
fn each_distribution_has_its_median_and_spread() {
    for (network, median, high) in [
        (r#"latency: Uniform("10ms", "30ms")"#, 20.0, 28.0),
        (r#"latency: Fixed("10ms"), jitter: "20ms""#, 20.0, 28.0),
        (r#"latency: Normal("20ms", "2ms")"#, 20.0, 22.56),
        (r#"latency: LogNormal("20ms", 0.5)"#, 20.0, 37.96),
        (r#"latency: Exponential("20ms")"#, 13.86, 46.05),
    ] {
        let times = arrivals(network);
        assert!((times[2000] / median - 1.0).abs() < 0.06, "{network}: {}", times[2000]);
        assert!((times[3600] / high - 1.0).abs() < 0.06, "{network}: {}", times[3600]);
    }
}

#[test]
fn loss_and_duplication_have_their_rates() {
    assert!(arrivals("loss: 0.25").len().abs_diff(3000) < 100);
    assert!(arrivals("duplicate: 0.25").len().abs_diff(5000) < 100);
    assert_eq!(arrivals("loss: 1").len(), 0);
}

#[test]
fn messages_overtake_each_other_unless_the_link_is_fifo() {
    let burst = r#"(0, "0ms", Burst(1, 50))"#;
    assert!(!numbers(&lines(burst, "network: ()")).is_sorted());
    assert!(numbers(&lines(burst, "network: (fifo: true)")).is_sorted());
}

#[test]
fn a_fifo_link_never_skips_a_message() {
    let cues = r#"(0, "0ms", Burst(1, 50)), (0, "30ms", Send(1, 50)), (0, "300ms", Send(1, 51))"#;
    let fields = r#"network: (fifo: true, loss: 0.3, duplicate: 0.3), faults: [
        (fault: Drop(nth: 3)),
        (at: "5ms", fault: Isolate("b"), lasting: "100ms"),
        (at: "20ms", fault: Drop(), lasting: "200ms"),
    ]"#;
    let lines = lines(cues, fields);
    assert_eq!(numbers(&lines), (0..52).collect::<Vec<_>>());
    assert_eq!(lines.len(), 52);
}

#[test]
fn messages_queue_for_bandwidth_until_the_queue_is_full() {
    let cues = r#"(0, "0ms", Bulk(1, 99995)),"#.repeat(3);
    assert_eq!(
        lines(&cues, r#"network: (latency: Fixed("10ms"), bandwidth: "8Mbit/s", queue: "150ms")"#),
        [
            "0ms a -x b Bulk(99995) (overflow)",
            "110ms a -> b Bulk(99995)",
            "210ms a -> b Bulk(99995)"
        ],
    );
}

#[test]
fn a_link_can_differ_in_one_direction_or_both() {
    let cues = r#"(0, "0ms", Send(1, 0)), (1, "0ms", Send(0, 1)), (2, "0ms", Send(0, 2))"#;
    let fields = r#"network: (latency: Fixed("10ms"), links: [
        (from: "a", to: "b", latency: Fixed("30ms")),
        (between: ["a", "c"], latency: Fixed("20ms")),
    ])"#;
    assert_eq!(
        lines(cues, fields),
        ["10ms b -> a Ping(1)", "20ms c -> a Ping(2)", "30ms a -> b Ping(0)"]
    );
}

#[test]
fn one_way_is_half_a_round_trip_and_a_missing_pair_takes_its_reverse() {
    let cues = r#"(0, "0ms", Send(1, 0)), (1, "0ms", Send(0, 1)), (0, "0ms", Send(2, 2))"#;
    let fields = r#"
        sites: [(name: "a", region: "x"), (name: "b", region: "y"), (name: "c", region: "x")],
        network: (latency: RoundTrips([("x", "y", "80ms")]))"#;
    assert_eq!(
        lines(cues, fields),
        ["0.250ms a -> c Ping(2)", "40ms a -> b Ping(0)", "40ms b -> a Ping(1)"]
    );
}

#[test]
fn coordinates_give_a_delay_slower_than_light_in_fibre() {
    let fields = r#"network: (), sites: [
        (name: "london", location: (51.5, -0.1)), (name: "new-york", location: (40.7, -74.0))]"#;
    let trace = show(r#"(0, "0ms", Send(1, 0))"#, fields).run_traced(Filter::kinds(["Ping"])).trace;
    assert!((27.0..60.0).contains(&trace.0[0].time.elapsed().as_millis_f64()));
}

#[test]
fn removing_an_early_fault_leaves_later_draws_alone() {
    let cues = r#"(0, "0ms", Burst(1, 20)), (0, "1s", Burst(1, 20))"#;
    let faulty =
        lines(cues, r#"network: (loss: 0.2), faults: [(fault: Crash("a"), lasting: "10ms")]"#);
    let healthy = lines(cues, "network: (loss: 0.2)");
    assert_eq!(faulty[faulty.len() - 20..], healthy[20..]);
}
