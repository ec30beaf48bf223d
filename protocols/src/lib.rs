//! Replication protocols, written against the same site API that users have.

pub mod analysis;
pub mod chord;
mod compaction;
pub mod deadlock;
pub mod directory;
mod invariants;
pub mod placement;
pub mod primary_backup;
pub mod range_scan;
mod refusals;
pub mod reliable;
mod runs;
pub mod sequencing;
pub mod services;
mod sessions;
pub mod two_host;
mod weights;
