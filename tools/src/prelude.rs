//! All that a protocol and its tests usually need: `use backstay::prelude::*`.

pub use backstay_actors::fault::{Fault, FaultKind, Scripted};
pub use backstay_actors::{
    Check, Cluster, Context, Duration, Invariant, Key, RequestId, Service, Setting, Site, SiteId,
    Time, Turn, Workload, WriteAhead, invariant, kv,
};
pub use rand::RngExt as _;

pub use crate::{Explorer, Filter, Plan, Registry, Scenario, Verdict, data};

/// Makes each type in it plain [`Data`](backstay_actors::Data), as messages, records, requests and
/// settings must be. A crate that uses it needs no dependency on serde.
///
/// ```
/// backstay::data! {
///     enum Message { Ping(u32), Pong }
///
///     #[derive(Default)]
///     #[serde(default, deny_unknown_fields)]
///     struct Config { retries: u32 }
/// }
/// assert_eq!(backstay::actors::variant_names::<Message>(), ["Ping", "Pong"]);
/// ```
#[macro_export]
macro_rules! data {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, $crate::serde::Serialize, $crate::serde::Deserialize)]
        #[serde(crate = "::backstay::serde")]
        $item
    )*};
}
