//! A store of byte strings, since the built-in one holds integers.

use std::collections::BTreeMap;
use std::sync::Arc;

use backstay::actors::{Key, Service, Turn, Workload};
use backstay::rand::Rng;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) const VALUE_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Blob(Arc<[u8]>);

/// As one run of bytes, where the derived form would take each in turn.
impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(input).map(|bytes| Self(bytes.into()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Blobs(BTreeMap<Key, Blob>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Op {
    Get(Key),
    Put(Key, Blob),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Writes;

impl Service for Blobs {
    type Request = Op;
    type Response = Option<Blob>;
    type Workload = Writes;

    fn apply(&mut self, op: &Op) -> Option<Blob> {
        match op {
            Op::Get(key) => self.0.get(key).cloned(),
            Op::Put(key, value) => {
                self.0.insert(key.clone(), value.clone());
                None
            }
        }
    }

    fn size(&self) -> usize {
        self.0.len()
    }
}

impl Workload<Blobs> for Writes {
    type Memory = ();

    fn next(&self, (): &mut (), turn: &mut Turn) -> Op {
        let mut value = [0; VALUE_BYTES];
        turn.random.fill_bytes(&mut value);
        Op::Put(turn.key(), Blob(value.into()))
    }
}
