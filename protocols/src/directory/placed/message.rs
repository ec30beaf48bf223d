//! What is sent, set and written for either protocol.

use std::fmt;

use backstay_actors::RequestId;
use serde::{Deserialize, Serialize};

use crate::{directory, placement};

/// A message of either protocol.
#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    Placement(placement::Message),
    Directory(directory::Message),
    /// A request whose fragments are located, on its way to the holder of the first to be read.
    Execute(RequestId, placement::Op),
}

/// A timer or a record of either protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Either<P, D> {
    Placement(P),
    Directory(D),
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Placement(message) => message.fmt(f),
            Self::Directory(message) => message.fmt(f),
            Self::Execute(id, op) => write!(f, "Execute {id} {op:?}"),
        }
    }
}
