//! Making a cluster's certificates.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::NamedTempFile;

use super::Cluster;
use super::tls::{AUTHORITY, file_name, subject};
use crate::InputError;
use crate::output::unwritable;

/// Writes an authority, and a key with its certificate for each site and for clients. The
/// authority's own key is never written, so nobody can sign another.
pub(crate) fn write(cluster: &Cluster, folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let files = issue(cluster)
        .map_err(|error| InputError::new(format!("cannot make certificates: {error}")))?;
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.join(name)).collect();
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(InputError::new(format!("{} already exists", taken.display()))
            .hint("choose another folder; a running cluster may need these"));
    }
    // Only its owner may read a temporary file. All are whole before any has its name.
    let draft = |(_, text): &(String, String)| {
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes()).map(|()| draft)
    };
    let write_all = || {
        fs::create_dir_all(folder)?;
        let drafts = files.iter().map(draft).collect::<io::Result<Vec<_>>>()?;
        for (count, (draft, path)) in drafts.into_iter().zip(&paths).enumerate() {
            let undo = |_: &_| paths[..count].iter().for_each(|path| _ = fs::remove_file(path));
            draft.persist_noclobber(path).inspect_err(undo)?;
        }
        Ok(())
    };
    write_all().map_err(|error| unwritable(folder, &error))?;
    Ok(paths)
}

fn issue(cluster: &Cluster) -> Result<Vec<(String, String)>, rcgen::Error> {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    root.distinguished_name.push(DnType::CommonName, format!("Backstay {:x}", super::entropy()));
    let authority = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;
    let mut files = vec![(AUTHORITY.to_owned(), authority.pem())];
    for owner in cluster.sites().map(Some).chain([None]) {
        let (key, mut leaf) = (KeyPair::generate()?, CertificateParams::new([subject(owner)])?);
        leaf.distinguished_name.push(DnType::CommonName, subject(owner));
        let text = leaf.signed_by(&key, &authority)?.pem() + &key.serialize_pem();
        files.push((file_name(cluster, owner), text));
    }
    Ok(files)
}
