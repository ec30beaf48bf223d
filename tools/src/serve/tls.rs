//! Mutual TLS, under an authority that signs for one cluster alone.
//!
//! A certificate names a site's position and not its address, so a site can move.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Arc;

use backstay_actors::SiteId;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, rustls};

use super::Cluster;
use super::link::Stream;
use crate::InputError;

pub(super) const AUTHORITY: &str = "authority.pem";

pub(super) type Certificate = CertificateDer<'static>;

pub(super) struct Tls {
    acceptor: TlsAcceptor,
    connector: TlsConnector,
}

pub(super) fn file_name(cluster: &Cluster, owner: Option<SiteId>) -> String {
    owner.map_or_else(|| "client.pem".into(), |site| format!("{}.pem", cluster.file_stem(site)))
}

pub(super) fn subject(owner: Option<SiteId>) -> String {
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
