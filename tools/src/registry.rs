//! The built-in protocols, by name.

use std::path::Path;

use crate::{InputError, Plan, Registry};

/// The built-in protocols, unless their feature is off. [`Registry::with`] adds others.
pub fn registry() -> Registry {
    #[cfg(feature = "protocols")]
    return built_in();
    #[cfg(not(feature = "protocols"))]
    Registry::default()
}

#[cfg(feature = "protocols")]
fn built_in() -> Registry {
    use backstay_actors::kv::Store;
    use backstay_protocols::chord::Chord;
    use backstay_protocols::deadlock::Deadlock;
    use backstay_protocols::directory::DirectorySite;
    use backstay_protocols::directory::placed::PlacedDirectory;
    use backstay_protocols::placement::PlacementSite;
    use backstay_protocols::primary_backup::PrimaryBackup;
    use backstay_protocols::range_scan::RangeScan;
    use backstay_protocols::sequencing::{PrimaryHost, ReservationCentre, Timestamp};
    use backstay_protocols::services::directory::Directory;
    use backstay_protocols::services::dispatcher::Dispatcher;
    use backstay_protocols::services::locks::Locks;
    use backstay_protocols::two_host::TwoHost;

    Registry::default()
        .with::<TwoHost<Store>>("two-host")
        .with::<PrimaryBackup>("primary-backup")
        .with::<PlacementSite>("placement")
        .with::<PrimaryHost>("primary-host")
        .with::<ReservationCentre>("reservation-centre")
        .with::<Timestamp>("timestamp")
        .with::<Chord>("chord")
        .with::<Deadlock>("deadlock")
        .with::<DirectorySite>("directory")
        .with::<PlacedDirectory>("placed-directory")
        .with::<RangeScan>("range-scan")
        .with::<TwoHost<Locks>>("lock-service")
        .with::<TwoHost<Directory>>("name-directory")
        .with::<TwoHost<Dispatcher>>("dispatcher")
}

/// Loads a scenario of a built-in protocol from a path, or by its bundled name.
pub fn load(scenario: impl AsRef<Path>) -> Result<Plan, InputError> {
    registry().load(scenario)
}
