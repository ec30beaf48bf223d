//! Replica placement as a system of springs, after Visinescu's thesis (Waterloo, 2003).
//!
//! A read pulls a replica towards the site that asks (a *query spring*), a join pulls fragments
//! together (*correlation springs*), and an update pulls a fragment's replicas together
//! (*replication springs*). The energy in the springs is the cost of the workload, and the
//! algorithms minimise it plus the cost of migrating there.
//!
//! These are plain functions. The same problem and options give the same plan on every platform
//! and number of threads.
//!
//! ```
//! use backstay_protocols::placement::spring::{Fragment, Options, Problem, Site, Snapshot, Update};
//!
//! let site = |name: &str| Site { name: name.into(), capacity_kb: 500.0 };
//! let snapshot = Snapshot {
//!     sites: vec![site("oslo"), site("lima")],
//!     cost_ms_per_kb: vec![vec![0.0, 7.0], vec![7.0, 0.0]],
//!     fragments: vec![Fragment::new("cart", 100.0, vec!["oslo".into()])],
//!     updates: vec![Update { site: "lima".into(), count: 50.0, fragment: "cart".into(), kb: 4.0 }],
//!     ..Snapshot::default()
//! };
//! let problem = Problem::new(&snapshot)?;
//! let solution = problem.solve(&Options::default())?;
//! assert_eq!(solution.placement, [[1]]);
//! assert_eq!(solution.score.payback_periods(), Some(0.5));
//! assert_eq!(problem.migration(&solution.placement).steps.len(), 2);
//! # Ok::<(), backstay_protocols::placement::spring::Error>(())
//! ```

mod bubbles;
mod compile;
mod energy;
mod error;
mod exact;
mod feasible;
mod fingerprint;
mod generator;
mod migration;
mod options;
mod problem;
mod search;
mod snapshot;
mod solve;
mod system;
mod thesis;

pub use compile::{MAX_JOIN_STEPS, MAX_SITES};
pub use energy::Score;
pub use error::{Error, Key, Unknown};
pub use generator::{Generator, Topology};
pub use migration::{Migration, Step};
pub use options::{Algorithm, Options};
pub use problem::{Placement, Problem};
pub use snapshot::{Fragment, Read, ReadStep, Site, Snapshot, UNLIMITED_KB, Update};
pub use solve::Solution;
pub use system::SpringSystem;
