//! Reading, fitting and replaying logs of outages.

use std::path::Path;

use backstay::protocols::analysis::outages::{Log, Outage};
use backstay::scenarios::inputs::Source;
use backstay::scenarios::inputs::outages::OutageLog;

use crate::models::simulated_outages;
use crate::puppet::show;

const LOG: &str = "site,down,up\nx,0h,2h\ny,1h,5h\ny,3h,4h\ny,8h,\n";

fn parse(text: &str) -> Result<OutageLog, String> {
    OutageLog::parse(&Source::new("log.csv", text)).map_err(|error| error.to_string())
}

/// Each fault of a run that replays this file, with its start and end in milliseconds.
fn replay(file: &Path, fields: &str) -> Vec<String> {
    let report = show("", &format!("outages: (file: {file:?}, {fields})")).run();
    let ms = |time: backstay::actors::Time| time.elapsed().as_millis_f64();
    let episodes = report.summary.episodes.iter();
    episodes.map(|it| format!("{} {}-{}", it.fault, ms(it.start), ms(it.end.unwrap()))).collect()
}

#[test]
fn a_log_reads_the_same_however_its_times_are_written() {
    let log = parse(LOG).unwrap();
    assert_eq!((log.outages.len(), log.overlaps, log.span), (3, 1, 8.0 * 3_600.0));
    for text in [
        "Outages\n\nHost;Start (hours);End (min)\ny;8;-\ny;3,0;240\nx;0;120\ny;1;300\n",
        "site,down,duration\n,h,min\nx,0,120\ny,1,240\ny,3,60\ny,8,\nTotal,,420\n",
        "node,start,duration\nx,1700000000,2h\ny,1700003600,4h\ny,1700010800,1h\ny,1700028800,\n",
        "site,down,up\nx,13/03/2024 22:00,14/03/2024 00:00\ny,13/03/2024 23:00,14/03/2024 03:00\n\
         y,14/03/2024 01:00,14/03/2024 02:00\ny,14/03/2024 06:00,\n",
    ] {
        assert_eq!(parse(text).unwrap(), log, "{text}");
    }
}

#[test]
fn a_bad_log_is_refused_at_its_cell() {
    for (rows, error) in [
        ("x,5,3", "log.csv:2:5: this outage ends before it starts"),
        ("x,-5,3", "log.csv:2:3: `-5` is negative"),
        ("x,45361.3,45362", "log.csv:2:3: `45361.3` could be a date, or a number of seconds"),
        ("x,,3", "log.csv:2:3: the time of the failure is missing"),
        ("x,1,soon", "log.csv:2:5: `soon` is not a time, or not written like those above"),
        ("", "log.csv:1:1: the log has no outages"),
    ] {
        assert_eq!(parse(&format!("site,down,up\n{rows}\n")).unwrap_err(), error);
    }
}

#[test]
fn independent_hosts_are_fitted_and_seldom_found_clustered() {
    const SPAN: f64 = 3_000.0;

    let (mut covered, mut clustered, mut ratios) = (0, 0, [0.0; 3]);
    for seed in 0..100 {
        let hosts = simulated_outages(seed, r#"mttr: "2s""#, SPAN).into_iter().enumerate();
        let outages = hosts.flat_map(|(host, own)| {
            own.into_iter().map(move |(down, up)| Outage {
                host,
                down,
                up: (up <= SPAN).then_some(up),
            })
        });
        let log = Log::new(outages.collect(), 3, SPAN).unwrap();
        let means = [(log.fit().mtbf, 20.0), (log.fit().mttr, 2.0)];
        covered +=
            means.iter().filter(|(fit, truth)| (fit.low_s..fit.high_s).contains(truth)).count();
        clustered += [log.clustering_in_time(), log.clustering_by_host()]
            .iter()
            .filter(|it| it.unwrap().is_clustered)
            .count();
        for (ratio, it) in ratios.iter_mut().zip([
            log.all_down(2).unwrap(),
            log.close_pairs(1.0),
            log.relapses(1.0),
        ]) {
            *ratio += it.observed / it.independent / 100.0;
        }
    }
    assert!((180..200).contains(&covered) && clustered <= 4, "{covered}, {clustered}");
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.06), "{ratios:?}");
}

#[test]
fn hosts_that_fail_together_are_found_out() {
    let burst = |down: f64| (0..10).map(move |host| Outage { host, down, up: Some(down + 10.0) });
    let log =
        Log::new([100.0, 400.0, 900.0].into_iter().flat_map(burst).collect(), 10, 1_000.0).unwrap();
    assert!(
        log.clustering_in_time().unwrap().is_clustered
            && !log.clustering_by_host().unwrap().is_clustered
    );
    let both = log.all_down(2).unwrap();
    assert!((both.observed - 0.03).abs() < 1e-12 && (both.independent - 0.0009).abs() < 1e-12);
    assert_eq!(log.close_pairs(1.0).observed, 135.0);
}

#[test]
fn a_scenario_replays_a_log() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("log.csv");
    std::fs::write(&file, LOG).unwrap();
    assert_eq!(
        replay(&file, "speedup: 3600"),
        ["Crash(b) 0-2000", "Crash(a) 1000-5000", "Crash(a) 8000-10000"]
    );
    let chosen = r#"speedup: 1800, since: "1h", hosts: ["x", "y"], fault: Pause"#;
    let mut faults = replay(&file, chosen);
    faults.sort();
    assert_eq!(faults, ["Pause(a) 0-2000", "Pause(b) 0-8000"]);
    std::fs::write(&file, "site,down,up\nc,3s,4s\nelsewhere,1s,2s\n").unwrap();
    assert_eq!(replay(&file, ""), ["Crash(c) 3000-4000"]);

    let text = format!(
        r#"Scenario(protocol: "two-host", sites: 3, duration: "1s", outages: (file: {file:?}))"#
    );
    let error = crate::registry().parse("test", &text).err().unwrap();
    assert_eq!(error.hint.unwrap(), "`speedup: 4` fits the log into the run's duration");
}

#[test]
#[ignore = "reads public data"]
fn a_real_cluster_is_far_from_independent_and_replays() {
    let file = backstay_tests::data_folder().join("outages/gpu-cluster.csv");
    let OutageLog { hosts, outages, overlaps, span } = OutageLog::read(&file).unwrap();
    assert_eq!(
        (hosts.len(), outages.len() + overlaps, (span / 86_400.0).round()),
        (231, 584, 349.0)
    );
    let outages = outages.into_iter().map(|it| Outage { host: it.host, down: it.down, up: it.up });
    let log = Log::new(outages.collect(), 400, span).unwrap();
    assert!(
        log.clustering_in_time().unwrap().is_clustered
            && log.clustering_by_host().unwrap().is_clustered
    );
    let pairs = log.close_pairs(60.0);
    assert!(pairs.observed > 10.0 * pairs.independent);

    let fields = format!(r#"sites: 3, duration: "30s", outages: (file: {file:?}, speedup: 1e6)"#);
    let report = crate::plan("two-host", &fields).run();
    report.assert_passed();
    assert!(report.summary.episodes.len() > 20);
}

#[test]
fn a_record_is_never_dropped_as_a_total_or_as_units() {
    for text in [
        "site,down,up\nalpha,100,200\nbeta,300,400\nsum,500,600\n",
        "site,down,up,cause\nalpha,100,200,disk\nbeta,300,450,power\nsum,470,900,\n",
    ] {
        assert!(parse(text).unwrap_err().contains("a record, or a total"), "{text}");
    }
    let mixed_dates = "site,down,up\nalpha,\"Mar 3, 2024\",\"Mar 4, 2024\"\n\
        10.0.0.1,2024-03-05,2024-03-06\n10.0.0.2,2024-03-07,2024-03-08\n";
    assert_ne!(parse(mixed_dates).map(|log| log.outages.len()), Ok(2));
}
