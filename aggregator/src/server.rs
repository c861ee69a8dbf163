//! The one port: TLS, and deadlines that the web framework's own server lacks.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::{Core, api};

/// For a TLS handshake, and for the head of each request.
const OPENING_DEADLINE: Duration = Duration::from_secs(15);
/// Ends even a connection whose client never reads its answer. Websockets are not subject to it.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(600);
const LAST_REQUEST_DEADLINE: Duration = Duration::from_secs(60);
const MAX_CONNECTIONS: usize = 8_192;

/// A certificate and key that cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// A file is missing, or holds something else.
    #[error("cannot read {flag} {}: {cause}; it must be a PEM file", .path.display())]
    File {
        /// The flag that named it.
        flag: &'static str,
        /// The file.
        path: PathBuf,
        /// Why.
        cause: String,
    },
    /// The two do not go together.
    #[error("--tls-cert and --tls-key cannot be used: {0}; check that the key is the certificate's")]
    Unusable(rustls::Error),
}

/// What is needed to serve TLS.
#[derive(Clone)]
pub struct Tls(TlsAcceptor);

impl Tls {
    /// Reads a certificate chain and its key.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self, TlsError> {
        let unreadable = |flag, path: &Path, error| {
            // The parser's other errors quote the file, which may be the key.
            let cause =
                if let pem::Error::Io(error) = error { error.to_string() } else { "nothing usable is in it".into() };
            TlsError::File { flag, path: path.into(), cause }
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let chain = chain.and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) });
        let chain = chain.map_err(|error| unreadable("--tls-cert", certificate, error))?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("--tls-key", key, error))?;
        let mut config = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(TlsError::Unusable)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config).into()))
    }
}

pub(crate) fn local_url(listener: &TcpListener, tls: bool) -> String {
    let mut address = listener.local_addr().unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{address}", if tls { "https" } else { "http" })
}

pub(crate) async fn serve(core: Arc<Core>, listener: TcpListener, tls: Option<Tls>) {
    let served = api::Served { address: listener.local_addr().ok(), tls: tls.is_some() };
    let (router, places) = (api::router(core.clone(), served), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((socket, _)) => {
                let (router, tls) = (router.clone(), tls.clone());
                core.spawn(async move {
                    connection(socket, router, tls).await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn connection(socket: TcpStream, router: Router, tls: Option<Tls>) {
    let _ = socket.set_nodelay(true);
    match tls {
        None => requests(socket, router).await,
        Some(Tls(acceptor)) => match timeout(OPENING_DEADLINE, acceptor.accept(socket)).await {
            Ok(Ok(socket)) => requests(socket, router).await,
            Ok(Err(error)) => tracing::debug!("a TLS handshake failed: {error}"),
            Err(_) => tracing::debug!("a TLS handshake timed out"),
        },
    }
}

async fn requests(socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, router: Router) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(OPENING_DEADLINE).max_buf_size(64 << 10);
    let connection = builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router)).with_upgrades();
    let mut connection = std::pin::pin!(connection);
    if timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(LAST_REQUEST_DEADLINE, connection).await;
    }
}
