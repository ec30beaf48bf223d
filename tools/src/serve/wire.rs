//! What travels on a connection: frames of a four-byte length and a body.
//!
//! The caller opens with a [`Hello`], and is told a [`Welcome`]. Each later body is a [`Head`] in
//! postcard and then the protocol's own bytes, or else empty, to show that the sender is alive.

use std::io;

use backstay_actors::serve::{Answer, decode};
use backstay_actors::{RequestId, Session, SiteId};
use bytes::{Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

const MAGIC: &[u8] = b"backstay";
const VERSION: u8 = 1;

pub(super) const LARGEST_HELLO: usize = 4 << 10;
pub(super) const LARGEST_REQUEST: usize = 1 << 20;
/// A message may hold a snapshot of the whole service.
pub(super) const LARGEST_MESSAGE: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Hello {
    pub(super) cluster: String,
    pub(super) protocol: String,
    pub(super) members: u64,
    pub(super) to: SiteId,
    pub(super) caller: Caller,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Caller {
    Site { id: SiteId, config: u64 },
    Clients(Sessions),
}

/// The site's role, or why it refuses.
pub(super) type Welcome = Result<String, String>;

/// The sessions of one client process. Sites remember sessions in order to spot retries, so each
/// process numbers its own from a random start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sessions {
    first: Session,
    clients: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Head {
    /// `cause` is the time of the sender's trace entry, or 0.
    Message {
        cause: i64,
    },
    Request(RequestId),
    Reply(RequestId),
    Refusal(RequestId),
    Referral(RequestId, SiteId),
}

impl Sessions {
    const LANES: u32 = 1 << 20;

    pub(super) fn fresh(clients: u32) -> Self {
        let random = super::entropy();
        Self { first: Session { client: (random >> 32) as u32, lane: random as u32 }, clients }
    }

    /// A request of this process, as the sites know it.
    pub(super) fn outward(self, id: RequestId) -> RequestId {
        let client = id.session.client.wrapping_add(self.first.client);
        let lane = id.session.lane.wrapping_add(self.first.lane);
        RequestId { session: Session { client, lane }, ..id }
    }

    /// The reverse, if the request is this process's.
    pub(super) fn inward(self, id: RequestId) -> Option<RequestId> {
        let client = id.session.client.wrapping_sub(self.first.client);
        let lane = id.session.lane.wrapping_sub(self.first.lane);
        (client < self.clients && lane < Self::LANES)
            .then_some(RequestId { session: Session { client, lane }, ..id })
    }
}

impl Hello {
    pub(super) fn frame(&self) -> Vec<u8> {
        let mut frame = Vec::new();
        let magic: [u8; 8] = MAGIC.try_into().expect("it has eight letters");
        append(&mut frame, &(magic, VERSION, self), &[]);
        frame
    }

    pub(super) fn parse(body: &[u8]) -> Result<Self, String> {
        match body.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => decode(rest).map_err(|_| "a damaged handshake".into()),
            Some([other, ..]) => Err(format!("the site speaks format {VERSION}, not {other}")),
            _ => Err("this is not Backstay's handshake".into()),
        }
    }
}

impl Head {
    pub(super) fn of_answer(id: RequestId, answer: Answer<'_>) -> (Self, &[u8]) {
        match answer {
            Answer::Reply(response) => (Self::Reply(id), response),
            Answer::Refusal => (Self::Refusal(id), &[]),
            Answer::Referral(site) => (Self::Referral(id, site), &[]),
        }
    }

    pub(super) fn answer(self, rest: &[u8]) -> Option<(RequestId, Answer<'_>)> {
        match self {
            Self::Reply(id) => Some((id, Answer::Reply(rest))),
            Self::Refusal(id) => Some((id, Answer::Refusal)),
            Self::Referral(id, site) => Some((id, Answer::Referral(site))),
            Self::Message { .. } | Self::Request(_) => None,
        }
    }
}

/// Adds one frame to `out`.
pub(super) fn append(out: &mut Vec<u8>, head: &impl Serialize, rest: &[u8]) {
    let start = out.len();
    out.extend([0; 4]);
    postcard::to_io(head, &mut *out).expect("a head is plain data");
    out.extend_from_slice(rest);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// A body's head, and the bytes after it.
pub(super) fn split<T: DeserializeOwned>(body: &[u8]) -> io::Result<(T, &[u8])> {
    postcard::take_from_bytes(body).map_err(|_| io::Error::other("a frame is garbage"))
}

/// Cuts a stream into bodies.
pub(super) struct Deframer {
    pub(super) buffer: BytesMut,
    codec: LengthDelimitedCodec,
}

impl Deframer {
    pub(super) fn new() -> Self {
        Self { buffer: BytesMut::new(), codec: LengthDelimitedCodec::new() }
    }

    /// The next body, if all of it is here. A long one is refused on sight of its length.
    pub(super) fn next(&mut self, limit: usize) -> io::Result<Option<Bytes>> {
        self.codec.set_max_frame_length(limit);
        let oversized = |_| io::Error::other(format!("a frame is over the limit of {limit} bytes"));
        Ok(self.codec.decode(&mut self.buffer).map_err(oversized)?.map(BytesMut::freeze))
    }
}

#[cfg(test)]
mod tests {
    use backstay_actors::random::Random;
    use rand::RngExt;

    use super::*;

    const LIMIT: usize = 100;

    /// Reads a stream in pieces of random size, up to its end or its first fault.
    fn bodies(mut stream: &[u8], random: &mut Random) -> Vec<Bytes> {
        let (mut deframer, mut bodies) = (Deframer::new(), Vec::new());
        while !stream.is_empty() {
            let piece = stream.split_off(..random.random_range(1..=stream.len().min(40))).unwrap();
            deframer.buffer.extend_from_slice(piece);
            loop {
                match deframer.next(LIMIT) {
                    Ok(Some(body)) => bodies.push(body),
                    Ok(None) => break,
                    Err(_) => return bodies,
                }
            }
            assert!(deframer.buffer.capacity() <= 4 * LIMIT);
        }
        bodies
    }

    #[test]
    fn any_stream_is_read_or_refused_in_bounded_memory() {
        let id = RequestId { session: Session { client: 1 << 30, lane: 7 }, sequence: 300 };
        let caller = Caller::Site { id: SiteId(1), config: 9 };
        let (cluster, protocol) = ("c".into(), "p".into());
        let hello = Hello { cluster, protocol, members: 5, to: SiteId(2), caller };
        let heads = [Head::Message { cause: 1 }, Head::Request(id), Head::Referral(id, SiteId(2))];
        let mut sound = hello.frame();
        heads.iter().for_each(|head| append(&mut sound, head, b"rest"));

        let (mut random, mut refused) = (Random::new(1), 0);
        for _ in 0..5_000 {
            let whole = bodies(&sound, &mut random);
            assert_eq!(Hello::parse(&whole[0]).unwrap(), hello);
            assert_eq!(split(&whole[3]).unwrap(), (heads[2], &b"rest"[..]));

            let mut damaged = sound.clone();
            for _ in 0..random.random_range(1..6) {
                let at = random.random_range(0..damaged.len());
                match random.random_range(0..3) {
                    0 => damaged[at] = random.random(),
                    1 => damaged.insert(at, 0xff),
                    _ => _ = damaged.remove(at),
                }
            }
            for body in bodies(&damaged, &mut random) {
                assert!(body.len() <= LIMIT);
                refused += u32::from(Hello::parse(&body).is_err() && split::<Head>(&body).is_err());
            }
        }
        assert!(refused > 500);
    }
}
