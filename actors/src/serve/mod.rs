//! Sites and clients that speak in bytes, so that a real network and real disks can carry them.
//!
//! This is all that is compiled for each protocol. Sockets and files are on the other side of
//! [`Outlet`] and [`Line`].

mod clients;
mod process;

use std::any::Any;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use clients::RemoteClients;
pub use process::process;

use crate::{RequestId, SiteId, Time};

/// A protocol's timer, to be handed back when its time has come.
pub type Token = Box<dyn Any + Send>;

/// One site of any protocol.
pub trait Process {
    /// Runs a handler, and passes on what it asks for. The first input must be [`Input::Start`].
    fn handle(&mut self, now: Clocks, input: Input, out: &mut dyn Outlet) -> Result<(), Miscoded>;

    /// Its present role, if the protocol has roles.
    fn role(&self) -> &'static str;
}

/// A machine's two clocks.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    /// Timers run on this one.
    pub monotonic: Time,
    /// The time since 1970.
    pub wall: Time,
}

/// What happens to a site.
pub enum Input<'a> {
    /// It starts from these blocks, each a run of records as postcard writes byte strings.
    Start(&'a [Vec<u8>]),
    /// Another site's message arrives.
    Message(SiteId, &'a [u8]),
    /// A client's request arrives.
    Request(RequestId, &'a [u8]),
    /// The time of an [`Outlet::wake`] has come.
    Wake(Token),
    /// An [`Outlet::sync`] has completed.
    Synced(Token),
}

/// What a site tells a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer<'a> {
    /// The response.
    Reply(&'a [u8]),
    /// This attempt will never take effect.
    Refusal,
    /// Later requests should go to this site.
    Referral(SiteId),
}

/// Something that a site did, for its trace.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Sight {
    Start,
    Message(SiteId, &'static str),
    Request(RequestId),
    Answer(RequestId, &'static str),
    Timer,
    Sync,
    Role,
    Note,
}

/// Where a site's effects go.
pub trait Outlet {
    /// Sends a message, which may be lost.
    fn send(&mut self, to: SiteId, message: &[u8]);
    /// Answers a client, which may not be there.
    fn answer(&mut self, request: RequestId, answer: Answer);
    /// Asks for an [`Input::Wake`] at this monotonic time.
    fn wake(&mut self, at: Time, token: Token);
    /// Appends a record to the disk.
    fn write(&mut self, record: &[u8]);
    /// Empties the disk, in one step with the writes that follow in this handler.
    fn clear(&mut self);
    /// Asks for an [`Input::Synced`] once all that was written is durable.
    fn sync(&mut self, token: Token);
    /// Reports what the site did.
    fn observe(&mut self, sight: Sight, text: fmt::Arguments);
}

/// The clients' connections to every site.
pub trait Line {
    /// Sends a request, which may be lost.
    fn send(&mut self, to: SiteId, id: RequestId, request: &[u8]);

    /// Waits at most this long for answers, and gives each to `hear`. Returns whether to go on.
    fn receive(
        &mut self,
        wait: std::time::Duration,
        hear: &mut dyn FnMut(SiteId, RequestId, Answer),
    ) -> bool;
}

/// Bytes that are no value of their type, or a value that has no bytes.
#[derive(Debug, thiserror::Error)]
pub enum Miscoded {
    /// The input is at fault, and the site has not seen it.
    #[error("it is not in this protocol's format: {0}")]
    Input(postcard::Error),
    /// The protocol is at fault, and the site cannot go on.
    #[error(
        "a `{0}` does not survive postcard, which cannot have fields that are skipped, flattened \
         or untagged: {1}"
    )]
    Output(&'static str, postcard::Error),
}

/// A value that cannot be read back is found here, and not by the peer or restart that needs it.
fn encode<'a, T: crate::Data>(value: &T, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Miscoded> {
    buffer.clear();
    let bytes = postcard::to_io(value, buffer).map(|bytes| &bytes[..]);
    let checked = bytes.and_then(|bytes| decode::<T>(bytes).map(|_| bytes));
    checked.map_err(|error| Miscoded::Output(std::any::type_name::<T>(), error))
}

/// The value that takes up all of `bytes`.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> postcard::Result<T> {
    match postcard::take_from_bytes(bytes)? {
        (value, []) => Ok(value),
        _ => Err(postcard::Error::DeserializeBadEncoding),
    }
}
