//! Each site is a madsim node with an endpoint. Its default latency is uniform from 1 to 10 ms.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use backstay_tests::workloads::Replicate;
use madsim::net::Endpoint;
use madsim::runtime::Runtime;
use madsim::time::sleep;

const FIRST_PORT: u16 = 1_000;
const TAG: u64 = 0;
const MOMENT: Duration = Duration::from_millis(100);

fn address(site: u32) -> SocketAddr {
    ([10, 0, 0, site as u8 + 1], FIRST_PORT + site as u16).into()
}

/// Handles at least this many messages, and returns how many.
pub(crate) fn replicate(messages: u64) -> u64 {
    let (runtime, handled) = (Runtime::new(), Arc::new(AtomicU64::new(0)));
    for site in 0..Replicate::SITES {
        let (machine, handled) =
            (runtime.create_node().ip(address(site).ip()).build(), handled.clone());
        machine.spawn(async move { node(site, &handled).await.expect("no node fails") });
    }
    runtime.block_on(async move {
        while handled.load(Ordering::Relaxed) < messages {
            sleep(MOMENT).await;
        }
        handled.load(Ordering::Relaxed)
    })
}

async fn node(site: u32, handled: &AtomicU64) -> Result<(), Box<dyn Error + Send + Sync>> {
    let endpoint = Endpoint::bind(address(site)).await?;
    // A message for a node that has yet to bind would be lost.
    sleep(MOMENT).await;
    let (mut state, mut buffer) = (Replicate::default(), [0; 64]);
    let mut outbox = Vec::from_iter(Replicate::first_write(site).map(|write| (0, write)));
    loop {
        for (to, message) in outbox.drain(..) {
            endpoint.send_to(address(to), TAG, postcard::to_slice(&message, &mut buffer)?).await?;
        }
        let (length, from) = endpoint.recv_from(TAG, &mut buffer).await?;
        let (from, message) = (from.port() - FIRST_PORT, postcard::from_bytes(&buffer[..length])?);
        state.react(from.into(), message, |to, message| outbox.push((to, message)));
        handled.fetch_add(1, Ordering::Relaxed);
    }
}
