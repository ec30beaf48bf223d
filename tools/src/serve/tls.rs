//! Mutual TLS, under an authority that signs for one cluster alone.
//!
//! A certificate names a site's position and not its address, so a site can move.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use backstay_actors::SiteId;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, rustls};

use super::Cluster;
use super::link::Stream;
use crate::InputError;

const AUTHORITY: &str = "authority.pem";

pub(super) type Certificate = CertificateDer<'static>;

pub(super) struct Tls {
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

fn file_name(cluster: &Cluster, owner: Option<SiteId>) -> String {
    owner.map_or_else(|| "client.pem".into(), |site| format!("{}.pem", cluster.file_stem(site)))
}

fn subject(owner: Option<SiteId>) -> String {
    owner.map_or_else(|| "client.invalid".into(), |site| format!("site{}.invalid", site.0))
}

fn server_name(site: SiteId) -> ServerName<'static> {
    subject(Some(site)).try_into().expect("it is a host's name")
}

/// Whether a certificate, which the handshake has verified, is this site's.
pub(super) fn is_of(certificate: &Certificate, site: SiteId) -> bool {
    ParsedCertificate::try_from(certificate)
        .is_ok_and(|parsed| rustls::client::verify_server_name(&parsed, &server_name(site)).is_ok())
}

impl Tls {
    pub(super) fn load(
        folder: &Path,
        cluster: &Cluster,
        own: Option<SiteId>,
    ) -> Result<Self, InputError> {
        let unusable = |path: &Path, error: &dyn Error| {
            InputError::new(format!("cannot use {}: {error}", path.display()))
                .hint("make certificates with `backstay certificates`")
        };
        let (authority, path) = (folder.join(AUTHORITY), folder.join(file_name(cluster, own)));
        let mut roots = RootCertStore::empty();
        let root = Certificate::from_pem_file(&authority).map_err(|e| unusable(&authority, &e))?;
        roots.add(root).map_err(|error| unusable(&authority, &error))?;
        Self::new(Arc::new(roots), &path).map_err(|error| unusable(&path, &*error))
    }

    fn new(roots: Arc<RootCertStore>, path: &Path) -> Result<Self, Box<dyn Error>> {
        let chain = vec![Certificate::from_pem_file(path)?];
        let key = PrivateKeyDer::from_pem_file(path)?;
        #[allow(deprecated, reason = "the post-quantum provider takes minutes to compile")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), ring.clone());
        let server = ServerConfig::builder_with_provider(ring.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(chain.clone(), key.clone_key())?;
        let client = ClientConfig::builder_with_provider(ring)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)?;
        Ok(Self { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }

    pub(super) async fn connect(
        &self,
        socket: TcpStream,
        to: SiteId,
    ) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(self.connector.connect(server_name(to), socket).await?))
    }

    pub(super) async fn accept(
        &self,
        socket: TcpStream,
    ) -> io::Result<(Box<dyn Stream>, Option<Certificate>)> {
        let stream = self.acceptor.accept(socket).await?;
        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned();
        Ok((Box::new(stream), certificate))
    }
}

/// Writes an authority, and a key with its certificate for each site and for clients. The
/// authority's own key is never written, so nobody can sign another.
pub(crate) fn make_certificates(
    cluster: &Cluster,
    folder: &Path,
) -> Result<Vec<PathBuf>, InputError> {
    let failed = |error: &dyn Error| {
        InputError::new(format!("cannot make certificates in {}: {error}", folder.display()))
    };
    let files = issue(cluster).map_err(|error| failed(&error))?;
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.join(name)).collect();
    if let Some(taken) = paths.iter().find(|path| path.exists()) {
        return Err(InputError::new(format!("{} already exists", taken.display()))
            .hint("choose another folder; a running cluster may need these"));
    }
    fs::create_dir_all(folder).map_err(|error| failed(&error))?;
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    for (path, (_, text)) in paths.iter().zip(files) {
        let written = options.open(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| failed(&error))?;
    }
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
