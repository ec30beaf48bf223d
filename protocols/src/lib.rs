//! Replication protocols, written against the same site API that users have.

pub mod analysis;
pub mod chord;
pub mod deadlock;
pub mod directory;
pub mod placement;
pub mod primary_backup;
pub mod range_scan;
pub mod reliable;
pub mod sequencing;
pub mod services;
mod sessions;
pub mod two_host;
