//! The sizes past which a world is refused or stopped.

/// Sites in one world.
pub const SITES: u32 = 2_000_000;
/// Clients in one world.
pub const CLIENTS: u32 = 100_000;
/// Sites and clients together in real time.
pub const LIVE_ACTORS: u32 = 10_000;
/// Messages and timers that wait at once.
pub const PENDING_EVENTS: usize = 8_000_000;
/// Client operations in one run.
pub const OPERATIONS: usize = 20_000_000;
/// Occurrences of faults in one run.
pub const EPISODES: usize = 5_000_000;
/// Events that follow each other with no delay, besides 16 for each site and client.
pub const INSTANT_EVENTS: u64 = 1_000_000;
