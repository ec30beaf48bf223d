//! The order in which sites applied and answered requests.

use crate::{RequestId, SiteId, limits};

/// What sites reported through [`Context::applied`](crate::Context::applied), and what they did.
#[derive(Clone, Debug, Default)]
pub struct Order {
    /// The first report of each position, from 1.
    pub places: Vec<Option<Placing>>,
    /// The first position that was given to a second request, and the report that did so.
    pub conflict: Option<(u64, Placing)>,
    /// The request of each reply, in the order in which sites sent them.
    pub answers: Vec<RequestId>,
}

/// One site's word on which request has some position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placing {
    /// The site.
    pub site: SiteId,
    /// The request.
    pub request: RequestId,
}

impl Order {
    pub(crate) fn report(&mut self, position: u64, placing: Placing) {
        let index = position.wrapping_sub(1) as usize;
        assert!(index < limits::OPERATIONS, "no request can have position {position}");
        if self.places.len() <= index {
            self.places.resize(index + 1, None);
        }
        if self.places[index].get_or_insert(placing).request != placing.request {
            self.conflict.get_or_insert((position, placing));
        }
    }
}
