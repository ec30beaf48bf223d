//! A site's folder: who it belongs to, and its records in redb.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use backstay_actors::SiteId;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::Cluster;
use crate::InputError;

const FORMAT: u32 = 1;
/// The records, end to end, in numbered pieces. No number is used twice.
const PIECES: TableDefinition<u64, &[u8]> = TableDefinition::new("pieces");
/// redb rounds a page up to a power of two.
const PIECE_BYTES: usize = (64 << 10) - 128;
const CACHE_BYTES: usize = 8 << 20;

/// Changes that become durable together.
#[derive(Default)]
pub(super) struct Batch {
    /// Whether they replace all earlier records.
    pub(super) clears: bool,
    pub(super) bytes: Vec<u8>,
}

impl Batch {
    pub(super) fn is_empty(&self) -> bool {
        !self.clears && self.bytes.is_empty()
    }

    pub(super) fn absorb(&mut self, later: Self) {
        if later.clears { *self = later } else { self.bytes.extend(later.bytes) }
    }
}

pub(super) struct Store {
    path: PathBuf,
    database: Database,
    next_piece: u64,
    /// The lock, which also holds `next_piece` as of the last sync. redb takes a damaged last
    /// commit for an unfinished one and undoes it, and this tells the two apart.
    witness: File,
}

impl Store {
    /// Opens or makes the folder, and reads its records.
    pub(super) fn open(
        folder: &Path,
        cluster: &Cluster,
        site: SiteId,
    ) -> Result<(Self, Vec<u8>), InputError> {
        let shown = folder.display();
        let unusable = |error: io::Error| InputError::new(format!("cannot use {shown}: {error}"));
        let damaged = |why: &dyn std::fmt::Display| {
            InputError::new(format!("the store in {shown} is damaged: {why}"))
                .hint("if the protocol survives a wiped disk, move the folder away and start again")
        };
        let mut witness = lock(folder).map_err(unusable)?;
        let [label, draft, path] = ["identity", "store.new", "store.redb"].map(|n| folder.join(n));
        let identity = identity(cluster, site);
        if !path.try_exists().map_err(unusable)? {
            // The draft is there from before the label until the store is whole.
            if label.exists() && !draft.exists() {
                return Err(damaged(&"store.redb is missing"));
            }
            create(folder, [&label, &draft, &path], &identity).map_err(unusable)?;
        }
        let found = fs::read_to_string(&label).map_err(|e| damaged(&format!("identity: {e}")))?;
        let mut lines = found.lines().chain(std::iter::repeat("nothing")).zip(identity.lines());
        if let Some((found, wanted)) = lines.find(|(found, wanted)| found != wanted) {
            let message = format!("{shown} has `{found}` where this site needs `{wanted}`");
            return Err(InputError::new(message).hint("give each site a folder of its own"));
        }

        let (database, next_piece, records) = read(&path).map_err(|error| damaged(&error))?;
        let mut seen = Vec::new();
        witness.read_to_end(&mut seen).map_err(unusable)?;
        if seen.try_into().is_ok_and(|seen| u64::from_le_bytes(seen) > next_piece) {
            return Err(damaged(&"it lacks records that were synced"));
        }
        let mut store = Self { path, database, next_piece, witness };
        // A process that was killed may have left its last commit short of the disk.
        store.commit(&Batch::default()).map_err(InputError::new)?;
        Ok((store, records))
    }

    /// Returns once the batch is on the disk. After a failure the store must not be used again.
    pub(super) fn commit(&mut self, batch: &Batch) -> Result<(), String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.try_commit(batch)));
        let outcome = outcome.unwrap_or_else(|_| Err(io::Error::other("redb panicked").into()));
        outcome.map_err(|error| format!("cannot write {}: {error}", self.path.display()))
    }

    fn try_commit(&mut self, batch: &Batch) -> Result<(), redb::Error> {
        let transaction = self.database.begin_write()?;
        if batch.clears {
            transaction.delete_table(PIECES)?;
        }
        let mut table = transaction.open_table(PIECES)?;
        // An empty piece keeps the numbering.
        let filler = batch.bytes.is_empty().then_some(&[][..]);
        for piece in batch.bytes.chunks(PIECE_BYTES).chain(filler) {
            table.insert(self.next_piece, piece)?;
            self.next_piece += 1;
        }
        drop(table);
        transaction.commit()?;
        self.witness.rewind()?;
        Ok(self.witness.write_all(&self.next_piece.to_le_bytes())?)
    }
}

fn identity(cluster: &Cluster, site: SiteId) -> String {
    let Cluster { name, protocol, roster, .. } = cluster;
    let sites: Vec<_> = cluster.sites().map(|site| roster.name(site)).collect();
    let site = roster.name(site);
    format!(
        "format {FORMAT}\nprotocol {protocol:?}\ncluster {name:?}\nsites {sites:?}\nsite {site:?}\n"
    )
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let mut options = File::options();
    let file = options.read(true).write(true).create(true).open(folder.join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another process has it in use")),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn create(folder: &Path, [label, draft, path]: [&Path; 3], identity: &str) -> io::Result<()> {
    let sync_folder = |folder: &Path| match cfg!(unix) {
        true => File::open(folder)?.sync_all(),
        false => Ok(()),
    };
    let fill = || -> Result<(), redb::Error> {
        let database = Database::create(draft)?;
        let transaction = database.begin_write()?;
        transaction.open_table(PIECES)?;
        Ok(transaction.commit()?)
    };
    File::create(draft)?;
    fill().map_err(io::Error::other)?;
    sync_folder(folder)?;
    let mut file = File::create(label)?;
    file.write_all(identity.as_bytes())?;
    file.sync_all()?;
    sync_folder(folder)?;
    fs::rename(draft, path)?;
    sync_folder(folder)?;
    // The folders above may be as new as this one, unless they are not even ours to read.
    folder.canonicalize()?.ancestors().skip(1).for_each(|above| _ = sync_folder(above));
    Ok(())
}

fn read(path: &Path) -> Result<(Database, u64, Vec<u8>), redb::Error> {
    let mut builder = Database::builder();
    let database =
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).open(path)?;
    let (mut next_piece, mut records) = (0, Vec::new());
    for entry in database.begin_read()?.open_table(PIECES)?.iter()? {
        let (number, piece) = entry?;
        next_piece = number.value() + 1;
        records.extend_from_slice(piece.value());
    }
    Ok((database, next_piece, records))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(folder: &Path) -> Result<(Store, Vec<u8>), InputError> {
        Store::open(folder, &crate::serve::tests::lone_site_at("::1"), SiteId(0))
    }

    #[test]
    fn compaction_bounds_the_size() {
        let folder = tempfile::tempdir().unwrap();
        let (mut store, _) = open(folder.path()).unwrap();
        for round in 0..60 {
            store.commit(&Batch { clears: round % 2 == 0, bytes: vec![round; 200_000] }).unwrap();
        }
        assert!(store.path.metadata().unwrap().len() < 5_000_000);
        drop(store);
        assert!(open(folder.path()).unwrap().1 == [[58; 200_000], [59; 200_000]].concat());
    }

    /// The copy is what a killed process leaves, where redb would undo the damaged commit.
    #[test]
    fn damage_to_the_last_commit_is_not_taken_for_a_crash() {
        let [folder, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (mut store, _) = open(folder.path()).unwrap();
        store.commit(&Batch { clears: false, bytes: b"acknowledged".to_vec() }).unwrap();
        for name in ["identity", "lock", "store.redb"] {
            let mut bytes = fs::read(folder.path().join(name)).unwrap();
            if let Some(at) = bytes.windows(12).position(|window| window == b"acknowledged") {
                bytes[at] ^= 1;
            }
            fs::write(copy.path().join(name), bytes).unwrap();
        }
        for _ in 0..2 {
            assert!(open(copy.path()).err().unwrap().message.contains("is damaged"));
        }
    }

    #[derive(Debug)]
    struct Failing(redb::backends::InMemoryBackend, std::sync::Arc<std::sync::OnceLock<()>>);

    impl redb::StorageBackend for Failing {
        fn len(&self) -> Result<u64, redb::BackendError> {
            self.0.len()
        }

        fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), redb::BackendError> {
            self.0.read(offset, out)
        }

        fn set_len(&self, len: u64) -> Result<(), redb::BackendError> {
            self.0.set_len(len)
        }

        fn write(&self, offset: u64, data: &[u8]) -> Result<(), redb::BackendError> {
            self.0.write(offset, data)
        }

        fn sync_data(&self) -> Result<(), redb::BackendError> {
            self.1.get().map_or(Ok(()), |()| Err(io::Error::other("the sync failed").into()))
        }
    }

    #[test]
    fn a_failed_sync_fails_the_commit_with_its_cause() {
        let folder = tempfile::tempdir().unwrap();
        let (mut store, _) = open(folder.path()).unwrap();
        let disk = Failing(redb::backends::InMemoryBackend::new(), Default::default());
        let fails = disk.1.clone();
        store.database = Database::builder().create_with_backend(disk).unwrap();
        store.commit(&Batch::default()).unwrap();
        fails.set(()).unwrap();
        assert!(store.commit(&Batch::default()).unwrap_err().contains("the sync failed"));
    }
}
