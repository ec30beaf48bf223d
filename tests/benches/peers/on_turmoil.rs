//! Each site is a turmoil host with a UDP socket.

use std::cell::Cell;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use backstay_tests::workloads::Replicate;
use turmoil::net::UdpSocket;

const FIRST_PORT: u16 = 1_000;

/// Handles at least this many messages, and returns how many.
pub(crate) fn replicate(messages: u64) -> u64 {
    let mut simulation = turmoil::Builder::new()
        .min_message_latency(Duration::from_millis(1))
        .max_message_latency(Duration::from_millis(10))
        .simulation_duration(Duration::MAX)
        .udp_capacity(1_024)
        .rng_seed(1)
        .build();
    let addresses: Rc<[_]> = (0..Replicate::SITES)
        .map(|site| SocketAddr::new(simulation.lookup(site.to_string()), FIRST_PORT + site as u16))
        .collect();
    let handled = Rc::new(Cell::new(0));
    for site in 0..Replicate::SITES {
        let (addresses, handled) = (addresses.clone(), handled.clone());
        simulation.host(site.to_string(), move || host(site, addresses.clone(), handled.clone()));
    }
    while handled.get() < messages {
        simulation.step().expect("no host fails");
    }
    handled.get()
}

async fn host(site: u32, addresses: Rc<[SocketAddr]>, handled: Rc<Cell<u64>>) -> turmoil::Result {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, addresses[site as usize].port())).await?;
    let (mut state, mut buffer) = (Replicate::default(), [0; 64]);
    let mut outbox = Vec::from_iter(Replicate::first_write(site).map(|write| (0, write)));
    loop {
        for (to, message) in outbox.drain(..) {
            let bytes = postcard::to_slice(&message, &mut buffer)?;
            socket.send_to(bytes, addresses[to as usize]).await?;
        }
        let (length, from) = socket.recv_from(&mut buffer).await?;
        let (from, message) = (from.port() - FIRST_PORT, postcard::from_bytes(&buffer[..length])?);
        state.react(from.into(), message, |to, message| outbox.push((to, message)));
        handled.set(handled.get() + 1);
    }
}
