//! Served latency across delayed links, beside what the simulator makes of their measured times.
//!
//! The delays come from TCP relays, which share nothing with the simulator's model of a link.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use crate::sites::{NAMES, Sites, free_port};
use crate::{load_average, median};

/// Oregon, Frankfurt and Singapore, as in two-host/three-continents.
const ROUND_TRIP_MS: [[u64; 3]; 3] = [[3, 143, 160], [143, 4, 160], [160, 160, 4]];

pub(crate) fn compare() {
    let pairs = (0..3).flat_map(|from| (from..3).map(move |to| (from, to)));
    let link = |(from, to): (usize, usize)| {
        let measured = measure_round_trip(ROUND_TRIP_MS[from][to]);
        format!(r#"("{}", "{}", "{measured:.0}us")"#, NAMES[from], NAMES[to])
    };
    let links = pairs.map(link).collect::<Vec<_>>().join(", ");
    let measured = format!(
        r#"network: (latency: RoundTrips([{links}])), disk: (sync: "{:.0}us")"#,
        measure_sync()
    );
    println!("{measured}");
    let fields = format!(
        r#"protocol: "two-host", duration: "8s", workload: (clients: 2, rate: 10), {measured}"#
    );
    let mut sites = Sites::new(env!("CARGO_BIN_EXE_backstay"), &fields);
    let routes = [0, 1, 2].map(|from| {
        let route = |to: usize| {
            let port = relay(sites.ports[to], ROUND_TRIP_MS[from][to]);
            format!("--set sites[{to}].address=127.0.0.1:{port}")
        };
        [0, 1, 2].map(route).join(" ")
    });
    for (site, routes) in routes.iter().enumerate() {
        sites.start(site, &format!("{routes} --listen 127.0.0.1:{}", sites.ports[site]));
    }
    assert_eq!(sites.primary(), 0, "the simulator's primary is the first site");
    for (name, routes) in NAMES.iter().zip(&routes) {
        let home = format!(r#"--set workload.homes=["{name}"]"#);
        let [predicted, served] =
            [format!("run mine.ron {home}"), format!("client mine.ron load {home} {routes}")]
                .map(|command| sites.json(&command)["latency_ms"]["p50"].as_f64().unwrap());
        let (error, load) = (100.0 * (predicted / served - 1.0), load_average());
        println!(
            "at {name}: predicted {predicted} ms, served {served} ms, {error:+.1}%; load {load}"
        );
    }
}

fn median_micros(count: usize, mut work: impl FnMut()) -> f64 {
    median((0..count).map(|_| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64() * 1e6
    }))
}

fn measure_sync() -> f64 {
    let mut file = tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    median_micros(51, || file.write_all(&[1; 4096]).and_then(|()| file.sync_data()).unwrap())
}

fn measure_round_trip(millis: u64) -> f64 {
    let echo = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = relay(echo.local_addr().unwrap().port(), millis);
    let mut near = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let (mut far, _) = echo.accept().unwrap();
    let pass = |from: &mut TcpStream, to: &mut TcpStream| {
        from.write_all(&[0]).and_then(|()| to.read_exact(&mut [0])).unwrap();
    };
    median_micros(7, || {
        pass(&mut near, &mut far);
        pass(&mut far, &mut near);
    })
}

/// A port that leads to `target`, with half of the round trip added each way.
fn relay(target: u16, round_trip_ms: u64) -> u16 {
    let port = free_port();
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(("127.0.0.1", target)) else { continue };
            let delay = Duration::from_millis(round_trip_ms) / 2;
            carry(near.try_clone().unwrap(), far.try_clone().unwrap(), delay);
            carry(far, near, delay);
        }
    });
    port
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let (sender, pieces) = mpsc::channel();
    spawn(move || {
        let mut buffer = [0; 16_384];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    spawn(move || {
        for (due, piece) in pieces {
            sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&piece);
        }
        to.shutdown(Shutdown::Both)
    });
}
