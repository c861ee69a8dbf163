//! The certificate that an aggregator serves. A new one is served from the next connection on, and ends none.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use adsum_model::Timestamp;
use adsum_transport::Reloading;
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use x509_cert::der::Decode;

use crate::files::WatchedFiles;

/// A certificate and key that cannot be served.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum TlsError {
    #[error("cannot read {flag} {}: {cause}; it must be a PEM file", .path.display())]
    File { flag: &'static str, path: PathBuf, cause: String },
    #[error("--tls-cert and --tls-key cannot be used: {0}; check that the key is the certificate's")]
    Unusable(rustls::Error),
}

#[derive(Clone)]
pub(crate) struct Identity {
    acceptor: TlsAcceptor,
    pub(crate) leaf: CertificateDer<'static>,
}

impl Identity {
    fn read(certificate: &Path, key: &Path) -> Result<Self, TlsError> {
        let unreadable = |flag, path: &Path, error| {
            // The parser's other errors quote the file, which may be the key.
            let cause =
                if let pem::Error::Io(error) = error { error.to_string() } else { "nothing usable is in it".into() };
            TlsError::File { flag, path: path.into(), cause }
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let chain = chain.and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) });
        let chain = chain.map_err(|error| unreadable("--tls-cert", certificate, error))?;
        let leaf = chain[0].clone();
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("--tls-key", key, error))?;
        let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(TlsError::Unusable)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self { acceptor: Arc::new(config).into(), leaf })
    }
}

/// What is needed to serve TLS.
#[derive(Clone)]
pub struct Tls {
    files: Arc<Reloading<Identity>>,
    served: Arc<Mutex<Identity>>,
}

impl Tls {
    /// Reads a certificate chain and its key.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self, TlsError> {
        let certificate = certificate.to_owned();
        let key = key.to_owned();
        let files = Reloading::new([certificate.clone(), key.clone()], move || Identity::read(&certificate, &key))?;
        Ok(Self { served: Mutex::new(files.last_good()).into(), files: files.into() })
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.served.lock().acceptor.clone()
    }

    pub(crate) fn certificate(&self) -> CertificateDer<'static> {
        self.served.lock().leaf.clone()
    }

    pub(crate) fn expires(&self) -> Option<Timestamp> {
        let validity = x509_cert::Certificate::from_der(&self.certificate()).ok()?.tbs_certificate.validity;
        Some(Timestamp::default() + validity.not_after.to_unix_duration())
    }

    /// Waits until the files hold another certificate. It is not served before [`serve`](Self::serve).
    pub(crate) async fn next(&self, watched: &WatchedFiles) -> Identity {
        watched.next("tls-cert", &self.files).await
    }

    pub(crate) fn serve(&self, identity: Identity) {
        *self.served.lock() = identity;
    }
}
