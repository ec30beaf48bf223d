//! Places on the ring.

use std::fmt;

use backstay_actors::SiteId;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

/// An identifier, of a server or of a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(pub u32);

/// A virtual server and its site. Two with one identifier are ordered by site, so a server can
/// move by joining at its new site and then leaving its old one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Peer {
    /// Its place.
    pub id: Id,
    /// The site that runs it.
    pub site: SiteId,
}

/// A place that is fine enough to tell any two peers apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point(u64);

/// The arc that runs clockwise from one peer to another. With equal ends it is the whole ring.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub(super) after: Peer,
    pub(super) through: Peer,
}

/// Which of two hash functions places a key. Only two-choice storage uses the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Place {
    First,
    Second,
}

impl Id {
    /// The low `bits` of the text's SHA-1 digest, read as a big-endian number.
    pub(super) fn of(parts: &[&str], bits: u32) -> Self {
        let digest = parts.iter().fold(Sha1::new(), Digest::chain_update).finalize();
        let [.., a, b, c, d] = <[u8; 20]>::from(digest);
        Self(u32::from_be_bytes([a, b, c, d])).wrapped(bits)
    }

    pub(super) fn wrapped(self, bits: u32) -> Self {
        Self(self.0 & (u32::MAX >> (32 - bits)))
    }

    pub(super) fn point(self) -> Point {
        Point(u64::from(self.0) << 32)
    }
}

impl Peer {
    pub(super) fn point(self) -> Point {
        Point(self.id.point().0 | u64::from(self.site.0))
    }

    /// Strictly between. Equal ends enclose every other peer.
    pub(super) fn is_between(self, after: Self, before: Self) -> bool {
        self != before && Span { after, through: before }.contains(self.point())
    }

    /// How far clockwise the point is. This peer itself is the farthest of all.
    pub(super) fn reach(self, point: Point) -> u64 {
        point.0.wrapping_sub(self.point().0).wrapping_sub(1)
    }
}

impl Span {
    pub(super) fn contains(self, point: Point) -> bool {
        self.after.reach(point) <= self.after.reach(self.through.point())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:?}", self.site, self.id)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({:?}, {:?}]", self.after.id, self.through.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_is_the_low_bits_of_the_sha_1_digest() {
        assert_eq!(Id::of(&["a", "bc"], 22), Id(1_104_029));
    }
}
