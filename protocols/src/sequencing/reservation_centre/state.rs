//! What a host knows of everybody's blocks.

use backstay_actors::{Context, SiteId};
use serde::{Deserialize, Serialize};

use super::ReservationCentre;
use super::message::{Body, Number};
use crate::reliable::Streams;
use crate::sequencing::ledger::Ledger;
use crate::sequencing::storage::Journalled;

/// All that a host keeps through a crash, apart from its share of the centre.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub(super) streams: Streams<Body>,
    pub(super) ledger: Ledger<Number>,
    /// The lowest number that each host may yet be heard to use.
    pub(super) cursors: Vec<Number>,
    /// The latest interval that any host has sealed.
    pub(super) ended: u32,
}

impl State {
    pub(super) fn new(streams: Streams<Body>, hosts: u32) -> Self {
        let cursors = (0..hosts).map(|host| Number { interval: 1, host: SiteId(host), offset: 0 });
        Self { streams, ledger: Ledger::default(), cursors: cursors.collect(), ended: 0 }
    }
}

impl Journalled<ReservationCentre> for State {
    type Body = Body;

    fn streams(&mut self) -> &mut Streams<Body> {
        &mut self.streams
    }

    fn absorb(&mut self, from: SiteId, body: Body, cx: &mut Context<ReservationCentre>) {
        let cursor = &mut self.cursors[from.index()];
        match body {
            Body::Numbered(number, update) => {
                assert!(number == *cursor, "{number:?} came when {cursor:?} was due");
                cursor.offset += 1;
                self.ledger.insert(number, update, cx);
            }
            Body::Seal { through, used } => {
                assert!(used == cursor.offset, "a seal overtook update {cursor:?}");
                *cursor = Number { interval: through + 1, host: from, offset: 0 };
                self.ended = self.ended.max(through);
            }
        }
    }

    fn kept(&self) -> usize {
        self.ledger.unsettled()
    }

    fn size(&self) -> usize {
        self.ledger.size()
    }
}
