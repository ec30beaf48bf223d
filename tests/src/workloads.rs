//! The kernel's benchmark workloads, written against the public site API.
//!
//! They run on the default network, whose latency is uniform from 1 to 10 ms.

use backstay::actors::kernel::Kernel;
use backstay::actors::network::Network;
use backstay::actors::setup::{Setup, Stage};
use backstay::actors::{Context, Duration, RequestId, Roster, Site, SiteId};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The number of backups in [`Replicate`]. They follow the primary, which is site 0.
pub const BACKUPS: u32 = 4;
/// The number of closed-loop clients in [`Replicate`]. They follow the backups.
pub const CLIENTS: u32 = 16;
/// How often each site of [`Gossip`] sends, in milliseconds.
pub const GOSSIP_PERIOD_MS: u64 = 100;

/// What every message carries.
pub type Payload = [u8; 32];

/// A world of `sites` that has started, and that runs for as long as it is stepped.
pub fn started<S: Site>(sites: u32, seed: u64) -> Kernel<S> {
    let forever = Duration::from_secs(1 << 30);
    let stage = Stage { seed, ..Stage::new(Roster::numbered(sites), Network::default(), forever) };
    let mut kernel = Kernel::new(Setup::new(stage));
    kernel.step(sites.into());
    kernel
}

/// A primary that answers each client once all backups have acknowledged its write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Replicate {
    acks: [u8; CLIENTS as usize],
    stored: Payload,
    /// How many of this client's writes have been answered.
    pub completed: u64,
}

/// The messages of [`Replicate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Replication {
    Write(Payload),
    Copy(u32, Payload),
    Ack(u32),
    Done,
}

/// The protocol itself, which the peers' sides run too.
impl Replicate {
    /// The primary, the backups and the clients.
    pub const SITES: u32 = 1 + BACKUPS + CLIENTS;

    /// What a site sends to the primary when it starts, if it is a client.
    pub fn first_write(site: u32) -> Option<Replication> {
        (site > BACKUPS).then_some(Replication::Write([0; 32]))
    }

    /// Handles a message.
    #[inline]
    pub fn react(
        &mut self,
        from: u32,
        message: Replication,
        mut send: impl FnMut(u32, Replication),
    ) {
        match message {
            Replication::Write(payload) => {
                self.stored = payload;
                for backup in 1..=BACKUPS {
                    send(backup, Replication::Copy(from, payload));
                }
            }
            Replication::Copy(client, payload) => {
                self.stored = payload;
                send(from, Replication::Ack(client));
            }
            Replication::Ack(client) => {
                let acks = &mut self.acks[(client - BACKUPS - 1) as usize];
                *acks += 1;
                if u32::from(*acks) == BACKUPS {
                    *acks = 0;
                    send(client, Replication::Done);
                }
            }
            Replication::Done => {
                self.completed += 1;
                send(from, Replication::Write([self.completed as u8; 32]));
            }
        }
    }
}

impl Site for Replicate {
    type Config = ();
    type Service = ();
    type Message = Replication;
    type Timer = ();
    type Record = ();

    fn start((): &(), _: &[()], cx: &mut Context<Self>) -> Self {
        if let Some(write) = Self::first_write(cx.id().0) {
            cx.send(SiteId(0), write);
        }
        Self::default()
    }

    fn on_message(&mut self, from: SiteId, message: Replication, cx: &mut Context<Self>) {
        self.react(from.0, message, |to, message| cx.send(SiteId(to), message));
    }

    fn on_request(&mut self, _: RequestId, (): (), _: &mut Context<Self>) {}

    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}
}

/// Every site sends to a random peer at a fixed period, from a random phase.
#[derive(Default)]
pub struct Gossip {
    /// How many rumours it has heard.
    pub heard: u64,
}

impl Site for Gossip {
    type Config = ();
    type Service = ();
    type Message = Payload;
    type Timer = ();
    type Record = ();

    fn start((): &(), _: &[()], cx: &mut Context<Self>) -> Self {
        let phase = cx.random().random_range(0..GOSSIP_PERIOD_MS * 1_000_000);
        cx.set_timer((), Duration::from_nanos(phase));
        Self::default()
    }

    fn on_timer(&mut self, (): (), cx: &mut Context<Self>) {
        let others = cx.site_count() - 1;
        let peer = cx.random().random_range(0..others);
        cx.send(SiteId(peer + u32::from(peer >= cx.id().0)), [self.heard as u8; 32]);
        cx.set_timer((), Duration::from_millis(GOSSIP_PERIOD_MS));
    }

    fn on_message(&mut self, _: SiteId, _: Payload, _: &mut Context<Self>) {
        self.heard += 1;
    }

    fn on_request(&mut self, _: RequestId, (): (), _: &mut Context<Self>) {}
}
